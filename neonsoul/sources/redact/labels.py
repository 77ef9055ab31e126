"""Finding the words for a secret, in prose and in compound names such as `dbPassword`."""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from neonsoul.sources.redact import words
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
_ENDS_A_COMPOUND = re.compile(r"passw|kennw|pwd|secret|token|api.?key|schlüssel|geheimzahl|kombination")
_NAME_BEFORE = re.compile(rf"(?:[^\W{UNSPACED}]|[.-])*$")
_REST_OF_NAME = re.compile(rf"(?:[_-][^\W_{UNSPACED}]{{1,20}}|[A-Z][a-z]{{1,20}}|\d{{1,2}}(?=\s?[:=])){{0,4}}")
_PARTS = re.compile(rf"[{UNSPACED}]+|[A-Z]?[^\W_A-Z{UNSPACED}]+|[A-Z]+\d*(?![a-z])")
_NEXT_WORD = re.compile(rf" ?(?P<word>[{UNSPACED}]{{1,8}}|[^\W\d_]+\b(?![-@#$!]))(?P<to> (?:to|->|→) )?")
_LAST_WORD = re.compile(rf"([{UNSPACED}]+|[^\W_]+)[ _.-]?$")
_INTRODUCES = re.compile(r"(?:\b(?:with|using|mit|con|avec|and|und|y|et|env|setx)(?: \w{2,3})?|[,;/(]|@\S+) ?$")
_WITH_A_LOCK = {Kind.VAGUE: Kind.PASSWORD, Kind.VAGUE_CODE: Kind.CODE}
_MAY_BE_PUBLIC = (Kind.VAGUE, Kind.VAGUE_CODE, Kind.VAGUE_KEY, Kind.SEED)


def labels_in(line: str, above: str = "") -> Iterator[Label]:
    """`above` is the line before, where a security question may stand."""
    for match in _pattern().finditer(lowered(line)):
        start, end = match.span()
        if _stands_alone(line, start, end, match[0]) and (label := _label(line, start, end, match[0], above)):
            yield label


def _label(line: str, start: int, end: int, word: str, above: str) -> Label | None:
    kind = _kinds()[_joined(word)]
    before = line[max(0, start - 40) : start]
    rest = _REST_OF_NAME.match(line, end)
    stop = rest.end() if rest else end
    if any(words.starts_with(part, "topic") for part in _PARTS.findall(line[end:stop])) or _is_a_topic(line, stop):
        return None
    if kind in _MAY_BE_PUBLIC and (last := _LAST_WORD.search(before)):
        if any(words.ends_with(part, "public") for part in (last[1], *_PARTS.findall(last[1])[-1:])):
            return None
    prefix = _NAME_BEFORE.search(before)
    name = (prefix[0] if prefix else "") + line[start:stop]
    in_name = bool(re.search(r"[_.]\w|[a-z][A-Z]", name)) or (name.isupper() and len(name) > len(word))
    near = line[max(0, start - _NEAR) : start] + " " + line[end : end + _NEAR]
    if kind is Kind.VAGUE_ANSWER:
        return Label(Kind.PHRASE, start, stop, word) if asks_a_question(f"{above[:200]} {near}") else None
    setting = kind is Kind.VAGUE and "_" in name and bool(re.match(r"[\"']? ?[:=]", line[stop : stop + 3]))
    if kind in _WITH_A_LOCK and (setting or words.mentions(f"{above[-_NEAR:]} {near}", "lock")):
        kind = _WITH_A_LOCK[kind]
    if word in listed("wireless_key") and words.mentions(f"{above[-_NEAR:]} {near}", "wireless"):
        kind = Kind.PASSWORD
    introduced = bool(_INTRODUCES.search(lowered(before.removesuffix(prefix[0] if prefix else ""))))
    return Label(kind, start, stop, word, in_name, introduced)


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
    """As in "password policy", but not in "password reset to"."""
    following = _NEXT_WORD.match(line, end)
    return bool(following and not following["to"] and words.starts_with(following["word"], "topic"))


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
