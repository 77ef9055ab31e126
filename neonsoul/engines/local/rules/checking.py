"""Compares written rules with the memory and with each other.

The pair head often takes two lines on one topic for opposites. So a contradiction must also show in the words.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from neonsoul.core.evidence import People
from neonsoul.core.markup import plain
from neonsoul.core.progress import Progress
from neonsoul.core.sentences import sentences_in
from neonsoul.core.text import STOP_WORDS, stems, terms, word_count
from neonsoul.engines.checker import Belief, Findings, WrittenRule
from neonsoul.engines.cues import detail_of
from neonsoul.engines.local.rows import RowCache
from neonsoul.engines.local.rules.inputs import RuleRelation
from neonsoul.engines.local.rules.merging import bare_words, differs_twice, other_amounts
from neonsoul.engines.local.rules.reader import RuleReader
from neonsoul.engines.local.values.lessons import without_lead_in
from neonsoul.engines.observer import RemarkKind
from neonsoul.store.cache import Caches

_NEAREST = 3  # texts that each is compared with, by meaning and again by shared words
_SHORTEST, _SHORT = 2, 16  # words. The pair head is trusted to find opposites only among short texts
_MEANING_SHARE = 0.65
# Likeness, chosen on real workspaces.
_LEAST_LIKENESS, _SUPPORTS_AT, _SAYS_AT, _REPEATS_AT = 0.3, 0.54, 0.62, 0.85
_SURE_NOTE_AT, _NOTE_AT = 0.6, 0.74  # a line that is no instruction often shares only its topic with a rule
_TRANSLATED_AT, _LEAST_TERMS = 0.78, 3  # a cosine that needs no shared word, between texts that are more than labels
_SAME, _SURELY_SAME, _OPPOSED, _SURELY_OPPOSED = 0.5, 0.9, 0.8, 0.95  # the pair head's probabilities
_MOST_WORDS_ADDED = 3
_FORBIDS = re.compile(
    r"(?:\b(?:never|do not|don['’]?t|not|no|stop|avoid|instead of|rather than|nie(?:mals)?|nicht|keine?[nm]?|statt"
    r"|nunca|jamais|pas|não|никогда не|не|вместо)\b|不要|不用|不许|不准|禁止|别再?|讨厌|❌)([^,.;:!—–，。；：！]*)",
    re.IGNORECASE,
)
_FURTHER_CLAUSE = re.compile(r"[;，；]|\b(?:and|but|then)\b|, \w+ \w+ \w+")
_CONDITION = re.compile(r"\b(?:if|when|unless|without|except|until)\b|如果|除非|если", re.IGNORECASE)


class _Text(NamedTuple):
    of: int  # the index of its rule or its belief
    text: str
    whole: bool


class _Pair(NamedTuple):
    first: _Text
    second: _Text
    cosine: float
    likeness: float
    same: float
    opposed: float

    @property
    def short(self) -> bool:
        return max(word_count(self.first.text), word_count(self.second.text)) <= _SHORT

    @property
    def agrees(self) -> bool:
        a, b = self.first.text, self.second.text
        if other_amounts(a, b) or _forbids(a, b) or _forbids(b, a) or _starts_with_no(a) != _starts_with_no(b):
            return False
        return self.same >= _SAME or self.extends

    def is_alike(self, by_owner: bool) -> bool:
        if by_owner:
            return self.likeness >= _SUPPORTS_AT
        return self.likeness >= (_SURE_NOTE_AT if self.same >= _SURELY_SAME or self.extends else _NOTE_AT)

    @property
    def is_translation(self) -> bool:
        shortest = min(len(terms(self.first.text)), len(terms(self.second.text)))
        return self.cosine >= _TRANSLATED_AT and self.same >= _SURELY_SAME and shortest >= _LEAST_TERMS

    @property
    def extends(self) -> bool:
        """Whether one has the other's words, in their order, and adds no exception. The pair head may miss that."""
        shorter, longer = sorted((self.first.text, self.second.text), key=lambda text: len(bare_words(text)))
        rest = iter(bare_words(longer))
        limits = [len(pattern.findall(text)) for text in (shorter, longer) for pattern in (_FORBIDS, _CONDITION)]
        return (
            limits[:2] == limits[2:] and len(terms(shorter)) > 1 and all(word in rest for word in bare_words(shorter))
        )

    @property
    def contradicts(self) -> bool:
        a, b = self.first.text, self.second.text
        if not self.short or _CONDITION.search(f"{a} {b}") or differs_twice(a, b):
            return False
        if _negates(a, b) or _negates(b, a):
            return True
        if self.opposed >= _OPPOSED and {detail_of(text, RemarkKind.TASTE) for text in (a, b)} == {"low", "high"}:
            return True
        return self.opposed >= _SURELY_OPPOSED and (_forbids(a, b) or _forbids(b, a) or _one_thing_differs(a, b))


