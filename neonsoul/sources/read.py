"""One source to its passages and its record."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from neonsoul.core.decoding import decode
from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Passage
from neonsoul.core.settings import Settings
from neonsoul.core.state import SourceRecord
from neonsoul.core.text import clip, count_tokens, one_line
from neonsoul.core.vocabulary import Provenance
from neonsoul.sources.notes import read_note, read_persona_block
from neonsoul.sources.passages import Collector, add_turns
from neonsoul.sources.source import Source, SourceKind, read_bytes
from neonsoul.sources.transcripts import read_turns
from neonsoul.store.scan import Cursor


@dataclass(frozen=True)
class SourceRead:
    collector: Collector
    loaded: list[str]  # the texts that a host would load
    resumed: bool = False  # whether the passages are only those after the cursor
    cursor: Cursor | None = None

    def record(self, source: Source, earlier: SourceRecord | None) -> SourceRecord:
        keys, dropped = [passage.key for passage in self.collector.passages], Counter(self.collector.dropped)
        tokens = sum(map(count_tokens, self.loaded))
        if self.resumed and earlier:
            keys = earlier.passages.split() + keys
            dropped += Counter(earlier.dropped)
            tokens += earlier.tokens
        passages, counts = " ".join(dict.fromkeys(keys)), dict(sorted(dropped.items()))
        return SourceRecord(source.name, source.digest, tokens, passages, counts, source.private, source.transcript)


def read_source(source: Source, settings: Settings, cursor: Cursor | None = None) -> SourceRead:
    collector = Collector(source.name, source.private, settings.provenance_of(source.name), settings.dates)
    with contained():
        if source.transcript:
            transcript = read_turns(source, cursor)
            add_turns(transcript.turns, collector)
            collector.warnings += transcript.warnings
            texts = [passage.text for passage in collector.passages]
            return SourceRead(collector, texts, transcript.resumed, transcript.cursor)
        if source.text is not None:  # the hand-written part of SOUL.md is one curated occasion
            collector.declared = Provenance.CURATED
            read_note(source.text.replace("\r\n", "\n"), collector, occasion="hand-written soul")
            return SourceRead(collector, [source.text.strip()])
        text = decode(read_bytes(source.path)[: source.size])
        if source.kind is SourceKind.BLOCK:
            read_persona_block(text, source.path, collector)
        else:
            read_note(text, collector)
        return SourceRead(collector, [text])


def passages_of(source: Source, settings: Settings) -> list[Passage]:
    return read_source(source, settings).collector.passages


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
