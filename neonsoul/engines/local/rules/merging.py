"""The owner's signals to instructions: repeats join, and a later word that can't hold with an earlier one denies it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from neonsoul.core.evidence import PRIVATE_TEXT, SURE_FORCE, Principle, Signal
from neonsoul.core.terms import stems
from neonsoul.core.text import word_count, words
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.local.rules.finding import WIDENS_AT
from neonsoul.engines.local.rules.labels import Kind, Relation
from neonsoul.engines.local.rules.reader import RuleOdds, RuleReader
from neonsoul.engines.local.sentences import without_lead_in
from neonsoul.engines.protocol import Group, Member

_NEAREST = 5  # rules that each is compared with
# Likeness goes by meaning and by shared words. The pair head is trusted without it only for short rules.
_SHORT = 16  # words
_LEAST_LIKENESS = 0.27
_REPEATS_AT, _MAY_REPEAT_AT = 0.55, 0.42
_REPLACES_AT, _REPLACES_WITH_CUE_AT = 0.5, 0.35  # the cue is a later line that says that something has changed
_OPPOSED = 0.8  # the pair head's probability
_AMOUNT = re.compile(r"\d+(?:[.,:]\d+)*")


class _Related(NamedTuple):
    likeness: float
    same: float  # the pair head's probabilities
    opposed: float
    short: bool = True

    @property
    def repeats(self) -> bool:
        return (self.likeness >= _REPEATS_AT and self.same >= 0.5) or (self.short and self.same >= 0.9)

    @property
    def ease(self) -> float:
        """How much less likeness a reversal needs."""
        return 0.1 if self.short and self.opposed >= 0.95 else 0

    @property
    def may_repeat(self) -> bool:
        return self.likeness >= _MAY_REPEAT_AT and self.same >= 0.5


_UNRELATED = _Related(0, 0, 0)


@dataclass
class _Rule:
    texts: list[str]
    signals: list[Signal]  # all that give it, settled ones too
    principle: Principle | None = None
    members: dict[str, Member] = field(default_factory=dict)  # what this run adds


class Merger:
    def __init__(self, reader: RuleReader) -> None:
        self._reader = reader
        self._odds: dict[str, RuleOdds] = {}
        self._related: dict[str, dict[str, _Related]] = {}  # by both texts

    def merge(
        self, fresh: Sequence[Signal], known: Sequence[Principle], held: Mapping[str, list[Signal]]
    ) -> list[Group]:
        """`held` has the signals that give each known principle as an instruction."""
        if not fresh:
            return []
        rules = [_known_rule(principle, held.get(principle.key, [])) for principle in known]
        self._read(fresh)
        self._compare([_said(signal) for signal in fresh], [text for rule in rules for text in rule.texts])
        giving = [signal for signal in fresh if not self._withdraws(signal)]
        for signal in sorted(giving, key=lambda signal: (-signal.force, signal.key)):
            sure = signal.force >= SURE_FORCE
            if not (rule := self._repeated(signal, rules)):
                sure = sure and not self._may_repeat(signal, rules)
                rules.append(rule := _Rule([], []))
            rule.texts.append(_said(signal))
            rule.signals.append(signal)
            rule.members[signal.key] = Member(signal.key, Stance.ASSERT, sure, instructs=True)
        touched = [rule for rule in rules if rule.members]
        for signal in dict.fromkeys([*fresh, *(signal for signals in held.values() for signal in signals)]):
            # An older note may arrive late, so a settled word can replace a fresh one too.
            among = rules if signal.key in self._odds else touched
            if signal.force >= SURE_FORCE and not signal.act and (rule := self._replaced(signal, among)):
                rule.members[signal.key] = Member(signal.key, Stance.DENY, True, instructs=True)
        return [self._group(rule) for rule in rules if rule.members]

    def _read(self, signals: Sequence[Signal]) -> None:
        self._odds = self._reader.read_signals(signals)

    def _compare(self, fresh: list[str], known: list[str]) -> None:
        texts = sorted({*fresh, *known})
        vectors, alike = self._reader.vectors(texts), {}
        counts = Counter(stem for text in texts for stem in stems(text))
        jargon = {stem for stem, count in counts.items() if count > max(4, len(texts) // 10)}
        for text in set(fresh):
            cosines = vectors @ vectors[texts.index(text)]
            for index in np.argsort(-cosines, kind="stable")[: _NEAREST + 1].tolist():
                a, b = sorted((text, texts[index]))
                if a != b and (found := _likeness(a, b, float(cosines[index]), jargon)) >= _LEAST_LIKENESS:
                    alike[a, b] = found
        self._related = {text: {text: _Related(1, 1, 0)} for text in texts}
        for (a, b), odds in zip(sorted(alike), self._reader.relations(sorted(alike)), strict=True):
            same, opposed = float(odds[Relation.SAME]), float(odds[Relation.REPLACES])
            if _says_the_same(a, b):
                same, opposed = 1, 0
            elif _differs_twice(a, b):
                opposed = 0
            elif _other_amounts(a, b):
                same, opposed = 0, same + opposed
            short = max(word_count(a), word_count(b)) <= _SHORT
            self._related[a][b] = self._related[b][a] = _Related(alike[a, b], same, opposed, short)

    def _withdraws(self, signal: Signal) -> bool:
        odds = None if signal.act else self._odds.get(signal.key)
        return odds is not None and odds.kinds[Kind.WITHDRAWAL] > max(odds.kinds[Kind.INSTRUCTION], 0.4)

    def _repeated(self, signal: Signal, rules: list[_Rule]) -> _Rule | None:
        related = self._related[_said(signal)]

        def sameness(rule: _Rule) -> float:
            found = (related.get(text, _UNRELATED) for text in rule.texts)
            return max((one.likeness + one.same for one in found if one.repeats), default=0)

        return max((rule for rule in rules if sameness(rule)), key=sameness, default=None)

    def _may_repeat(self, signal: Signal, rules: list[_Rule]) -> bool:
        """Such a rule is neither counted as a repeat nor said a second time. The owner can put it in."""
        related = self._related[_said(signal)]
        standing = (rule for rule in rules if any(other.force >= SURE_FORCE for other in rule.signals))
        return any(related.get(text, _UNRELATED).may_repeat for rule in standing for text in rule.texts)

    def _replaced(self, signal: Signal, rules: list[_Rule]) -> _Rule | None:
        related, withdraws = self._related.get(_said(signal), {}), self._withdraws(signal)
        cued = withdraws or (signal.key in self._odds and self._odds[signal.key].replaces > 0.6)

        def nearness(rule: _Rule) -> float:
            # "Forget the evening report" is about the rule that it calls off, and may read as a repeat of it.
            found = (related.get(text, _UNRELATED) for text in rule.texts)
            return max((one.likeness + one.ease for one in found if withdraws or one.opposed >= _OPPOSED), default=0)

        earlier = (r for r in rules if signal not in r.signals and any(_after(signal, s, cued) for s in r.signals))
        bar = _REPLACES_WITH_CUE_AT if cued else _REPLACES_AT
        return max((rule for rule in earlier if nearness(rule) >= bar), key=nearness, default=None)

    def _group(self, rule: _Rule) -> Group:
        """A known rule keeps its words, unless the owner is only now surely heard to give it."""
        members, known = tuple(rule.members.values()), rule.principle
        fresh = [signal for signal in rule.signals if signal.key in rule.members and not signal.act]
        settled_surely = any(signal.force >= SURE_FORCE and signal.key not in rule.members for signal in rule.signals)
        if known and (settled_surely or not any(signal.force >= SURE_FORCE for signal in fresh)):
            return Group("", known.dimension, members, known.key)
        source = min(fresh or rule.signals, key=lambda signal: (signal.force < SURE_FORCE, signal.private))
        widens = self._odds[source.key].widens >= WIDENS_AT
        key = known.key if known else ""
        return Group(_said(source), source.dimension, members, key, source.key, quoted=True, widens=widens)


def _likeness(a: str, b: str, cosine: float, jargon: set[str]) -> float:
    """Words that run through all of an owner's rules make none of them alike."""
    first, second = stems(a) - jargon, stems(b) - jargon
    return 0.65 * cosine + 0.35 * len(first & second) / max(min(len(first), len(second)), 2)


