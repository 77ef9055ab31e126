"""The words of a text that carry its subject."""

import re
import unicodedata
from itertools import pairwise

from neonsoul.core.text import CJK

_RUN = re.compile(rf"([{CJK}]+)|[^\W_{CJK}]+")
_EMPTY = """
a about also am an and any are as at be been but by can could d did do does for from had has have he her him his how i
if in into is it its just ll m me my no not of on or our re s she should so t than that the their them then there these
they this those to too us ve very was we were what when where which who whom why will with would you your
"""
STOP_WORDS = frozenset(_EMPTY.split())
_ASKING = re.compile(
    "[为為]?什[么麼]|怎[么麼][样樣]?|如何|哪[些里裡个個儿]?|是否|是不是|有[没沒]有|多少|[我你他][们們]"
)
_PARTICLES = frozenset("的了是吗嗎呢吧")


def terms(text: str) -> list[str]:
    """Words without the commonest. Chinese and Japanese have no spaces, so each pair of characters is a term."""
    kept: list[str] = []
    for run in _RUN.finditer(unicodedata.normalize("NFKC", text).casefold()):
        if run[1]:
            kept += [first + second for first, second in pairwise(run[1])] or [run[1]]
        elif run[0] not in STOP_WORDS:
            kept.append(run[0])
    return kept


def query_terms(query: str) -> list[str]:
    """Without Chinese question words and particles, which are rare enough in notes to outweigh the subject."""
    return [term for term in terms(_ASKING.sub(" ", query)) if not _PARTICLES & set(term)] or terms(query)


def stems(text: str) -> set[str]:
    """The terms cut short, so that most forms of a word are one."""
    return {term.removesuffix("s")[:6] for term in terms(text)}