class LocalChecker:
    def __init__(self, people: People, caches: Caches, progress: Progress) -> None:
        self._reader = RuleReader(RowCache(caches.generalization, progress), people)

    def compare(self, rules: Sequence[WrittenRule], beliefs: Sequence[Belief]) -> Findings:
        written = [text for index, rule in enumerate(rules) for text in _texts_of(index, rule)]
        known = [_Text(n, text, True) for n, belief in enumerate(beliefs) for text in (belief.text, *belief.wordings)]
        findings = Findings()
        for pair in self._pairs(written, known):
            key, alike = (pair.first.of, pair.second.of), pair.is_alike(beliefs[pair.second.of].by_owner)
            if pair.contradicts:
                in_scope = rules[pair.first.of].scope <= stems(pair.second.text)
                findings.opposed[key] = in_scope and pair.first.whole and not _FURTHER_CLAUSE.search(pair.first.text)
            elif pair.agrees and alike and (pair.short or pair.likeness >= _SAYS_AT):
                findings.says.add(key)
            elif pair.agrees and (alike or pair.is_translation):
                findings.supported.add(key)
        for file in dict.fromkeys(rule.file for rule in rules):
            own = [text for text in written if rules[text.of].file == file]
            for pair in self._pairs(own, [text for text in written if own and text.of < own[0].of]):
                later, earlier = pair.first, pair.second
                if pair.contradicts:
                    findings.conflicting.add((earlier.of, later.of))
                elif pair.agrees and pair.likeness >= _REPEATS_AT and pair.same >= _SURELY_SAME:
                    held = ((earlier, later), (later, earlier))
                    findings.repeated |= {(a.of, b.of) for a, b in held if b.whole and stems(b.text) <= stems(a.text)}
        return findings

    def _pairs(self, firsts: Sequence[_Text], seconds: Sequence[_Text]) -> list[_Pair]:
        """Each of the `firsts` with those of the `seconds` that are most like it."""
        if not firsts or not seconds:
            return []
        cosines = self._reader.vectors([t.text for t in firsts]) @ self._reader.vectors([t.text for t in seconds]).T
        others, alike = [stems(text.text) for text in seconds], []
        for first, row in zip(firsts, cosines, strict=True):
            own = stems(first.text)
            shared = np.array([2 * len(own & other) / max(len(own) + len(other), 1) for other in others])
            likeness = _MEANING_SHARE * row + (1 - _MEANING_SHARE) * shared
            nearest = {index for by in (likeness, shared) for index in np.argsort(-by, kind="stable")[:_NEAREST]}
            alike += [
                (first, seconds[i], float(row[i]), float(likeness[i]))
                for i in sorted(nearest)
                if likeness[i] >= _LEAST_LIKENESS
            ]
        relations = self._reader.relations([(first.text, second.text) for first, second, _, _ in alike])
        return [
            _Pair(*pair, float(chances[RuleRelation.SAME]), float(chances[RuleRelation.REPLACES]))
            for pair, chances in zip(alike, relations, strict=True)
        ]


def _texts_of(index: int, rule: WrittenRule) -> Iterator[_Text]:
    """The rule, and each of its sentences. An item under "Never do these" is read with those words."""
    text, above = plain(rule.text), plain(rule.lead or rule.headings.rpartition(" > ")[2])
    if rule.level or text.endswith((":", "：")):
        return
    if _FORBIDS.search(above) and not _starts_with_no(text):
        yield _Text(index, f"{above.rstrip(':：')}: {text}", True)
        return
    parts = dict.fromkeys([text, *sentences_in(text)])
    yield from (_Text(index, part, part == text and len(parts) == 1) for part in parts if word_count(part) >= _SHORTEST)


def _starts_with_no(text: str) -> bool:
    return bool(_FORBIDS.match(without_lead_in(text).rpartition(": ")[2]))


def _forbids(a: str, b: str) -> bool:
    """Whether `a` rules out a thing that `b` names and does not rule out."""
    banned = map(stems, _FORBIDS.findall(a))
    return not _FORBIDS.search(b) and any(thing and thing <= stems(b) for thing in banned)


def _negates(a: str, b: str) -> bool:
    """Whether `a` opens by forbidding the very thing that `b` orders: "Stop using tabs", and "Use tabs in code"."""
    banned = _FORBIDS.match(without_lead_in(a))
    if not banned or _FORBIDS.search(b):
        return False
    ban, order = terms(banned[1]), terms(" ".join(bare_words(b)))
    if len(ban) < 2 or not order:
        return False
    return ban[0].startswith(order[0].removesuffix("e")) and stems(" ".join(ban[1:])) <= stems(b)


def _one_thing_differs(a: str, b: str) -> bool:
    """Whether they are the same order with another value, as "Reply in English" and "Always reply in German" are."""
    if _FORBIDS.search(f"{a}. {b}"):
        return False
    first, second = (re.findall(r"\d+(?:[.,:]\d+)*|[\u3040-\u9fff]|\w+", without_lead_in(t).casefold()) for t in (a, b))
    changes = SequenceMatcher(None, first, second).get_opcodes()
    added = sum(i2 - i1 + j2 - j1 for tag, i1, i2, j1, j2 in changes if tag in ("insert", "delete"))
    kept = sum(i2 - i1 for tag, i1, i2, _, _ in changes if tag == "equal")
    replaced = [first[i1:i2] + second[j1:j2] for tag, i1, i2, j1, j2 in changes if tag == "replace"]
    one_value = len(replaced) == 1 and STOP_WORDS.isdisjoint(replaced[0])
    return one_value and added <= _MOST_WORDS_ADDED and 2 * kept >= min(len(first), len(second))
