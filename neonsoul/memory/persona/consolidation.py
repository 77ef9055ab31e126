"""The steps of a consolidation: read a conversation, queue its remarks, work the queue into the blocks, and sum up.

Duplicates go, the later of two claims wins, and what a person wrote stays.
"""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from neonsoul.core.clock import DAY, now, stamp
from neonsoul.core.errors import UnreadableError
from neonsoul.core.markup import escape
from neonsoul.core.redact import redact
from neonsoul.core.text import clip, digest, is_cjk, stems, words
from neonsoul.engines.cues import OF_THE_USER, detail_of, without_filler
from neonsoul.engines.observer import Claim, Observer, Relation, Remark, RemarkKind
from neonsoul.memory.persona import EVENTS, WHAT_CHANGED, Bookkeeping, Change, HookRecord, Job, PersonaStore, queue
from neonsoul.memory.persona.blocks import Blocks, Item, write_index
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
_WORTH_WAITING, _WAITS_FOR = 0.4, 30 * DAY
_NEWEST, _NEAREST = 12, 5  # the items that a queued one is compared with: of each kind, and by shared words
_Known = Item | QueuedItem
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
            if turn.speaker == "user" and filters.why_dropped(text) is None:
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
    asked = [words(item.quote) for item in earlier if item.stage == "persisted"]
    for item in (item for item in earlier if item.stage == "noticed"):
        queue.drop(store, item)
    for number, (remark, line) in enumerate(said):
        if remark.kind is not RemarkKind.NONE and words(line.quote) not in asked:
            item = QueuedItem(
                text=clip(without_filler(line.quote) if verbatim else _worded(remark), queue.LONGEST),
                kind=_KIND_OF.get(remark.kind, "fact" if remark.kind is RemarkKind.DRIVE else "preference"),
                confidence=remark.confidence,
                project="" if remark.everywhere else project[0],
                heard_in=project,
                time=line.time + number,  # the sentences of one turn keep their order
                conversation=job.conversation,
                source=queue.link_to(line),
                quote=line.quote,
            )
            queue.put(store, item)
    with store.changing() as kept:
        entries = (digest(remark.statement, size=8) for remark, _ in said if remark.kind in OF_THE_USER)
        kept.covered = sorted({*kept.covered, *entries})


def _worded(remark: Remark) -> str:
    if remark.kind not in OF_THE_USER:
        return remark.statement
    english, chinese = _FRAMES.get(remark.kind, ("The user {}", "用户：{}"))
    return (chinese if is_cjk(remark.statement) else english).format(remark.statement)


def reconcile(store: PersonaStore, observer: Observer, changes: list[Change]) -> None:
    fresh = [item for item in queue.queued(store) if item.stage in ("new", "persisted")]
    for keys, group in groupby(fresh, lambda item: item.heard_in):
        new, pending = list(group), queue.queued(store)
        unsettled = {item.id for item in pending if item.stage == "persisted"}
        items = [i for i in Blocks(store.root).items.values() if i.project in ("", *keys) and i.id not in unsettled]
        waiting = [c for c in pending if c.stage == "waiting" and c.project in ("", *keys)]
        known: list[_Known] = [*_shortlist(items, new), *waiting[-4 * _NEWEST :], *new]
        (relations,) = observer.relate([(list(map(_claim, known)), len(known) - len(new))])
        with store.changing() as kept:
            reconciler = _Reconciler(store, Blocks(store.root), kept, known, changes)
            for number, item in enumerate(new, len(known) - len(new)):
                reconciler.take(number, item, [relation for relation in relations if relation.later == number])
            reconciler.blocks.save()
            for item in reconciler.settled:
                queue.drop(store, item)
    for item in queue.queued(store):
        if item.stage in ("waiting", "noticed") and item.time < now() - _WAITS_FOR:
            queue.drop(store, item)


