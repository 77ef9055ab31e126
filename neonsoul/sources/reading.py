"""What a reader fills in as it goes through one file."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date

from neonsoul.core.evidence import Passage, Place, Setting
from neonsoul.core.settings import DateOrder
from neonsoul.core.vocabulary import FileRole, Provenance, Speaker
from neonsoul.sources import filters
from neonsoul.sources.sentences import Piece
from neonsoul.sources.templates import is_template


@dataclass
class Reading:
    file: str
    private: bool = False
    declared: Provenance | None = None
    dates: DateOrder | None = None
    terse: bool = False  # two words make a passage anywhere in it
    passages: list[Passage] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    dropped_lines: dict[int, str] = field(default_factory=dict)  # the filter that removed text from each
    warnings: list[str] = field(default_factory=list)

    def add(self, piece: Piece, speaker: Speaker, occasion: str, day: date | None, setting: Setting) -> None:
        """Keep the piece as a passage, unless a filter removes it."""
        terse = self.terse or speaker is Speaker.USER or setting.role is not FileRole.OTHER
        reason = filters.why_dropped(piece.text, terse=terse)
        if setting.role is FileRole.PROFILE and is_template(piece.text, quoted=setting.quoted):
            reason = filters.TEMPLATE
        if reason:
            self.drop(reason, piece.line, piece.end_line)
            return
        place = Place(self.file, piece.line, piece.end_line, occasion, piece.text, day, self.declared, self.private)
        self.passages.append(Passage.at(place, speaker, setting))

    def drop(self, reason: str, line: int, end_line: int) -> None:
        self.dropped[reason] += 1
        self.dropped_lines |= dict.fromkeys(range(line, end_line + 1), reason)