def _known_rule(principle: Principle, signals: list[Signal]) -> _Rule:
    """A purged rule has no words of its own left, but its lines have been read again."""
    texts = dict.fromkeys([principle.text, *map(_said, signals)])
    return _Rule([text for text in texts if text not in ("", PRIVATE_TEXT)], list(signals), principle)


def _said(signal: Signal) -> str:
    return signal.lesson or signal.text


def _other_amounts(a: str, b: str) -> bool:
    first, second = set(_AMOUNT.findall(a)), set(_AMOUNT.findall(b))
    return bool(first - second and second - first)


def _says_the_same(a: str, b: str) -> bool:
    """Whether they have the same words, or one is the other with a further clause."""
    shorter, longer = sorted((words(without_lead_in(a)), words(without_lead_in(b))), key=len)
    return longer[: len(shorter)] == shorter and len(longer) - len(shorter) not in (1, 2)


def _differs_twice(a: str, b: str) -> bool:
    """A name changed as well as a value: "to Marco in Italian" and "to Pierre in French" are two rules."""
    first, second = a.split(), b.split()
    changes = [change for change in SequenceMatcher(None, first, second).get_opcodes() if change[0] != "equal"]
    names = [tag == "replace" and i > 0 and first[i].istitle() and second[j].istitle() for tag, i, _, j, _ in changes]
    return len(changes) == 2 and names[0]


def _after(signal: Signal, other: Signal, cued: bool) -> bool:
    """Two lines of one list both hold, so it takes a later date, or a later line that speaks of a change."""
    new, old = (max(one.places, key=lambda place: (place.day or date.min, place.line)) for one in (signal, other))
    if new.day != old.day:
        return (new.day or date.min) > (old.day or date.min)
    return cued and new.file == old.file and new.line > old.line
