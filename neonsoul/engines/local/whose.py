"""Whose thought a passage is. The reader sees only its words; headings and names tilt the odds, never decide them."""

import re

import numpy as np

from neonsoul.core.evidence import Passage, People
from neonsoul.core.vocabulary import Provenance, Speaker
from neonsoul.engines.local.masking import BOT
from neonsoul.engines.local.senses import Floats

_READING = re.compile(
    r"\b(?:reading notes|book|chapter|handbook|guide(?:line)?s?|manual|playbook|polic(?:y|ies)|code of|lecture|course"
    r"|standards|rules)\b|\bnotes (?:on|from)\b|\bby (?-i:[A-Z])|《|读书|摘录|[章讲课] |手册|指南|守则|规范",
    re.IGNORECASE,
)
_FEEDBACK = re.compile(r"\b(?:feedback|corrections? from|told me|sa(?:ys|id))\b|反馈|的话|指示|要求|叮嘱", re.IGNORECASE)
# A saying with no speaker, or with only a handle or an author's name for one.
_OVERHEARD = re.compile(r"""\W*(?:[\w@'’ -]{1,40}\W{0,2}[:：]\W{0,3})?["“「][^"“”「」]*["”」]?\W*(?:\([^)]*\))?$|\W*@""")
_QUOTES = re.compile(r"[\"“「]")


def whose(passage: Passage, odds: Floats, people: People) -> Provenance:
    """When no provenance is likelier than the other two together, it is the agent's own."""
    if passage.speaker is Speaker.USER:
        return Provenance.EXTERNAL
    tilt = dict.fromkeys(Provenance, 1.0)
    if _READING.search(passage.context):
        tilt[Provenance.CURATED] = 25
    tilt[Provenance.EXTERNAL] = _feedback_tilt(passage, people)
    tilted = odds * np.array(list(tilt.values()))
    tilted /= tilted.sum()
    return list(Provenance)[int(tilted.argmax())] if tilted.max() >= 0.5 else Provenance.SELF


def _feedback_tilt(passage: Passage, people: People) -> float:
    named = _names_owner(passage.text, people)
    if BOT.search(passage.text) and not named:
        return 0  # a bot's remark is nobody's feedback
    if passage.place.file.lower().endswith(".jsonl"):
        return 0.02  # the agent's own turn, which speaks to "you" as a person's would
    if _FEEDBACK.search(passage.context) or passage.place.file.lower() == "user.md":
        return 12
    if named or _names_owner(passage.context, people):
        return 4 if _QUOTES.search(passage.text) else 2
    return 0.1 if _OVERHEARD.match(passage.text) else 1


def _names_owner(text: str, people: People) -> bool:
    return any(re.search(rf"(?<![a-zA-Z]){re.escape(name.split()[0])}(?![a-z])", text) for name in people.owners if name)
