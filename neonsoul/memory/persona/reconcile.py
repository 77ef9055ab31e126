"""Working the queue into the blocks. The newest word is never lost, and what a person wrote stays.

A repeat is counted, and its words are kept with the item. A reversal sends the earlier item to the event log. Where the
engine can't tell, both stay, and the later one names the other.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import groupby

from msgspec.structs import replace

from neonsoul.core.clock import DAY, now
from neonsoul.core.redact import redact
from neonsoul.core.text import clip, stems, words
from neonsoul.engines.cues import detail_of, names_the_project, permits
from neonsoul.engines.observer import Claim, Observer, Relation, RelationKind
from neonsoul.memory.persona import Bookkeeping, Change, PersonaStore, queue
from neonsoul.memory.persona.blocks import REPLACED, Blocks, Item, item_id, source_of
from neonsoul.memory.persona.queue import ENGINE_KINDS, QueuedItem

_WORTH_WAITING, _WAITS_FOR = 0.4, 30 * DAY
_NEWEST, _NEAREST = 30, 5  # the items that a queued one is compared with: of each kind, and by shared words
_FILLER = frozenset(words("i the user prefer prefers please always"))
_Known = Item | QueuedItem


def reconcile(store: PersonaStore, observer: Observer, changes: list[Change]) -> None:
    fresh = [item for item in queue.queued(store) if item.stage in ("new", "persisted")]
    for keys, group in groupby(fresh, lambda item: item.heard_in):
        new, pending = list(group), queue.queued(store)
        unsettled = {item.id for item in pending if item.stage == "persisted"}
        in_reach = (
            item
            for item in Blocks(store.root).items.values()
            if item.project in ("", *keys) or item.unsure or item.kind == "preference"
        )
        items = [item for item in in_reach if item.id not in unsettled]
        waiting = [c for c in pending if c.stage == "waiting" and c.project in ("", *keys)]
        known: list[_Known] = [*_shortlist(items, new), *waiting[-_NEWEST:], *new]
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


def expire_threads(store: PersonaStore, changes: list[Change]) -> None:
    """One from another body is only no longer told, since removing it here would remove it there."""
    with store.changing() as kept:
        blocks = Blocks(store.root)
        for item in [item for item in blocks.items.values() if item.has_expired and not item.synced]:
            blocks.remove(item.id)
            kept.dropped[item.id] = item.last_said + DAY
            store.log("expired", id=item.id, text=item.text, project=item.project)
            changes.append(Change("expired", item.id, item.text, item.project))
        if len(blocks.items) < len({item.id for item in blocks.read}):
            blocks.save()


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
        same = [self.known[r.earlier] for r in relations if r.kind == "same"]
        same += [other for other in self.known[:number] if other.id == new.id]
        replaced, doubted = self._opposed(new, relations)
        stands_alone = self._durable(new, same)
        if not (stands_alone or replaced or doubted):
            if new.confidence >= _WORTH_WAITING and new.kind != "done":
                queue.put(self.store, replace(new, stage="waiting"))
            else:
                self.settled.append(new)
            return
        self.settled.append(new)
        if any(old.day > new.item().day for old in replaced):  # a conversation that was consolidated late
            queue.log(self.store, "outdated", new)
            return
        for old in replaced:
            self._retire(old, new)
        new = _in_place_of(new, [old for old in (*replaced, *doubted) if old.kind != "thread"], bool(replaced))
        twins = (items.get(other.id) for other in same if other.id != new.id or new.stage == "new")
        if twin := next((twin for twin in twins if twin and _can_take(twin, new)), None):
            self.known[number] = self._merge(new, twin, doubted)  # what reverses the repeat reverses the item
        elif new.kind != "done" and (stands_alone or any(old.kind != "thread" for old in (*replaced, *doubted))):
            self.known[number] = new
            self._add(new, replaced, doubted)

    def _opposed(self, new: QueuedItem, relations: Sequence[Relation]) -> tuple[list[Item], list[Item]]:
        """The items that the new one replaces, and those that it only puts in doubt."""
        kinds: dict[str, RelationKind] = {self.known[r.earlier].id: r.kind for r in relations if r.kind != "same"}
        replaced, doubted = [], []
        for name in dict.fromkeys([new.replaces, *kinds]):
            if name == new.id or not (old := self.blocks.items.get(name)):
                continue
            general = not old.project and bool(new.project)
            elsewhere = old.project not in ("", *new.heard_in)
            weak = new.confidence < queue.DURABLE and old.kind != "thread"
            order_unknown = (old.synced or old.migrated) and old.day > new.item().day and old.kind != "thread"
            anothers = elsewhere and not old.unsure  # it may be that project's exception to what is now said
            stays = old.by_hand or anothers or weak or order_unknown or (general and not new.unsure)
            if name == new.replaces:
                replaced.append(old)
            elif (elsewhere and new.project and not (new.unsure and old.unsure)) or (
                general and names_the_project(new.quote or new.text)
            ):
                continue  # each project may have its own rule, and an exception to a general one
            elif kinds[name] == "reverses" and not stays:
                replaced.append(old)
            elif (kinds[name] == "reverses" or not weak) and (old.kind != "thread" or old.by_hand):
                doubted.append(old)
        return replaced, doubted

    def _durable(self, new: QueuedItem, same: Sequence[_Known]) -> bool:
        """Each further conversation in which it was said takes away some of the doubt."""
        doubt = 1 - new.confidence
        echoes = [c for c in same if isinstance(c, QueuedItem) and c.conversation != new.conversation]
        for confidence in {echo.conversation: echo.confidence for echo in echoes}.values():
            doubt *= 1 - confidence
        repeats_an_item = new.confidence >= _WORTH_WAITING and any(other.id in self.blocks.items for other in same)
        if durable := 1 - doubt >= queue.DURABLE - 1e-9 or repeats_an_item:
            self.settled += [echo for echo in echoes if echo.stage == "waiting"]
        return durable

    def _retire(self, old: Item, new: QueuedItem) -> None:
        what = "closed" if old.kind == "thread" and new.kind != "thread" else "replaced"
        self.blocks.remove(old.id)
        self.kept.dropped[old.id] = new.time
        self.store.log(what, id=old.id, text=old.text, project=old.project, source=new.source, reason=new.text)
        self.changes.append(Change(what, old.id, new.text, old.project, old.text))

    def _merge(self, new: QueuedItem, twin: Item, doubted: Sequence[Item]) -> Item:
        if new.id != twin.id and (copy := self.blocks.items.get(new.id)) and not copy.by_hand:
            self.blocks.remove(new.id)
        if not twin.by_hand:
            also = twin.also if words(new.text) == words(twin.text) else new.text
            again = twin._replace(n=twin.n + 1, day=max(twin.day, new.item().day), also=also)
            again = again._replace(asked=twin.asked or new.asked, conflict=self._doubt(new, doubted, twin.conflict))
            if twin.project and (not new.project or twin.project not in new.heard_in):  # it is about the person
                self.blocks.remove(twin.id)
                again = again._replace(id=item_id("", twin.text), project="", unsure=False)
                self.store.log("stored", id=again.id, text=again.text, source=source_of(twin), reason=twin.id)
            self.blocks.add(twin := again)
        queue.log(self.store, "merged", new, twin.id)
        self.changes.append(Change("merged", twin.id, new.text, twin.project, twin.text))
        return twin

    def _add(self, new: QueuedItem, replaced: Sequence[Item], doubted: Sequence[Item]) -> None:
        present, conflict = self.blocks.items.get(new.id), self._doubt(new, doubted)
        if not present:
            queue.log(self.store, "stored", new)
        if not present or ((replaced or doubted) and not present.by_hand):
            named = (old for old in replaced if new.project or not old.project or old.unsure)  # no project's in all
            item = new.item("; ".join(f"{clip(old.text, REPLACED)} ({old.day or 'undated'})" for old in named))
            self.blocks.add(item._replace(conflict=conflict, asked=new.asked or any(old.asked for old in replaced)))
        if not replaced and (not present or new.stage == "persisted"):
            self.changes.append(Change("opened" if new.kind == "thread" else "added", new.id, new.text, new.project))

    def _doubt(self, new: QueuedItem, doubted: Sequence[Item], named: str = "") -> str:
        """Report the conflicts, and return the ids that the item is to name."""
        self.changes += [Change("conflict", old.id, new.text, old.project, old.text) for old in doubted]
        return " ".join(dict.fromkeys([*named.split(), *(old.id for old in doubted)]))


def _in_place_of(new: QueuedItem, opposed: Sequence[Item], replaces: bool) -> QueuedItem:
    """An engine often misjudges the kind and the scope of a reversal. They are those of what it reverses."""
    if not opposed or not new.quote or new.stage != "new":
        return new
    old = opposed[0]
    if old.kind == "decision" or new.kind in ("done", "thread"):
        new = replace(new, kind=old.kind)
    if replaces and (not old.project or old.project not in new.heard_in):
        return replace(new, project="", unsure=False)
    return replace(new, project=old.project, unsure=False) if old.project in new.heard_in and not old.unsure else new


def _can_take(twin: Item, new: QueuedItem) -> bool:
    """Whether the repeat can be counted on this item, without its words being lost or its reach changed."""
    if (twin.by_hand or (not twin.project and _is_bound(new))) and _gist(new.text) != _gist(twin.text):
        return False
    if twin.project in new.heard_in:
        return bool(new.project) or (twin.unsure and not twin.by_hand) or words(twin.text) == words(new.text)
    if twin.project and not twin.unsure:  # another project's
        return False
    return not twin.project or ((new.unsure or not new.project) and not twin.by_hand)


def _is_bound(new: QueuedItem) -> bool:
    """Whether its words must not be shown outside its project."""
    of_the_project = bool(new.quote) and not new.unsure
    said = new.quote or new.text
    return bool(new.project) and (of_the_project or new.permits or permits(said) or names_the_project(said))


def _gist(text: str) -> list[str]:
    """In order, as "rebase over merge" is not "merge over rebase"."""
    return [word for word in words(text) if word not in _FILLER]


def _claim(known: _Known) -> Claim:
    kind, text = ENGINE_KINDS[known.kind], known.redacted if isinstance(known, Item) else redact(known.text)
    return Claim(kind, text, detail_of(text, kind))


def _shortlist(items: Sequence[Item], new: Sequence[QueuedItem]) -> list[Item]:
    """Oldest first. Comparing with all of a large store would take minutes."""
    items = sorted(items, key=lambda item: item.day)
    about = [stems(item.text) for item in items]
    counts = Counter(stem for own in about for stem in own)
    chosen = {n for kind in ENGINE_KINDS for n in [n for n, item in enumerate(items) if item.kind == kind][-_NEWEST:]}
    chosen.update([n for n, item in enumerate(items) if item.is_own_rule][-_NEWEST:])
    for wanted in (stems(item.text) for item in new):
        scores = (
            (sum(1 / counts[stem] for stem in shared), n) for n, own in enumerate(about) if (shared := own & wanted)
        )
        chosen |= {n for _, n in nlargest(_NEAREST, scores)}
    return [items[n] for n in sorted(chosen)]
