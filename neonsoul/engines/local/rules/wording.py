"""Cuts a passage down to the words that state its rule, and adds whatever those words would mislead without.

A model says which clauses may go. Where a wrong cut would turn a rule into its opposite, code has a say too.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from neonsoul.core.evidence import Passage
from neonsoul.core.markup import plain
from neonsoul.core.sentences import sentences_in
from neonsoul.core.text import LONGEST_SENTENCE, word_count, words

_SENTENCE_KEPT, _CLAUSE_KEPT = 0.3, 0.15  # cutting inside a sentence may change its meaning, and needs more certainty
_NEEDS_LEAD = 0.35
_FEWEST = 5  # words, below which a stretch needs its label or the sentence before it
_CUT = re.compile(
    r"""(?<=\D): |(?<=\d): (?=\D)|：|(?= [—–-] )|(?=——)|(?= [("“„«]|[（「“])|(?<=[)”»]) |(?<=[）」])| \| """
)
# A rule in bold before its reasons, or a short label in bold, which may be the rule's scope.
_HEADLINE = re.compile(
    r"\W*\*\*(?:[^*]+(?:[.!。！]\*\*|\*\*(?:[.!。！]|\s*[—–-]))|[^*\d]{1,24}(?:[:：]\*\*|\*\*[:：]))"
)
_PAIRS = (('"', '"'), ("„", "“"), ("“", "”"), ("«", "»"), ("「", "」"), ("(", ")"), ("（", "）"))
_ORNAMENT = re.compile(r"^(?:[\s☀-➿⬀-⯿\U0001f000-\U0001faff|•—–]|- )+|[\s✅✔✓|,，;；—–-]+$")
_CODE = re.compile(r"`[^`]*`")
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


class Clause(NamedTuple):
    text: str  # with the space after it
    opens_sentence: bool


def clauses_in(text: str) -> list[Clause]:
    """The text cut between sentences and at labels, dashes, quotes and brackets. Joined, they give the plain text."""
    text = plain(text)
    masked = _CODE.sub(lambda code: "x" * len(code[0]), text)
    sentences, position = {0}, 0
    for sentence in sentences_in(masked):
        position = masked.index(sentence, position)
        sentences.add(position)
        position += len(sentence)
    cuts = sorted({*sentences, *(cut.end() for cut in _CUT.finditer(masked)), len(text)})
    clauses: list[Clause] = []
    for start, end in pairwise(cuts):
        if clauses and not (words(text[start:end]) and words(clauses[-1].text)):
            clauses[-1] = clauses[-1]._replace(text=clauses[-1].text + text[start:end])
        else:
            clauses.append(Clause(text[start:end], start in sentences))
    return clauses or [Clause(text, True)]


def rule_text(passage: Passage, kept: Sequence[float], needs_lead: float) -> str:
    """The rule in the passage's own words, or "" if it states no whole and current one.

    `kept` holds each clause's probability of being part of the rule.
    """
    said, setting = _trimmed(passage.text, kept), passage.setting
    heading = setting.headings.rpartition(" > ")[2]
    before, _, after = plain(passage.text).rpartition(said.rstrip(".。"))
    if _UNREAL.match(passage.text) or _UNREAL.match(said) or _RETIRED.search(f"{heading} {setting.lead} {after}"):
        return ""
    if setting.title and not before and not re.search("[:：]", said):  # it only names the rules below it
        return ""
    if above := _needed_above(said, setting.lead, heading, needs_lead):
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
    return _tidied(plain(needed)).strip(":： ")


def _trimmed(text: str, kept: Sequence[float]) -> str:
    """One unbroken stretch of the text, around the clause most likely to state the rule."""
    clauses = clauses_in(text)
    best = max(range(len(clauses)), key=kept.__getitem__)
    likely = [index for index, chance in enumerate(kept) if chance >= _SENTENCE_KEPT or index == best]
    start, end = 0 if _HEADLINE.match(text) else likely[0], likely[-1] + 1
    while start > 0 and not clauses[start].opens_sentence and kept[start - 1] >= _CLAUSE_KEPT:
        start -= 1
    if start and word_count(_joined(clauses[start:end])) < _FEWEST and not _is_quote(clauses[start]):
        start -= 1
    while end < len(clauses) and _goes_on(clauses[end - 1], clauses[end], kept[end]):
        end += 1
    opening = next(index for index in range(start, -1, -1) if clauses[index].opens_sentence or index == 0)
    quote_goes_on = _is_quote(clauses[start]) and re.search(r"[\"”」»],? \w", _joined(clauses[start:end]).strip()[1:])
    if quote_goes_on or not _only_attributes(_joined(clauses[opening:start])):
        start = opening
    stops = [stop for stop in range(end, start, -1) if stop == end or clauses[stop].opens_sentence]
    stretches = [_tidied(_joined(clauses[start:stop])) for stop in stops]
    return next((stretch for stretch in stretches if len(stretch) < LONGEST_SENTENCE), stretches[-1])


def _joined(clauses: Sequence[Clause]) -> str:
    return "".join(clause.text for clause in clauses)


def _only_attributes(opening: str) -> bool:
    """Whether a sentence starts with no more than "Ana said:". "In the family chat, Ana said:" gives a scope."""
    opening = re.sub(r"\([^)]*\)|\d+", "", opening)
    return word_count(opening) <= _FEWEST and not re.search("[,，、]", opening)


def _is_quote(clause: Clause) -> bool:
    return clause.text.lstrip().startswith(tuple(opening for opening, _ in _PAIRS[:5]))


def _goes_on(last: Clause, following: Clause, chance: float) -> bool:
    """Whether the sentence needs the following clause. Only an aside after a dash, a bracket or a quote can go."""
    opens_aside = following.text.lstrip().startswith(("—", "–", "- ", "(", "（"))
    aside = opens_aside or last.text.rstrip().endswith(("”", "」", "»", "|"))
    return not following.opens_sentence and (chance >= _CLAUSE_KEPT or not aside)


def _tidied(text: str) -> str:
    """Without ornaments, and without quotes or brackets that enclose all of it or have lost their partner."""
    text = _ORNAMENT.sub("", text)
    for opening, closing in _PAIRS:
        count = text.count(opening) + (text.count(closing) if closing != opening else 0)
        if (opening == "„" and opening not in text) or (opening == "“" and "„" in text):  # “ closes a German quote
            continue
        if count == 1 or (count == 2 and text.startswith(opening) and text.rstrip(".。").endswith(closing)):
            text = text.replace(opening, "").replace(closing, "").strip()
    return re.sub(r"(?<=[.!?。！？])[.。]$", "", text)
