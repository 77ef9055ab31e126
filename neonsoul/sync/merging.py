"""The rules for files that merge by their parts: entries, the fields of agent.json, and decisions."""

import re
from collections.abc import Iterable, Mapping

from neonsoul.core.text import one_line
from neonsoul.sync import lines, spec
from neonsoul.sync.lines import Merged

_DECISION = re.compile(r'<!-- \{"at":"[^"]*".*?"principle":"\w*"|<!-- \{"at":"[^"]*"')


def has_entries(path: str) -> bool:
    return path.startswith(("memories/", spec.PROJECTS)) and path.endswith(".md")


def merges_by_parts(path: str) -> bool:
    return has_entries(path) or path == spec.AGENT or spec.is_decisions(path)


def key_of(entry: str) -> str:
    """An entry is the same however a host wraps it."""
    return one_line(_without_separator(entry))


def entries_of(text: str) -> dict[str, str]:
    """By key. Other programs split at every `§`, even inside a line."""
    return {key: part.strip() for part in text.split("§") if (key := key_of(part))}


def joined(entries: Iterable[str]) -> str:
    text = "\n§\n".join(_without_separator(entry).strip() for entry in entries)
    return text and f"{text}\n"


def merged(path: str, base: str, ours: str, theirs: str, *, ours_newer: bool) -> Merged:
    if path == spec.AGENT:
        return _fields(base, ours, theirs)
    if spec.is_decisions(path):
        return Merged(_decisions(*map(_decision_lines, (base, ours, theirs))))
    if has_entries(path):
        return _entries(*map(entries_of, (base, ours, theirs)), ours_newer=ours_newer)
    return lines.merge(base, ours, theirs, ours_newer=ours_newer)


def successor(entry: str, candidates: Mapping[str, str]) -> str | None:
    """The key of the candidate that is this entry with some of its lines changed."""
    own = [line for line in entry.split("\n") if line.strip()]

    def shared(key: str) -> float:
        other = candidates[key].split("\n")
        return 1 if other[0] == own[0] else sum(line in other for line in own) / len(own)

    best = max(candidates, key=shared, default=None)
    return best if best and shared(best) >= 0.5 else None


def _entries(was: dict[str, str], here: dict[str, str], there: dict[str, str], *, ours_newer: bool) -> Merged:
    """Additions are kept and deletions win. An entry of several lines that both sides edited merges by its lines."""
    result = Merged()
    kept = {key: entry for key, entry in there.items() if key not in was or key in here}
    ours = {key: entry for key, entry in here.items() if key not in was and key not in there}
    theirs = {key: entry for key, entry in there.items() if key not in was and key not in here}
    for old in (entry for key, entry in was.items() if key not in here and key not in there):
        if (mine := successor(old, ours)) and (other := successor(old, theirs)):
            one = lines.merge(old, ours.pop(mine), theirs.pop(other), ours_newer=ours_newer)
            kept[other] = one.text
            result.ours_lost += one.ours_lost
            result.theirs_lost += one.theirs_lost
    result.text = joined(entries_of(joined([*kept.values(), *ours.values()])).values())
    return result


def _fields(base: str, ours: str, theirs: str) -> Merged:
    """A field that this side changed wins, but never the id."""
    was, here, there = (spec.loaded(text.encode()) for text in (base, ours, theirs))
    changed = {name: value for name, value in here.items() if name != "id" and (name not in was or was[name] != value)}
    kept = {name: value for name, value in there.items() if name in here or name not in was}
    lost = [name for name in changed if name in was and name in there and there[name] not in (was[name], here[name])]
    lost_lines = [line for line in theirs.split("\n") if any(f'"{name}"' in line for name in lost)]
    return Merged(theirs if kept | changed == there else spec.dumped(kept | changed).decode(), [], lost_lines)


def _decisions(base: dict[str, str], ours: dict[str, str], theirs: dict[str, str]) -> str:
    """No decision is ever dropped. A line changes only when a purge takes words out of it."""
    changed = {key: line for key, line in ours.items() if key not in theirs or base.get(key) != line}
    return "".join((theirs | changed).values())


def _decision_lines(text: str) -> dict[str, str]:
    return {found[0] if (found := _DECISION.search(line)) else line: f"{line}\n" for line in lines.split(text)}


def _without_separator(entry: str) -> str:
    return entry.replace("§", "Sec.")