@dataclass
class _Reconciler:
    """The blocks as they are now, which a person may have edited while the engine worked."""

    store: PersonaStore
    blocks: Blocks
    kept: Bookkeeping
    known: list[_Known]
    changes: list[Change]
    settled: list[QueuedItem] = field(default_factory=list)

    def take(self, number: int, new: QueuedItem, relations: Sequence[Relation]) -> None:
        items = self.blocks.items
        deleted = new.stage == "persisted" and new.id not in items
        if deleted or (new.stage == "new" and new.time <= self.kept.dropped.get(new.id, -1)):
            self.settled.append(new)
            return
        same = [self.known[r.earlier] for r in relations if not r.reverses]
        same += [other for other in self.known[:number] if other.id == new.id]
        names = dict.fromkeys([new.replaces, *(self.known[r.earlier].id for r in relations if r.reverses)])
        # What holds in one project is an exception to a general rule, and does not overturn it.
        opposed = [old for name in names if (old := items.get(name)) and name != new.id]
        opposed = [old for old in opposed if old.project or not new.project or old.id == new.replaces]
        durable = bool(opposed) or self._durable(new, same)  # to bear on an item is evidence in itself
        if not durable and new.confidence >= _WORTH_WAITING and new.kind != "done":
            queue.put(self.store, replace(new, stage="waiting"))
            return
        self.settled.append(new)
        twins = (items[o.id] for o in same if o.id in items and o.id != new.id and (new.project or not o.project))
        if not durable or any(old.day > new.item().day for old in opposed):
            return
        gone = [old for old in opposed if self._overturn(old, new)]
        if twin := next((twin for twin in twins if twin not in opposed), None):
            self._merge(number, new, twin)
        elif new.kind != "done":
            if gone and gone[0].kind == "decision" and new.quote and new.stage == "new":  # whatever it looked like
                self.known[number] = new = replace(new, kind="decision", project=gone[0].project)
            self._add(new, gone)

    def _durable(self, new: QueuedItem, same: Sequence[_Known]) -> bool:
        """Each further conversation in which it was said takes away some of the doubt."""
        doubt = 1 - new.confidence
        echoes = [c for c in same if isinstance(c, QueuedItem) and c.conversation != new.conversation]
        for confidence in {echo.conversation: echo.confidence for echo in echoes}.values():
            doubt *= 1 - confidence
        if durable := 1 - doubt >= queue.DURABLE - 1e-9 or any(other.id in self.blocks.items for other in same):
            self.settled += [echo for echo in echoes if echo.stage == "waiting"]
        return durable

    def _overturn(self, old: Item, new: QueuedItem) -> bool:
        if old.by_hand and old.id != new.replaces:
            self.changes.append(Change("conflict", old.id, new.text, old.project, old.text))
            return False
        what = "closed" if new.kind == "done" else "replaced"
        self.blocks.remove(old.id)
        self.kept.dropped[old.id] = new.time
        self.store.log(what, id=old.id, text=old.text, project=old.project, source=new.source, reason=new.text)
        self.changes.append(Change(what, old.id, new.text, old.project, old.text))
        return True

    def _merge(self, number: int, new: QueuedItem, twin: Item) -> None:
        if (copy := self.blocks.items.get(new.id)) and not copy.by_hand:
            self.blocks.remove(new.id)
        self.known[number] = twin  # what reverses the repeat reverses the item
        queue.log(self.store, "merged", new, twin.id)
        self.changes.append(Change("merged", twin.id, new.text, twin.project, twin.text))

    def _add(self, new: QueuedItem, gone: Sequence[Item]) -> None:
        present = self.blocks.items.get(new.id)
        if not present:
            queue.log(self.store, "stored", new)
        if not present or (gone and not present.by_hand):
            self.blocks.add(new.item("; ".join(f"{clip(old.text, 200)} ({old.day or 'undated'})" for old in gone)))
        if not gone and (not present or new.stage == "persisted"):
            self.changes.append(Change("opened" if new.kind == "thread" else "added", new.id, new.text, new.project))


def _claim(known: _Known) -> Claim:
    kind, text = ENGINE_KINDS[known.kind], known.redacted if isinstance(known, Item) else redact(known.text)
    return Claim(kind, text, detail_of(text, kind))


def _shortlist(items: Sequence[Item], new: Sequence[QueuedItem]) -> list[Item]:
    """Oldest first. Comparing with all of a large store would take minutes."""
    items = sorted(items, key=lambda item: item.day)
    about = [stems(item.text) for item in items]
    counts = Counter(stem for own in about for stem in own)
    chosen = {n for kind in ENGINE_KINDS for n in [n for n, item in enumerate(items) if item.kind == kind][-_NEWEST:]}
    for wanted in (stems(item.text) for item in new):
        scores = (
            (sum(1 / counts[stem] for stem in shared), n) for n, own in enumerate(about) if (shared := own & wanted)
        )
        chosen |= {n for _, n in nlargest(_NEAREST, scores)}
    return [items[n] for n in sorted(chosen)]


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
        shutil.copytree(store.root / "blocks", snapshot / "blocks", symlinks=True)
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
            "conflict": f"Kept your own {old}, though it is at odds with {new}",
            "edited": f"Edited by hand: {new}",
            "forgotten": f"Forgot item {change.id}, as the user asked",
            "deleted": f"Deleted by hand: item {change.id}",
        }.get(change.what, f"{change.what.capitalize()} {new}")
