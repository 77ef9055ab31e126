"""Compares rules: repeats join, a later rule denies one that it contradicts, and a written line may cover one."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from neonsoul.core.evidence import PRIVATE_TEXT, SURE_FORCE, Passage, Principle, Signal
from neonsoul.core.markup import plain
from neonsoul.core.text import stems, word_count, words
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.local.rules.inputs import RuleKind, RuleRelation
from neonsoul.engines.local.rules.reader import WIDENS_AT, RuleReader, RuleReading
from neonsoul.engines.local.values.lessons import without_lead_in
from neonsoul.engines.protocol import Group, Member

_NEAREST = 5  # rules that each is compared with
# Likeness goes by meaning and by shared words. The pair head is trusted without it only for short rules.
_MEANING_SHARE = 0.65
_SHORT = 16  # words
_LEAST_LIKENESS, _REPEATS_AT, _MAY_REPEAT_AT = 0.27, 0.55, 0.42
_REPLACES_AT, _REPLACES_WITH_CUE_AT = 0.5, 0.35  # the cue is a later line that says that something has changed
_EASE = 0.1  # how much less likeness a sure reversal needs
_SAME, _SURELY_SAME, _OPPOSED, _SURELY_OPPOSED = 0.5, 0.9, 0.8, 0.95  # the pair head's probabilities
_WITHDRAWS_AT, _CUE_AT = 0.4, 0.6  # the passage head's probabilities
_LINES_COMPARED = 2  # written lines for each instruction
_COVERING_WORDS, _COVERING_COSINE, _COVERING_SAME = 0.4, 0.65, 0.6  # a share of its words, a cosine, a probability
_AMOUNT = re.compile(r"\d+(?:[.,:]\d+)*")


class _Comparison(NamedTuple):
    likeness: float
    same: float  # the pair head's probabilities
    opposed: float
    short: bool = True

    @property
    def repeats(self) -> bool:
        return (self.likeness >= _REPEATS_AT and self.same >= _SAME) or (self.short and self.same >= _SURELY_SAME)

    @property
    def ease(self) -> float:
        return _EASE if self.short and self.opposed >= _SURELY_OPPOSED else 0

    @property
    def may_repeat(self) -> bool:
        return self.likeness >= _MAY_REPEAT_AT and self.same >= _SAME


@dataclass
class _Rule:
    texts: list[str]
    signals: list[Signal]  # all that give it, settled ones too
    principle: Principle | None = None
    members: dict[str, Member] = field(default_factory=dict)  # what this run adds


class Merger:
    def __init__(self, reader: RuleReader) -> None:
        self._reader = reader
        self._readings: dict[str, RuleReading] = {}
        self._comparisons: dict[str, dict[str, _Comparison]] = {}  # by both texts

    def merge(
        self, fresh: Sequence[Signal], known: Sequence[Principle], held: Mapping[str, list[Signal]]
    ) -> list[Group]:
        """`held` has the signals that give each known principle as an instruction."""
        if not fresh:
            return []
        rules = [_known_rule(principle, held.get(principle.key, [])) for principle in known]
        self._readings = self._reader.read_signals(fresh)
        self._compare([_text_of(signal) for signal in fresh], [text for rule in rules for text in rule.texts])
        giving = [signal for signal in fresh if not self._withdraws(signal)]
        for signal in sorted(giving, key=lambda signal: (-signal.force, signal.key)):
            sure = signal.force >= SURE_FORCE
            if not (rule := self._repeated(signal, rules)):
                sure = sure and not self._may_repeat(signal, rules)
                rules.append(rule := _Rule([], []))
            rule.texts.append(_text_of(signal))
            rule.signals.append(signal)
            rule.members[signal.key] = Member(signal.key, Stance.ASSERT, sure, instructs=True)
        touched = [rule for rule in rules if rule.members]
        for signal in dict.fromkeys([*fresh, *(signal for signals in held.values() for signal in signals)]):
            # An older note may arrive late, so a settled word can replace a fresh one too.
            among = rules if signal.key in self._readings else touched
            if signal.force >= SURE_FORCE and not signal.act and (rule := self._replaced(signal, among)):
                rule.members[signal.key] = Member(signal.key, Stance.DENY, True, instructs=True)
        return [self._group(rule) for rule in rules if rule.members]

    def _compare(self, fresh: list[str], known: list[str]) -> None:
        texts = sorted({*fresh, *known})
        vectors, alike = self._reader.vectors(texts), {}
        counts = Counter(stem for text in texts for stem in stems(text))
        jargon = {stem for stem, count in counts.items() if count > max(4, len(texts) // 10)}
        for text in set(fresh):
            cosines = vectors @ vectors[texts.index(text)]
            for index in np.argsort(-cosines, kind="stable")[: _NEAREST + 1].tolist():
                a, b = sorted((text, texts[index]))
                if a != b and (likeness := _likeness(a, b, float(cosines[index]), jargon)) >= _LEAST_LIKENESS:
                    alike[a, b] = likeness
        self._comparisons = {text: {text: _Comparison(1, 1, 0)} for text in texts}
        for (a, b), chances in zip(sorted(alike), self._reader.relations(sorted(alike)), strict=True):
            same, opposed = float(chances[RuleRelation.SAME]), float(chances[RuleRelation.REPLACES])
            if _says_the_same(a, b):
                same, opposed = 1, 0
            elif differs_twice(a, b):
                opposed = 0
            elif other_amounts(a, b):
                same, opposed = 0, same + opposed
            short = max(word_count(a), word_count(b)) <= _SHORT
            self._comparisons[a][b] = self._comparisons[b][a] = _Comparison(alike[a, b], same, opposed, short)

    def _withdraws(self, signal: Signal) -> bool:
        if signal.act or signal.key not in self._readings:
            return False
        kinds = self._readings[signal.key].kinds
        return kinds[RuleKind.WITHDRAWAL] > max(kinds[RuleKind.INSTRUCTION], _WITHDRAWS_AT)

    def _against(self, signal: Signal, rule: _Rule) -> list[_Comparison]:
        """How the signal compares with each wording of the rule that is at all like it."""
        comparisons = self._comparisons.get(_text_of(signal), {})
        return [comparisons[text] for text in rule.texts if text in comparisons]

    def _repeated(self, signal: Signal, rules: list[_Rule]) -> _Rule | None:
        def sameness(rule: _Rule) -> float:
            return max((one.likeness + one.same for one in self._against(signal, rule) if one.repeats), default=0)

        return max((rule for rule in rules if sameness(rule)), key=sameness, default=None)

    def _may_repeat(self, signal: Signal, rules: list[_Rule]) -> bool:
        """Such a rule is neither counted as a repeat nor said a second time. The owner can put it in."""
        standing = (rule for rule in rules if any(other.force >= SURE_FORCE for other in rule.signals))
        return any(one.may_repeat for rule in standing for one in self._against(signal, rule))

    def _replaced(self, signal: Signal, rules: list[_Rule]) -> _Rule | None:
        withdraws = self._withdraws(signal)
        cued = withdraws or (signal.key in self._readings and self._readings[signal.key].replaces > _CUE_AT)

        def nearness(rule: _Rule) -> float:
            # "Forget the evening report" is about the rule that it calls off, and may read as a repeat of it.
            opposing = (one for one in self._against(signal, rule) if withdraws or one.opposed >= _OPPOSED)
            return max((one.likeness + one.ease for one in opposing), default=0)

        earlier = (r for r in rules if signal not in r.signals and any(_after(signal, s, cued) for s in r.signals))
        needed = _REPLACES_WITH_CUE_AT if cued else _REPLACES_AT
        return max((rule for rule in earlier if nearness(rule) >= needed), key=nearness, default=None)

    def _group(self, rule: _Rule) -> Group:
        """A known rule keeps its words, unless the owner is only now surely heard to give it."""
        members, known = tuple(rule.members.values()), rule.principle
        fresh = [signal for signal in rule.signals if signal.key in rule.members and not signal.act]
        settled_surely = any(signal.force >= SURE_FORCE and signal.key not in rule.members for signal in rule.signals)
        if known and (settled_surely or not any(signal.force >= SURE_FORCE for signal in fresh)):
            return Group("", known.dimension, members, known.key)
        source = min(fresh or rule.signals, key=lambda signal: (signal.force < SURE_FORCE, signal.private))
        widens = self._readings[source.key].widens >= WIDENS_AT
        key = known.key if known else ""
        return Group(_text_of(source), source.dimension, members, key, source.key, quoted=True, widens=widens)


def _likeness(a: str, b: str, cosine: float, jargon: set[str]) -> float:
    """Words that run through all of an owner's rules make none of them alike."""
    first, second = stems(a) - jargon, stems(b) - jargon
    return _MEANING_SHARE * cosine + (1 - _MEANING_SHARE) * len(first & second) / max(min(len(first), len(second)), 2)


