"""What a reader fills in as it goes through one file."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date

from neonsoul.core.evidence import Passage, Place
from neonsoul.core.settings import DateOrder
from neonsoul.core.text import clip
from neonsoul.core.vocabulary import Provenance, Speaker
from neonsoul.sources.filters import why_dropped
from neonsoul.sources.sentences import Piece

_MAX_CONTEXT = 140


@dataclass
class Reading:
    file: str
    private: bool = False
    declared: Provenance | None = None
    dates: DateOrder | None = None
    passages: list[Passage] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)

    def add(self, piece: Piece, speaker: Speaker, occasion: str, day: date | None, context: str = "") -> None:
        """Keep the piece as a passage, unless a filter removes it."""
        if reason := why_dropped(piece.text):
            self.dropped[reason] += 1
            return
        place = Place(self.file, piece.line, piece.end_line, occasion, piece.text, day, self.declared, self.private)
        self.passages.append(Passage.at(place, speaker, clip(context, _MAX_CONTEXT)))
