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
_LOGINS = (Kind.LOGIN, Kind.PASSWORD, Kind.PLURAL)


def without_secrets(text: str) -> str:
    """A redaction shortens its line, which can bring another value within a word's reach, so it is done again."""
    for _ in range(_MOST_PASSES):
        if (cleaned := _one_pass(text)) == text:
            break
        text = cleaned
    return text


def _one_pass(text: str) -> str:
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        keys = (key.span() for key in shapes.PRIVATE_KEY.finditer(text) if re.search(r"[\w+/]{16}", key[0]))
        text = _replaced(text, keys)
    lines = _replaced(text, seed_phrases(text)).split("\n")
    labels = {
        number: found
        for number, line in enumerate(lines)
        if line and (found := list(labels_in(line, lines[number - 1] if number else "")))
    }
    spans: dict[int, list[Span]] = defaultdict(list)
    answers = layout.answers(lines) if asks_a_question(text) else ()
    for number, span in (*layout.in_tables(lines, labels), *layout.below(lines, labels), *answers):
        spans[number].append(span)
    for number, line in enumerate(lines):
        if line:
            found_here = [*spans.get(number, ()), *_in_line(line, labels.get(number, ()), labels.get(number - 1, ()))]
            lines[number] = _replaced(line, [*found_here, *issued(line, found_here)])
    return "\n".join(lines)


def _in_line(line: str, labels: Sequence[Label], above: Sequence[Label]) -> Iterator[Span]:
    if labels:
        yield from named(line, labels)
    if "/" in line:
        yield from shapes.in_addresses(line)
    if "/" in line or ":" in line or "／" in line:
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
