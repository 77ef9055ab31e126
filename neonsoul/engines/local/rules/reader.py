"""Reads passages for the owner's standing instructions. Torch is loaded only for what is not cached."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from neonsoul.core.evidence import SURE_FORCE, Passage, People, Signal
from neonsoul.core.text import words
from neonsoul.core.vocabulary import FileRole, Speaker
from neonsoul.engines.cues import mentions_user
from neonsoul.engines.local.rows import Floats, RowCache, log_odds
from neonsoul.engines.local.rules.inputs import OWNER, RuleInput, RuleKind, rule_input, with_roles
from neonsoul.engines.local.rules.typed import typed_wishes
from neonsoul.engines.local.rules.wording import rule_text
from neonsoul.engines.local.screen import rule_score
from neonsoul.engines.models import RULES, model_folder

if TYPE_CHECKING:
    from neonsoul.engines.local.rules.network import RuleNetwork

WIDENS_AT = 0.6
_HEARSAY_AT = 0.15  # the probability of an outsider's words
_OUTSIDERS_FILE_AT, _OWN_FILE_AT = 0.1, 0.5  # probabilities from which a feedback file is not the owner's
# Log-odds. They are chosen on real workspaces, which nothing is trained on.
_SURE_AT = 0.9
_LISTED_AT = 0.0
_MAJOR = 1.0
_FRAGMENT = -2.0  # for an item that means nothing without its lead-in
_UNATTRIBUTED = -1.2  # for a line of a day's notes that is not put down to the owner
_SUMMARY = 2.5  # for the description of a feedback file, which names its one rule
_DETAIL = -4.0  # for the rest of such a file, which explains that rule
_TYPED = 0.35
_DOUBTED = 1.0  # below sure, at best, for a turn in which persona memory would keep nothing
_DISOWNED = -6.0
_OF_OTHERS = re.compile(r"(?:^|/)(?:people|persons|contacts|clients|customers|suppliers|guests)/", re.IGNORECASE)


class RuleReading(NamedTuple):
    """Probabilities. All but `kinds` assume that the passage is an instruction."""

    kinds: list[float]  # by `RuleKind`
    major: float
    widens: float
    needs_lead: float
    replaces: float
    kept: list[float]  # that each clause is part of the rule

    @property
    def from_owner(self) -> float:
        return self.kinds[RuleKind.INSTRUCTION] + self.kinds[RuleKind.WITHDRAWAL]


class Finding(NamedTuple):
    force: int  # 0 if it is no instruction
    text: str  # the words that would state its rule
    hearsay: bool  # it reports a stranger, a page or a bot, or the agent quotes itself


class RuleReader:
    def __init__(self, cache: RowCache, people: People) -> None:
        self._cache = cache
        self.progress = cache.progress
        self._people = people
        self._passages: dict[str, Passage] = {}  # those read in this run

    def read(self, passages: Sequence[Passage]) -> list[RuleReading]:
        self._passages |= {passage.key: passage for passage in passages}
        entries = [rule_input(passage, self._people) for passage in passages]
        readings = []
        for row in self._cache.rows(RULES, "Finding instructions", entries, lambda new: self._network().read(new)):
            major, widens, needs_lead, replaces, *kept = row[len(RuleKind) :].tolist()
            readings.append(RuleReading(row[: len(RuleKind)].tolist(), major, widens, needs_lead, replaces, kept))
        return readings

    def read_signals(self, signals: Sequence[Signal]) -> dict[str, RuleReading]:
        """The readings by key. A signal of an earlier run is read without what stood around it."""
        passages = [
            self._passages.get(s.key) or Passage.at(s.places[0], Speaker.USER if s.typed else Speaker.AGENT)
            for s in signals
        ]
        return dict(zip((signal.key for signal in signals), self.read(passages), strict=True))

    def vectors(self, texts: Sequence[str]) -> Floats:
        texts = [with_roles(text, self._people) for text in texts]
        return np.array(self._cache.rows(RULES, "", texts, lambda new: self._network().vectors(new)))

    def relations(self, pairs: Sequence[tuple[str, str]]) -> list[Floats]:
        """For each pair, the probability of each `RuleRelation`."""
        pairs = [(with_roles(a, self._people), with_roles(b, self._people)) for a, b in pairs]
        return self._cache.rows(RULES, "Comparing instructions", pairs, lambda new: self._network().relate(new))

    def _network(self) -> "RuleNetwork":
        folder = model_folder(RULES.base, self._cache.progress)
        from neonsoul.engines.local.rules.network import load_network

        return load_network(folder)


def find_instructions(reader: RuleReader, passages: Sequence[Passage], people: People) -> dict[Passage, Finding]:
    entries = {passage: rule_input(passage, people) for passage in passages}
    readings = dict(zip(passages, reader.read(passages), strict=True))
    disowned = _disowned_files(entries, readings)
    scores = {p: _score(p, entries[p], readings[p]) + (_DISOWNED if p.place.file in disowned else 0) for p in passages}
    summed_up = {passage.place.file for passage in passages if _sums_up(passage) and scores[passage] >= _SURE_AT}
    findings, wishes = {}, typed_wishes(passages, reader.progress)
    for passage, reading in readings.items():
        score = scores[passage]
        if passage.place.file in summed_up and not passage.setting.summary:
            score += _DETAIL
        text = "" if _only_a_name(entries[passage]) else rule_text(passage, reading.kept, reading.needs_lead)
        if (wish := wishes.get(passage, "")) and score < _SURE_AT:
            score, text = _SURE_AT, wish
        elif wish is None and reading.kinds[RuleKind.WITHDRAWAL] < reading.kinds[RuleKind.INSTRUCTION]:
            score = min(score, _SURE_AT - _DOUBTED)
        from_known_person = reading.from_owner + reading.kinds[RuleKind.FEEDBACK]
        hearsay = reading.kinds[RuleKind.OUTSIDER] > max(from_known_person, _HEARSAY_AT)
        force = _force(score, reading.major) if score >= _LISTED_AT and text and not hearsay else 0
        findings[passage] = Finding(force, text, hearsay)
    return findings


def _disowned_files(entries: dict[Passage, RuleInput], readings: dict[Passage, RuleReading]) -> set[str]:
    """The files that are about another person, and the feedback files that name someone else as their source."""
    files = {passage.place.file for passage in entries if _OF_OTHERS.search(passage.place.file)}
    named = {passage.place.file for passage, entry in entries.items() if mentions_user(entry.text)}
    for passage, reading in readings.items():
        described = passage.setting.role is FileRole.FEEDBACK and passage.setting.front_matter
        outsider, lesson = reading.kinds[RuleKind.OUTSIDER], reading.kinds[RuleKind.LESSON]
        elsewhere = outsider > _OUTSIDERS_FILE_AT or lesson > _OWN_FILE_AT
        if described and elsewhere and passage.place.file not in named:
            files.add(passage.place.file)
    return files


def _score(passage: Passage, entry: RuleInput, reading: RuleReading) -> float:
    """The log-odds of an instruction. The network and the screen err on different lines, so both count."""
    mean = (log_odds(reading.from_owner, margin=1e-3) + rule_score(entry)) / 2
    score = mean + _MAJOR * (reading.major - 0.5) + _FRAGMENT * reading.needs_lead
    if _sums_up(passage):
        return score + _SUMMARY
    if passage.speaker is Speaker.USER:
        return score + _TYPED
    in_a_log = passage.place.day and passage.setting.role is FileRole.OTHER
    attributed = any(map(mentions_user, (entry.text, *entry.context[1:])))
    return score + _UNATTRIBUTED if in_a_log and not attributed else score


def _sums_up(passage: Passage) -> bool:
    return passage.setting.summary and passage.setting.role is FileRole.FEEDBACK


def _force(score: float, major: float) -> int:
    if score < _SURE_AT:
        return round(SURE_FORCE - 1 + 10 * (score - _SURE_AT))
    return min(SURE_FORCE + round(7 * min(score - _SURE_AT, 5) + 14 * major), 99)


def _only_a_name(entry: RuleInput) -> bool:
    """A field of the profile that holds nothing but the owner's names."""
    value = re.split("[:：]", entry.text)[-1]
    return OWNER in value and len(words(value.replace(OWNER, ""))) < 2
