"""Working remarks into a ledger, and keeping it within its bounds. Recent evidence wins, and each shift is noted."""

from collections import Counter
from collections.abc import Sequence

from neonsoul.core.clock import milliseconds_of, now, stamp
from neonsoul.core.redact import redact
from neonsoul.core.text import clip, counted, terms, words
from neonsoul.engines.observer import Claim, Relation, Remark, RemarkKind
from neonsoul.memory.ledger import HISTORY, LISTS, NOTES, Interaction, LedgerFile, SourcedText
from neonsoul.memory.values import CitedLine, Remarks, Said

FOLDED = "folded history"  # in place of a conversation, for the growth note that sums up the folded interactions
_MOST_DRIVES, _MOST_INTERACTIONS = 5, 50
_EVIDENCE_KEPT = 10  # the newest lines of an entry
_FIELD_OF = {kind: name for name, kind in LISTS.items()} | {RemarkKind.TASTE: "traits"}
_SHOWS = {RemarkKind.DISLIKE: "dislikes", RemarkKind.LIKE: "responds well to", RemarkKind.DRIVE: "aim:"}
_OUR_WORDS = {"dislikes", "responds", "well", "says", "aim", "user"}


class Revision:
    """An engine relates `claims()`, and `apply` takes its answer."""

    def __init__(self, file: LedgerFile, conversations: Sequence[Remarks]) -> None:
        self._ledger, self._record, self._conversations = file.ledger, file.record, conversations
        # Somebody else's entry has no evidence. It is as recent as the ledger, and only what is newer can replace it.
        theirs = [CitedLine("", 0, 0, time=milliseconds_of(file.ledger.last_updated))]
        self._entries = [  # what each claim is, or has become, in the ledger
            file.record.of(name, text) or SourcedText(name, text, theirs, kind)
            for name, kind in LISTS.items()
            for text in file.ledger.texts(name)
        ]
        self._first_new = len(self._entries)
        self._entries += [
            SourcedText(
                _FIELD_OF[remark.kind], remark.statement, [line], remark.kind, remark.detail, noted=remarks.noted
            )
            for remarks in conversations
            for remark, line in remarks.firm()
            if _is_entry(remark)
        ]

    def claims(self) -> tuple[list[Claim], int]:
        """The ledger's entries and then the new ones, and where the new ones start."""
        return list(map(_claim, self._entries)), self._first_new

    def apply(self, relations: Sequence[Relation]) -> None:
        number = self._first_new
        for remarks in self._conversations:
            deltas = []
            for remark, line in remarks.firm():
                if _is_entry(remark):
                    deltas += self._take(number, [one for one in relations if one.later == number])
                    deltas += self._set_style("detail_level", remark.detail, line)
                    deltas += self._set_style("preferred_tone", remark.tone, line)
                    number += 1
            if not remarks.noted:
                self._add_to_history(remarks, deltas)

    def _take(self, number: int, relations: Sequence[Relation]) -> list[str]:
        new, texts = self._entries[number], self._ledger.texts
        standing = [(r, old) for r in relations if (old := self._entries[r.earlier]).text in texts(old.field)]
        opposed = [old for relation, old in standing if relation.kind == "reverses"]
        doubted = [old for relation, old in standing if relation.kind == "conflict" and not old.noted]
        if new.noted:  # a note may lag behind, and lines with no date have no order
            dated = (old for old in opposed if old.time or new.time)
            opposed, doubted = [], [old for old in dated if old.evidence[-1].file != new.evidence[0].file]
        if any(old.time > new.time for old in opposed):
            return []
        for old in opposed:
            if old.text in texts(old.field):
                texts(old.field).remove(old.text)
                shift = f"shifted from {_shown(old.kind, old.text)} to {_shown(new.kind, new.text)}"
                self._note(shift, [*old.evidence, *new.evidence])
        same = [old for relation, old in standing if relation.kind == "same" and old.text in texts(old.field)]
        same += [old for old in self._entries[:number] if old.text == new.text and old.text in texts(new.field)]
        if same:
            self._entries[number] = same[0]
            self._repeat(same[0], new)
            return [f"replaced {clip(old.text, 60)}" for old in opposed]
        for old in doubted:
            said = [
                f"{_shown(one.kind, one.text)} ({stamp(one.time)[:10] if one.time else 'undated'})"
                for one in (old, new)
            ]
            self._note(f"in conflict, and both kept: {said[0]}; {said[1]}", [*old.evidence, *new.evidence])
        texts(new.field).append(new.text)
        self._record.entries.append(new)
        return [f"{'revised' if opposed else 'added to'} {new.field}"]

    def _repeat(self, old: SourcedText, new: SourcedText) -> None:
        """Our own entry takes the newest words, so that they stand even if the engine was wrong to call it a repeat."""
        if (
            self._record.of(old.field, old.text)
            and new.time > old.time
            and new.text not in self._ledger.texts(new.field)
        ):
            self._ledger.texts(old.field).remove(old.text)
            self._ledger.texts(new.field).append(new.text)
            old.field, old.text, old.kind, old.detail = new.field, new.text, new.kind, new.detail
            old.noted = new.noted
        old.evidence = [*old.evidence, *new.evidence][-_EVIDENCE_KEPT:]

    def _set_style(self, name: str, value: str, line: CitedLine) -> list[str]:
        style, record = self._ledger.communication_style, self._record
        ours = record.of(name, was := getattr(style, name))
        since = ours.time if ours else milliseconds_of(self._ledger.last_updated)
        if not value or (was and line.time < since):
            return []
        if value == was:
            if ours:
                ours.evidence = [*ours.evidence, line][-_EVIDENCE_KEPT:]
            return []
        setattr(style, name, value)
        record.entries = [*(entry for entry in record.entries if entry.field != name), SourcedText(name, value, [line])]
        if was:
            earlier = ours.evidence[-1:] if ours else []
            self._note(f"{name.replace('_', ' ')} shifted from {was} to {value}", [*earlier, line])
        return [f"{name} is now {value}"]

    def _note(self, text: str, evidence: list[CitedLine]) -> None:
        text = f"{stamp(evidence[-1].time or now())[:10]}: {text}"
        self._ledger.growth_notes.append(text)
        self._record.entries.append(SourcedText(NOTES, text, [line for line in evidence if line.file]))

    def _add_to_history(self, remarks: Remarks, deltas: list[str]) -> None:
        """One interaction a conversation, if something happened in it. A conversation that goes on keeps its own."""
        telling = [(remark, line) for remark, line in remarks.firm() if remark.kind is not RemarkKind.NONE]
        if not telling:
            return
        history, entries = self._ledger.interaction_history, self._record.entries
        entry = next((e for e in entries if e.field == HISTORY and e.conversation == remarks.conversation), None)
        interaction = next((one for one in history if entry and one.summary == entry.text), None)
        if not (entry and interaction):
            entry = SourcedText(HISTORY, remarks.summary or _summary(telling), [], conversation=remarks.conversation)
            entries.append(entry)
            history.append(interaction := Interaction("", entry.text))
        entry.evidence = [*entry.evidence, *(line for _, line in telling)][-_EVIDENCE_KEPT:]
        interaction.timestamp = stamp(entry.time or now())
        earlier = interaction.delta.split("; ") if interaction.delta else []
        interaction.delta = "; ".join(dict.fromkeys([*earlier, *deltas])) or None


