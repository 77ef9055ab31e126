"""Which items the agent is told in the room that there is, and in what words. The user's own rules come first."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import zip_longest

from neonsoul.core.redact import redact
from neonsoul.core.text import counted, one_line, stems, visible
from neonsoul.memory.persona import PersonaStore, queue
from neonsoul.memory.persona.blocks import Blocks, Item
from neonsoul.memory.persona.projects import Project

LEFT_OUT = re.compile(r"^[\d,]+ more rules? of the user's own did not fit", re.MULTILINE)
_OWN = "own"
_TITLES = {
    _OWN: "What the user asked you to remember, wrote down, or had to repeat",
    "thread": "Open threads",
    "decision": "Decisions",
    "preference": "Preferences",
    "fact": "Facts",
    "person": "People",
    "recent": "Said lately, and not yet consolidated",
}
_LONGEST_OWN, _LONGEST = 2400, 700  # bytes of a line
_KEPT_FOR_OTHERS = 700
_FRAME = sum(len(title) + 5 for title in _TITLES.values()) + 400  # with the first and the last lines
_USUAL_BRANCHES = stems("main master develop trunk feature feat fix bugfix")


@dataclass
class Told:
    shown: dict[str, list[Item]]  # by section
    own_left_out: int
    others_left_out: int


class Telling:
    def __init__(
        self, store: PersonaStore, project: Project, hints: str = "", is_known: Callable[[Item], bool] | None = None
    ) -> None:
        """`is_known` says which items the agent is told in another way."""
        items, scope, pending = Blocks(store.root).items, ("", *project.keys), queue.queued(store)
        for queued in pending:
            if queued.confidence >= queue.SURE and queued.replaces != queued.id:
                items.pop(queued.replaces, None)
        self._key, wanted = project.keys[0], stems(f"{project.branch} {hints}") - _USUAL_BRANCHES

        def worth(item: Item) -> tuple[bool, bool, int, str, int]:
            matches = sum(stem in item.text.casefold() for stem in wanted)
            return item.asked or item.n > 1, not item.migrated, matches, item.day, item.line

        here = {name: item for name, item in items.items() if item.project in scope and not item.has_expired}
        self._rivals: dict[str, list[Item]] = defaultdict(list)
        for item in (item for item in here.values() if item.conflict):
            for rival in (here[name] for name in item.conflict.split() if name in here):
                self._rivals[item.id].append(rival)
                self._rivals[rival.id].append(item)
        self._sections: dict[str, list[Item]] = {name: [] for name in _TITLES}
        for item in sorted(here.values(), key=worth, reverse=True):
            if not is_known or item.id in self._rivals or not is_known(item):
                self._sections[_OWN if item.is_own_rule and item.kind != "thread" else item.kind].append(item)
        recent = (
            c for c in reversed(pending) if c.stage == "noticed" or (c.stage == "new" and c.confidence >= queue.DURABLE)
        )
        unread = {c.id: c.item() for c in recent if c.project in scope and c.id not in items}
        self._sections["recent"] = list(unread.values())

    def room_for_own_rules(self, most: int) -> int:
        """If what was written by hand could never fit, only for those that the user asked for or repeated."""
        own = self._sections[_OWN]
        if (room := self._room_for(own, most)) < most:
            return room
        return self._room_for((item for item in own if item.asked or item.n > 1), most)

    def _room_for(self, items: Iterable[Item], most: int) -> int:
        room = _FRAME
        for item in items:
            if (room := room + size(self._line(item)) + 1) >= most:
                return most
        return room

    def choose(self, room: int) -> Told:
        """After the user's own rules the sections take turns, so that none crowds the others out.

        If those rules don't all fit anyway, a little is kept for the rest, which has the open threads and what is new.
        """
        shown: dict[str, list[Item]] = {name: [] for name in _TITLES}
        own, *others = ([(name, item) for item in items] for name, items in self._sections.items())
        in_turns = [pair for row in zip_longest(*others) for pair in row if pair]
        kept = 0
        if crowded := self._room_for(self._sections[_OWN], room + 1) > room:
            kept = self._room_for((item for _, item in in_turns), _FRAME + _KEPT_FOR_OTHERS) - _FRAME
        room -= _FRAME
        for queued, least in ((own, kept), (in_turns, 0)):
            for name, item in queued:
                if room - least < 60 and shown[name] and (crowded or name != _OWN):  # few lines are shorter
                    break
                if (needed := size(self._line(item)) + 1) <= room - least:
                    shown[name].append(item)
                    room -= needed
        own_left_out = len(own) - len(shown[_OWN])
        return Told(shown, own_left_out, len(own) + len(in_turns) - sum(map(len, shown.values())) - own_left_out)

    def text(self, room: int) -> str:
        told = self.choose(room)
        parts = [
            "\n".join([f"{_TITLES[name]}:", *map(self._line, items)]) for name, items in told.shown.items() if items
        ]
        if told.own_left_out:
            left_out = counted(told.own_left_out, "more rule")
            parts.append(f"{left_out} of the user's own did not fit here. Read them with `neon-soul persona list`.")
        if parts and told.others_left_out:
            parts.append(f"{told.others_left_out:,} more can be searched with `neon-soul recall QUERY`.")
        opening = f"Notes from earlier conversations with this user, for {self._key}. They may be out of date."
        return "\n\n".join([opening, *parts]) if parts else ""

    def _line(self, item: Item) -> str:
        when = f"said {item.n} times, last on {item.day}" if item.n > 1 else item.day
        notes = [f"{item.redacted} ({when})" if when else item.redacted]
        rivals = self._rivals.get(item.id, ())
        notes += [f"in conflict with: {cut(rival.redacted, 200)} ({rival.day or 'undated'})" for rival in rivals]
        if item.also:
            notes.append(f"also said as: {redact(one_line(item.also))}")
        if item.replaces:
            notes.append(f"this replaced: {redact(one_line(item.replaces))}")
        return cut(f"- {'; '.join(notes)}", _LONGEST_OWN if item.is_own_rule or len(notes) > 1 else _LONGEST)


def cut(text: str, limit: int) -> str:
    """To so many bytes."""
    data = visible(text).encode()
    return text if len(data) <= limit else data[: limit - 4].decode(errors="ignore").rstrip() + "…"


def size(text: str) -> int:
    return len(text.encode(errors="replace"))
