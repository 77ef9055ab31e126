"""Values in code and configuration: env files, JSON, YAML, TOML, XML, query strings, headers and cookies."""

import re

from neonsoul.sources.redact.judging import Place, is_value
from neonsoul.sources.redact.labels import Kind, Label
from neonsoul.sources.redact.tokens import Token, span_of
from neonsoul.sources.redact.values import Span, describes, trimmed
from neonsoul.sources.redact.words import listed

_ASSIGNMENT = re.compile(
    r"""
    (?P<closed> \\?["']\]? )?
    (?P<sign> \ {0,20}(?:=>|:=|=(?!=)|:)\ {0,20}
            | >(?=[^<>\s]{1,200}</)                          # <password>…</password>
            | (?<=["'])\ value=                              # key="password" value="…"
            | (?<=["']),\ ?(?=["'][^"']{1,200}["']\)) )      # define('DB_PASSWORD', '…')
    (?: [bf]?\\?(?P<quote>["']) (?P<quoted>(?:(?!\\?(?P=quote)).){0,2000}) \\?(?P=quote)
      | (?P<bare>[^\s"'`][^\s`]{0,299}) )
    """,
    re.VERBOSE,
)
_NEXT_FIELD = re.compile(r"[&;,][\w.-]+(?: \w+)?=|</|[\"']$|[\"'][,;)}\]]|[，。；、（）]|\\n")
_SCHEME = re.compile(r"(?:bearer|basic|token|bot) ", re.IGNORECASE)
_USUAL_DEFAULTS = ("secret", "password", "default", "example")


def assigned(line: str, label: Label) -> list[Span] | None:
    """The value that is assigned to the word, if it is a secret. None if the word stands in prose."""
    match = _ASSIGNMENT.match(line, label.end)
    if not match or not _is_code(match, label):
        return [] if label.kind is Kind.FIELD else None
    if match["quote"]:
        start, text = match.start("quoted"), match["quoted"]
    else:
        start, text = match.start("bare"), trimmed(_NEXT_FIELD.split(match["bare"], maxsplit=1)[0])
    if scheme := _SCHEME.match(text):
        start, text = start + scheme.end(), text[scheme.end() :]
    if _is_no_value(text, match, label) or not is_value(text, label, Place.ASSIGNED):
        return []
    return [span_of(Token("quoted" if match["quote"] else "word", text, start, start + len(text)), line)]


def _is_code(match: re.Match[str], label: Label) -> bool:
    if label.kind is Kind.LOGIN:
        return False
    if match["quote"]:
        return bool(match["closed"]) or label.in_name or "=" in match["sign"]
    if label.kind in (Kind.SEED, Kind.PHRASE):
        return False
    goes_on = re.match(r" [^\W\d]", match.string[match.end() : match.end() + 2])
    return match["sign"] in ("=", ">") or (label.in_name and not goes_on)


def _is_no_value(text: str, match: re.Match[str], label: Label) -> bool:
    """Whether it is a keyword, a type, or a variable that is passed on."""
    if text.lower() in _USUAL_DEFAULTS and match.string[label.start].isupper():
        return False
    if match["quote"]:
        return text.lower() in listed("common") and text.lower() not in _USUAL_DEFAULTS
    is_variable = re.fullmatch(r"[A-Za-z_.]*[_.][A-Za-z_]+|[a-z]+(?:[A-Z][a-z]+)+", text)
    if is_variable and re.search(r"pass|pwd|key|token|secret", text, re.IGNORECASE):
        return not match.string[label.start : label.end].isupper()
    return text.isalpha() and describes(text)
