"""Deciding which candidates are secrets, by a linear model over named features. `training/redaction.py` fits it."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from operator import attrgetter
from pathlib import Path

from neonsoul.core.redact.candidates import Candidate, Line, candidates_in
from neonsoul.core.redact.looks import HEX, UUID, Look, Span, look_of
from neonsoul.core.redact.words import CUES, LABELS, Word, cues_in, is_unspaced, listed, tags_of, words_in

WEIGHTS = Path(__file__).with_name("weights.json")

_WINDOW = 18  # words on each side
_DOUBTS = ("fact", "public", "published", "topic", "unit", "products")
_FUNCTIONAL = {"common", "unit", "rule", "change", "topic", "products", "fact", *LABELS}
_START = attrgetter("start")
_EDGE = Word(0, 0, "|edge", ("|edge",))
_LONG_AND_MIXED = re.compile(r"(?=.*\d\d)(?=.*[a-z]{4})[A-Za-z][\w&!#-]{15,}", re.ASCII)
_REST_OF_TOKEN = re.compile(r"(?:[!#$%?^*+]{1,3}[A-Za-z\d]{1,30}){1,9}")
_BETWEEN_ITEMS = re.compile(r"[\s,;/、，；|`*•・-]*+(?:\w{1,3} |[和と]|\d{1,2}[.)] )?[\s`]*+")


def secrets_in_prose(text: str) -> Iterator[Span]:
    last = None
    for candidate in candidates_in(text):
        continues = last and (_is_next_code(text, last, candidate) or _is_rest_of_clause(last, candidate))
        if continues or _is_announced(candidate) or score(candidate) > 0:
            start, end = candidate.span
            rest = _REST_OF_TOKEN.match(text, end)
            yield start, rest.end() if rest else end
            if not last or end > last.span[1]:
                last = candidate


def score(candidate: Candidate) -> int:
    weights = _weights()[sort_of(candidate)]
    return sum(weights.get(feature, 0) for feature in features(candidate))


def _is_announced(candidate: Candidate) -> bool:
    """A long mixed value that a word for a secret announces counts even if it reads like a name."""
    if candidate.source != "token" or not _LONG_AND_MIXED.fullmatch(candidate.text):
        return False
    line = candidate.line
    first = bisect_left(line.words, candidate.start, key=_START)
    left = line.words[max(0, first - _WINDOW) : first]
    is_linked = bool(left) and not {":", "link", "filler", "to"}.isdisjoint(left[-1].tags)
    is_aside = line.text[: candidate.start].endswith(", ") and line.text[candidate.end :].startswith(",")
    tags = {
        tag
        for word in (left if is_aside or candidate.text != candidate.text.lower() else left[-6:])
        for tag in word.tags
    }
    is_named = not tags.isdisjoint(LABELS) or any(word.text == "login" for word in left[-6:])
    is_public = any(tag in ("fact", "public", "published") for word in left[-3:] for tag in word.tags)
    return (is_linked or is_aside) and is_named and not is_public


def _is_rest_of_clause(last: Candidate, candidate: Candidate) -> bool:
    """A password that is a plain word may be the first of several."""
    if candidate.source != "clause" or candidate.span[0] != last.span[0] or not last.text.isalpha():
        return False
    following = candidate.text[len(last.text) :].split()
    return (
        0 < len(following) <= 5
        and not is_unspaced(following[0])
        and not {"and", "of", "changed"} & {*tags_of(following[0])}
    )


def _is_next_code(text: str, last: Candidate, candidate: Candidate) -> bool:
    if len(last.text) < 6 or sort_of(last) in ("word", "phrase") or not 0 < candidate.span[0] - last.span[1] < 12:
        return False
    is_alike = re.sub(r"\w", "x", last.text) == re.sub(r"\w", "x", candidate.text)
    is_plain = candidate.text.isalpha() and not candidate.text.isupper()
    return is_alike and not is_plain and bool(_BETWEEN_ITEMS.fullmatch(text, last.span[1], candidate.span[0]))


def sort_of(candidate: Candidate) -> str:
    """Each sort has weights of its own."""
    text, look = candidate.text, look_of(candidate.text)
    if look is Look.NUMBER or text.isdigit():
        return "number"
    if " " in text or (is_unspaced(text) and look is not Look.WORD):
        return "phrase"
    if look is Look.WORD or (look is Look.NAME and not re.search(r"\d", text)):
        return "word"
    return "random" if look is Look.RANDOM else "mixed"


def features(candidate: Candidate) -> set[str]:
    line = candidate.line
    first = bisect_left(line.words, candidate.start, key=_START)
    last = bisect_right(line.words, candidate.end - 1, key=_START)
    left, right = line.words[max(0, first - _WINDOW) : first][::-1], line.words[last : last + _WINDOW]
    inside = line.words[first:last]
    touching = line.text[max(0, candidate.start - 1) : candidate.start], line.text[candidate.end : candidate.end + 1]
    before, after = (left or [_EDGE])[0].tags[0], (right or [_EDGE])[0].tags[0]
    shape = _shape(candidate.text)
    label = next((word.tags[0] for word in left if word.tags[0] in LABELS), "none")
    look = f"{look_of(candidate.text).name} {candidate.source}"
    found = {"bias", f"look {look}", f"look {look} {label}", f"shape {shape}", f"shape {shape} {label}"}
    found |= {f"around {before} {after}", f"around {before} {after} {label}", f"look {look} < {before}"}
    found |= {f"touch< {_shape(touching[0])} {candidate.source}", f"touch> {_shape(touching[1])} {candidate.source}"}
    found |= {*_of_text(candidate, inside), *_of_side("<", left), *_of_side(">", right)}
    near = sorted({word.tags[0] for word in (*left, *right) if word.tags[0] in CUES})
    found |= {f"cues {one} {other}" for one in near for other in near if one <= other} or {f"no cue {look}"}
    doubts = sorted({tag for word in (*left[:10], *right[:3]) for tag in word.tags if tag in _DOUBTS})
    found |= {f"doubt {tag} {label} {before}" for tag in doubts} | {f"doubts {doubts} {label != 'none'}"}
    found |= {f"near {stem}" for word in (*left[:10], *right[:10]) for stem in _stems(word)}
    if line.header:
        found.update(_of_heading(candidate.heading, fills_cell=before == after == line.header.separator))
    elif line.lead and label == "none":
        found.update(_of_lead(line, line.lead, f"{before} {after}", look))
    return found


def _shape(text: str) -> str:
    """`Tiger99!` has the shape `Aa9!`."""
    marks = (
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.islower() else "字" if c.isalpha() else c for c in text
    )
    return re.sub(r"(.)\1+", r"\1", re.sub(r"[!$%^&*@?+]", "!", "".join(marks)))[:7]


def _stems(word: Word) -> list[str]:
    if is_unspaced(word.text):
        return [*word.text[:8], *map("".join, pairwise(word.text[:8]))]
    return [word.text[:5]] if word.text.isalpha() else []


def _of_text(candidate: Candidate, inside: Sequence[Word]) -> Iterator[str]:
    text = candidate.text.lower()
    yield f"length {len(text) if len(text) < 13 else len(text).bit_length() * 10}"
    yield f"words {min(text.count(' '), 7)} {candidate.source}"
    yield f"digits {min(sum(map(str.isdigit, text)), 9)}"
    yield f"functional {min(sum(not _FUNCTIONAL.isdisjoint(word.tags) for word in inside), 3)} of {min(len(inside), 5)}"
    yield f"script {text.isascii()} {candidate.line.text[max(0, candidate.start - 12) : candidate.start].isascii()}"
    for name, pattern in (("hex", HEX), ("uuid", UUID), ("year", r"(?:19|20)\d\d"), ("round", r"\d+00")):
        if re.fullmatch(pattern, text):
            yield f"is {name}"
    yield from (f"holds {tag}" for word in inside for tag in word.tags)
    yield from (f"holds {stem}" for word in inside for stem in _stems(word))
    yield from (f"opens {tag}" for word in inside[:1] for tag in word.tags)
    yield from (f"is {tag}" for tag in tags_of(text) if tag != text)
    if text[-1].isalpha():
        yield from (f"ends {text[-size:]}" for size in (1, 2, 3))
        yield f"describes {any(text[-size:] in listed('endings') for size in range(1, min(len(text) - 2, 6)))}"


def _of_side(side: str, words: Sequence[Word]) -> Iterator[str]:
    """`words` lead away from the candidate."""
    one, two, three = [*words[:3], _EDGE, _EDGE, _EDGE][:3]
    yield from (f"{side}1 {one.text}", f"{side}2 {two.text}", f"{side}12 {one.text} {two.text}")
    yield from (f"{side}1 tag {tag}" for tag in one.tags)
    yield from (f"{side}2 tag {tag}" for tag in two.tags)
    yield from (f"{side}12 tags {one.tags[0]} {two.tags[0]}", f"{side}123 {one.tags[0]} {two.tags[0]} {three.tags[0]}")
    yield f"{side}1 letter {one.text[-1 if side == '<' else 0]}"
    yield from (f"{side}close {stem}" for word in (one, two, three) for stem in _stems(word))
    yield from (f"{side}close tag {tag}" for word in words[:4] for tag in word.tags)
    yield from (f"{side}far tag {tag}" for word in words for tag in word.tags if tag.isalpha())
    labels = [at for at, word in enumerate(words) if word.tags[0] in LABELS]
    cues = [at for at, word in enumerate(words) if word.tags[0] in CUES]
    for at in {*labels[:1], *cues[:1]}:
        kind, path = words[at].tags[0], [word.tags[0] for word in words[:at]]
        beyond = words[at + 1] if at + 1 < len(words) else _EDGE
        role = "label" if kind in LABELS else "cue"
        yield from (f"{side}cue {words[at].text}", f"{side}{kind}", f"{side}{kind} at {at.bit_length()}")
        yield from (f"{side}{kind} next {one.tags[0]}", f"{side}{kind} next word {one.text}")
        yield from (f"{side}{role} path {' '.join(path[:5])}", f"{side}{kind} marks {_marks(path)}")
        yield from (f"{side}{role} across {tag}" for word in words[:at] for tag in word.tags)
        yield from (f"{side}{role} beyond {tag}" for tag in (*beyond.tags, *_stems(beyond)))
        if at:
            yield from (f"{side}{role} then {tag}" for tag in (*words[at - 1].tags, *_stems(words[at - 1])))


def _marks(path: Sequence[str]) -> str:
    """The links, punctuation and other values on the way to a cue."""
    return " ".join([tag for tag in path if not tag.isalpha() or tag in ("link", "digits", "mixed")][:3])


def _of_heading(heading: str, *, fills_cell: bool) -> Iterator[str]:
    words = words_in(heading, cues_in(heading))
    yield f"column {fills_cell} {next((word.tags[0] for word in words if word.tags[0] in LABELS), 'none')}"
    yield f"column is {' '.join(word.tags[0] for word in words[-2:])}"
    yield from (f"column {tag}" for word in words for tag in (*word.tags, *_stems(word)))


def _of_lead(line: Line, lead: Line, place: str, look: str) -> Iterator[str]:
    cue = next((cue for cue in reversed(lead.cues) if cue.tags[0] in LABELS), lead.cues[-1])
    kind, ending, distance = cue.tags[0], lead.words[-1].tags[0], min(line.distance, 3)
    role = f"{kind in LABELS} {distance}"
    yield from (f"lead {kind} {distance}", f"lead {kind} ends {ending}", f"lead {role} ends {ending}")
    yield from (f"lead {role} {place}", f"lead {kind} {place}", f"lead {role} {look}", f"lead cue {cue.text}")
    yield f"lead {role} opens {lead.words[0].tags[0]} {len(lead.words).bit_length()}"
    yield f"lead {role} line {len(line.words).bit_length()}"
    yield from (f"lead holds {tag}" for word in lead.words for tag in word.tags)
    if distance == 1:
        yield from (f"lead says {stem}" for word in lead.words[-12:] for stem in _stems(word))


@cache
def _weights() -> dict[str, dict[str, int]]:
    weights: dict[str, dict[str, int]] = json.loads(WEIGHTS.read_bytes())
    return weights
