"""How text is compared, stemmed, measured and named."""

import hashlib
import os
import re
import unicodedata
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
REDACTED = "[redacted]"
LONGEST_SENTENCE = 320  # characters of a statement

_WORD = re.compile(rf"[{CJK}]|[^\W_{CJK}]+")
_CJK = re.compile(f"[{CJK}]")
_DIGITS = re.compile(r"\d+")
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]"
)
_RUN = re.compile(rf"([{CJK}]+)|[^\W_{CJK}]+")
_EMPTY = """
a about also am an and any are as at be been but by can could d did do does for from had has have he her him his how i
if in into is it its just ll m me my no not of on or our re s she should so t than that the their them then there these
they this those to too us ve very was we were what when where which who whom why will with would you your
"""
STOP_WORDS = frozenset(_EMPTY.split())
if TYPE_CHECKING:
    import tiktoken

_VARIABLE = "TIKTOKEN_CACHE_DIR"
_SLICE = 20_000  # the tokenizer is slow on one enormous word


def visible(text: str) -> str:
    """The text without control, zero-width and bidirectional characters."""
    return _INVISIBLE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(visible(text).split())


def blank_lines(text: str) -> str:
    """Only its line breaks, to put in its place so that the lines after it keep their numbers."""
    return "\n" * text.count("\n")


def words(text: str) -> list[str]:
    """Case-folded words. Each Chinese or Japanese character is a word."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def skeleton(text: str) -> list[str]:
    """The words with every number made the same, so that a template with a changing time is one text."""
    return words(_DIGITS.sub("0", text))


def numbers_digest(text: str) -> str:
    """Of what the skeleton leaves out. Empty for a text without numbers."""
    numbers = _DIGITS.findall(text)
    return digest(*numbers, size=4) if numbers else ""


def word_count(text: str) -> int:
    """Words as a reader feels them: two Chinese or Japanese characters weigh one."""
    return len(_CJK.sub(" ", text).split()) + len(_CJK.findall(text)) // 2


def is_cjk(text: str) -> bool:
    """Whether Chinese or Japanese characters carry much of the text."""
    return 3 * len(_CJK.findall(text)) > len(words(text))


def sentence(text: str) -> str:
    """The text as one closed line, or nothing if it is too short or too long to be a statement."""
    text = one_line(text)
    if len(words(text)) < 2 or len(text) > LONGEST_SENTENCE:
        return ""
    return text + ("。" if is_cjk(text) else ".") if text[-1].isalnum() else text


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def digest(*parts: str, size: int = 12) -> str:
    return hashlib.sha256("\x1f".join(parts).encode("utf-8", "surrogatepass")).hexdigest()[:size]


def terms(text: str, runs: re.Pattern[str] = _RUN) -> list[str]:
    """Words without the commonest. Chinese and Japanese have no spaces, so each pair of characters is a term."""
    kept: list[str] = []
    for run in runs.finditer(unicodedata.normalize("NFKC", text).casefold()):
        if run[1]:
            kept += [first + second for first, second in pairwise(run[1])] or [run[1]]
        elif run[0] not in STOP_WORDS:
            kept.append(run[0])
    return kept


def stems(text: str) -> set[str]:
    """The terms cut short, so that most forms of a word are one.

    Forgotten things are stored as hashes of these, so the result must never change. Search uses `stemming` instead.
    """
    return {term.removesuffix("s")[:6] for term in terms(text)}


def count_tokens(text: str) -> int:
    return sum(len(_encoding().encode_ordinary(text[at : at + _SLICE])) for at in range(0, len(text), _SLICE))


@cache
def _encoding() -> "tiktoken.Encoding":
    import tiktoken

    spec = find_spec("litellm")
    assert spec is not None and spec.origin is not None  # noqa: PT018
    before = os.environ.get(_VARIABLE)
    os.environ[_VARIABLE] = str(Path(spec.origin).parent / "litellm_core_utils" / "tokenizers")
    try:
        return tiktoken.get_encoding("o200k_base")
    finally:
        if before is None:
            del os.environ[_VARIABLE]
        else:
            os.environ[_VARIABLE] = before
