"""Pieces of notes and turns become passages here, unless a filter removes them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date

from neonsoul.core.dates import find_day
from neonsoul.core.decoding import cleaned
from neonsoul.core.evidence import Passage, Place, Setting
from neonsoul.core.redact import redact
from neonsoul.core.sentences import Piece, split
from neonsoul.core.settings import DateOrder
from neonsoul.core.text import digest, skeleton
from neonsoul.core.vocabulary import REQUEST_TAG, FileRole, Provenance, Speaker
from neonsoul.sources import filters
from neonsoul.sources.hosts.openclaw import TEMPLATE_EXAMPLE, TEMPLATE_PASSAGES
from neonsoul.sources.markdown import blocks
from neonsoul.sources.turns import Turn

_LONGEST_TURN = 200_000  # characters. Nobody types or says more; it is a paste or a dump
_LONGEST_SHOWN = 3000  # of a turn that is shown whole beside a passage of it
# After any label: a remark in italics, or a gap in brackets.
_PLACEHOLDER = re.compile(
    r"(?:\*\*[^*]{1,40}\*\*:? ?|[^:：*_]{1,40}[:：] ?)?"
    r"(?:[*_][(（][^*_]*[)）][*_]|[(（][*_][^*_]*[*_][)）]|\[[^]]*\]|<[^>]*>|\{\{[^}]*\}\}|[(（]e\.g\..*[)）])"
)


@dataclass
class Collector:
    """Gathers the passages of one file, and counts what the filters removed."""

    file: str
    private: bool = False
    declared: Provenance | None = None
    dates: DateOrder | None = None
    terse: bool = False  # two words make a passage anywhere in it
    passages: list[Passage] = field(default_factory=list)
    leftovers: list[Passage] = field(default_factory=list)  # of a note: no evidence, but worth recalling. No keys
    labels: str = ""  # the tags, aliases and title in a note's front matter
    dropped: Counter[str] = field(default_factory=Counter)
    dropped_lines: dict[int, str] = field(default_factory=dict)  # the filter that removed text from each
    warnings: list[str] = field(default_factory=list)

    def add(self, piece: Piece, speaker: Speaker, occasion: str, day: date | None, setting: Setting) -> None:
        """Keep the piece as a passage, unless a filter removes it."""
        terse = self.terse or speaker is Speaker.USER or setting.role is not FileRole.OTHER
        reason = filters.why_dropped(piece.text, terse=terse)
        if setting.role is FileRole.PROFILE and _is_template(piece.text, quoted=setting.quoted):
            reason = filters.TEMPLATE
        if reason == filters.TOO_SHORT:
            self.leave(piece, speaker, occasion, day, setting)
        if reason:
            self.drop(reason, piece.line, piece.end_line)
            return
        place = Place(self.file, piece.line, piece.end_line, occasion, piece.text, day, self.declared, self.private)
        self.passages.append(Passage.at(place, speaker, setting))

    def leave(self, piece: Piece, speaker: Speaker, occasion: str, day: date | None, setting: Setting) -> None:
        place = Place(self.file, piece.line, piece.end_line, occasion, piece.text, day)
        self.leftovers.append(Passage("", place, speaker, setting))

    def drop(self, reason: str, line: int, end_line: int) -> None:
        self.dropped[reason] += 1
        self.dropped_lines |= dict.fromkeys(range(line, end_line + 1), reason)


def _is_template(text: str, *, quoted: bool) -> bool:
    """Whether a host put it in a new USER.md and nobody filled it in. Much of that reads like an owner's directive."""
    key = digest(*skeleton(text), size=10)
    return key in TEMPLATE_PASSAGES or (quoted and key == TEMPLATE_EXAMPLE) or bool(_PLACEHOLDER.fullmatch(text))


def occasion_of(conversation: str) -> str:
    return f"conversation {digest(conversation, size=8)}"


def add_turns(turns: Iterable[Turn], collector: Collector) -> None:
    """A passage's line is that of its turn."""
    file_day = find_day(collector.file.rsplit("../")[-1])
    for turn in turns:
        if turn.dropped:
            collector.drop(turn.dropped, turn.line, turn.line)
            continue
        occasion, day = occasion_of(turn.conversation or collector.file), turn.time.date() if turn.time else file_day
        texts = list(own_words(turn, collector))
        whole = " ".join(texts) if turn.speaker == "user" and len(texts) > 1 else ""
        setting = Setting(item=whole if len(whole) <= _LONGEST_SHOWN else "", reply=turn.speaker != "user")
        for text in texts:
            collector.add(Piece(text, turn.line, turn.line), Speaker(turn.speaker), occasion, day, setting)


def own_words(turn: Turn, collector: Collector) -> Iterator[str]:
    """The speaker's own prose, redacted and in pieces. What is left out is counted by the collector."""
    if turn.text.lstrip().startswith(f"<{REQUEST_TAG}>"):
        collector.drop(filters.DERIVED, turn.line, turn.line)
        return
    said, pasted = ("", turn.text) if len(turn.text) > _LONGEST_TURN else (cleaned(turn.text), "")
    if said and turn.speaker == "user":
        said, pasted = filters.split_pasted(said)
    if pasted.strip():
        collector.drop(filters.PASTED, turn.line, turn.line)
    for block in blocks(redact(said)) if said else ():
        if block.dropped or block.quoted:
            collector.drop(block.dropped or filters.PASTED, turn.line, turn.line)
        else:
            yield from (piece.text for piece in split(block.lines))
