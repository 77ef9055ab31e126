"""What an encoder is shown of a passage: its words, with markup and names taken out, since names mislead grouping."""

import re
from functools import cache

from neonsoul.engines.local.parts import WEIGHTS

LEXICON = WEIGHTS / "lexicon.txt"
_MARKUP = re.compile(r"\*\*|__|[`*]|https?://\S+|(?<=\])\([^)\s]*\)")
BOT = re.compile(r"@?\b(?:[A-Z]\w*Bot|\w+[-_]bot)\b")
_CAPITALISED = re.compile(r"@\w+|\b[A-ZÀ-Þ][a-zß-ÿĀ-ž]{2,}(?:[A-Z][a-z]+)*\b")
_ENDINGS = ("ed", "ing", "ly", "tion", "ness", "ment")
_STAND_IN = "Sam"


@cache
def _lexicon() -> frozenset[str]:
    return frozenset(LEXICON.read_text(encoding="utf-8").split())


def is_common(word: str) -> bool:
    """Whether a word in lower case, or its singular, is in the lexicon."""
    return word in _lexicon() or word.removesuffix("s") in _lexicon()


def _is_name(word: str) -> bool:
    return not (is_common(word.lower()) or word.lower().endswith(_ENDINGS))


def names_in(text: str) -> list[str]:
    return [word for word in _CAPITALISED.findall(text) if _is_name(word)]


def masked(text: str) -> str:
    text = BOT.sub("the bot", _MARKUP.sub("", text))
    text = _CAPITALISED.sub(lambda word: _STAND_IN if _is_name(word[0]) else word[0], text)
    return re.sub(rf"{_STAND_IN}(?: {_STAND_IN}\b)+", _STAND_IN, text)
