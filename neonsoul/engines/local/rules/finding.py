"""Which passages are the owner's standing instructions, and in which of their own words."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from neonsoul.core.evidence import SURE_FORCE, Passage, People
from neonsoul.core.text import words
from neonsoul.core.vocabulary import FileRole, Speaker
from neonsoul.engines.local.rules import screen
from neonsoul.engines.local.rules.labels import Kind
from neonsoul.engines.local.rules.reader import RuleOdds, RuleReader
from neonsoul.engines.local.rules.showing import OWNER, Shown, names_owner, show
from neonsoul.engines.local.rules.stating import statement

WIDENS_AT = 0.6
# Log-odds. They are chosen on real workspaces, which nothing is trained on.
_SURE_AT = 0.9
_LISTED_AT = 0.0
_MAJOR = 1.0
_FRAGMENT = -2.0  # for an item that means nothing without its lead-in
_UNATTRIBUTED = -1.2  # for a line of a day's notes that is not put down to the owner
_SUMMARY = 2.5  # for the description of a feedback file, which names its one rule
_DETAIL = -4.0  # for the rest of such a file, which explains that rule
_TYPED = 0.35
_DISOWNED = -6.0
_OF_OTHERS = re.compile(r"(?:^|/)(?:people|persons|contacts|clients|customers|suppliers|guests)/", re.IGNORECASE)


@dataclass(frozen=True)
class Found:
    force: int  # 0 if it is no instruction
    words: str  # those that would state its rule
    hearsay: bool  # it reports a stranger, a page or a bot, or the agent quotes itself


def find(reader: RuleReader, passages: Sequence[Passage], people: People) -> dict[str, Found]:
    shown = [show(passage, people) for passage in passages]
    readings = reader.read(passages)
    scores = [_score(*each) for each in zip(passages, shown, readings, screen.scores(shown), strict=True)]
    disowned = _disowned(passages, shown, readings)
    scores = [
        score + _DISOWNED if p.place.file in disowned else score for p, score in zip(passages, scores, strict=True)
    ]
    summed_up = {p.place.file for p, score in zip(passages, scores, strict=True) if _sums_up(p) and score >= _SURE_AT}
    found = {}
    for passage, one, odds, score in zip(passages, shown, readings, scores, strict=True):
        if passage.place.file in summed_up and not passage.setting.summary:
            score += _DETAIL
        said = "" if _only_a_name(one) else statement(passage, odds)
        hearsay = odds.kinds[Kind.OUTSIDER] > max(_given(odds) + odds.kinds[Kind.FEEDBACK], 0.15)
        force = _force(score, odds.major) if score >= _LISTED_AT and said and not hearsay else 0
        found[passage.key] = Found(force, said, hearsay)
    return found


def _disowned(passages: Sequence[Passage], shown: Sequence[Shown], readings: Sequence[RuleOdds]) -> set[str]:
    """The files that are about another person, and the feedback files that name someone else as their source."""
    found = {passage.place.file for passage in passages if _OF_OTHERS.search(passage.place.file)}
    named = {passage.place.file for passage, one in zip(passages, shown, strict=True) if names_owner(one.text)}
    for passage, odds in zip(passages, readings, strict=True):
        described = passage.setting.role is FileRole.FEEDBACK and passage.setting.front_matter
        elsewhere = odds.kinds[Kind.OUTSIDER] > 0.1 or odds.kinds[Kind.LESSON] > 0.5
        if described and elsewhere and passage.place.file not in named:
            found.add(passage.place.file)
    return found


def _score(passage: Passage, shown: Shown, odds: RuleOdds, first_look: float) -> float:
    """The two models err on different lines, so both have a say. Where a line stands has one too."""
    score = (_log_odds(_given(odds)) + first_look) / 2 + _MAJOR * (odds.major - 0.5) + _FRAGMENT * odds.needs_lead
    if _sums_up(passage):
        return score + _SUMMARY
    if passage.speaker is Speaker.USER:
        return score + _TYPED
    in_a_log = passage.place.day and passage.setting.role is FileRole.OTHER
    return score + _UNATTRIBUTED if in_a_log and not any(map(names_owner, (shown.text, *shown.context[1:]))) else score


def _given(odds: RuleOdds) -> float:
    return odds.kinds[Kind.INSTRUCTION] + odds.kinds[Kind.WITHDRAWAL]


def _sums_up(passage: Passage) -> bool:
    return passage.setting.summary and passage.setting.role is FileRole.FEEDBACK


def _force(score: float, major: float) -> int:
    if score < _SURE_AT:
        return round(SURE_FORCE - 1 + 10 * (score - _SURE_AT))
    return min(SURE_FORCE + round(7 * min(score - _SURE_AT, 5) + 14 * major), 99)


def _only_a_name(shown: Shown) -> bool:
    """A field of the profile that holds nothing but the owner's names."""
    value = re.split("[:：]", shown.text)[-1]
    return OWNER in value and len(words(value.replace(OWNER, ""))) < 2


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-3), 1 - 1e-3)
    return math.log(chance / (1 - chance))
