"""The owner's signals to instructions: repeats join, and a later word that can't hold with an earlier one denies it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from neonsoul.core.evidence import PRIVATE_TEXT, Principle, Signal
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.local.rules.finding import SURE, WIDENS_AT
from neonsoul.engines.local.rules.labels import Kind, Relation
from neonsoul.engines.local.rules.reader import RuleOdds, RuleReader
from neonsoul.engines.protocol import Group, Member

_NEAREST = 6  # rules that each is compared with
_RELATED = 0.3  # the cosine below which two rules have nothing to do with each other
_SAME_AT = 0.6
_SAME_IN_A_FILE_AT = 0.3  # for a note that is about one rule
_REPLACES_AT = 0.85
_REPLACES_WITH_CUE_AT = 0.35  # when the later line says that something has changed
_AMOUNT = re.compile(r"\d+(?:[.,:]\d+)*")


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
        self._related: dict[str, dict[str, tuple[float, float]]] = {}  # by both texts: same, and replaces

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
            if not (rule := self._repeated(signal, rules)):
                rules.append(rule := _Rule([], []))
            rule.texts.append(_said(signal))
            rule.signals.append(signal)
            rule.members[signal.key] = Member(signal.key, Stance.ASSERT, signal.force >= SURE, instructs=True)
        for signal in (signal for signal in fresh if signal.force >= SURE and not signal.act):
            if rule := self._replaced(signal, rules):
                rule.members[signal.key] = Member(signal.key, Stance.DENY, True, instructs=True)
        return [self._group(rule) for rule in rules if rule.members]

    def _read(self, signals: Sequence[Signal]) -> None:
        self._odds = self._reader.read_signals(signals)

    def _compare(self, fresh: list[str], known: list[str]) -> None:
        texts = sorted({*fresh, *known})
        vectors, pairs = self._reader.vectors(texts), set()
        for text in set(fresh):
            cosines = vectors @ vectors[texts.index(text)]
            nearest = np.argsort(-cosines, kind="stable")[: _NEAREST + 1].tolist()
            pairs |= {(min(text, texts[i]), max(text, texts[i])) for i in nearest if cosines[i] >= _RELATED}
        self._related = {text: {text: (1.0, 0.0)} for text in texts}
        ordered = sorted(pair for pair in pairs if pair[0] != pair[1])
        for (a, b), odds in zip(ordered, self._reader.relations(ordered), strict=True):
            same, replaces = float(odds[Relation.SAME]), float(odds[Relation.REPLACES])
            if _other_amounts(a, b):
                same, replaces = 0, same + replaces
            self._related[a][b] = self._related[b][a] = same, replaces

    def _withdraws(self, signal: Signal) -> bool:
        kinds = self._odds[signal.key].kinds
        return not signal.act and kinds[Kind.WITHDRAWAL] > max(kinds[Kind.INSTRUCTION], 0.4)

    def _repeated(self, signal: Signal, rules: list[_Rule]) -> _Rule | None:
        related = self._related[_said(signal)]

        def lead(rule: _Rule) -> float:
            """By how much the rule clears the bar. Its first text counts most, so that repeats form no chain."""
            same = [related.get(text, (0, 0))[0] for text in rule.texts]
            together = any(_one_topic(signal, other) for other in rule.signals)
            return max(same[0], 0.85 * max(same)) - (_SAME_IN_A_FILE_AT if together else _SAME_AT) if same else -1

        return max((rule for rule in rules if lead(rule) >= 0), key=lead, default=None)

    def _replaced(self, signal: Signal, rules: list[_Rule]) -> _Rule | None:
        related, odds = self._related[_said(signal)], self._odds[signal.key]
        withdraws, cued = self._withdraws(signal), odds.replaces > 0.5

        def chance(rule: _Rule) -> float:
            # "Forget the evening report" is about the rule that it calls off, and may read as a repeat of it.
            found = (related.get(text, (0, 0)) for text in rule.texts)
            return max((replaces + (same if withdraws else 0) for same, replaces in found), default=0)

        bar = _REPLACES_WITH_CUE_AT if withdraws or cued else _REPLACES_AT
        earlier = (r for r in rules if signal.key not in r.members and any(_after(signal, s) for s in r.signals))
        return max((rule for rule in earlier if chance(rule) >= bar), key=chance, default=None)

    def _group(self, rule: _Rule) -> Group:
        """A known rule keeps its words, unless the owner is only now surely heard to give it."""
        members, known = tuple(rule.members.values()), rule.principle
        fresh = [signal for signal in rule.signals if signal.key in rule.members and not signal.act]
        settled_surely = any(signal.force >= SURE and signal.key not in rule.members for signal in rule.signals)
        if known and (settled_surely or not any(signal.force >= SURE for signal in fresh)):
            return Group("", known.dimension, members, known.key)
        source = min(fresh or rule.signals, key=lambda signal: (signal.force < SURE, signal.private))
        widens = self._odds[source.key].widens >= WIDENS_AT
        key = known.key if known else ""
        return Group(_said(source), source.dimension, members, key, source.key, quoted=True, widens=widens)


def _known_rule(principle: Principle, signals: list[Signal]) -> _Rule:
    """A purged rule has no words of its own left, but its lines have been read again."""
    texts = dict.fromkeys([principle.text, *map(_said, signals)])
    return _Rule([text for text in texts if text not in ("", PRIVATE_TEXT)], list(signals), principle)


def _said(signal: Signal) -> str:
    return signal.lesson or signal.text


def _other_amounts(a: str, b: str) -> bool:
    first, second = set(_AMOUNT.findall(a)), set(_AMOUNT.findall(b))
    return bool(first - second and second - first)


def _one_topic(signal: Signal, other: Signal) -> bool:
    """Whether they stand in one section of one note."""
    return any((a.file, a.occasion) == (b.file, b.occasion) for a in signal.places for b in other.places if not a.day)


def _after(signal: Signal, other: Signal) -> bool:
    """Two lines of one list both hold, so only a date, or a place in a day's record, tells which is the later."""
    new, old = (max(one.places, key=lambda place: (place.day or date.min, place.line)) for one in (signal, other))
    if new.day != old.day:
        return (new.day or date.min) > (old.day or date.min)
    return new.day is not None and new.file == old.file and new.line > old.line
