"""A finished conversation to candidates. The ledger and the graph learn from the same reading; no chatter is kept."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from neonsoul.core.errors import UnreadableError
from neonsoul.core.progress import Progress
from neonsoul.core.state import LOCAL
from neonsoul.core.text import clip, digest, is_cjk, words
from neonsoul.engines.cues import OF_THE_USER, without_filler
from neonsoul.engines.observer import Kind, Observer, Remark
from neonsoul.memory.absorb import absorb_conversation
from neonsoul.memory.citation import Citation
from neonsoul.memory.conversations import Conversation
from neonsoul.memory.ledger.revising import Heard
from neonsoul.memory.persona import queue
from neonsoul.memory.persona.cues import ENGINE_KINDS
from neonsoul.memory.persona.jobs import Job, Record
from neonsoul.memory.persona.store import EVENTS, Store
from neonsoul.soul.config import Config
from neonsoul.sources import filters
from neonsoul.sources.passages import Collector, occasion_of, own_words
from neonsoul.sources.read import contained
from neonsoul.sources.source import TRANSCRIPT_BYTES, Source, SourceKind, refuse_past
from neonsoul.sources.transcripts import read_turns
from neonsoul.sources.turns import Turn
from neonsoul.store import hook_log

_KIND_OF = {theirs: ours for ours, theirs in ENGINE_KINDS.items()}
_FRAMES = {  # in English and in Chinese
    Kind.DISLIKE: ("Dislikes {}", "不喜欢：{}"),
    Kind.LIKE: ("Prefers {}", "希望：{}"),
    Kind.DRIVE: ("Is after {}", "目标：{}"),
}


def hear(store: Store, job: Job, config: Config, observer: Observer, progress: Progress) -> None:
    records = [record for record in job.records() if record.project]
    if records:
        conversation, verbatim = _conversation(job, records, config), config.engine.name == LOCAL

        def keep(heard: Heard) -> None:
            _queue(store, job, records[0].project, heard, verbatim)

        absorb_conversation(config, conversation, observer, keep, progress)
    for path in job.files:
        path.unlink(missing_ok=True)


def _conversation(job: Job, records: Sequence[Record], config: Config) -> Conversation:
    transcript = next((Path(record.transcript) for record in reversed(records) if record.transcript), None)
    file = config.workspace.name(transcript) if transcript else EVENTS
    turns = list(_turns(transcript, file)) if transcript else []
    talk, before = Conversation(occasion_of((turns and turns[0].conversation) or job.conversation)), ""
    for turn in turns:
        time = int(turn.time.timestamp() * 1000) if turn.time else records[-1].time
        for text in own_words(turn, Collector(file)):
            if turn.speaker == "user" and filters.why_dropped(text) is None:
                talk.add(Citation(file, turn.line, turn.line, text, time), before)
            before = text * (turn.speaker == "agent")
    for record in records:
        for text in record.said:
            talk.add(Citation(file, 0, 0, text, record.time), "")
    return talk


def _turns(path: Path, name: str) -> Iterator[Turn]:
    """Without its transcript, a conversation still has the prompts that the hook saw."""
    try:
        with contained():
            if path.is_file():
                refuse_past(size := path.stat().st_size, TRANSCRIPT_BYTES, "its size")
                found = read_turns(Source(name, path, SourceKind.JSONL, "", size, True))
                yield from (turn for turn in found.turns if not turn.dropped)
    except UnreadableError as error:
        hook_log.record(str(path), error)


def _queue(store: Store, job: Job, project: tuple[str, ...], heard: Heard, verbatim: bool) -> None:
    """The engine's verdict takes the place of what the hook noticed, but not of what the user asked for outright."""
    earlier = [candidate for candidate in queue.queued(store) if candidate.conversation == job.conversation]
    asked = [words(candidate.quote) for candidate in earlier if candidate.stage == "persisted"]
    for candidate in (candidate for candidate in earlier if candidate.stage == "noticed"):
        queue.drop(store, candidate)
    for number, (remark, citation) in enumerate(heard.said):
        if remark.kind is not Kind.NONE and words(citation.quote) not in asked:
            candidate = queue.Candidate(
                text=clip(without_filler(citation.quote) if verbatim else _worded(remark), queue.LONGEST),
                kind=_KIND_OF.get(remark.kind, "fact" if remark.kind is Kind.DRIVE else "preference"),
                confidence=remark.confidence,
                project="" if remark.everywhere else project[0],
                heard_in=project,
                time=citation.time + number,  # the sentences of one turn keep their order
                conversation=job.conversation,
                source=citation.file + f"#L{citation.line}" * bool(citation.line),
                quote=citation.quote,
            )
            queue.put(store, candidate)
    with store.changing() as kept:
        entries = (digest(remark.statement, size=8) for remark, _ in heard.said if remark.kind in OF_THE_USER)
        kept.covered = sorted({*kept.covered, *entries})


def _worded(remark: Remark) -> str:
    if remark.kind not in OF_THE_USER:
        return remark.statement
    english, chinese = _FRAMES.get(remark.kind, ("The user {}", "用户：{}"))
    return (chinese if is_cjk(remark.statement) else english).format(remark.statement)
