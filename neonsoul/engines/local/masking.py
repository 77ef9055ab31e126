"""What an encoder is shown of a passage: its words, with markup and names taken out, since names mislead grouping."""

import re
from collections.abc import Set
from functools import cache

from neonsoul.engines.local.parts import WEIGHTS

LEXICON = WEIGHTS / "lexicon.txt"
_MARKUP = re.compile(r"\*\*|__|[`*]|https?://\S+|(?<=\])\([^)\s]*\)")
BOT = re.compile(r"@?\b(?:[A-Z]\w*Bot|\w+[-_]bot)\b")
_CAPITALISED = re.compile(r"@\w+|\b[A-ZÀ-Þ][a-zß-ÿĀ-ž]{2,}(?:[A-Z][a-z]+)*\b")
_ENDINGS = ("ed", "ing", "ly", "tion", "ness", "ment")
_STAND_IN = "Sam"


@cache
def common_words() -> frozenset[str]:
    return frozenset(LEXICON.read_text(encoding="utf-8").split())


def is_name(word: str, lexicon: Set[str]) -> bool:
    lower = word.lower()
    return not (lower in lexicon or lower.removesuffix("s") in lexicon or lower.endswith(_ENDINGS))


def names_in(text: str) -> list[str]:
    return [word for word in _CAPITALISED.findall(text) if is_name(word, common_words())]


def masked(text: str, lexicon: Set[str] | None = None) -> str:
    known = common_words() if lexicon is None else lexicon
    text = BOT.sub("the bot", _MARKUP.sub("", text))
    text = _CAPITALISED.sub(lambda word: _STAND_IN if is_name(word[0], known) else word[0], text)
    return re.sub(rf"{_STAND_IN}(?: {_STAND_IN}\b)+", _STAND_IN, text)
