"""Working the queue into the blocks: duplicates go, the later of two claims wins, and what a person wrote stays."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import groupby

from msgspec.structs import replace

from neonsoul.core.clock import DAY, now
from neonsoul.core.redact import redact
from neonsoul.core.terms import stems
from neonsoul.core.text import clip
from neonsoul.engines.cues import detail_of
from neonsoul.engines.observer import Claim, Observer, Relation
from neonsoul.memory.persona import queue
from neonsoul.memory.persona.blocks import Blocks, Item
from neonsoul.memory.persona.cues import ENGINE_KINDS
from neonsoul.memory.persona.queue import Candidate
from neonsoul.memory.persona.results import Change
from neonsoul.memory.persona.store import Bookkeeping, Store

_WORTH_WAITING, _WAITS_FOR = 0.4, 30 * DAY
_NEWEST, _NEAREST = 12, 5  # the items that a candidate is compared with: of each kind, and by shared words
_Known = Item | Candidate


def reconcile(store: Store, observer: Observer, changes: list[Change]) -> None:
    fresh = [candidate for candidate in queue.queued(store) if candidate.stage in ("new", "persisted")]
    for keys, group in groupby(fresh, lambda candidate: candidate.heard_in):
        new, pending = list(group), queue.queued(store)
        unsettled = {candidate.id for candidate in pending if candidate.stage == "persisted"}
        items = [i for i in Blocks(store.root).items.values() if i.project in ("", *keys) and i.id not in unsettled]
        waiting = [c for c in pending if c.stage == "waiting" and c.project in ("", *keys)]
        known: list[_Known] = [*_shortlist(items, new), *waiting[-4 * _NEWEST :], *new]
        (relations,) = observer.relate([(list(map(_claim, known)), len(known) - len(new))])
        with store.changing() as kept:
            turn = _Turn(store, Blocks(store.root), kept, known, changes)
            for number, candidate in enumerate(new, len(known) - len(new)):
                turn.take(number, candidate, [relation for relation in relations if relation.later == number])
            turn.blocks.save()
            for candidate in turn.settled:
                queue.drop(store, candidate)
    for candidate in queue.queued(store):
        if candidate.stage in ("waiting", "noticed") and candidate.time < now() - _WAITS_FOR:
            queue.drop(store, candidate)


@dataclass
class _Turn:
    """The blocks as they are now, which a person may have edited while the engine worked."""

    store: Store
    blocks: Blocks
    kept: Bookkeeping
    known: list[_Known]
    changes: list[Change]
    settled: list[Candidate] = field(default_factory=list)

    def take(self, number: int, new: Candidate, relations: Sequence[Relation]) -> None:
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

    def _durable(self, new: Candidate, same: Sequence[_Known]) -> bool:
        """Each further conversation in which it was said takes away some of the doubt."""
        doubt = 1 - new.confidence
        echoes = [c for c in same if isinstance(c, Candidate) and c.conversation != new.conversation]
        for confidence in {echo.conversation: echo.confidence for echo in echoes}.values():
            doubt *= 1 - confidence
        if durable := 1 - doubt >= queue.DURABLE - 1e-9 or any(other.id in self.blocks.items for other in same):
            self.settled += [echo for echo in echoes if echo.stage == "waiting"]
        return durable

    def _overturn(self, old: Item, new: Candidate) -> bool:
        if old.by_hand and old.id != new.replaces:
            self.changes.append(Change("conflict", old.id, new.text, old.project, old.text))
            return False
        what = "closed" if new.kind == "done" else "replaced"
        self.blocks.remove(old.id)
        self.kept.dropped[old.id] = new.time
        self.store.log(what, id=old.id, text=old.text, project=old.project, source=new.source, reason=new.text)
        self.changes.append(Change(what, old.id, new.text, old.project, old.text))
        return True

    def _merge(self, number: int, new: Candidate, twin: Item) -> None:
        if (copy := self.blocks.items.get(new.id)) and not copy.by_hand:
            self.blocks.remove(new.id)
        self.known[number] = twin  # what reverses the repeat reverses the item
        queue.log(self.store, "merged", new, twin.id)
        self.changes.append(Change("merged", twin.id, new.text, twin.project, twin.text))

    def _add(self, new: Candidate, gone: Sequence[Item]) -> None:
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


def _shortlist(items: Sequence[Item], new: Sequence[Candidate]) -> list[Item]:
    """Oldest first. Comparing with all of a large store would take minutes."""
    items = sorted(items, key=lambda item: item.day)
    about = [stems(item.text) for item in items]
    counts = Counter(stem for found in about for stem in found)
    chosen = {n for kind in ENGINE_KINDS for n in [n for n, item in enumerate(items) if item.kind == kind][-_NEWEST:]}
    for wanted in (stems(candidate.text) for candidate in new):
        scores = (
            (sum(1 / counts[stem] for stem in shared), n) for n, found in enumerate(about) if (shared := found & wanted)
        )
        chosen |= {n for _, n in nlargest(_NEAREST, scores)}
    return [items[n] for n in sorted(chosen)]
