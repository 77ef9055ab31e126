"""The steps of a consolidation around `reconcile`: read a conversation, queue its remarks, and sum up."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.clock import now, stamp
from neonsoul.core.errors import UnreadableError
from neonsoul.core.markup import escape
from neonsoul.core.text import clip, digest, is_cjk, words
from neonsoul.engines import cues
from neonsoul.engines.cues import OF_THE_USER, without_filler
from neonsoul.engines.observer import Remark, RemarkKind
from neonsoul.memory.persona import EVENTS, WHAT_CHANGED, Change, HookRecord, Job, PersonaStore, queue
from neonsoul.memory.persona.blocks import Blocks, write_index
from neonsoul.memory.persona.queue import ENGINE_KINDS, QueuedItem
from neonsoul.memory.values import CitedLine, Remarks
from neonsoul.sources import filters
from neonsoul.sources.passages import Collector, occasion_of, own_words
from neonsoul.sources.read import contained
from neonsoul.sources.source import TRANSCRIPT_BYTES, Source, SourceKind, refuse_past
from neonsoul.sources.transcripts import read_turns
from neonsoul.sources.turns import Turn
from neonsoul.store import hook_log
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.workspace import Workspace

_KIND_OF = {theirs: ours for ours, theirs in ENGINE_KINDS.items()}
_FRAMES = {  # in English and in Chinese
    RemarkKind.DISLIKE: ("Dislikes {}", "不喜欢：{}"),
    RemarkKind.LIKE: ("Prefers {}", "希望：{}"),
    RemarkKind.DRIVE: ("Is after {}", "目标：{}"),
}
_SNAPSHOTS_KEPT = 30


def read_conversation(
    job: Job, records: Sequence[HookRecord], workspace: Workspace
) -> tuple[str, list[tuple[CitedLine, str]]]:
    """Its id, and the user's passages, each with what the agent had just said."""
    transcript = next((Path(record.transcript) for record in reversed(records) if record.transcript), None)
    file = workspace.name(transcript) if transcript else EVENTS
    turns, passages, before = list(_turns(transcript, file)) if transcript else [], [], ""
    for turn in turns:
        time = int(turn.time.timestamp() * 1000) if turn.time else records[-1].time
        for text in own_words(turn, Collector(file)):
            if turn.speaker == "user" and filters.why_dropped(text) in (None, filters.TOO_SHORT):
                passages.append((CitedLine(file, turn.line, turn.line, text, time), before))
            before = text if turn.speaker == "agent" else ""
    passages += [(CitedLine(file, 0, 0, text, record.time), "") for record in records for text in record.said]
    return occasion_of((turns and turns[0].conversation) or job.conversation), passages


def _turns(path: Path, name: str) -> Iterator[Turn]:
    """Without its transcript, a conversation still has the prompts that the hook saw."""
    try:
        with contained():
            if path.is_file():
                refuse_past(size := path.stat().st_size, TRANSCRIPT_BYTES, "its size")
                talk = read_turns(Source(name, path, SourceKind.JSONL, "", size, True))
                yield from (turn for turn in talk.turns if not turn.dropped)
    except UnreadableError as error:
        hook_log.record(str(path), error)


def queue_remarks(
    store: PersonaStore, job: Job, project: tuple[str, ...], verbatim: bool, conversations: Sequence[Remarks]
) -> None:
    """The engine's verdict takes the place of what the hook noticed, but not of what the user asked for outright."""
    said = [pair for remarks in conversations for pair in remarks.said]
    earlier = [item for item in queue.queued(store) if item.conversation == job.conversation]
    asked = {" ".join(words(item.quote)): item for item in earlier if item.asked or item.stage == "persisted"}
    for item in (item for item in earlier if item.stage == "noticed"):
        queue.drop(store, item)
    for number, (remark, line) in enumerate(pair for pair in said if pair[0].kind is not RemarkKind.NONE):
        item = QueuedItem(
            text=clip(without_filler(line.quote) if verbatim else _worded(remark), queue.LONGEST),
            kind=_KIND_OF.get(remark.kind, "fact" if remark.kind is RemarkKind.DRIVE else "preference"),
            confidence=remark.confidence,
            project="" if remark.scope == "everywhere" else project[0],
            heard_in=project,
            time=line.time + number,  # the sentences of one turn keep their order
            conversation=job.conversation,
            source=queue.link_to(line),
            quote=line.quote,
            unsure=remark.scope == "unsure",
            permits=remark.permits,
        )
        if (stored := asked.get(" ".join(words(line.quote)))) is None:
            queue.put(store, item)
        elif stored.project and remark.scope == "everywhere":  # the hook had only the words to go by
            _move_out_of_project(store, stored)
    with store.changing() as kept:
        entries = (digest(remark.statement, size=8) for remark, _ in said if remark.kind in OF_THE_USER)
        kept.covered = sorted({*kept.covered, *entries})


def confined(remark: Remark, quote: str) -> Remark:
    """A permission holds where it was given, unless its own words say otherwise."""
    if not (remark.permits or cues.permits(quote)):
        return remark
    spreads = cues.names_every_project(quote) and remark.scope != "project"
    return replace(remark, scope="everywhere" if spreads else "project", permits=True)


def _move_out_of_project(store: PersonaStore, stored: QueuedItem) -> None:
    with store.locked():
        blocks = Blocks(store.root)
        if stored.id not in blocks.items or blocks.items[stored.id].by_hand:
            return
        blocks.remove(stored.id)
        blocks.save()
        write_index(store)
    queue.offer(store, replace(stored, project="", stage="new"))
    queue.drop(store, stored)


def _worded(remark: Remark) -> str:
    if remark.kind not in OF_THE_USER:
        return remark.statement
    english, chinese = _FRAMES.get(remark.kind, ("The user {}", "用户：{}"))
    return (chinese if is_cjk(remark.statement) else english).format(remark.statement)


def sum_up(store: PersonaStore, changes: Sequence[Change]) -> None:
    """Write the index, the summary of what changed, and the day's snapshot."""
    if not changes:
        return
    moment = stamp(now())
    summary = f"# What changed at {moment}\n\n" + "".join(f"- {escape(line)}\n" for line in described(changes))
    with store.locked():
        write_index(store)
        write_atomically(store.root / WHAT_CHANGED, summary.encode(), private=True)
        snapshot = store.folder("snapshots") / moment[:10]
        shutil.rmtree(snapshot / "blocks", ignore_errors=True)
        shutil.copytree(store.root / "blocks", snapshot / "blocks", ignore_dangling_symlinks=True)
        earlier = read_if_present(snapshot / WHAT_CHANGED) or b""
        write_atomically(snapshot / WHAT_CHANGED, earlier + f"{summary}\n".encode(), private=True)
        for old in sorted(snapshot.parent.glob("????-??-??"))[:-_SNAPSHOTS_KEPT]:
            shutil.rmtree(old)
    store.log("consolidated", reason=f"changes: {len(changes)}")


def described(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes:
        new, old = (f"“{clip(text, 160)}”" for text in (change.text, change.earlier))
        yield {
            "replaced": f"Replaced {old} with {new}",
            "closed": f"Closed {old}",
            "merged": f"Heard again: {old}",
            "expired": f"Expired, as nobody has mentioned it since: {new}",
            "conflict": f"Kept both {old} and {new}, though they may be at odds",
            "edited": f"Edited by hand: {new}",
            "forgotten": f"Forgot item {change.id}, as the user asked",
            "deleted": f"Deleted by hand: item {change.id}",
        }.get(change.what, f"{change.what.capitalize()} {new}")
