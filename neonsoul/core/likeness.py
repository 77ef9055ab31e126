"""Whether one text repeats another: as a near copy, a quotation, or a recital of SOUL.md."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby, pairwise
from urllib.parse import unquote

from neonsoul.core.sentences import sentences_in
from neonsoul.core.text import is_cjk, skeleton, words

Shingles = frozenset[tuple[str, str]]

_SHARED_OF_BOTH = 0.5  # near copies share this much of their word pairs, counted over both
_SHARED_OF_BOTH_LONG = 0.35  # or this much, if that is a telling number
_SHARED_OF_SHORTER = 0.75  # or the shorter stands this fully in the longer
_TELLING = 6  # fewer pairs than this stand in a longer text by chance
_COMMON = 50  # a pair in this many texts says nothing, and looking through them would be quadratic
_QUOTED = 7  # so many words in a row are a quotation
_SOURCE_LINK = re.compile(r"\[↗\]\(([^)#]*)#")
_NAMES_SOUL = re.compile(r"(?<![A-Za-z])SOUL(?![A-Za-z])|(?i:\bsoul(?:\.md| file| doc)|\bmy (?:own )?soul\b)|灵魂文件")


def shingles(text: str) -> Shingles:
    """Its pairs of words. A run of kana is one word, or every two polite Japanese sentences would look alike."""
    tokens = skeleton(text)
    if not text.isascii():
        runs = groupby(tokens, lambda word: "ぁ" <= word < "ァ" or ("ァ" <= word <= "ー" and "katakana"))
        tokens = [word for kana, run in runs for word in (["".join(run)] if kana else run)]
    return frozenset(pairwise(tokens))


def word_runs(text: str) -> set[tuple[str, ...]]:
    """Each run of its words that is so long that another text with the same run is quoting it."""
    tokens, length = words(text), 2 * _QUOTED if is_cjk(text) else _QUOTED
    return {tuple(tokens[start : start + length]) for start in range(len(tokens) - length + 1)}


class NearCopies:
    """Texts by the word pairs in them."""

    def __init__(self) -> None:
        self._texts: list[tuple[str, Shingles]] = []
        self._holders: dict[tuple[str, str], list[int]] = defaultdict(list)

    def add(self, family: str, text: str) -> None:
        self._texts.append((family, shingles(text)))
        for pair in self._texts[-1][1]:
            if len(self._holders[pair]) < _COMMON:
                self._holders[pair].append(len(self._texts) - 1)

    def family_of(self, text: str) -> str | None:
        """The family of a known text that this one nearly repeats."""
        pairs = shingles(text)
        overlap = Counter(index for pair in pairs for index in self._holders.get(pair, ()))
        for index in sorted(overlap, key=lambda index: (-overlap[index], index))[:10]:
            family, other = self._texts[index]
            shared, shorter = len(pairs & other), min(len(pairs), len(other))
            share = _SHARED_OF_BOTH if shared < _TELLING else _SHARED_OF_BOTH_LONG
            if shared >= share * len(pairs | other) or (shorter >= _TELLING and shared >= _SHARED_OF_SHORTER * shorter):
                return family
        return None


class Recitals:
    """The sentences of a SOUL.md."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._sentences: list[tuple[Shingles, str]] = []  # each with the name of the file that it links to
        for line in (line for text in texts for line in text.split("\n")):
            source = unquote(link[1]).rpartition("/")[2] if (link := _SOURCE_LINK.search(line)) else ""
            for sentence in sentences_in(re.sub(r"\[[^\]]*\]\([^)]*\)|[*_]", " ", line)):
                if len(pairs := shingles(sentence)) >= 2:
                    self._sentences.append((pairs, source))

    def recites(self, text: str, file: str, *, feedback: bool) -> bool:
        """Whether an agent's text repeats one of them, or speaks of the soul other than in someone's `feedback`.

        A sentence that links to the text's `file` was taken from there.
        """
        if not feedback and _NAMES_SOUL.search(text):
            return True
        pairs = shingles(text)
        sources = {
            source
            for sentence, source in self._sentences
            if len(pairs & sentence) >= _SHARED_OF_SHORTER * len(sentence)
            and (len(sentence) >= _TELLING - 1 or 2 * len(sentence) >= len(pairs))
        }
        return bool(sources) and file.rpartition("/")[2] not in sources
