"""Keys that a machine issued, known by a vendor's format or by their randomness."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from neonsoul.core.redact import words
from neonsoul.core.redact.looks import HEX, UUID, Span, is_random, stands_in

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_RUN = re.compile(r"(?<![\w+/=.:~-])[\w+/=.:~-]{16,}", re.ASCII)
_TOKEN = re.compile(r"(?:(?:bot)?\d{6,12}:)?[\w+~-]{2,}(?:\.[\w-]{6,}|\.\w{2}(?=\.))*=*", re.ASCII)
_BASE64 = re.compile(r"(?<![\w+/.:-])[A-Za-z\d+][A-Za-z\d+/]{29,}=*(?![\w./-])")
_UNLIKE_WORDS = re.compile(r"[A-Za-z]\d|\d[A-Za-z]|[A-Z]{4}|[a-z][A-Z]{2}|[a-z]{16}|\d{10}")
_PREFIXED = re.compile(
    r"""
      (?:\w{1,20}_)?(?:sk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|xapp|hf|npm|whsec|shp[a-z]{2}
                      |tok|token|key|secret|pat|api)[-_][\w-]{12,}
    | (?:AIza|AKIA|ASIA)[\w-]{12,} | (?:bot)?\d{6,12}:[\w-]{30,}
    """,
    re.VERBOSE | re.ASCII,
)
_WITH_PREFIX = re.compile(r"[A-Za-z]{2}")
_NO_SECRET_RULE = re.compile(r"client-id|public|pub-|generic")
_IN_GROUPS = re.compile(r"[A-Z\d]{4,5}(?:-[A-Z\d]{4,5}){4,}")  # a recovery or licence key
_PUBLIC = re.compile(
    r"""
      (?:sha\d+|pk_(?:live|test)|cus|sub|price|prod|pi|ch|in|evt|acct|req|msg
         |toolu|call|run|thread|asst|file|org|user|chatcmpl|dpl|prj)[-_].*  # a digest, or a service's id for a thing
    | AAAA[BCE].* | age1.* | npub1.* | bc1.* | [13T][a-km-zA-HJ-NP-Z1-9]{25,34} | Qm\w{44}  # a public key, an address
    | 1[\w-]{32} | 1[\w-]{43} | [0-7][0-9A-HJKMNP-TV-Z]{25}  # a Google Drive id or a ULID
    """,
    re.VERBOSE,
)
_PUBLIC_BLOCK = re.compile(r"-----BEGIN [A-Z ]{0,20}(?:PUBLIC KEY|CERTIFICATE|SIGNATURE)[A-Z ]*+-----[\w\s+/=]*+")
_SHORTEST_BARE = 24  # characters of a key that is known only by its randomness
_CONTEXT, _LONGEST = 60, 2000  # characters that the vendors' rules see before a token, and of it


def issued_keys(text: str) -> Iterator[Span]:
    text = _PUBLIC_BLOCK.sub(lambda block: " " * len(block[0]), text)
    for run in _RUN.finditer(text):
        if not _UNLIKE_WORDS.search(run[0]):
            continue
        in_path = "/" in run[0] and not _BASE64.search(run[0])
        pattern = _BASE64 if "/" in run[0] and not in_path else _TOKEN
        for token in (token for token in pattern.finditer(text, *run.span()) if len(token[0]) >= 16):
            start, before = token[0][:_LONGEST], _before(text, token.start())
            if _is_key(start, before, in_path=in_path) or _is_a_vendors(start, before):
                yield token.span()


def _before(text: str, start: int) -> str:
    return text[max(0, start - _CONTEXT) : start].rpartition("\n")[2]


def _is_a_vendors(token: str, before: str) -> bool:
    """The rules take long to load, so they are asked only about a token that has a prefix and a random part."""
    if not _WITH_PREFIX.match(token) or HEX.fullmatch(token) or UUID.fullmatch(token) or _PUBLIC.fullmatch(token):
        return False
    if stands_in(token) or _is_named(before) or not is_random(token.replace(".", "")):
        return False
    findings = _scanner().scan(f"{before}{token}\n".encode(errors="replace"))
    return any(f.visible and f.secret[-8:] in token and not _NO_SECRET_RULE.search(f.rule_id) for f in findings)


def _is_key(token: str, before: str, *, in_path: bool) -> bool:
    if HEX.fullmatch(token) or UUID.fullmatch(token) or _PUBLIC.fullmatch(token) or stands_in(token):
        return False
    if _IN_GROUPS.fullmatch(token) and len(re.findall(r"[A-Z]\d|\d[A-Z]", token)) >= 3:
        return not _is_named(before)
    body = max(re.split(r"[-_.:]", token), key=len)
    if len(body) < 12 or body.isdigit() or (body.isalpha() and body.islower()):
        return False
    if _PREFIXED.fullmatch(token):
        return True
    if in_path or len(token) < _SHORTEST_BARE or body.islower() or body.isupper() or not re.search(r"\d", token):
        return False
    return is_random(body.ljust(16, "0")) and not _is_named(before)


def _is_named(before: str) -> bool:
    """Whether the words before it call it an id, a hash or something public."""
    if re.search(r"(?:(?:ssh-|ecdsa-)[\w-]+ \S*|base64,|I[Dd]\W{0,6})$", before):
        return True
    last = re.search(r"([^\W_]+)(?: is| ist| es| est)?[\W_]{0,6}$", before)
    return bool(last and words.mentions(last[1], "naming")) or words.mentions(before[-40:], "published")


@cache
def _scanner() -> "Scanner":
    """Kingfisher compiles its rules in 4 s, once for each machine, and then loads them in 0.4 s."""
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(), base64=False)
