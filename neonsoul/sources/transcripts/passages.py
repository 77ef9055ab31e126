"""Turns to passages. A passage's line is that of its turn."""

from collections.abc import Iterable, Iterator

from neonsoul.core.evidence import Setting
from neonsoul.core.text import digest
from neonsoul.core.vocabulary import Speaker
from neonsoul.sources import filters
from neonsoul.sources.blocks import blocks
from neonsoul.sources.dates import find_day
from neonsoul.sources.decode import cleaned
from neonsoul.sources.reading import Reading
from neonsoul.sources.redact import redact
from neonsoul.sources.sentences import Piece, split
from neonsoul.sources.transcripts.envelopes import split_pasted
from neonsoul.sources.transcripts.turn import Turn

_LONGEST_TURN = 200_000  # characters. Nobody types or says more; it is a paste or a dump
_LONGEST_SHOWN = 3000  # of a turn that is shown whole beside a passage of it


def occasion_of(conversation: str) -> str:
    return f"conversation {digest(conversation, size=8)}"


def add_turns(turns: Iterable[Turn], reading: Reading) -> None:
    file_day = find_day(reading.file.rsplit("../")[-1])
    for turn in turns:
        if turn.dropped:
            reading.drop(turn.dropped, turn.line, turn.line)
            continue
        occasion, day = occasion_of(turn.conversation or reading.file), turn.time.date() if turn.time else file_day
        texts = list(own_words(turn, reading))
        whole = " ".join(texts) if turn.speaker == "user" and len(texts) > 1 else ""
        setting = Setting(item=whole if len(whole) <= _LONGEST_SHOWN else "", reply=turn.speaker != "user")
        for text in texts:
            reading.add(Piece(text, turn.line, turn.line), Speaker(turn.speaker), occasion, day, setting)


def own_words(turn: Turn, reading: Reading) -> Iterator[str]:
    """The speaker's own prose, redacted and in pieces. What is left out is counted in the reading."""
    said, pasted = ("", turn.text) if len(turn.text) > _LONGEST_TURN else (cleaned(turn.text), "")
    if said and turn.speaker == "user":
        said, pasted = split_pasted(said)
    if pasted.strip():
        reading.drop(filters.PASTED, turn.line, turn.line)
    for block in blocks(redact(said)) if said else ():
        if block.dropped or block.quoted:
            reading.drop(block.dropped or filters.PASTED, turn.line, turn.line)
        else:
            yield from (piece.text for piece in split(block.lines))