def _known_rule(principle: Principle, signals: list[Signal]) -> _Rule:
    """A purged rule has no words of its own left, but its lines have been read again."""
    texts = dict.fromkeys([principle.text, *map(_text_of, signals)])
    return _Rule([text for text in texts if text not in ("", PRIVATE_TEXT)], list(signals), principle)


def _text_of(signal: Signal) -> str:
    return signal.lesson or signal.text


def other_amounts(a: str, b: str) -> bool:
    first, second = set(_AMOUNT.findall(a)), set(_AMOUNT.findall(b))
    return bool(first - second and second - first)


def bare_words(rule: str) -> list[str]:
    """Without those that only say that it is one."""
    return [word for word in words(without_lead_in(rule)) if word not in ("always", "please")]


def _says_the_same(a: str, b: str) -> bool:
    """Whether they have the same words, or one is the other with a further clause."""
    shorter, longer = sorted((words(without_lead_in(a)), words(without_lead_in(b))), key=len)
    return longer[: len(shorter)] == shorter and len(longer) - len(shorter) not in (1, 2)


def differs_twice(a: str, b: str) -> bool:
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


def covering(reader: RuleReader, instructions: Sequence[Principle], written: Sequence[Passage]) -> dict[str, str]:
    """For each instruction that a hand-written line says, its file. In doubt none does, so that no rule is lost."""
    lines = [(stems(passage.text), passage) for passage in written]
    pairs = []
    for principle in instructions:
        wanted = stems(principle.text)
        for has, line in sorted(lines, key=lambda line: (-len(line[0] & wanted), len(line[0])))[:_LINES_COMPARED]:
            if wanted and len(has & wanted) >= _COVERING_WORDS * len(wanted):
                pairs.append((principle, line))
    texts = [(principle.text, plain(line.text)) for principle, line in pairs]
    vectors, relations = reader.vectors([text for pair in texts for text in pair]), reader.relations(texts)
    files = {}
    for (principle, line), a, b, chances in zip(pairs, vectors[::2], vectors[1::2], relations, strict=True):
        paraphrase = a @ b >= _COVERING_COSINE and chances[RuleRelation.SAME] >= _COVERING_SAME
        if paraphrase or bare_words(principle.text) == bare_words(line.text):
            files[principle.key] = line.place.file
    return files
