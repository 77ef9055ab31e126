"""Secrets whose word stands on another line or in another cell: tables, lists, fences and answers."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from neonsoul.core.text import REDACTED
from neonsoul.sources.redact import words
from neonsoul.sources.redact.judging import Place, is_value
from neonsoul.sources.redact.labels import Kind, Label, asks_a_question, labels_in
from neonsoul.sources.redact.phrases import phrase_end
from neonsoul.sources.redact.tokens import span_of, tokens_from
from neonsoul.sources.redact.values import Look, Span, is_made_up, look_of

Found = tuple[int, Span]  # with the number of its line
Labels = dict[int, list[Label]]

_LONGEST_LEAD, _LONGEST_ROW, _LONGEST_CELL = 200, 1000, 40  # characters
_LONGEST_LIST, _MOST_TOKENS = 30, 60  # lines, and tokens of one
_RULER = re.compile(r"[\s|:+]*+-[\s|:+-]*")
_AFTER_HEADING = re.compile(r"[\s*`:：?？]*(?:$|[(（/]|(?P<word>\w+))")
_MARKER = re.compile(r"[\s>]*(?:(?:[-*+•]|\d{1,2}[.)])\s+(?:\[[ x]\] )?)?")
_FENCE = re.compile(r"[\s>]*(?:```|~~~)[\w-]*\s*$")
_FIELD = re.compile(r"(?P<name>[^:：=]{1,40}?)(?:[:：]\**\s|：| [-–—=→] )\s*")
_ANNOUNCES = re.compile(r"(?:[:：=?？→↓👇是为為は는은]|: ?[|>]-?|\b(?:is|ist|lautet|es|est))[\s*.。\"]*$")
_BEFORE_ANSWER = re.compile(r"(?:[?？][\"”»)）]?|[:：=→]|->| [-–—] |\) is )[\s*]*+(?![:：?？=→>—–-]|\w[:：])")
_OPENS_ANSWER = re.compile(r"[\s>*-]*(?:\w[:：.]\**\s*|→ ?)?")
_IN_GROUPS = re.compile(r"\s*+(?:(?=\w{0,5}\d|[A-Z]{4})\w{3,6}(?: ++|$)){2,}")
_NAMES_A_VARIABLE = re.compile(r"[\s-]*+\"?(?:name|key)\"?: \"?[A-Z_]+\"?,?")  # with `value:` on the next line
_NO_HEADING = (Kind.LOGIN, Kind.FIELD)


def in_tables(lines: Sequence[str], labels: Labels) -> Iterator[Found]:
    """The cells below a heading that is a word for a secret, and the cell to the right of one."""
    for number in labels:
        line = lines[number]
        separator = next((mark for mark in "|\t;," if mark in line), None)
        if not separator or len(line) > _LONGEST_ROW:
            continue
        cells = _cells(line, separator)
        heads = {column: label for column, cell in enumerate(cells) if (label := _heading(line, cell))}
        if not heads:
            continue
        ruled = number + 1 < len(lines) and bool(_RULER.fullmatch(lines[number + 1]))
        if separator in "|\t" and not ruled:
            for column in heads.keys() - {len(cells) - 1}:
                if column + 1 not in heads:
                    yield from _whole(lines, number, cells[column + 1], heads[column])
        is_first_row = not number or separator not in lines[number - 1]
        if ruled or (is_first_row and not re.search(r"[:=.]|\w \w+ \w+ ", line)):
            yield from _columns(lines, number, separator, heads)


def _columns(lines: Sequence[str], top: int, separator: str, heads: dict[int, Label]) -> Iterator[Found]:
    width = len(_cells(lines[top], separator))
    for number in range(top + 1, len(lines)):
        row = _cells(lines[number], separator)
        is_next_table = number + 1 < len(lines) and number > top + 1 and _RULER.fullmatch(lines[number + 1][:200])
        if len(row) < 2 or is_next_table or (separator != "|" and len(row) != width):
            return
        for column, label in heads.items():
            if column < len(row):
                yield from _whole(lines, number, row[column], label)


def _cells(line: str, separator: str) -> list[Span]:
    return [match.span(1) for match in re.finditer(rf"(?:^|[{separator}])((?:\\\||[^{separator}])*+)", line)]


def _heading(line: str, span: Span) -> Label | None:
    """A cell that names a secret and says no more than whose it is."""
    cell = line[slice(*span)].strip()
    if len(cell) > _LONGEST_CELL or len(cell.split()) > 4 or re.search(r"[:：=]\s*[^\s*]|,", cell):
        return None
    found = [label for label in labels_in(cell, [line]) if label.kind not in _NO_HEADING]
    after = _AFTER_HEADING.match(cell, found[-1].end) if found else None
    if (
        not after
        or (cell == "PASS" and not words.mentions(line, "account"))
        or (after["word"] and after["word"].lower() not in words.listed("of"))
    ):
        return None
    return found[-1]


def _whole(lines: Sequence[str], number: int, span: Span, label: Label, *, plain: bool = True) -> Iterator[Found]:
    """The values that fill a cell or a line, with at most a remark after them."""
    for start, end in _values(lines[number][slice(*span)], label, plain=plain):
        yield number, (span[0] + start, span[0] + end)


def _values(text: str, label: Label, *, plain: bool) -> Iterator[Span]:
    tokens = list(islice(tokens_from(text, 0), _MOST_TOKENS))
    if not tokens or tokens[0].type not in ("word", "quoted", "unspaced"):
        return
    end = None
    if plain and label.kind in (Kind.PASSWORD, Kind.PHRASE, Kind.SEED):
        end = phrase_end(tokens, 0, label, Place.LINKED)
    elif label.kind is Kind.CODE and _IN_GROUPS.fullmatch(text):
        end = len(tokens) - 1
    if end is not None:
        yield tokens[0].start, span_of(tokens[end], text)[1]
        return
    for token in tokens:
        may_be = plain or label.kind is Kind.CODE or look_of(token.text) > Look.NAME
        is_a_count = token.text.isdigit() and len(token.text) < 4 and len(tokens) > 1
        if may_be and not is_a_count and is_value(token.text, label, Place.LINKED, quoted=token.type == "quoted"):
            yield span_of(token, text)
        elif token.text not in (",", "/", REDACTED):
            return


def below(lines: Sequence[str], labels: Labels) -> Iterator[Found]:
    """The values under a line that announces them, or that is little more than a word for a secret."""
    for number, found in labels.items():
        line = lines[number].rstrip()
        label = next((label for label in reversed(found) if label.kind not in _NO_HEADING), found[-1])
        rest = line[label.end :].strip(" *\"'")
        if len(line) > _LONGEST_LEAD or REDACTED in rest or label.kind is Kind.FIELD or "|" in line[:-2]:
            continue
        is_title = len(line.split()) <= 6 and len(rest.split()) <= 3 and not re.search(r"[:：=]|[.。]$", line)
        if label.kind in (Kind.VAGUE_CODE, Kind.VAGUE_KEY) and is_title and not line.startswith("#"):
            continue
        if (
            is_title
            or _NAMES_A_VARIABLE.fullmatch(line)
            or _ANNOUNCES.search(line)
            or words.mentions(rest[-16:], "below")
        ):
            plain = not words.mentions(line, "rule") and not (is_title and rest) and not line.endswith(("?", "？"))
            yield from _block(lines, _reach(number, len(lines), labels), label, plain=plain)
        elif label.kind is Kind.PASSWORD:
            yield from _made_up(lines, number + 1)


def _reach(lead: int, total: int, labels: Labels) -> range:
    """The lines that a lead may speak for. Three in a row with a word for a secret each speak for themselves."""
    later = range(lead + 2, min(total, lead + _LONGEST_LIST))
    end = next((at for at in later if at in labels and at - 1 in labels and at - 2 in labels), later.stop)
    return range(lead + 1, end)


def _block(lines: Sequence[str], numbers: range, label: Label, *, plain: bool) -> Iterator[Found]:
    """`plain` says whether an ordinary word may be the value."""
    started = False
    for number in numbers:
        line = lines[number]
        if not line.strip() or _FENCE.match(line):
            if started:
                return
            continue
        if line.lstrip().startswith(("# ", "##", "|")) or len(line) > _LONGEST_ROW:
            return
        marker = _MARKER.match(line)
        start = marker.end() if marker else 0
        if field := _FIELD.match(line, start):
            found = list(_in_field(lines, number, field, label, plain=plain))
        else:
            is_item = (
                len(line[start:].split()) > 1 and label.kind is Kind.PASSWORD and _is_one_of_bullets(lines, number)
            )
            found = list(_whole(lines, number, (start, len(line)), label, plain=plain and not started and not is_item))
        if not found and not started and label.kind is Kind.PASSWORD:
            yield from _made_up(lines, number)
        if not found and not field and REDACTED not in line:
            return
        yield from found
        started = True


def _in_field(lines: Sequence[str], number: int, field: re.Match[str], label: Label, *, plain: bool) -> Iterator[Found]:
    """Under "Passwords:", each field gives one. Under "Password:", only a field that is called the value does."""
    name, span = field["name"].strip("*\"' ").lower(), (field.end(), len(lines[number]))
    if label.kind is Kind.LOGIN or name in words.listed("naming") or words.mentions(name, "topic"):
        return
    if label.kind is Kind.PLURAL and plain and len(lines[number][field.end() :].split()) == 1:
        yield from _whole(lines, number, span, label._replace(kind=Kind.PASSWORD))
    elif label.kind not in (Kind.VAGUE_KEY, Kind.VAGUE) or name == "value":
        yield from _whole(lines, number, span, label, plain=plain and name in words.listed("value"))


def _made_up(lines: Sequence[str], number: int) -> Iterator[Found]:
    """What looks like a password in the short line after one that speaks of a password, as a reply does."""
    if number < len(lines) and len(lines[number].split()) <= 8 and len(lines[number]) <= _LONGEST_LEAD:
        tokens = list(tokens_from(lines[number], 0))
        for at, token in enumerate(tokens):
            if is_made_up(token.text) and not any(
                other.is_a("naming") or other.is_a("of") for other in tokens[:at][-2:]
            ):
                yield number, (token.start, token.end)


def _is_one_of_bullets(lines: Sequence[str], number: int) -> bool:
    """Several bullets talk about a password more often than they give it."""
    return number + 1 < len(lines) and all(re.match(r"\s*[-*+] ", line) for line in lines[number : number + 2])


def answers(lines: Sequence[str]) -> Iterator[Found]:
    """What follows a security question, at the end of its line or on the next."""
    label = Label(Kind.PHRASE, 0, 0)
    for number, line in enumerate(map(str.rstrip, lines)):
        if len(line) > _LONGEST_LEAD or REDACTED in line or not asks_a_question(line) or words.mentions(line, "rule"):
            continue
        if not re.search(r"[?？]", line) and not words.mentions(line, "asked"):
            continue
        marks = [mark for mark in _BEFORE_ANSWER.finditer(line) if asks_a_question(line[: mark.start()])]
        if marks and not line.endswith(("?", "？", ")", ":")):
            yield from _whole(lines, number, (marks[-1].end(), len(line)), label)
        elif number + 1 < len(lines) and (opening := _OPENS_ANSWER.match(lines[number + 1])):
            yield from _whole(lines, number + 1, (opening.end(), _LONGEST_LEAD), label)
