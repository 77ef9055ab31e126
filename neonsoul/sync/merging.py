"""Three-way merges of text: by lines, or by parts for entries, agent.json and the owner's decisions.

For lines, git merges first. It also reports neighbouring edits and additions at one spot as conflicts, so each conflict
is taken apart again, and only a line that both sides changed has a loser.
"""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path

from neonsoul.core.text import digest, one_line
from neonsoul.store.git import Git
from neonsoul.sync import spec

_HEADING = re.compile(r"(#{1,6}) ")
_LISTED = re.compile(r"\s*(?:[-*+] |\d+[.)] |\|)")
_RULE = re.compile(r"\s*(?:[-*_=]{3,})?\s*")
_TEXT = 7  # the depth of unindented text, which lies below all six levels of heading
_ALIKE = 0.5
_MOST_COMPARISONS = 900
_DECISION = re.compile(r'<!-- \{"at":"[^"]*".*?"principle":"\w*"|<!-- \{"at":"[^"]*"')


@dataclass
class Merged:
    text: str = ""
    # The lines that a side wrote and that gave way, and those that it deleted and that stay.
    ours_lost: list[str] = field(default_factory=list)
    theirs_lost: list[str] = field(default_factory=list)


def merge_text(path: str, base: str, ours: str, theirs: str, *, ours_newer: bool) -> Merged:
    if path == spec.AGENT:
        return _merge_fields(base, ours, theirs)
    if spec.has_entries(path):
        return _merge_entries(base, ours, theirs, ours_newer=ours_newer)
    return merge_lines(base, ours, theirs, ours_newer=ours_newer)


def key_of(entry: str) -> str:
    """An entry is the same however a host wraps it."""
    return one_line(entry.replace("§", "Sec."))


def entries_of(text: str) -> dict[str, str]:
    """By key. Other programs split at every `§`, even inside a line."""
    return {key: part.strip() for part in text.split("§") if (key := key_of(part))}


def join_entries(entries: Iterable[str]) -> str:
    text = "\n§\n".join(entry.replace("§", "Sec.").strip() for entry in entries)
    return text and f"{text}\n"


def successor(entry: str, candidates: Mapping[str, str]) -> str | None:
    """The key of the candidate that is this entry with some of its lines changed."""
    own = [line for line in entry.split("\n") if line.strip()]

    def shared(key: str) -> float:
        other = candidates[key].split("\n")
        return 1 if other[0] == own[0] else sum(line in other for line in own) / len(own)

    best = max(candidates, key=shared, default=None)
    return best if best and shared(best) >= 0.5 else None


def _merge_entries(base: str, ours: str, theirs: str, *, ours_newer: bool) -> Merged:
    """Additions are kept and deletions win. An entry of several lines that both sides edited merges by its lines."""
    result, was, here, there = Merged(), entries_of(base), entries_of(ours), entries_of(theirs)
    kept = {key: entry for key, entry in there.items() if key not in was or key in here}
    our_new = {key: entry for key, entry in here.items() if key not in was and key not in there}
    their_new = {key: entry for key, entry in there.items() if key not in was and key not in here}
    for old in (entry for key, entry in was.items() if key not in here and key not in there):
        if (mine := successor(old, our_new)) and (other := successor(old, their_new)):
            one = merge_lines(old, our_new.pop(mine), their_new.pop(other), ours_newer=ours_newer)
            kept[other] = one.text
            result.ours_lost += one.ours_lost
            result.theirs_lost += one.theirs_lost
    result.text = join_entries(entries_of(join_entries([*kept.values(), *our_new.values()])).values())
    return result


def _merge_fields(base: str, ours: str, theirs: str) -> Merged:
    """A field that this side changed wins, but never the id."""
    was, here, there = (spec.parse_json(text.encode()) for text in (base, ours, theirs))
    changed = {name: value for name, value in here.items() if name != "id" and (name not in was or was[name] != value)}
    kept = {name: value for name, value in there.items() if name in here or name not in was}
    lost = [name for name in changed if name in was and name in there and there[name] not in (was[name], here[name])]
    lost_lines = [line for line in theirs.split("\n") if any(f'"{name}"' in line for name in lost)]
    return Merged(theirs if kept | changed == there else spec.dump_json(kept | changed).decode(), [], lost_lines)


def line_digests(text: str) -> str:
    return " ".join(map(digest, split_lines(text)))


