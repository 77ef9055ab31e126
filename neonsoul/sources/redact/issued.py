"""Keys that a machine issued, with no word for a secret near them: by their randomness, or by a vendor's format."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from neonsoul.sources.redact import words
from neonsoul.sources.redact.values import HEX, UUID, Span, is_random, stands_in

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_RUN = re.compile(r"(?<![\w+/=.:~-])[\w+/=.:~-]{16,}", re.ASCII)
_TOKEN = re.compile(r"(?:(?:bot)?\d{6,12}:)?[\w+~-]{2,}(?:\.[\w-]{6,}|\.\w{2}(?=\.))*=*", re.ASCII)
_BASE64 = re.compile(r"(?<![\w+/.:-])[A-Za-z\d+][A-Za-z\d+/]{29,}=*(?![\w./-])")
_PREFIXED = re.compile(
    r"""
      (?:\w{1,20}_)?(?:sk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|xapp|hf|npm|whsec|shp[a-z]{2}
                      |tok|token|key|secret|pat|api)[-_][\w-]{12,}
    | (?:AIza|AKIA|ASIA)[\w-]{12,} | (?:bot)?\d{6,12}:[\w-]{30,}
    """,
    re.VERBOSE | re.ASCII,
)
_PUBLIC = re.compile(
    r"""
      (?:sha\d+|pk_(?:live|test)|cus|sub|price|prod|pi|ch|in|evt|acct|req|msg
         |toolu|call|run|thread|asst|file|org|user|chatcmpl|dpl|prj)[-_].*  # a digest, or a service's id for a thing
    | AAAA[BCE].* | age1.* | npub1.* | bc1.* | [13][a-km-zA-HJ-NP-Z1-9]{25,34} | Qm\w{44}  # a public key or an address
    | 1[\w-]{32} | 1[\w-]{43} | [0-7][0-9A-HJKMNP-TV-Z]{25}  # a Google Drive id or a ULID
    """,
    re.VERBOSE,
)
_NAMED_BEFORE = re.compile(r"([^\W_]+)(?: is| ist| es| est)?[\W_]{0,6}$")
_NO_SECRET_RULE = re.compile(r"client-id|public|pub-")
_SHORTEST_BARE = 24  # characters of a key that is known only by its randomness
_CONTEXT, _LONGEST = 80, 4096  # characters that the vendors' rules see before a token, and of it


def issued(line: str, known: list[Span]) -> Iterator[Span]:
    """What lies in a `known` span is not looked at again."""
    covered = {position for start, end in known for position in range(start, end)}
    for run in _RUN.finditer(line):
        if not re.search(r"\d|[A-Z]{4}|[a-z][A-Z]{2}", run[0]):
            continue
        in_path = "/" in run[0] and not _BASE64.search(run[0])
        pattern = _BASE64 if "/" in run[0] and not in_path else _TOKEN
        for token in pattern.finditer(line, *run.span()):
            if len(token[0]) >= 16 and not covered.issuperset((token.start(), token.end() - 1)):
                before = line[max(0, token.start() - _CONTEXT) : token.start()]
                if _is_key(token[0][:_LONGEST], before, in_path=in_path):
                    yield token.span()


def _is_key(token: str, before: str, *, in_path: bool) -> bool:
    if re.search(r"(?:ssh-|ecdsa-)[\w-]+ \S*$", before):
        return False
    if HEX.fullmatch(token) or UUID.fullmatch(token) or _PUBLIC.fullmatch(token) or stands_in(token):
        return False
    body = max(re.split(r"[-_.:]", token), key=len)
    is_readable = body.isdigit() or (body.isalpha() and body.islower())
    if _PREFIXED.fullmatch(token) and len(body) >= 12 and not is_readable:
        return True
    if len(body) < 12 or not is_random(body.ljust(16, "0")):
        return False
    has_both_cases = not body.islower() and not body.isupper()
    if in_path and not re.match(r"[a-z]{2,10}[-_]|eyJ", token):  # the ids in addresses are not worth loading rules for
        return False
    if not in_path and has_both_cases and len(token) >= _SHORTEST_BARE and re.search(r"\d", token):
        return not _is_named(before)
    return len(body) >= 16 and _is_a_vendors(token, before)


def _is_named(before: str) -> bool:
    """Whether the words before it call it an id, a hash or something public."""
    last = _NAMED_BEFORE.search(before[-40:])
    if last and (words.ends_with(last[1], "naming") or last[1].endswith(("Id", "ID"))):
        return True
    return words.mentions(before[-40:], "published") or before.endswith("base64,")


def _is_a_vendors(token: str, before: str) -> bool:
    findings = _scanner().scan(f"{before}{token}\n".encode(errors="replace"))
    return any(
        finding.visible and finding.secret[-8:] in token and not _NO_SECRET_RULE.search(finding.rule_id)
        for finding in findings
    )


@cache
def _scanner() -> "Scanner":
    """Kingfisher's rules. They take 4 s to compile, once for each machine, and 0.4 s to load. No key is tried out."""
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(), base64=False)
