"""Memory entries as each host stores them: OpenClaw's Markdown, Hermes' list, and a persona store's blocks."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

from neonsoul.core.clock import now, stamp
from neonsoul.core.text import one_line
from neonsoul.memory.persona.blocks import FILES, Blocks, Item, ItemKind, item_id, parse
from neonsoul.memory.persona.queue import kind_by_words
from neonsoul.memory.sync_news import TIMELINE
from neonsoul.sources.hosts import HOSTS
from neonsoul.sync import spec
from neonsoul.sync.merging import join_entries, key_of, likeness, merge_text, successor, union

_Span = tuple[int, int, str]  # the first line, the line after the last, and the entry
_BULLET = re.compile(r"[-*+] ")
_IN_LIST = re.compile(r"[-*+ ] ")
_HEADING = re.compile(r"(#{1,6}) (.*)")
_BLANK_TO_FILL = r"[-*+] \*\*[^*]+(?::\*\*|\*\*:)\s*(?:[_*]\(.*\)[_*]\s*)?$"
_FRAME = re.compile(rf"#{{1,6}} |-{{3,}}\s*$|<!--.*-->\s*$|{_BLANK_TO_FILL}")
_ALIKE = 0.6
_SEPARATOR = re.compile(r"^[ \t]*§[ \t]*$", re.MULTILINE)
_HERMES_RESERVE = 0.25  # of its limit: older entries leave it room to write


def markdown_entries(text: str) -> list[str]:
    """An entry begins with its headings, as "Push to main" means something else under "Never"."""
    return [entry for _, _, entry in _entry_spans(text.split("\n"))]


def _keys(text: str) -> set[str]:
    return set(map(key_of, markdown_entries(text)))


def markdown_with(text: str, wanted: Mapping[str, str]) -> str:
    """The text with just these entries. Only the lines of those that come, go or change are touched."""
    present = _keys(text)
    new = {key: entry for key, entry in wanted.items() if key not in present}
    for first, end, entry in reversed(_entry_spans(text.split("\n"))):
        if key_of(entry) not in wanted and (key := successor(entry, new) or _most_alike(entry, new)):
            edited = _replaced(text, first, end, new[key])
            if _keys(edited) == _keys(text) - {key_of(entry)} | {key}:
                text = edited
                del new[key]
    return _with_added(_only(text, wanted), list(new.values()))


def entries_with(entries: str, before: str, after: str) -> str:
    """The entries, after their Markdown has changed."""
    was, now = (join_entries(markdown_entries(text)) for text in (before, after))
    return merge_text(spec.MEMORY, was, now, entries, ours_newer=True).text


def join_markdown(first: str, second: str, wanted: Mapping[str, str]) -> str:
    """Two files with no common ancestor as one, with these entries. The one with more headings sets the order."""
    if _section_count(second) > _section_count(first):
        first, second = second, first
    first = _only(first, wanted)
    second = _only(second, wanted.keys() - _keys(first))
    present = _keys(first) | _keys(second)
    if not {line.strip() for line in second.split("\n")} <= {"", *map(str.strip, first.split("\n"))} or _keys(second):
        first = union(first, second)
    return _with_added(first, [entry for key, entry in wanted.items() if key not in present])


def gained_its_headings(before: str, after: str) -> bool:
    """Whether a flat list of entries was replaced by a file that has the same entries under headings."""
    lines = after.split("\n")
    bare = {key_of(entry) for _, _, entry in _spans(lines)}
    return _section_count(before) == 1 and bool(_keys(before) & _keys(after) - bare)


def _only(text: str, wanted: Container[str]) -> str:
    lines = text.split("\n")
    for first, end, entry in reversed(_entry_spans(lines)):
        if key_of(entry) not in wanted:
            alone = (not first or not lines[first - 1]) and end < len(lines) - 1 and not lines[end]
            del lines[first : end + 1 if alone else end]
    return "\n".join(lines)


def _most_alike(entry: str, candidates: Mapping[str, str]) -> str | None:
    best = max(candidates, key=lambda key: likeness(entry, candidates[key]), default=None)
    return best if best and likeness(entry, candidates[best]) >= _ALIKE else None


def _replaced(text: str, first: int, end: int, entry: str) -> str:
    """The lines that did not change keep their bullets and indentation."""
    lines = text.split("\n")
    spans = list(_spans(lines))
    old = next(bare for start, _, bare in spans if start == first)
    entry = entry.removeprefix(next(prefix for last, prefix in _sections(lines, spans) if first < last))
    written = dict(zip(old.split("\n")[1:], lines[first + 1 : end], strict=False))
    top, *below = entry.split("\n")
    bullet = _BULLET.match(lines[first])
    indent = "  " if bullet else ""
    lines[first:end] = [(bullet[0] if bullet else "") + top, *(written.get(x, x and indent + x) for x in below)]
    return "\n".join(lines)


def _with_added(text: str, entries: list[str]) -> str:
    """One that would be read back as something else is left out."""
    if not entries:
        return text
    expected = _keys(text) | set(map(key_of, entries))
    if _keys(whole := _placed(text, entries, under_headings=True)) == expected:
        return whole
    if len(entries) > 1:
        return _with_added(_with_added(text, entries[: len(entries) // 2]), entries[len(entries) // 2 :])
    return above if _keys(above := _placed(text, entries, under_headings=False)) == expected else text


def _placed(text: str, entries: list[str], *, under_headings: bool) -> str:
    """Each entry at the end of the section whose headings it begins with, or else above all sections."""
    lines = text.rstrip("\n").split("\n") if text.strip() else []
    sections = _sections(lines, list(_spans(lines)))
    items: dict[int, list[str]] = defaultdict(list)
    for entry in entries:
        fitting = [section for section in sections if entry.startswith(section[1])] if under_headings else sections[:1]
        end, prefix = max(fitting, key=lambda section: len(section[1]))
        items[end] += _list_item(entry.removeprefix(prefix)).split("\n")
    for end, new in sorted(items.items(), reverse=True):
        last = end
        while last and not lines[last - 1].strip():
            last -= 1
        above = [""] if last and not _IN_LIST.match(lines[last - 1]) else []
        lines[last:end] = [*above, *new, *([""] if end < len(lines) else [])]
    return "\n".join(lines) + "\n"


def _section_count(text: str) -> int:
    lines = text.split("\n")
    return len(_sections(lines, list(_spans(lines))))


def _entry_spans(lines: list[str]) -> list[_Span]:
    sections = _sections(lines, spans := list(_spans(lines)))
    return [(first, end, next(p for last, p in sections if first < last) + entry) for first, end, entry in spans]


def _sections(lines: list[str], spans: list[_Span]) -> list[tuple[int, str]]:
    """Where each ends, and what its entries begin with. The file's title is no section."""
    inside = {number for first, end, _ in spans for number in range(first, end)}
    headings = [(n, match) for n, line in enumerate(lines) if n not in inside and (match := _HEADING.match(line))]
    if headings and headings[0][1][1] == "#":
        del headings[0]
    sections, prefix = [], ""
    titles: dict[int, str] = {}
    for number, match in headings:
        sections.append((number, prefix))
        level = len(match[1])
        titles = {above: title for above, title in titles.items() if above < level} | {level: match[2].strip(" #:：")}
        prefix = "".join(f"{key_of(title)}: " for title in titles.values() if key_of(title))
    return [*sections, (len(lines), prefix)]


