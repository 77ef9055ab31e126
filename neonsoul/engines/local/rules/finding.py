"""Which passages are the owner's standing instructions, and in which of their own words."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from neonsoul.core.evidence import Passage, People
from neonsoul.core.markup import plain
from neonsoul.core.text import LONGEST_SENTENCE, words
from neonsoul.core.vocabulary import FileRole, Speaker
from neonsoul.engines.local.rules import screen
from neonsoul.engines.local.rules.clauses import trimmed
from neonsoul.engines.local.rules.labels import Kind
from neonsoul.engines.local.rules.reader import RuleOdds, RuleReader
from neonsoul.engines.local.rules.showing import OWNER, Shown, names_owner, show

SURE = 50  # the force from which an instruction enters the soul unasked
WIDENS_AT = 0.6
# Log-odds. They are chosen on real workspaces, which nothing is trained on.
_SURE_AT = 0.4
_LISTED_AT = -0.4
_SCREEN_SHARE = 0.4
_SUMMARY = 2.5  # for the description of a feedback file, which names its one rule
_DETAIL = -2.0  # for the rest of such a file, which mostly explains that rule
_NAMED = 0.5


@dataclass(frozen=True)
class Found:
    force: int  # 0 if it is no instruction
    words: str
    hearsay: bool  # it reports a stranger, a page or a bot, or the agent quotes itself


def find(reader: RuleReader, passages: Sequence[Passage], people: People) -> dict[str, Found]:
    shown = [show(passage, people) for passage in passages]
    found = {}
    for passage, one, odds, first_look in zip(
        passages, shown, reader.read(passages), screen.scores(shown), strict=True
    ):
        kinds = odds.kinds
        given = kinds[Kind.INSTRUCTION] + kinds[Kind.WITHDRAWAL]
        score = (1 - _SCREEN_SHARE) * _log_odds(given) + _SCREEN_SHARE * first_look + _standing(passage, people)
        said = _statement(passage, odds) if score >= _LISTED_AT and not _only_a_name(one) else ""
        hearsay = kinds[Kind.OUTSIDER] > max(given + kinds[Kind.FEEDBACK], 0.15)
        found[passage.key] = Found(_force(score, odds.major) if said and not hearsay else 0, said, hearsay)
    return found


def _standing(passage: Passage, people: People) -> float:
    """What the place of a line adds to the reading of its words."""
    setting = passage.setting
    if setting.role is FileRole.FEEDBACK and "description: " in setting.front_matter:
        return _SUMMARY if setting.summary else _DETAIL
    return _NAMED if passage.speaker is Speaker.AGENT and names_owner(passage, people) else 0


def _force(score: float, major: float) -> int:
    if score < _SURE_AT:
        return round(SURE - 1 + 10 * (score - _SURE_AT))
    return min(SURE + round(7 * min(score - _SURE_AT, 5) + 14 * major), 99)


def _statement(passage: Passage, odds: RuleOdds) -> str:
    """Empty if no whole statement can be had. An item that would mislead alone stands behind what introduces it."""
    said, setting = trimmed(passage.text, odds.kept), passage.setting
    above = plain(setting.lead or setting.headings.rpartition(" > ")[2]).strip(":： ")
    if above and odds.needs_lead > 0.5:
        said = f"{above}: {said}"
    whole = len(words(said)) > 1 and not said.endswith((":", "：")) and len(said) <= LONGEST_SENTENCE
    return said if whole else ""


def _only_a_name(shown: Shown) -> bool:
    """A field of the profile that holds nothing but the owner's names."""
    value = re.split("[:：]", shown.text)[-1]
    return OWNER in value and len(words(value.replace(OWNER, ""))) < 2


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-3), 1 - 1e-3)
    return math.log(chance / (1 - chance))
