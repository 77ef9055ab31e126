"""Putting the finders together."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from neonsoul.core.text import REDACTED
from neonsoul.sources.redact import layout, logins, shapes
from neonsoul.sources.redact.issued import issued
from neonsoul.sources.redact.labels import Kind, Label, asks_a_question, labels_in
from neonsoul.sources.redact.named import named
from neonsoul.sources.redact.seeds import seed_phrases
from neonsoul.sources.redact.values import Span

_MOST_PASSES = 6
_OPENS_PUBLIC_BLOCK = re.compile(r"-----BEGIN [A-Z ]{0,20}(?:PUBLIC KEY|CERTIFICATE|SIGNATURE)")
_IN_PUBLIC_BLOCK = re.compile(r"\s*+[A-Za-z\d+/=]*+\s*+")
_MAY_HOLD_A_PAIR = re.compile(r"[/／@]|:[^\s*]|root|admin")
_LOGINS = (Kind.LOGIN, Kind.PASSWORD, Kind.PLURAL)


def without_secrets(text: str) -> str:
    """A redaction shortens its line, which can bring another value within a word's reach, so it is done again."""
    for _ in range(_MOST_PASSES):
        if (cleaned := _one_pass(text)) == text:
            break
        text = cleaned
    return text


def _one_pass(text: str) -> str:
    text = _replaced(text, shapes.private_keys(text))
    lines = _replaced(text, seed_phrases(text)).split("\n")
    labels = {}
    for number, line in enumerate(lines):
        if line and (found := list(labels_in(line, lines[max(0, number - 2) : number]))):
            labels[number] = found
    laid_out: dict[int, list[Span]] = defaultdict(list)
    answers = layout.answers(lines) if asks_a_question(text) else ()
    for number, span in (*layout.in_tables(lines, labels), *layout.below(lines, labels), *answers):
        laid_out[number].append(span)
    public = False
    for number, line in enumerate(lines):
        public = bool(
            ("-----" in line and _OPENS_PUBLIC_BLOCK.search(line)) or (public and _IN_PUBLIC_BLOCK.fullmatch(line))
        )
        if line and (not public or "-----" in line):
            spans = [*laid_out.get(number, ()), *_in_line(line, labels.get(number, ()), labels.get(number - 1, ()))]
            if spans := [*spans, *(() if public else issued(line, spans))]:
                lines[number] = _replaced(line, spans)
    return "\n".join(lines)


def _in_line(line: str, labels: Sequence[Label], above: Sequence[Label]) -> Iterator[Span]:
    if labels:
        yield from named(line, labels)
    if "/" in line:
        yield from shapes.in_addresses(line)
    if _MAY_HOLD_A_PAIR.search(line):
        yield from logins.pairs(line, login=any(label.kind in _LOGINS for label in (*labels, *above)))
    yield from shapes.in_commands(line)
    yield from shapes.cards(line)
    yield from logins.unlabelled(line)


def _replaced(text: str, spans: Iterable[Span]) -> str:
    pieces, end = [], 0
    for start, stop in sorted(spans):
        if start >= end:
            pieces += [text[end:start], REDACTED]
        pieces.append("\n" * text.count("\n", max(start, end), stop))
        end = max(end, stop)
    return "".join(pieces) + text[end:]
