"""Secrets that show by a word for a secret in the same sentence, before them or after."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from neonsoul.core.text import REDACTED
from neonsoul.sources.redact import words
from neonsoul.sources.redact.assignments import assigned
from neonsoul.sources.redact.judging import Place, is_value
from neonsoul.sources.redact.labels import Kind, Label
from neonsoul.sources.redact.phrases import may_be_plain, phrase_end
from neonsoul.sources.redact.tokens import Token, span_of, tokens_from
from neonsoul.sources.redact.values import Look, Span, describes, is_made_up, look_of

_REACH, _REACH_OF_SEED = 24, 80  # tokens after the word
_SHORT_SENTENCE = 7  # tokens
_REACH_BACK, _LINK_BACK = 100, 6  # characters before the word, and tokens in which a link is looked for
_TAKE_WORDS = (Kind.PASSWORD, Kind.PHRASE, Kind.SEED, Kind.CODE)
_INSIDE_A_PATH = re.compile(r"/[\w.-]+/|\.\w|@\w|[}\]?&]\S|\\")
_MAY_PRECEDE = re.compile(r"[\d!#$%&@`\"'“«]| (?:is|was|as|ist|es|est|als|como|comme) ")
_GROUP = re.compile(r"\d{1,6}[#*]?|[#*]|[A-Z\d]{4,6}|(?=.*\d)[a-z\d]{4}")


def named(line: str, labels: Sequence[Label]) -> Iterator[Span]:
    done = 0
    for number, label in enumerate(labels):
        if label.start < done:  # it is a part of a value, as in `password123`
            continue
        spans = assigned(line, label)
        if spans is None and not _INSIDE_A_PATH.match(line, label.end):
            later = (other.start for other in labels[number + 1 : number + 3] if _takes_over(other, label))
            spans = list(_after(line, label, _sentence(line, label, next(later, len(line)))))
            if not spans:
                yield from _before(line, label, labels[number - 1].start if number else 0)
        if spans:
            yield from spans
            done = spans[0][1]


def _takes_over(later: Label, label: Label) -> bool:
    return later.kind in (label.kind, Kind.PASSWORD) or label.kind is Kind.LOGIN


def _sentence(line: str, label: Label, limit: int) -> list[Token]:
    """Its tokens after the word, up to `limit`. A short next sentence, such as "It's X.", is a part of it."""
    tokens: list[Token] = []
    for token in islice(tokens_from(line, label.end), _REACH_OF_SEED if label.kind is Kind.SEED else _REACH):
        if token.start >= limit and not (tokens and tokens[-1].links) and look_of(token.text) < Look.MIXED:
            break
        tokens.append(token)
        if token.start >= limit:
            break
    stops = [number for number, token in enumerate(tokens) if token.type == "stop"] + [len(tokens)] * 2
    if label.kind is Kind.SEED:
        return tokens
    if label.kind in (Kind.PASSWORD, Kind.CODE) and stops[1] - stops[0] <= _SHORT_SENTENCE + 1:
        return tokens[: stops[1]]
    return tokens[: stops[0]]


def _after(line: str, label: Label, tokens: Sequence[Token]) -> Iterator[Span]:
    found, done = False, -1
    for number, token in enumerate(tokens):
        if number <= done or token.type not in ("word", "quoted", "unspaced"):
            continue
        if label.kind not in _TAKE_WORDS and token.text.isalpha() and len(token.text) < 16 and token.text.islower():
            continue
        place, end = _place(tokens, number, label), None
        if place is Place.CHANGED and not found and not _speaks_of_a_change(line, label, token):
            place = Place.QUALIFYING
        if found:
            place = Place.LINKED if _continues(tokens, number, label) else min(place, Place.QUALIFYING)
        elif place >= Place.BESIDE and may_be_plain(line, label, tokens[:number], place):
            end = phrase_end(tokens, number, label, place)
        if end is None:
            end = _value_end(tokens, number, label, place)
        if end is not None:
            yield token.start, span_of(tokens[end], line)[1]
            done = end
        found = found or end is not None or token.text == REDACTED


def _place(tokens: Sequence[Token], number: int, label: Label) -> Place:
    before = list(tokens[:number])
    while before and before[-1].is_a("filler") and not before[-1].links and not before[-1].is_a("again"):
        before.pop()
    if not before or (len(before) == 1 and before[0].text in "(（,，、"):
        return Place.BESIDE
    last = before[-1]
    if last.is_a("naming") or (last.links and _opens_a_named_field(before[:-1])):
        return Place.NAMING
    if (
        last.links
        or last.is_a("again")
        or (len(before) > 1 and last.is_a("definite") and before[-2].links and label.kind is Kind.CODE)
    ):
        return Place.LINKED
    linked_later = _has_link(tokens[number + 1 :])
    if (last.is_a("to") or last.is_a("from")) and not linked_later and _is_a_change(tokens[number - 1 :]):
        return Place.CHANGED
    if label.kind is Kind.CODE and number == len(tokens) - 1 and number <= 3 and last.is_a("lock"):
        return Place.BESIDE
    if last.is_a("with") and label.kind in (Kind.LOGIN, Kind.CODE):
        return Place.NEAR
    if last.is_a("of") or last.is_a("definite") or last.is_a("rule") or last.text in "#№":
        return Place.QUALIFYING
    return Place.QUALIFYING if linked_later and not _has_link(before) else Place.NEAR


def _speaks_of_a_change(line: str, label: Label, value: Token) -> bool:
    before, after = line[max(0, label.start - 60) : value.start], line[value.end : value.end + 40]
    return words.mentions(before, "change") or words.mentions(after, "changed")


def _is_a_change(tokens: Sequence[Token]) -> bool:
    """Whether they open with "to X" or "from X to"."""
    return tokens[0].is_a("to") or (len(tokens) > 2 and tokens[2].is_a("to"))


def _opens_a_named_field(before: Sequence[Token]) -> bool:
    """As ", user:" does, but not "for the admin user:"."""
    if not before or not before[-1].is_a("naming"):
        return False
    return len(before) == 1 or before[-2].type != "word" or before[-2].is_a("and") or before[-1].type == "unspaced"


def _has_link(tokens: Sequence[Token]) -> bool:
    return any(token.links for token in takewhile(lambda token: token.type not in ("pause", "stop"), tokens))


def _continues(tokens: Sequence[Token], number: int, label: Label) -> bool:
    """Whether it is the next of a list of values, as recovery codes are, or what a value was changed to."""
    last, text = tokens[number - 1], tokens[number].text
    if last.text in ("/", "->", "→") or last.is_a("to") or (last.links and last.type != "link"):
        return look_of(text) >= Look.NUMBER and not (number > 1 and tokens[number - 2].is_a("naming"))
    in_list = label.kind in (Kind.CODE, Kind.PLURAL) and look_of(text) >= Look.NAME and len(text) >= 4
    return in_list and not last.is_a("of") and not last.is_a("naming")


def _value_end(tokens: Sequence[Token], first: int, label: Label, place: Place) -> int | None:
    """A value may be written in groups, as `4821 9930` and `JBSW Y3DP` are."""
    token = tokens[first]
    if token.type == "unspaced" or _is_amount(tokens, first):
        return None
    end = first
    while end + 1 < len(tokens) and token.type == tokens[end + 1].type == "word":
        if not _GROUP.fullmatch(tokens[end + 1].text) or _is_amount(tokens, end + 1):
            break
        end += 1
    if end > first and _GROUP.fullmatch(token.text):
        joined = "".join(token.text for token in tokens[first : end + 1])
        return end if is_value(joined, label, place) else None
    if not is_value(token.text, label, place, quoted=token.type == "quoted"):
        return None
    return end if end > first and tokens[end].text in "#*" else first


def _is_amount(tokens: Sequence[Token], number: int) -> bool:
    following = tokens[number + 1].text if number + 1 < len(tokens) else ""
    return tokens[number].text.isdigit() and words.starts_with(following, "unit")


def _before(line: str, label: Label, limit: int) -> Iterator[Span]:
    """A value that comes first, as in "4821 is the door code". It is not looked for before `limit`."""
    if label.kind not in (Kind.PASSWORD, Kind.PHRASE, Kind.CODE, Kind.KEY, Kind.VAGUE, Kind.VAGUE_KEY):
        return
    if re.match(rf"[\s*]*(?:[:：=]|{re.escape(REDACTED)})", line[label.end : label.end + 14]):
        return
    start = max(0, label.start - _REACH_BACK, limit - 12)
    window = line[start : label.start]
    if not _MAY_PRECEDE.search(window):
        return
    tokens = list(tokens_from(window, window.find(" ") + 1 if start else 0))
    for number in reversed(range(len(tokens))):
        token = tokens[number]
        if token.type == "stop" or token.text in (";", "；", "|"):
            return
        if token.type not in ("word", "quoted") or (number and _is_named_by(tokens[number - 1])):
            continue
        alone = label.kind is Kind.PASSWORD and is_made_up(token.text) and not _only_says_whose(tokens[number + 1 :])
        if alone or _is_subject(tokens, number, label):
            yield start + token.start, start + token.end
            return


def _is_named_by(token: Token) -> bool:
    return token.is_a("naming") or (token.is_a("of") and not token.is_a("with"))


def _only_says_whose(between: Sequence[Token]) -> bool:
    """As in "the Proxmox8 admin password"."""
    return len(between) < 3 and all(token.type in ("word", "unspaced") and not token.links for token in between)


def _is_subject(tokens: Sequence[Token], number: int, label: Label) -> bool:
    value, between = tokens[number], [token for token in tokens[number + 1 :] if token.text not in ",，"]
    if not between or len(between) > _LINK_BACK:
        return False
    link, whose = between[0], between[1:]
    is_verb = (link.links and link.text not in (":", "：")) or words.starts_with(link.text, "subject")
    if label.kind is Kind.CODE and number and tokens[number - 1].is_a("enter"):
        return is_value(value.text, label, Place.NEAR)
    is_used_for = link.is_a("of") and number > 0 and tokens[number - 1].is_a("enter")
    if not is_verb and not is_used_for and link.text not in "(（":
        return False
    if any(token.is_a("rule") or token.text.endswith(("ing", "ed")) for token in whose[:1]):
        return False
    quoted = value.type == "quoted"
    if is_value(value.text, label, Place.BESIDE if quoted or look_of(value.text) is Look.RANDOM else Place.NEAR):
        return True
    opens = number == 0 or tokens[number - 1].type in ("link", "stop", "pause") or tokens[number - 1].is_a("link")
    definite = bool(whose) and whose[0].is_a("definite") and link.type == "word"
    plain = look_of(value.text) in (Look.WORD, Look.NAME) and len(value.text) >= 4 and not describes(value.text)
    return label.kind is Kind.PASSWORD and plain and (opens or quoted) and (definite or (quoted and is_verb))
