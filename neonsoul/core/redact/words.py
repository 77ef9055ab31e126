"""The word lists of `words.toml`, and a line read as a row of words tagged with the lists that hold them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from neonsoul.core.text import CJK

UNSPACED = f"{CJK}\u3005\uac00-\ud7af"  # scripts in which a value touches the words around it
WORDED = ("password", "phrase", "seed", "question", "plural", "vague", "vague_answer")  # the value may be plain words
LABELS = (*WORDED, "code", "key", "vague_code", "vague_key", "field")
CUES = (*LABELS, "login", "lock", "card", "enter")

_CHOICE = re.compile(r"\(([^)]*)\)")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_OTHER_SCRIPT = re.compile(r"[^\x00-\u03ff\u2000-\u2fff]")
_PIECE = re.compile(rf"\[redacted\]|[{UNSPACED}]+|[^\W_{UNSPACED}]+|->|=>|[^\s*`_]")
_ENDS_A_COMPOUND = re.compile(r"passw|kennw|pwd|secret|token|api.?key|schlüssel|schloss|kombination|code")
_SAME_MARK = str.maketrans("：，。？！（）、；＝／–“”«»「」『』„’", ':,.?!(),;=/—"""""""""\'')


class Word(NamedTuple):
    start: int
    end: int
    text: str  # in lower case
    tags: tuple[str, ...]  # never empty, and a cue's kind is the first


@cache
def listed(name: str) -> frozenset[str]:
    """One list, over all languages."""
    return frozenset(_lists()[name])


def is_unspaced(text: str) -> bool:
    return bool(_UNSPACED.match(text))


def mentions(text: str, name: str) -> bool:
    """Whether a word of the list is in the text."""
    return any(name in word.tags for word in words_in(text, cues_in(text)))


def names_a_secret(text: str) -> bool:
    return tags_of(text)[0] in LABELS


def tags_of(text: str) -> tuple[str, ...]:
    """The lists that hold it, or else what sort of text it is."""
    if tags := _tags().get(_joined(text.lower())):
        return tags
    if text.isalpha():
        is_inflected = len(text) > 5 and not listed("fact").isdisjoint((text[:-1], text[:-2]))
        return ("fact",) if is_inflected else ("word",)
    if text.isdigit():
        return ("digits" if len(text) > 2 else "digit",)
    return ("mixed" if text.isalnum() else text,)


def cues_in(line: str) -> list[Word]:
    """The words that suggest a secret, also inside names such as `dbPassword`."""
    text, position, cues = line.replace("İ", "i").lower(), 0, []
    pattern = _cue_pattern(latin=line.isascii() or not _OTHER_SCRIPT.search(line))
    while match := pattern.search(text, position):
        start, position = match.span()
        if _stands_alone(line, start, position, match[0]):
            cues.append(Word(start, position, match[0], tags_of(match[0])))
        else:
            position = start + 1  # the "otp" in `rootPassword` must not hide the word that it overlaps
    return cues


def words_in(line: str, cues: list[Word]) -> list[Word]:
    """The cues, and the words and marks between them."""
    words: list[Word] = []
    for cue in cues:
        words += [*_between(line, words[-1].end if words else 0, cue.start), cue]
    return [*words, *_between(line, words[-1].end if words else 0, len(line))]


def _between(line: str, start: int, end: int) -> Iterator[Word]:
    for piece in _PIECE.finditer(line, start, end):
        position = piece.start()
        for part in filter(None, _unspaced_pattern().split(piece[0])) if is_unspaced(piece[0]) else (piece[0],):
            text = part.lower().translate(_SAME_MARK)
            yield Word(position, position + len(part), text, tags_of(text))
            position += len(part)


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


def _joined(word: str) -> str:
    return word.replace(" ", "").replace("_", "").replace("-", "")


@cache
def _lists() -> dict[str, list[str]]:
    import tomllib

    lists: dict[str, list[str]] = defaultdict(list, {name: [] for name in (*CUES, "fact")})
    for language in tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8")).values():
        for name, entries in language.items():
            for entry in entries.split():
                lists[name] += map("".join, product(*(piece.split("|") for piece in _CHOICE.split(entry))))
    return lists


@cache
def _tags() -> dict[str, tuple[str, ...]]:
    tags: dict[str, tuple[str, ...]] = {}
    for name, entries in _lists().items():
        for entry in set(map(_joined, entries)):
            tags[entry] = (*tags.get(entry, ()), name)
    return tags


@cache
def _cue_pattern(*, latin: bool) -> re.Pattern[str]:
    """The pattern for Latin script alone is much faster."""
    entries = {entry for name in CUES for entry in listed(name) if not (latin and _OTHER_SCRIPT.search(entry))}
    return re.compile(_branches(sorted(entries, key=lambda entry: (-len(_joined(entry)), entry)), depth=3))


@cache
def _unspaced_pattern() -> re.Pattern[str]:
    entries = sorted(filter(is_unspaced, _tags().keys() - listed("syllable")), key=len, reverse=True)
    return re.compile(f"({_branches(entries, depth=1)})")


def _branches(entries: list[str], depth: int) -> str:
    """Entries that start alike share a branch, which makes the search several times faster."""
    if not depth or len(entries) == 1 or any(entry.startswith("_") for entry in entries):
        return "|".join(re.escape(entry).replace("_", "[ _-]?") for entry in entries)
    rests: dict[str, list[str]] = {}
    for entry in entries:
        rests.setdefault(entry[:1], []).append(entry[1:])
    return "|".join(f"{re.escape(first)}(?:{_branches(rest, depth - 1)})" for first, rest in rests.items())
