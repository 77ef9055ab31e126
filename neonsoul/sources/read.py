"""One source to its passages and its record."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Passage
from neonsoul.core.settings import Settings
from neonsoul.core.state import SourceRecord
from neonsoul.core.text import clip, one_line
from neonsoul.core.vocabulary import Provenance
from neonsoul.sources.decode import decode
from neonsoul.sources.notes import read_note
from neonsoul.sources.persona import read_block
from neonsoul.sources.reading import Reading
from neonsoul.sources.source import Kind, Source, read_bytes
from neonsoul.sources.tokens import count_tokens
from neonsoul.sources.transcripts.conversations import read_turns
from neonsoul.sources.transcripts.passages import add_turns
from neonsoul.store.scan import Cursor


@dataclass(frozen=True)
class Read:
    reading: Reading
    loaded: list[str]  # the texts that a host would load
    resumed: bool = False  # whether the reading holds only what came after the cursor
    cursor: Cursor | None = None

    def record(self, source: Source, earlier: SourceRecord | None) -> SourceRecord:
        keys, dropped = [passage.key for passage in self.reading.passages], Counter(self.reading.dropped)
        tokens = sum(map(count_tokens, self.loaded))
        if self.resumed and earlier:
            keys, dropped, tokens = (
                earlier.passages.split() + keys,
                dropped + Counter(earlier.dropped),
                tokens + earlier.tokens,
            )
        passages = " ".join(dict.fromkeys(keys))
        return SourceRecord(
            source.name,
            source.digest,
            tokens,
            passages,
            dict(sorted(dropped.items())),
            source.private,
            source.transcript,
        )


def read_source(source: Source, settings: Settings, cursor: Cursor | None = None) -> Read:
    reading = Reading(source.name, source.private, settings.provenance_of(source.name), settings.dates)
    with contained():
        if source.transcript:
            found = read_turns(source, cursor)
            add_turns(found.turns, reading)
            reading.warnings += found.warnings
            return Read(reading, [passage.text for passage in reading.passages], found.resumed, found.cursor)
        if source.text is not None:  # the hand-written part of SOUL.md is one curated occasion
            reading.declared = Provenance.CURATED
            read_note(source.text.replace("\r\n", "\n"), reading, occasion="hand-written soul")
            return Read(reading, [source.text.strip()])
        text = decode(read_bytes(source.path)[: source.size])
        if source.kind is Kind.BLOCK:
            read_block(text, source.path, reading)
        else:
            read_note(text, reading)
        return Read(reading, [text])


def passages_of(source: Source, settings: Settings) -> list[Passage]:
    return read_source(source, settings).reading.passages


@contextmanager
def contained() -> Iterator[None]:
    """Whatever goes wrong with one file is that file's problem, and does not stop the run."""
    try:
        yield
    except UnreadableError:
        raise
    except Exception as error:
        cause = (
            error.strerror if isinstance(error, OSError) else f"its reader failed with {type(error).__name__}: {error}"
        )
        raise UnreadableError(clip(one_line(str(cause)), 200)) from error
