"""Which claims repeat, reverse or close earlier ones: by a paraphrase encoder, shared words, and words of change."""

import re
from collections.abc import Sequence

from neonsoul.core.progress import Progress
from neonsoul.core.terms import stems
from neonsoul.core.text import words
from neonsoul.engines.local.manner import OF_THE_USER
from neonsoul.engines.local.parts import MULTILINGUAL
from neonsoul.engines.local.plain import plain_vectors
from neonsoul.engines.observer import Claim, Kind, Relation

_SAME, _OPPOSED = 0.72, 0.5  # cosines
_CLOSES, _CHANGES = 0.5, 0.55  # the cosine, and more for each word in common
_A_WORD, _ACROSS_KINDS = 0.12, 0.15
CHANGE = re.compile(
    r"\b(?:instead|any ?more|no longer|after all|used to|these days|changed? (?:my|our|of) (?:mind|plan|heart)s?"
    r"|switch\w*|dropp?\w*|ditch\w*|scrap\w*|scratch|replac\w*|revert\w*|revers\w*|abandon\w*|retir\w*"
    r"|back to|take (?:it |that )?back|mov\w+ (?:off|away|from|to)|(?:is|are|'s) (?:out|dead|off|gone|over)"
    r"|was (?:too|a mistake|wrong)|from \S+ to|now|forget|too \w+, so)\b"
    r"|改[成为用回]|换[成回]|不再|不用.{0,12}了|放弃|作废|取消",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"(?:\b(?:no|not|never|stop|quit|without|hates?|dislikes?|dont|cant)\b|n't|别|不要|不喜欢|讨厌)([^,;.，。；]*)",
    re.IGNORECASE,
)
_FRAME = re.compile(r"^says |[“”]")
_SLIGHT = stems(
    "use using uses want wants like likes prefer please always never now make get go keep every one say all"
)


def relate(claims: Sequence[Claim], first: int, progress: Progress) -> list[Relation]:
    if first >= len(claims) or len(claims) < 2:
        return []
    texts = [_FRAME.sub("", claim.text) for claim in claims]
    vectors = plain_vectors(MULTILINGUAL, texts, progress)[:, 1]
    about = [stems(text) - _SLIGHT for text in texts]
    found: list[Relation] = []
    for later in range(first, len(claims)):
        gone, cosines = {r.earlier for r in found if r.reverses}, (vectors[:later] @ vectors[later]).tolist()
        rivals = [n for n in range(later) if n not in gone and _comparable(claims[n].kind, claims[later])]
        if detail := claims[later].detail:
            found += (on := [Relation(later, n, True) for n in rivals if claims[n].detail not in ("", detail)])
            rivals = [n for n in rivals if n not in {relation.earlier for relation in on}]
        if rivals:
            near, best = max((cosines[n] + _A_WORD * min(len(about[n] & about[later]), 3), n) for n in rivals)
            if (verdict := _reverses(claims[best], claims[later], cosines[best], near)) is not None:
                found.append(Relation(later, best, verdict))
    return found


def _comparable(earlier: Kind, claim: Claim) -> bool:
    if earlier is Kind.DECISION and claim.kind is not Kind.DONE and CHANGE.search(claim.text):
        return True  # the kind of a reversal is often misjudged
    later = claim.kind
    if Kind.THREAD in (earlier, later) or Kind.DONE in (earlier, later):
        return earlier is Kind.THREAD and later in (Kind.THREAD, Kind.DONE)
    return (earlier in OF_THE_USER) == (later in OF_THE_USER) or Kind.TASTE in (earlier, later)


def _reverses(earlier: Claim, later: Claim, cosine: float, near: float) -> bool | None:
    """False if it says the same, and None if it does neither."""
    if later.kind is Kind.DONE:
        return True if near >= _CLOSES else None
    if words(earlier.text) == words(later.text):
        return False
    (was_for, was_against), (is_for, is_against) = _sides(earlier.text), _sides(later.text)
    if cosine >= _OPPOSED and (_most_of(was_against, is_for) or _most_of(is_against, was_for)):
        return True
    if cosine >= _SAME and (is_for <= was_for or was_for <= is_for or later.kind in OF_THE_USER):
        numbers = [{word for word in words(claim.text) if word.isdigit()} for claim in (earlier, later)]
        return all(numbers) and numbers[0] != numbers[1]
    needed = _CHANGES + _ACROSS_KINDS * (later.kind is not earlier.kind and Kind.DECISION is not later.kind)
    return True if near >= needed and earlier.kind is not Kind.THREAD and CHANGE.search(later.text) else None


def _sides(text: str) -> tuple[set[str], set[str]]:
    """The stems that it is for, and those that it is against."""
    against = stems(" ".join(_DENIED.findall(text))) - _SLIGHT
    return stems(_DENIED.sub(" ", text)) - _SLIGHT, against


def _most_of(some: set[str], others: set[str]) -> bool:
    return 2 * len(some & others) > len(some)