def _list_item(entry: str) -> str:
    return "- " + re.sub(r"\n(?=[^\n])", "\n  ", entry)


def _spans(lines: list[str]) -> Iterator[_Span]:
    """Each list item or paragraph, with whatever is indented below it or fenced in it."""
    spans: list[list[int]] = []
    fenced, open_span = False, False
    for number, line in enumerate(lines):
        if not line.strip():
            continue
        has_children = "".join(lines[number + 1 : number + 2]).startswith((" ", "\t"))
        adjoins = open_span and spans[-1][1] == number and not _BULLET.match(line)
        if not fenced and _FRAME.match(line) and not has_children:
            open_span = False
        elif open_span and (fenced or adjoins or line[0] in " \t"):
            spans[-1][1] = number + 1
        else:
            spans.append([number, number + 1])
            open_span = True
        if line.startswith("```") and "```" not in line[3:]:  # a fence that is never closed opens nothing
            fenced = not fenced and any(below.startswith("```") for below in lines[number + 1 :])
    for first, end in spans:
        entry = "\n".join(lines[first:end])
        if key_of(entry := re.sub(r"\n {1,2}", "\n", entry[2:]) if _BULLET.match(entry) else entry):
            yield first, end, entry.strip()


def limit_of(layout: str, root: Path, path: str) -> int:
    """How many characters of this file the workspace's host loads."""
    return HOSTS[layout].memory_limits(root)[Path(path).name]


