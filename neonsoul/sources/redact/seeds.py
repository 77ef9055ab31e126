"""Wallets' seed phrases, known by the BIP-39 word lists."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from neonsoul.sources.redact.values import Span
from neonsoul.sources.redact.words import listed

_SHORTEST = 11  # words. A phrase has at least 12, but people miscopy some
_LISTED_SHARE = 0.65
_WORD = r"(?:[A-Za-zà-ÿа-яё]{3,10}+|[\u4e00-\u9fff]|[ぁ-ゟ]{3,8}|[가-힣]{2,5})"
_LIST = re.compile(rf"(?<![^\W\d])(?:{_WORD}(?:[\s\d,，、.)|*-]{{1,12}}+|(?![^\W\d]))){{{_SHORTEST},}}+")
_WORDS = re.compile(r"[^\W\d]+")


def seed_phrases(text: str) -> Iterator[Span]:
    """A span may cross lines."""
    for candidate in _LIST.finditer(text):
        for breaks, group in groupby(_WORDS.finditer(text, *candidate.span()), lambda word: _breaks_a_list(word[0])):
            found = list(group)
            if breaks or len(found) < _SHORTEST:
                continue
            known = sum(_is_listed(word[0]) for word in found)
            common = sum(word[0] in listed("common") for word in found)
            if known == len(found) or (known >= _LISTED_SHARE * len(found) and common <= len(found) // 4):
                yield found[0].start(), found[-1].end()


def _breaks_a_list(word: str) -> bool:
    """Whether it is a word of prose, or of the phrase's title."""
    return not _is_listed(word) and (
        not word.islower() or word in listed("common") or word.endswith(("s", "ed", "ing"))
    )


def _is_listed(word: str) -> bool:
    return unicodedata.normalize("NFKD", word.lower()) in _listed()


@cache
def _listed() -> frozenset[str]:
    package = find_spec("mnemonic")
    if not package or not package.origin:
        raise ModuleNotFoundError("No module named 'mnemonic'", name="mnemonic")
    texts = (path.read_text(encoding="utf-8") for path in Path(package.origin).with_name("wordlist").glob("*.txt"))
    return frozenset(unicodedata.normalize("NFKD", " ".join(texts)).split())
