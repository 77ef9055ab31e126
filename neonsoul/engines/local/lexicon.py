"""What the shipped word lists tell: which words are verbs or names, and whether a text is English."""

import re
from functools import cache
from pathlib import Path

from neonsoul.core.text import is_cjk
from neonsoul.engines.models import WEIGHTS

COMMON_WORDS = WEIGHTS / "lexicon.txt"
VERBS = WEIGHTS / "verbs.txt"  # in the present tense
BOT = re.compile(r"@?\b(?:[A-Z]\w*Bot|\w+[-_]bot)\b")
_MARKUP = re.compile(r"\*\*|__|[`*]|https?://\S+|(?<=\])\([^)\s]*\)")
_CAPITALISED = re.compile(r"@\w+|\b[A-ZÀ-Þ][a-zß-ÿĀ-ž]{2,}(?:[A-Z][a-z]+)*\b")
_ENDINGS = ("ed", "ing", "ly", "tion", "ness", "ment")
_STAND_IN = "Sam"
_KANA = re.compile("[\u3040-\u30ff]")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\uac00-\ud7af]")
_LOWER_CASE_WORD = re.compile(r"(?<!\S)[a-zß-ɏḀ-ỿ]{3,}(?=[.,;:!?]?(?!\S))")
_PHRASE = re.compile(r"(?<!\S)(?:[a-zß-ɏḀ-ỿ]+ ){2}[a-zß-ɏḀ-ỿ]")
_ENGLISH = re.compile(r"\b(?:the|and|of|with|that|not|was|from|this|you|it|are|vs)\b|\w(?:ing|tions?|ed)\b|[=→`]")


@cache
def word_list(path: Path) -> frozenset[str]:
    return frozenset(path.read_text(encoding="utf-8").split())


def is_common(word: str) -> bool:
    """Whether a word in lower case, or its singular, is an everyday English word."""
    return not word_list(COMMON_WORDS).isdisjoint((word, word.removesuffix("s")))


def names_in(text: str) -> list[str]:
    return [word for word in _CAPITALISED.findall(text) if _is_name(word)]


def masked(text: str) -> str:
    """The text without markup, and with one stand-in for every name, since names mislead the grouping of values."""
    text = BOT.sub("the bot", _MARKUP.sub("", text))
    text = _CAPITALISED.sub(lambda word: _STAND_IN if _is_name(word[0]) else word[0], text)
    return re.sub(rf"{_STAND_IN}(?: {_STAND_IN}\b)+", _STAND_IN, text)


def is_english(text: str) -> bool:
    return not is_cjk(text) and is_known_language(text)


def is_known_language(text: str) -> bool:
    """Whether it is English or Chinese. A Latin phrase with few English words and no English grammar is neither."""
    if len(_KANA.findall(text)) >= 3 or 4 * len(_OTHER_SCRIPT.findall(text)) > len(text):
        return False
    if is_cjk(text) or not _PHRASE.search(text) or _ENGLISH.search(text):
        return True
    words = _LOWER_CASE_WORD.findall(text)
    return len(words) < 3 or 3 * sum(map(is_common, words)) >= len(words)


def _is_name(word: str) -> bool:
    return not (is_common(word.lower()) or word.lower().endswith(_ENDINGS))
