"""What may not be committed at this moment, whatever was so when the state was written."""

import re

from neonsoul.core.evidence import Value
from neonsoul.core.state import State
from neonsoul.core.text import CJK


class Restrictions(Value, frozen=True):
    private: frozenset[str] = frozenset()  # sources
    excluded: frozenset[str] = frozenset()
    output_ignored: bool = False  # git ignores SOUL.md, so that may hold private words
    folders: tuple[str, ...] = ()  # the private ones among the memory folders
    names: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it) from private files, with what to say in their place

    def broken_by(self, state: State) -> list[str]:
        """The sources that the state must drop, or must take for private."""
        if not self.private and not self.excluded:
            return []
        files = state.files.items()
        return sorted(
            name for name, private in files if name in self.excluded or (name in self.private and not private)
        )

    def names_in(self, state: State) -> dict[re.Pattern[str], str]:
        """Those that a model put into its own words. One that a public line has is no secret."""
        if not self.names:
            return {}
        quotes = "\n".join(place.quote for signal in state.signals for place in signal.places if not place.private)
        worded = [signal.lesson for signal in state.signals if not signal.private]
        for principle in (p for p in state.principles if not p.private and not p.decided):
            worded += [
                principle.text,
                *((principle.wording.detail, principle.wording.notation) if principle.wording else ()),
            ]
        worded += [statement.text for statement in (state.essence, *state.tensions) if statement]
        parts = {part: stand_in for name, stand_in in self.names.items() for part in (name, *name.split())}
        patterns = {_whole_word(part): stand_in for part, stand_in in parts.items() if len(part) > 1}
        return {p: stand_in for p, stand_in in patterns.items() if p.search("\n".join(worded)) and not p.search(quotes)}


def _whole_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W{CJK}]){re.escape(name)}(?![^\W{CJK}])")
