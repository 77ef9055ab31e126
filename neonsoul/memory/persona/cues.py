"""What plain words give away about a sentence. This is all that a hook has time for."""

import re
from typing import Literal

from neonsoul.engines.cues import holds_everywhere
from neonsoul.engines.observer import Kind
from neonsoul.memory.persona.blocks import ItemKind

CandidateKind = ItemKind | Literal["done"]
ENGINE_KINDS: dict[CandidateKind, Kind] = {
    "preference": Kind.TASTE,
    "fact": Kind.FACT,
    "decision": Kind.DECISION,
    "thread": Kind.THREAD,
    "person": Kind.PERSON,
    "done": Kind.DONE,
}
_ASKED = re.compile(
    r"(?:(?:ok|and|also|please),? )*(?:remember(?: that| this)?[:,]|remember that|for the record[:,]|note for later:) +"
    r"|请?记住[:：，,]? *",
    re.IGNORECASE,
)
_WORDS: dict[CandidateKind, str] = {
    "done": r"no longer blocked|unblocked|finally (?:came|arrived|done|sent|landed)|off my plate|已经?(?:完成|解决)",
    "thread": r"to-?do:|blocked (?:on|by|until)|waiting (?:on|for)|remind me|i (?:promised|owe)|still (?:need|have) to"
    r"|next (?:session|time|week)|deadline|come back to|待办|下次|还没",
    "decision": r"decided|decision|we(?:'ll| will|'re| are)? (?:us(?:e|ing)|go(?:ing)? with|switch\w*|dropp?\w*)"
    r"|let'?s (?:go with|switch|stick)|settled on|we (?:chose|agreed|picked)|change of plan|决定|改用",
    "preference": r"prefers?|(?:i|user) (?:really )?(?:like|love|hate|dislike)s?|from now on|going forward|always|never"
    r"|以后|我(?:不?喜欢|讨厌)",
    "person": r"is (?:my|our) (?:manager|boss|lead|colleague|client|reviewer|designer)|reports to|同事|经理",
}
_CUES = {kind: re.compile(rf"(?<![a-z])(?:{words})(?![a-z])", re.IGNORECASE) for kind, words in _WORDS.items()}
_PASSING = re.compile(r"[?？]$|\b(?:for now|this once|this time|maybe|what if|never mind)\b|暂时|这次", re.IGNORECASE)
_NO_NOTE = re.compile(
    r"[?？]$|remember that \w+ (?:from|we|you|i|where)\b|\bdon't .*\b(?:yet|for now)\b", re.IGNORECASE
)
_OF_THE_USER = re.compile(r"(?:the )?user\b", re.IGNORECASE)


def kind_by_words(text: str) -> CandidateKind | None:
    return next((kind for kind, cue in _CUES.items() if cue.search(text.replace("’", "'"))), None)


def is_global(text: str, kind: CandidateKind) -> bool:
    return holds_everywhere(_OF_THE_USER.sub("I", text, 1), ENGINE_KINDS[kind])


def noticed(sentence: str) -> tuple[str, CandidateKind, bool] | None:
    """The text, its kind, and whether the user asked outright for it to be remembered."""
    if (asked := _ASKED.match(sentence)) and len(text := sentence[asked.end() :]) > 3 and not _NO_NOTE.search(sentence):
        return text, kind_by_words(text) or "fact", True
    kind = None if _PASSING.search(sentence) else kind_by_words(sentence)
    return (sentence, kind, False) if kind else None
