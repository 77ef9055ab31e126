"""A passage's lessons: the sentences that still make sense away from their day. Their words are never changed."""

import re
from collections.abc import Iterator

from neonsoul.core.text import REDACTED, is_cjk, word_count
from neonsoul.core.vocabulary import Provenance
from neonsoul.engines.local.lexicon import VERBS, names_in, word_list

_SHORTEST, _LONGEST = 5, 26  # words
_MARKUP = re.compile(r"\*\*|__|[*\"“”「」]")
_SPOKEN = re.compile(r"[\"“「]([^\"“”「」]+)[\"”」]")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[MD]r\.)\s+(?=[A-Z])|(?<=[。！？])")
_CLAUSE_END = re.compile(r"[;；] ?| [—–-] |——|, (?=(?:so|and|but) I\b|because |since )")
_COLON = re.compile("[:：] ?")
# What follows a colon is the agent's belief only after a lead-in such as these, and one that does not disown it.
_INTRODUCES = re.compile(
    r"(?i:\b(?:lesson|rule|principle|takeaway|reminder|note to self|going forward|future|policy|habit|adopt\w*|keeping"
    r"|handbook|guide|advice|said|says|told me|wrote|feedback)s?\b)|^[A-Z]\w+$|教训|原则|规则|规矩|心得|说|反馈"
)
_DISOWNS = re.compile(
    r"(?i)\b(?:never|not|no|bad|worst|wrong|anti\w*|avoid|trap|tempt\w*|myth|used to|old|before|mistakes?|bug|reject\w*"
    r"|refus\w+|ignor\w+|disagree\w*|break|drop\w*|stop|pitfall|problem|failure|excuse)\b|n't|反面|错|不|以前|曾经|坏"
)
_REFUSES = re.compile(r"(?i)\b(?:refus\w+|declin\w+|reject\w*|disagree\w*|worst|bad advice|anti-?pattern)\b|拒绝|反面")
_LEAD_IN = re.compile(
    r"(?:(?:so|and|but|now|because|since|from now on|going forward|in future|next time|please),? "
    r"|所以|因为|以后|今后|，)+",
    re.IGNORECASE,
)
_LOG_LIKE = re.compile(
    rf"[\d`=≠+→<>|/\\_@#(){{}}（）?？…\[\]☀-➿\U0001f000-\U0001faff]|\.[\w.]|[A-Z]{{4}}|{re.escape(REDACTED)}"
)
# Words that point at something outside the sentence.
_POINTS_AWAY = re.compile(
    r"\b(?:you|your|yours|he|him|his|she|her|hers|this|these|those|here|again|too|both|same|instead$)\b"
    r"|^(?:(?!\b(?:an?|the|my|what|every|each)\b).)*\b(?:it|its|them|they|their|that|so)\b"
    r"|[你您他她这那它]",
    re.IGNORECASE,
)
_PAST = re.compile(
    r"(?:^|\b(?:I|we|and|then|[A-Z]\w+) )(?i:\w+[^e]ed|said|told|took|made|sent|wrote|went|got|found|kept|left|ran|gave"
    r"|came|saw|spent|held|built|brought|thought|felt|paid|lost|caught|broke|chose|put the|put all)\b"
    r"|(?i:\b(?:was|were|had|did|didn't|wasn't|today|yesterday|tomorrow|tonight|\w{3,6}day)\b)|[了过]|[今昨明]天|[两二三四五六七八九十百千]"
)
_STATES = re.compile(
    r" (?:is|isn't|are|aren't|has|does|can|cannot|can't|should|must|will|won't|deserves?|beats|means) "
)
_GENERIC = re.compile(r"(?i:an?|every|each|no|nobody|nothing|people|whoever|what|when|if) .*?\b([a-z]+)s ")
_VOW = re.compile(r"I(?:'d (?:rather|sooner)|'ll)? (?!have \w+(?:ed|en)\b|am \w+ing\b)")
_ORDER = re.compile(r"(?:(?:always|never|only|don't|do not) )?([a-z]+) ")
# "Report delays are rare" opens with a verb's spelling, and is no order.
_HAS_SUBJECT = re.compile(
    r"(?:(?!wh|that|if|it |they )\S+ ){1,4}(?:is|isn't|are|has|will|can|should|must|beats|means)\b"
)
_REPORTS = re.compile(r"^(?:I|Following|Per)\b|, \w+ \w+$|, which I|\b(?:says|asks|insists|recommends|argues|warns)\b")
_SPEAKER = re.compile(r"\b(?:me|my|I|we|our)\b|我")
_CHINESE_RULE = re.compile("不[能要得该可会]|绝不|从不|决不|要|先.+再|才|必须|须|宁|应该|值得|总是")


def lessons_in(text: str, provenance: Provenance) -> Iterator[str]:
    """What a passage vows or orders, and then what it holds to be generally so."""
    sentences = _endorsed_sentences(text, provenance)
    clauses = [without_lead_in(clause) for sentence in sentences for clause in _CLAUSE_END.split(sentence)]
    clauses = [clause for clause in clauses if _stands_alone(clause, provenance)]
    for clause in (*filter(_is_vow, clauses), *filter(_is_maxim, clauses)):
        yield clause[0].upper() + clause[1:] + ("。" if is_cjk(clause) else ".")


def without_lead_in(text: str) -> str:
    """The text without an opening such as "From now on," or "Please"."""
    return text[opening.end() :] if (opening := _LEAD_IN.match(text)) else text


def _endorsed_sentences(text: str, provenance: Provenance) -> Iterator[str]:
    """The sentences that the passage stands behind. In the agent's own note, a quotation may be what it refused."""
    if _REFUSES.search(text):
        return
    if provenance is Provenance.SELF:
        text = _SPOKEN.sub("…", text)
    for sentence in _SENTENCE_END.split(_MARKUP.sub("", text).replace("’", "'")):
        *lead_ins, last = _COLON.split(sentence.strip().rstrip(".!。！"))
        if not lead_ins or (_INTRODUCES.search(lead_ins[-1]) and not _DISOWNS.search(" ".join(lead_ins))):
            yield last


def _stands_alone(clause: str, provenance: Provenance) -> bool:
    if provenance is Provenance.EXTERNAL and _SPEAKER.search(clause):  # its "I" is not the agent
        return False
    tied_to_its_day = any(pattern.search(clause) for pattern in (_LOG_LIKE, _PAST, _POINTS_AWAY))
    return _SHORTEST <= word_count(clause) <= _LONGEST and not tied_to_its_day


def _is_vow(clause: str) -> bool:
    if is_cjk(clause):
        return "我" in clause and "我们" not in clause and bool(_CHINESE_RULE.search(clause))
    lowered = clause[0].lower() + clause[1:]
    order = _ORDER.match(lowered)
    if order and order[1] in word_list(VERBS) - {"stop", "drop", "quit", "forget"} and not _HAS_SUBJECT.match(lowered):
        return True
    return bool(_VOW.match(clause)) and len(names_in(clause)) < 2


def _is_maxim(clause: str) -> bool:
    if is_cjk(clause):
        return bool(_CHINESE_RULE.search(clause)) and "我" not in clause and not re.search("说|作者|主张", clause)
    verb = _STATES.search(clause) or ((generic := _GENERIC.match(clause)) and generic[1] in word_list(VERBS))
    return bool(verb) and not names_in(clause) and not _REPORTS.search(clause)
