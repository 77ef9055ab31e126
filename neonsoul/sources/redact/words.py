"""The word lists of `words.toml`, read on first use."""

import re
from functools import cache
from itertools import product
from pathlib import Path

from neonsoul.core.text import CJK

UNSPACED = f"{CJK}\u3005\uac00-\ud7af"  # scripts in which a value touches the words around it
_UNSPACED = re.compile(f"[{UNSPACED}]")
_CHOICE = re.compile(r"\(([^)]*)\)")
_WORD = re.compile(rf"[^\W\d_{UNSPACED}]+(?:['’]t\b)?")


@cache
def listed(name: str) -> frozenset[str]:
    """One list, over all languages."""
    entries = (entry for lists in _languages() for entry in lists.get(name, "").split())
    return frozenset(form for entry in entries for form in _forms(entry))


def is_unspaced(text: str) -> bool:
    return bool(_UNSPACED.match(text))


def mentions(text: str, name: str) -> bool:
    """Whether a word of the list is in the text."""
    text = lowered(text)
    return not listed(name).isdisjoint(_WORD.findall(text)) or any(word in text for word in unspaced(name))


def ends_with(text: str, name: str) -> bool:
    """Whether the last word of the text is in the list."""
    if is_unspaced(text[-1:]):
        return text.endswith(unspaced(name))
    return lowered(text) in listed(name)


def starts_with(text: str, name: str) -> bool:
    """Whether the first word of the text is in the list."""
    if is_unspaced(text):
        return text.startswith(unspaced(name))
    return lowered(text) in listed(name)


@cache
def unspaced(name: str) -> tuple[str, ...]:
    return tuple(word for word in listed(name) if is_unspaced(word))


def pattern_of(entries: frozenset[str]) -> re.Pattern[str]:
    """Finds the longest entry in lowered text."""
    return re.compile(_branches(sorted(entries, key=lambda entry: (-len(entry.replace("_", "")), entry)), depth=3))


def _branches(entries: list[str], depth: int) -> str:
    """Entries that start alike share a branch, which makes the search several times faster."""
    if not depth or len(entries) == 1 or any(entry.startswith("_") for entry in entries):
        return "|".join(re.escape(entry).replace("_", "[ _-]?") for entry in entries)
    rests: dict[str, list[str]] = {}
    for entry in entries:
        rests.setdefault(entry[:1], []).append(entry[1:])
    return "|".join(f"{re.escape(first)}(?:{_branches(rest, depth - 1)})" for first, rest in rests.items())


def lowered(text: str) -> str:
    """In lower case, with every character in its place."""
    return text.replace("İ", "i").lower()


@cache
def _languages() -> list[dict[str, str]]:
    import tomllib

    return list(tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8")).values())


def _forms(entry: str) -> list[str]:
    if "(" not in entry:
        return [entry]
    return ["".join(parts) for parts in product(*(piece.split("|") for piece in _CHOICE.split(entry)))]
