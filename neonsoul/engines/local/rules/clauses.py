"""Cutting a passage where words may be trimmed off: between sentences, and at labels, dashes, quotes and brackets."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from neonsoul.core.markup import plain
from neonsoul.core.sentences import sentences_in
from neonsoul.core.text import LONGEST_SENTENCE, word_count, words

_CUT = re.compile(
    r"""(?<=\D): |(?<=\d): (?=\D)|：|(?= [—–-] )|(?=——)|(?= [("“„«]|[（「“])|(?<=[)”»]) |(?<=[）」])| \| """
)
_SENTENCE_KEPT, _CLAUSE_KEPT = 0.3, 0.15  # cutting inside a sentence may change its meaning, and needs more certainty
_FEWEST = 5  # words, below which a stretch needs its label or the sentence before it
# A rule in bold before its reasons, or a short label in bold, which may be the rule's scope.
_HEADLINE = re.compile(
    r"\W*\*\*(?:[^*]+(?:[.!。！]\*\*|\*\*(?:[.!。！]|\s*[—–-]))|[^*\d]{1,24}(?:[:：]\*\*|\*\*[:：]))"
)
_PAIRS = (('"', '"'), ("„", "“"), ("“", "”"), ("«", "»"), ("「", "」"), ("(", ")"), ("（", "）"))
_ORNAMENT = re.compile(r"^(?:[\s☀-➿⬀-⯿\U0001f000-\U0001faff|•—–]|- )+|[\s✅✔✓|,，;；—–-]+$")
_CODE = re.compile(r"`[^`]*`")


class Clause(NamedTuple):
    text: str  # with the space after it
    opens_sentence: bool


def clauses_in(text: str) -> list[Clause]:
    """Joined, they give the plain text."""
    text = plain(text)
    masked = _CODE.sub(lambda code: "x" * len(code[0]), text)
    sentences, position = {0}, 0
    for sentence in sentences_in(masked):
        position = masked.index(sentence, position)
        sentences.add(position)
        position += len(sentence)
    cuts = sorted({*sentences, *(cut.end() for cut in _CUT.finditer(masked)), len(text)})
    found: list[Clause] = []
    for start, end in pairwise(cuts):
        if found and not (words(text[start:end]) and words(found[-1].text)):
            found[-1] = found[-1]._replace(text=found[-1].text + text[start:end])
        else:
            found.append(Clause(text[start:end], start in sentences))
    return found or [Clause(text, True)]


def trimmed(text: str, kept: Sequence[float]) -> str:
    """One unbroken stretch of the text, around the clause most likely to state the rule. `kept` has each one's odds."""
    clauses = clauses_in(text)
    best = max(range(len(clauses)), key=kept.__getitem__)
    likely = [index for index, chance in enumerate(kept) if chance >= _SENTENCE_KEPT or index == best]
    start, end = 0 if _HEADLINE.match(text) else likely[0], likely[-1] + 1
    while start > 0 and not clauses[start].opens_sentence and kept[start - 1] >= _CLAUSE_KEPT:
        start -= 1
    if (
        start
        and word_count("".join(clause.text for clause in clauses[start:end])) < _FEWEST
        and not _is_quote(clauses[start])
    ):
        start -= 1
    while (
        end < len(clauses) and not clauses[end].opens_sentence and _goes_on(clauses[end - 1], clauses[end], kept[end])
    ):
        end += 1
    opening = next(index for index in range(start, -1, -1) if clauses[index].opens_sentence or index == 0)
    if not _only_attributes(clauses[opening:start]) or _quote_goes_on(clauses[start:end]):
        start = opening
    stops = [stop for stop in range(end, start, -1) if stop == end or clauses[stop].opens_sentence]
    stretches = [tidied("".join(clause.text for clause in clauses[start:stop])) for stop in stops]
    return next((stretch for stretch in stretches if len(stretch) < LONGEST_SENTENCE), stretches[-1])


def _only_attributes(clauses: Sequence[Clause]) -> bool:
    """Whether a sentence starts with no more than "Ana said:". "In the family chat, Ana said:" gives a scope."""
    text = re.sub(r"\([^)]*\)|\d+", "", "".join(clause.text for clause in clauses))
    return word_count(text) <= _FEWEST and not re.search("[,，、]", text)


def _quote_goes_on(clauses: Sequence[Clause]) -> bool:
    text = "".join(clause.text for clause in clauses).strip()
    return _is_quote(clauses[0]) and bool(re.search(r"[\"”」»],? \w", text[1:]))


def _is_quote(clause: Clause) -> bool:
    return clause.text.lstrip().startswith(tuple(opening for opening, _ in _PAIRS[:5]))


def _goes_on(last: Clause, following: Clause, chance: float) -> bool:
    """Only a remark after a dash, in brackets or after a quote can be left off a sentence's end."""
    remark = following.text.lstrip().startswith(("—", "–", "- ", "(", "（")) or last.text.rstrip().endswith(
        ("”", "」", "»", "|")
    )
    return chance >= _CLAUSE_KEPT or not remark


def tidied(text: str) -> str:
    """Without ornaments, and without quotes or brackets that enclose all of it or have lost their partner."""
    text = _ORNAMENT.sub("", text)
    for opening, closing in _PAIRS:
        count = text.count(opening) + (text.count(closing) if closing != opening else 0)
        if (opening == "„" and opening not in text) or (opening == "“" and "„" in text):  # “ closes a German quote
            continue
        if count == 1 or (count == 2 and text.startswith(opening) and text.rstrip(".。").endswith(closing)):
            text = text.replace(opening, "").replace(closing, "").strip()
    return re.sub(r"(?<=[.!?。！？])[.。]$", "", text)