def list_entries(text: str) -> list[str]:
    return [entry.strip() for entry in _SEPARATOR.split(text) if key_of(entry)]


def list_with(text: str, wanted: Mapping[str, str], limit: int | None) -> str:
    """An entry that does not fit the limit is left out. Hermes, which has the limit, wants no final newline."""
    kept = [entry for entry in list_entries(text) if key_of(entry) in wanted]
    room = 2**62 if limit is None else limit + 3 - sum(len(entry) + 3 for entry in kept)
    entries = [*kept, *_fitting(wanted, kept, room, _HERMES_RESERVE * (limit or 0))]
    ending = "\n" if limit is None and entries else ""
    return text if entries == list_entries(text) else "\n§\n".join(entries) + ending


def _fitting(wanted: Mapping[str, str], present: list[str], room: int, reserve: float) -> list[str]:
    """The newest have the first claim. Only what is newer than all that the file has may use the reserve."""
    have, new, older = set(map(key_of, present)), [], False
    for key, entry in reversed(list(wanted.items())):
        size = len(entry) + 3
        if key not in have and size <= (room - reserve if older else room):
            new.append(entry)
            room -= size
        older |= key in have or not have
    return new[::-1]


def block_entries(name: str, text: str) -> dict[str, str]:
    """By path in the repository. Items of no project go into MEMORY.md and USER.md, which any body can use."""
    by_path = defaultdict(list)
    for path, entry in map(_entry_of_item, parse(name, text)):
        by_path[path].append(entry)
    return {path: join_entries(entries) for path, entries in by_path.items() if spec.is_portable(path)}


def blocks_with(root: Path, wanted: Mapping[str, Mapping[str, str]]) -> dict[str, bytes]:
    """The block files that must change, given each repository file's entries. An own rule stays one when reworded."""
    blocks, present = Blocks(root), set()
    own_rules_gone: dict[str, dict[str, str]] = defaultdict(dict)
    for item in blocks.read:
        path, entry = _entry_of_item(item)
        present.add((path, key_of(entry)))
        if key_of(entry) not in wanted.get(path, ()) and spec.is_portable(path):
            blocks.remove(item.id)
            if item.is_own_rule:
                own_rules_gone[path][item.id] = entry
    for path, entries in wanted.items():
        for entry in (entry for key, entry in entries.items() if (path, key) not in present):
            if (item := _item_of_entry(path, entry)).id not in blocks.items:
                blocks.add(item._replace(asked=bool(_most_alike(entry, own_rules_gone[path]))))
    return blocks.changed()


def _entry_of_item(item: Item) -> tuple[str, str]:
    if item.project:
        return f"{spec.PROJECTS}{item.project}.md", f"{item.kind}: {item.text}"
    return spec.USER if item.kind in ("fact", "preference") else spec.MEMORY, item.text


def _item_of_entry(path: str, entry: str) -> Item:
    text, project, guess = one_line(entry), "", kind_by_words(entry)
    kind: ItemKind = "preference" if guess == "preference" else "fact"
    if path == spec.MEMORY:
        kind = guess if guess == "thread" or guess == "person" else "decision"
    elif path != spec.USER:
        label, _, rest = text.partition(": ")
        project, (kind, text) = Path(path).stem, next(((k, rest) for k in FILES if k == label), (kind, text))
    return Item(item_id(project, text), kind, text, project, stamp(now())[:10], TIMELINE)