def merge_decisions(base_digests: str, ours: str, theirs: str) -> str:
    """No decision is ever dropped. A line changes only when a purge takes words out of it."""
    here, there = ({_decision_key(line): line for line in split_lines(text)} for text in (ours, theirs))
    unchanged = set(base_digests.split())
    changed = {key: line for key, line in here.items() if key not in there or digest(line) not in unchanged}
    return _join_lines(list((there | changed).values()))


def _decision_key(line: str) -> str:
    return match[0] if (match := _DECISION.search(line)) else line


def merge_lines(base: str, ours: str, theirs: str, *, ours_newer: bool) -> Merged:
    if base in (ours, theirs) or ours == theirs:
        return Merged(theirs if ours == base else ours)
    texts = [_join_lines(split_lines(text)) for text in (ours, base, theirs)]
    size = 7 + max(map(len, re.findall(r"(?m)^[<|=>]*", "".join(texts))))  # longer than any such run in the text
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in zip("obt", texts, strict=True):
            Path(scratch, name).write_bytes(text.encode(errors="replace"))
        done = Git(Path(scratch)).attempt("merge-file", "-p", "--diff3", f"--marker-size={size}", *"obt")
    merged = Merged()

    def resolved(here: str, was: str, there: str) -> str:
        return _join_lines(_resolved(split_lines(was), split_lines(here), split_lines(there), ours_newer, merged))

    if 0 <= done.returncode <= 127:
        conflict = rf"(?ms)^<{{{size}}} o\n(.*?)^\|{{{size}}} b\n(.*?)^={{{size}}}\n(.*?)^>{{{size}}} t\n"
        merged.text = re.sub(conflict, lambda match: resolved(*match.groups()), done.stdout.decode(errors="replace"))
    else:  # git takes a text with a zero byte for binary
        merged.text = resolved(*texts)
    return merged


def union(first: str, second: str) -> str:
    """Both texts, when they have no common ancestor."""
    return (
        _join_lines(_united(split_lines(first), split_lines(second)))
        if first and second and first != second
        else first or second
    )


def split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one[:500], other[:500], autojunk=False).ratio()


