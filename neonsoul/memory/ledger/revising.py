"""Working one conversation's remarks into a ledger. Recent evidence wins, and each shift gets a growth note."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from neonsoul.core.clock import milliseconds_of, now, stamp
from neonsoul.core.redact import redact
from neonsoul.core.text import clip, words
from neonsoul.engines.observer import Claim, Kind, Relation, Remark
from neonsoul.memory.citation import Citation
from neonsoul.memory.ledger.files import Book
from neonsoul.memory.ledger.shape import FIELD_OF, LISTS, STYLE, Derived, holder, texts

_EVIDENCE_KEPT = 10  # the newest citations of an entry
_FIRM = 0.7
_HISTORY = "interaction_history"
_SHOWS = {Kind.DISLIKE: "dislikes", Kind.LIKE: "responds well to", Kind.DRIVE: "aim:", Kind.NONE: ""}


@dataclass(frozen=True)
class Heard:
    """What an engine made of the new sentences of one conversation."""

    conversation: str
    said: list[tuple[Remark, Citation]]
    summary: str

    def firm(self) -> "Heard":
        """What the ledger and the graph go by."""
        return replace(self, said=[(r, c) for r, c in self.said if r.confidence >= _FIRM or r.kind is Kind.NONE])


@dataclass
class Revision:
    book: Book
    heard: Sequence[Heard]
    _entries: list[Derived] = field(default_factory=list)  # what each claim is, or has become, in the ledger

    def claims(self) -> tuple[list[Claim], int]:
        """The ledger's entries and then the new ones, for the engine to relate; and where the new ones start."""
        ledger, provenance = self.book.ledger, self.book.provenance
        # Somebody else's entry has no evidence. It is as recent as the ledger, and only what is newer can replace it.
        theirs = [Citation("", 0, 0, time=milliseconds_of(ledger["last_updated"]))]
        self._entries = [
            provenance.of(name, text) or Derived(name, text, theirs, kind)
            for name, kind in LISTS.items()
            for text in texts(ledger, name)
        ]
        first = len(self._entries)
        self._entries += [
            Derived(FIELD_OF[remark.kind], remark.statement, [citation], remark.kind, remark.detail)
            for heard in self.heard
            for remark, citation in heard.said
            if _is_entry(remark)
        ]
        return [Claim(entry.kind, redact(entry.text), entry.detail) for entry in self._entries], first

    def apply(self, relations: Sequence[Relation]) -> None:
        number = len(self._entries) - sum(_is_entry(remark) for heard in self.heard for remark, _ in heard.said)
        for heard in self.heard:
            deltas = []
            for remark, citation in heard.said:
                if _is_entry(remark):
                    deltas += self._take(number, [relation for relation in relations if relation.later == number])
                    deltas += self._set("detail_level", remark.detail, citation)
                    deltas += self._set("preferred_tone", remark.tone, citation)
                    number += 1
            self._record(heard, deltas)

    def _take(self, number: int, relations: Sequence[Relation]) -> list[str]:
        new, ledger = self._entries[number], self.book.ledger
        standing = [(r, old) for r in relations if (old := self._entries[r.earlier]).text in texts(ledger, old.field)]
        opposed = [old for relation, old in standing if relation.reverses]
        if any(old.time > new.time for old in opposed):
            return []
        for old in opposed:
            if old.text in (listed := texts(ledger, old.field)):
                listed.remove(old.text)
                self._note(
                    f"shifted from {_shown(old.kind, old.text)} to {_shown(new.kind, new.text)}",
                    [*old.evidence, *new.evidence],
                )
        same = [old for relation, old in standing if not relation.reverses and old.text in texts(ledger, old.field)]
        same += [old for old in self._entries[:number] if old.text == new.text and old.text in texts(ledger, new.field)]
        if same:
            self._entries[number] = same[0]
            same[0].evidence = [*same[0].evidence, *new.evidence][-_EVIDENCE_KEPT:]
            return [f"replaced {clip(old.text, 60)}" for old in opposed]
        texts(ledger, new.field).append(new.text)
        self.book.provenance.entries.append(new)
        return [f"{'revised' if opposed else 'added to'} {new.field}"]

    def _set(self, name: str, value: str, citation: Citation) -> list[str]:
        style, provenance = self.book.ledger[STYLE], self.book.provenance
        ours = provenance.of(name, was := style[name])
        since = ours.time if ours else milliseconds_of(self.book.ledger["last_updated"]) * bool(was)
        if not value or citation.time < since:
            return []
        if value == was:
            if ours:
                ours.evidence = [*ours.evidence, citation][-_EVIDENCE_KEPT:]
            return []
        style[name] = value
        provenance.entries = [
            *(entry for entry in provenance.entries if entry.field != name),
            Derived(name, value, [citation]),
        ]
        if was:
            self._note(
                f"{name.replace('_', ' ')} shifted from {was} to {value}",
                [*(ours.evidence[-1:] if ours else []), citation],
            )
        return [f"{name} is now {value}"]

    def _note(self, text: str, evidence: list[Citation]) -> None:
        text = f"{stamp(evidence[-1].time or now())[:10]}: {text}"
        self.book.ledger["growth_notes"].append(text)
        self.book.provenance.entries.append(Derived("growth_notes", text, [c for c in evidence if c.file]))

    def _record(self, heard: Heard, deltas: list[str]) -> None:
        """One interaction a conversation, if something happened in it. As it goes on, its entry is brought along."""
        telling = [(remark, citation) for remark, citation in heard.said if remark.kind is not Kind.NONE]
        if not telling:
            return
        history, entries = holder(self.book.ledger, _HISTORY)[_HISTORY], self.book.provenance.entries
        earlier = next((e for e in entries if e.field == _HISTORY and e.conversation == heard.conversation), None)
        interaction = next((one for one in history if earlier and one["summary"] == earlier.text), None)
        if not (earlier and interaction):
            entries.append(
                earlier := Derived(_HISTORY, heard.summary or _summary(telling), [], conversation=heard.conversation)
            )
            history.append(interaction := {"timestamp": "", "summary": earlier.text})
        earlier.evidence = [*earlier.evidence, *(citation for _, citation in telling)][-_EVIDENCE_KEPT:]
        interaction["timestamp"] = stamp(earlier.time or now())
        if delta := "; ".join(dict.fromkeys([*filter(None, (interaction.get("delta") or "").split("; ")), *deltas])):
            interaction["delta"] = delta


def _is_entry(remark: Remark) -> bool:
    return remark.kind in FIELD_OF and remark.everywhere


def _shown(kind: Kind, text: str) -> str:
    return f"{_SHOWS.get(kind, '')} {text}".strip()


def _summary(said: Sequence[tuple[Remark, Citation]]) -> str:
    """Up to three sentences, for an engine that can't write one."""
    best = sorted(said, key=lambda pair: pair[0].kind not in FIELD_OF)[:3]
    shown = (clip(_shown(remark.kind, remark.statement), 160) for remark, _ in best if words(remark.statement))
    return " ".join(f"{text[0].upper()}{text[1:]}{'.' * text[-1].isalnum()}" for text in shown)