def _is_entry(remark: Remark) -> bool:
    return remark.kind in _FIELD_OF and remark.scope != "project"


def _claim(entry: SourcedText) -> Claim:
    quote = entry.evidence[-1].quote if entry.evidence else ""
    return Claim(entry.kind, redact(entry.text), entry.detail, redact(quote or _shown(entry.kind, entry.text)))


def _shown(kind: RemarkKind, text: str) -> str:
    return f"{_SHOWS.get(kind, '')} {text}".strip()


def _summary(said: Sequence[Said]) -> str:
    """Up to three sentences, for an engine that can't write one."""
    best = sorted(said, key=lambda pair: pair[0].kind not in _FIELD_OF)[:3]
    shown = (clip(_shown(remark.kind, remark.statement), 160) for remark, _ in best if words(remark.statement))
    return " ".join(f"{text[0].upper()}{text[1:]}{'.' if text[-1].isalnum() else ''}" for text in shown)


def trim(file: LedgerFile) -> None:
    """Keep to five drives and fifty interactions, without losing the rest."""
    _trim_drives(file)
    history = file.ledger.interaction_history
    if all(milliseconds_of(interaction.timestamp) for interaction in history):
        history.sort(key=lambda interaction: milliseconds_of(interaction.timestamp))
    if old := history[:-_MOST_INTERACTIONS]:
        del history[:-_MOST_INTERACTIONS]
        _fold(file, old)


def _trim_drives(file: LedgerFile) -> None:
    """Someone else's stay first, then the best supported and the newest. The rest become growth notes."""

    def strength(text: str) -> tuple[bool, int, int]:
        ours = file.record.of("core_drives", text)
        return (False, len(ours.evidence), ours.time) if ours else (True, 0, 0)

    for text in sorted(file.ledger.core_drives, key=strength, reverse=True)[_MOST_DRIVES:]:
        file.ledger.core_drives.remove(text)
        file.ledger.growth_notes.append(note := f"a lesser or earlier drive: {text}")
        if ours := file.record.of("core_drives", text):
            file.record.entries.append(SourcedText(NOTES, note, ours.evidence))


def _fold(file: LedgerFile, old: list[Interaction]) -> None:
    """What our own interactions showed is in the traits already. What another's changed becomes a growth note."""
    evidence = []
    for interaction in (one for one in old if one not in file.record.folded):
        file.record.folded.append(interaction)
        if ours := file.record.of(HISTORY, interaction.summary):
            evidence += ours.evidence[:1]
        elif interaction.delta:
            file.ledger.growth_notes.append(f"{interaction.timestamp[:10]}: {interaction.delta}")
    sum_up_folded(file, evidence)


def sum_up_folded(file: LedgerFile, evidence: list[CitedLine]) -> None:
    """One growth note stands for all that was folded, and is rewritten as that changes."""
    notes, record = file.ledger.growth_notes, file.record
    for earlier in (entry for entry in record.entries if entry.conversation == FOLDED and entry.text in notes):
        notes.remove(earlier.text)
        evidence = [*earlier.evidence, *evidence]
    record.entries = [entry for entry in record.entries if entry.conversation != FOLDED]
    if folded := record.folded:
        used = (term for interaction in folded for term in dict.fromkeys(terms(interaction.summary)))
        subjects = Counter(term for term in used if term not in _OUR_WORDS and not term.isdigit())
        days = sorted(interaction.timestamp[:10] for interaction in folded)
        about = ", ".join(term for term, _ in subjects.most_common(8))
        note = f"{counted(len(folded), 'earlier interaction')}, {days[0]} to {days[-1]}, turned on: {about}"
        notes.append(note)
        record.entries.append(SourcedText(NOTES, note, evidence[-20:], conversation=FOLDED))
