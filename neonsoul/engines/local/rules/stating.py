"""A passage's rule in its own words, with whatever those words would mislead without.

A model decides what may be trimmed. Where a wrong trim would turn a rule into its opposite, code has a say too.
"""

import re

from neonsoul.core.evidence import Passage
from neonsoul.core.markup import plain
from neonsoul.core.text import LONGEST_SENTENCE, words
from neonsoul.engines.local.rules.clauses import tidied, trimmed
from neonsoul.engines.local.rules.reader import RuleOdds

_NEEDS_LEAD = 0.35
_FORBIDS = re.compile(
    r"\b(?:never|not|no|don['’]?ts?|avoid\w*|dislikes?|hates?|peeves|annoy\w+|forbid\w+|prohibit\w+|banned|off.limits"
    r"|stop|nie(?:mals)?|nicht|kein\w*|verbot\w*|vermeid\w+|nunca|evitar|não|jamais|pas|éviter|interdit\w*|mai|non"
    r"|никогда|не|нельзя|запре\w+)\b|n['’]t\b|❌|🚫|⛔"
    r"|不[要得能许准喜]|禁|避免|别|勿|讨厌|討厭|雷区|ない|いけ|嫌|금지|말\s?것|싫",
    re.IGNORECASE,
)
_RESTRICTS = re.compile(
    r"\b(?:ask\w*|check with|approv\w+|permi\w+|confirm\w*|consent|sign.?off|only|unless|frag\w+|freigabe|aprova\w+"
    r"|aprobaci\w+|pregunt\w+|accord|demand\w+|спрос\w+|разреш\w+|подтвер\w+|соглас\w+)\b"
    r"|先问|批准|确认|同意|許可|承認|確認|승인|확인|허락",
    re.IGNORECASE,
)
_RETIRED = re.compile(
    r"\b(?:no longer|obsolete|deprecated|retired|superseded|withdrawn|revoked|cancell?ed|old rules"
    r"|t(?:ook|aken) (?:it )?back|veraltet|nicht mehr|obsolet[oa]s?|ya no|устарел\w*|отмен\w+)\b"
    r"|已废|作废|已取消|过时|不再适用|廃止|폐기",
    re.IGNORECASE,
)
_UNREAL = re.compile(
    r"\W*(?:suppose|imagine|pretend|what if|if \w+ (?:said|told|asked)|hypothetically"
    r"|angenommen|imagina|представь|假设|假如)"
    r"|.{0,60}\b(?:role.?play\w*|in character|joke[ds]?|jokingly|never said)\b[^.]{0,30}[:,\"“]|.*(?:~~|\{\{)",
    re.IGNORECASE,
)


def statement(passage: Passage, odds: RuleOdds) -> str:
    """Empty if no whole and current statement can be had."""
    said, setting = trimmed(passage.text, odds.kept), passage.setting
    heading = setting.headings.rpartition(" > ")[2]
    before, _, after = plain(passage.text).rpartition(said.rstrip(".。"))
    if _UNREAL.match(passage.text) or _UNREAL.match(said) or _RETIRED.search(f"{heading} {setting.lead} {after}"):
        return ""
    if setting.title and not before and not re.search("[:：]", said):  # it only names the rules below it
        return ""
    if above := _needed_above(said, setting.lead, heading, odds.needs_lead):
        said = f"{above}: {said}"
    whole = len(words(said)) > 1 and not said.endswith((":", "：")) and len(said) <= LONGEST_SENTENCE
    return said if whole else ""


def _needed_above(said: str, lead: str, heading: str, needs_lead: float) -> str:
    """The lead-in or the heading, if the item stands under a ban or a condition that it does not state itself."""
    needed = (lead or heading) if needs_lead > _NEEDS_LEAD else ""
    for pattern in (_RESTRICTS, _FORBIDS):
        limit = next((above for above in (lead, heading) if pattern.search(above)), "")
        if limit and (needed or not (pattern.search(said) or _FORBIDS.search(said))):
            needed = limit
    return tidied(plain(needed)).strip(":： ")
