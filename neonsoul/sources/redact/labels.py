"""Finding the words for a secret, in prose and in compound names such as `dbPassword`."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from neonsoul.sources.redact import words
from neonsoul.sources.redact.values import is_random
from neonsoul.sources.redact.words import UNSPACED, is_unspaced, listed, lowered


class Kind(StrEnum):
    """Each has a list in `words.toml`, which says what it means."""

    PASSWORD = "password"
    PHRASE = "phrase"
    SEED = "seed"
    CODE = "code"
    KEY = "key"
    LOGIN = "login"
    PLURAL = "plural"
    VAGUE = "vague"
    VAGUE_CODE = "vague_code"
    VAGUE_ANSWER = "vague_answer"
    VAGUE_KEY = "vague_key"
    FIELD = "field"


class Label(NamedTuple):
    kind: Kind
    start: int
    end: int
    word: str = ""  # in lower case
    in_name: bool = False  # whether it is part of a name from code, such as DB_PASS
    introduced: bool = False  # whether "with the" or a user's name comes before it, so that its value needs no link


_NEAR = 80  # characters
_ENDS_A_COMPOUND = re.compile(r"passw|kennw|pwd|secret|token|api.?key|schlüssel|geheimzahl|kombination|(?:tür|tor)code")
_NAME_BEFORE = re.compile(rf"(?:[^\W{UNSPACED}]|[.-])*")  # read backwards
_REST_OF_NAME = re.compile(rf"(?:[_-][^\W_{UNSPACED}]{{1,20}}|[A-Z][a-z]{{1,20}}|\d{{1,2}}(?=\s?[:=])){{0,4}}")
_ALPHANUMERIC = re.compile(r"[-_]?[A-Za-z\d]{1,60}")
_PARTS = re.compile(rf"[{UNSPACED}]+|[A-Z]?[^\W_A-Z{UNSPACED}]+|[A-Z]+\d*(?![a-z])")
_NEXT_WORD = re.compile(rf"(?: resets?\b)? ?(?P<word>[{UNSPACED}]{{1,8}}|[^\W\d_]+\b(?![-@#$!]))")
_LAST_WORD = re.compile(rf"[ _.-]?([{UNSPACED}]+|[^\W_]+)")  # read backwards
_OBJECT = re.compile(r" (?:(?:19|20)\d\d )?([a-z]+|[A-Z][a-z]+)\b(?![:：=]| ?[:=] | \d{4,8}\b(?![.-]\w))")
_INTRODUCES = re.compile(
    r"(?:\b(?:with|using|mit|con|avec|and|und|y|et|env|setx|мой|наш|wi-?fi|wlan|root|admin)(?: \w{2,3})?"
    r"|[,;/(]|@\S+) ?$"
)
_VAGUE = (Kind.VAGUE, Kind.VAGUE_CODE, Kind.VAGUE_KEY, Kind.VAGUE_ANSWER)
_MAY_BE_PUBLIC = (Kind.VAGUE, Kind.VAGUE_CODE, Kind.VAGUE_KEY, Kind.SEED)


def labels_in(line: str, above: Sequence[str] = ()) -> Iterator[Label]:
    """The lines `above` help to tell what a vague word means."""
    text, position = lowered(line), 0
    while match := _pattern().search(text, position):
        start, position = match.span()
        if not _stands_alone(line, start, position, match[0]):
            position = start + 1  # the "otp" in `rootPassword` must not hide the word that it overlaps
        elif label := _label(line, start, position, match[0], above):
            yield label


def _label(line: str, start: int, end: int, word: str, above: Sequence[str]) -> Label | None:
    tail = _ALPHANUMERIC.match(line, end)
    if tail and is_random(line[start : tail.end()]):  # some letters of a token
        return None
    rest = _REST_OF_NAME.match(line, end)
    stop = rest.end() if rest else end
    if any(words.starts_with(part, "topic") for part in _PARTS.findall(line[end:stop])) or _is_a_topic(line, stop):
        return None
    kind, before = _kinds()[_joined(word)], line[max(0, start - 40) : start]
    if (kind in _MAY_BE_PUBLIC and _is_public(before, line[end : end + 30])) or _is_the_verb_pin(line, start, end):
        return None
    prefix = _NAME_BEFORE.match(before[::-1])
    opening = before[: len(before) - prefix.end()] if prefix else before
    name = before[len(opening) :] + line[start:stop]
    in_name = bool(re.search(r"[_.]\w|[a-z][A-Z]", name)) or (name.isupper() and len(name) > len(word))
    if kind in _VAGUE:
        nearby = [other[-_NEAR:] for other in above] if len(opening.strip(" *-")) < 12 else []
        near = " ".join([*nearby, line[max(0, start - _NEAR) : start], line[end : end + _NEAR]])
        kind = _meant(kind, word, name, line[stop : stop + 30], near)
    if kind is Kind.VAGUE_ANSWER:
        return None
    return Label(kind, start, stop, word, in_name, bool(_INTRODUCES.search(lowered(opening))))


def _meant(kind: Kind, word: str, name: str, after: str, near: str) -> Kind:
    """What a vague word stands for here."""
    if kind is Kind.VAGUE_ANSWER:
        return Kind.PHRASE if asks_a_question(near) else kind
    if kind is Kind.VAGUE_CODE:
        return Kind.CODE if words.mentions(near, "lock") else kind
    if kind is Kind.VAGUE_KEY:
        return Kind.PASSWORD if word in listed("wireless_key") and words.mentions(near, "wireless") else kind
    is_setting = "_" in name and re.match(r"[\"']? ?[:=]", after)
    owner = re.match(r" (\w+) [A-Z]", after)
    if is_setting or (owner and owner[1] in listed("of")):
        return Kind.PASSWORD
    opens_something = words.mentions(near, "lock") or words.mentions(near, "account")
    return Kind.PASSWORD if opens_something and "_" not in name else kind


def _is_public(before: str, after: str) -> bool:
    """As in "cache key", `maxTokens` and "clave de caché"."""
    if (following := re.match(r" (?:de |du |d')(\w+)", after)) and following[1].lower() in listed("public"):
        return True
    last = _LAST_WORD.match(before[::-1])
    word = last[1][::-1] if last else ""
    return any(words.ends_with(part, "public") for part in (word, *_PARTS.findall(word)[-1:]))


def _is_the_verb_pin(line: str, start: int, end: int) -> bool:
    """As in "pin torch to 2.5" and "pin 2025 goals"."""
    if line[start:end] not in ("pin", "Pin", "pins"):
        return False
    following = _OBJECT.match(line, end)
    if not following:
        return False
    word = following[1].lower()
    goes_with_a_code = any(word in listed(name) for name in ("link", "of", "filler", "change", "and"))
    return word in ("to", "the") or not goes_with_a_code


def asks_a_question(text: str) -> bool:
    """Whether a security question is spoken of."""
    return bool(_question().search(lowered(text)))


def _stands_alone(line: str, start: int, end: int, word: str) -> bool:
    """Whether it is a word, or a part of a compound name, and not some letters of another word."""
    before, first, last, after = line[start - 1 : start], line[start], line[end - 1], line[end : end + 1]
    if is_unspaced(first):
        if word in listed("syllable"):
            return not re.match(r"[ァ-ー]|(?![은는가를이])[가-힣]", after) and not re.match(r"[ァ-ー가-힣]", before)
    elif before == "1" and word == "password":
        return False
    elif before.isalpha() and not is_unspaced(before):
        humped = before.islower() and first.isupper()
        if not humped and not _ENDS_A_COMPOUND.match(word) and not (word == "pass" and after == "="):
            return False
    if not after.isalpha() or is_unspaced(last) or is_unspaced(after):
        return True
    return last.islower() and after.isupper()


def _is_a_topic(line: str, end: int) -> bool:
    """As in "password policy" and "password reset link"."""
    following = _NEXT_WORD.match(line, end)
    return bool(following and words.starts_with(following["word"], "topic"))


def _joined(word: str) -> str:
    return word.replace(" ", "").replace("_", "").replace("-", "")


@cache
def _kinds() -> dict[str, Kind]:
    return {_joined(entry): kind for kind in reversed(Kind) for entry in listed(kind)}


@cache
def _pattern() -> re.Pattern[str]:
    return words.pattern_of(frozenset().union(*map(listed, Kind)))


@cache
def _question() -> re.Pattern[str]:
    return words.pattern_of(listed("question"))
