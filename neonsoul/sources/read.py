"""One source to its passages and its record."""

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
    text = decode(read_bytes(source.path)[: source.size])
    reading = Reading(source.name, source.private, settings.provenance_of(source.name))
    if source.transcript:
        read_transcript(text, reading)
        text = "\n".join(passage.text for passage in reading.passages)
    else:
        read_note(text, reading)
    return reading, _record(source, reading, text)


def read_own_soul(source: Source, own_lines: str) -> tuple[Reading, SourceRecord]:
    """The hand-written part of SOUL.md, as one curated occasion."""
    reading = Reading(source.name, source.private, Provenance.CURATED)
    read_note(own_lines.replace("\r\n", "\n"), reading, occasion="hand-written soul")
    return reading, _record(source, reading, own_lines.strip())


def _record(source: Source, reading: Reading, text: str) -> SourceRecord:
    keys = " ".join(dict.fromkeys(passage.key for passage in reading.passages))
    dropped = dict(sorted(reading.dropped.items()))
    return SourceRecord(
        source.name, source.digest, count_tokens(text), keys, dropped, source.private, source.transcript
    )
