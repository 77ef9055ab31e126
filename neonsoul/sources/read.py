"""One source to its passages and its record."""

from neonsoul.core.evidence import Passage
from neonsoul.core.settings import Settings
from neonsoul.core.state import SourceRecord
from neonsoul.core.vocabulary import Provenance
from neonsoul.sources.decode import decode
from neonsoul.sources.discover import Source, read_bytes
from neonsoul.sources.notes import read_note
from neonsoul.sources.openclaw import read_transcript
from neonsoul.sources.reading import Reading
from neonsoul.sources.tokens import count_tokens


def read_source(source: Source, settings: Settings) -> tuple[Reading, SourceRecord]:
    reading, text = _read(source, settings)
    return reading, _record(source, reading, text)


def passages_of(source: Source, settings: Settings) -> list[Passage]:
    """The passages alone, which needs no tokenizer."""
    return _read(source, settings)[0].passages


def _read(source: Source, settings: Settings) -> tuple[Reading, str]:
    """With the text that a host would load."""
    if source.text is not None:  # the hand-written part of SOUL.md is one curated occasion
        reading = Reading(source.name, source.private, Provenance.CURATED)
        read_note(source.text.replace("\r\n", "\n"), reading, occasion="hand-written soul")
        return reading, source.text.strip()
    text = decode(read_bytes(source.path)[: source.size])
    reading = Reading(source.name, source.private, settings.provenance_of(source.name))
    if source.transcript:
        read_transcript(text, reading)
        text = "\n".join(passage.text for passage in reading.passages)
    else:
        read_note(text, reading)
    return reading, text


def _record(source: Source, reading: Reading, text: str) -> SourceRecord:
    keys = " ".join(dict.fromkeys(passage.key for passage in reading.passages))
    dropped = dict(sorted(reading.dropped.items()))
    return SourceRecord(
        source.name, source.digest, count_tokens(text), keys, dropped, source.private, source.transcript
    )
