"""The keys of the full-text index. A prefix keeps the stems of each language apart, and those of a note's names."""

import re
from collections.abc import Iterable

from neonsoul.core.stemming import ENGLISH, search_terms, stems_of
from neonsoul.core.text import CJK

_NAME = "§"
_CHARACTER = f"[{CJK}]"


def passage_keys(text: str, names: str, language: str) -> str:
    wording, naming = search_terms(text), search_terms(names)
    if not (text + names).isascii():  # a query may be one character
        wording, naming = wording + re.findall(_CHARACTER, text), naming + re.findall(_CHARACTER, names)
    keys = []
    for one in dict.fromkeys([ENGLISH, language]):
        keys += _keys(wording, one) + _keys(dict.fromkeys(naming), one, _NAME)
    return " ".join(keys)


def query_keys(wanted: list[str], language: str) -> list[str]:
    return list(dict.fromkeys(_keys(wanted, language) + _keys(wanted, language, _NAME)))


def _keys(terms: Iterable[str], language: str, prefix: str = "") -> list[str]:
    prefix += "" if language == ENGLISH else f"{language}·"
    return [prefix + stem for term in terms for stem in stems_of(term, language)]