def _join_lines(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


class _Side:
    """What one side did to the base: what each line became, if anything, and the lines added above each."""

    def __init__(self, base: list[str], lines: list[str]) -> None:
        self.became: list[str | None] = list(base)
        self.added: dict[int, list[str]] = defaultdict(list)
        for tag, start, end, first, last in SequenceMatcher(None, base, lines, autojunk=False).get_opcodes():
            if tag == "equal":
                continue
            self.became[start:end] = [None] * (end - start)
            edits, place = _edits(base, range(start, end), lines, range(first, last)), start
            for number in range(first, last):
                if number in edits:
                    self.became[edits[number]], place = lines[number], edits[number] + 1
                else:
                    self.added[place].append(lines[number])

    def needed(self, base: list[str]) -> set[int]:
        """The headings and parent items of what it wrote."""
        written = [(place, line) for place, lines in self.added.items() for line in lines]
        written += [(place, line) for place, line in enumerate(self.became) if line and line != base[place]]
        return {above for place, line in written if line.strip() for above in _parents(base, place, line)}


def _edits(base: list[str], old: range, lines: list[str], new: range) -> dict[int, int]:
    """Which old line each new one is an edit of: the most alike, or else the one in its position."""
    pairs = [(o, n) for o in old for n in new] if len(old) * len(new) <= _MOST_COMPARISONS else []
    pairs = [(o, n) for o, n in pairs if _same_kind(base[o], lines[n])]
    if pairs:
        o, n = max(pairs, key=lambda pair: likeness(base[pair[0]], lines[pair[1]]))
        if likeness(base[o], lines[n]) >= _ALIKE:
            above = _edits(base, range(old.start, o), lines, range(new.start, n))
            return above | {n: o} | _edits(base, range(o + 1, old.stop), lines, range(n + 1, new.stop))
    in_order = zip((o for o in old if base[o].strip()), (n for n in new if lines[n].strip()), strict=False)
    return {n: o for o, n in in_order if _same_kind(base[o], lines[n])}


def _same_kind(one: str, other: str) -> bool:
    return bool(one.strip() and other.strip()) and _depth(one) == _depth(other)


def _resolved(base: list[str], ours: list[str], theirs: list[str], ours_newer: bool, merged: Merged) -> list[str]:
    older, newer = _Side(base, theirs), _Side(base, ours)
    older_lost, newer_lost = merged.theirs_lost, merged.ours_lost
    if not ours_newer:
        older, newer, older_lost, newer_lost = newer, older, newer_lost, older_lost
    needed, lines = older.needed(base) | newer.needed(base), []
    only_older: list[str] = []  # since the last line that both sides have
    only_newer: list[str] = []
    for place, was in enumerate(base):
        only_older += older.added[place]
        only_newer += newer.added[place]
        early, late = older.became[place], newer.became[place]
        if early is not None and late is not None:
            lines += [*_united(only_older, only_newer), early if late == was else late]
            only_older, only_newer = [], []
            if was != early != late != was:
                older_lost.append(early)
        elif (left := late if early is None else early) is not None and (left != was or place in needed):
            (only_newer if early is None else only_older).append(left)
            if likeness(was, left) >= _ALIKE:  # or else both sides removed the line, and one wrote another there
                (older_lost if early is None else newer_lost).append(was)
    return lines + _united(only_older + older.added[len(base)], only_newer + newer.added[len(base)])


def _united(first: list[str], second: list[str]) -> list[str]:
    """A line that both have, under the same headings and parents, appears once."""
    if not (first and second):
        return first or second
    first, second = _with_whole_fences(first), _with_whole_fences(second)
    one, other = _in_context(first), _in_context(second)
    places, other_places, lines, done, other_done = list(one), list(other), [], 0, 0
    for block in SequenceMatcher(None, list(one.values()), list(other.values()), autojunk=False).get_matching_blocks():
        for step in range(block.size):
            place, other_place = places[block.a + step], other_places[block.b + step]
            lines += [*_stacked(first[done:place], second[other_done:other_place]), first[place]]
            done, other_done = place + 1, other_place + 1
    return lines + _stacked(first[done:], second[other_done:])


def _with_whole_fences(lines: list[str]) -> list[str]:
    """A block of code counts as one line."""
    whole: list[str] = []
    fenced = False
    for line in lines:
        whole.append(f"{whole.pop()}\n{line}" if fenced else line)
        fenced ^= line.lstrip().startswith("```") and line.count("```") == 1
    return whole


def _in_context(lines: list[str]) -> dict[int, tuple[str, ...]]:
    """Each line that says something, with its headings and parents. The title is none of them."""
    contexts: dict[int, tuple[str, ...]] = {}
    path: list[str] = []
    for place, line in enumerate(lines):
        if not _RULE.fullmatch(line):
            path = [*(above for above in path if 1 < _depth(above) < _depth(line)), line]
            contexts[place] = tuple(path)
    return contexts


def _stacked(first: list[str], second: list[str]) -> list[str]:
    """One after the other, except that no line comes to stand under a heading or an item of the other side."""
    if first == second or not "".join(second).strip():
        return first or second
    if not "".join(first).strip():
        return second
    if all(_LISTED.match(line) or not line.strip() for line in (*first, *second)):  # one list, with no gap in it
        if first[0] == second[0] == "":
            return ["", *_stacked(first[1:], second[1:])]
        if first[-1] == second[-1] == "":
            return [*_stacked(first[:-1], second[:-1]), ""]
    return [line for _, line in sorted([*_ranked(first), *_ranked(second)], key=lambda pair: -pair[0])]


def _ranked(lines: list[str]) -> list[tuple[int, str]]:
    """Each line with the least depth so far. A blank line goes with the line below it."""
    ranked: list[tuple[int, str]] = []
    least = 2**31
    for place, line in enumerate(lines):
        if line.strip():
            least = min(least, _depth(line))
            ranked += [(least, waiting) for waiting in lines[len(ranked) : place + 1]]
    return ranked + [(least, blank) for blank in lines[len(ranked) :]]


def _parents(lines: list[str], place: int, line: str) -> list[int]:
    parents, depth = [], _depth(line)
    for above in reversed(range(place)):
        if lines[above].strip() and _depth(lines[above]) < depth:
            parents.append(above)
            depth = _depth(lines[above])
    return parents


def _depth(line: str) -> int:
    if heading := _HEADING.match(line):
        return len(heading[1])
    return _TEXT + len(line) - len(line.lstrip())
