"""Passwords with no word for one beside them: after a user's name, or so well made that they can be nothing else."""

import re
from collections.abc import Iterator

from neonsoul.sources.redact.values import Look, Span, describes, is_made_up, look_of, meets_password_rules, trimmed
from neonsoul.sources.redact.words import UNSPACED, ends_with, listed

_ENDS = rf"\s`{UNSPACED}，。；、（）"
_PAIR = re.compile(
    rf"""
    (?<![^\s:：(（`*{UNSPACED}]) (?P<user>[A-Za-z\d][A-Za-z\d_.@+\\-]{{1,59}}+) [`*]{{0,2}}
    (?P<mark>\ /\ |\ ?／\ ?|[/:]|\ [-–—|]\ |,\ ) [`*]{{0,2}}
    (?P<password>[^{_ENDS}/]{{4,100}}+) (?![^{_ENDS}]|\ /\ )
    """,
    re.VERBOSE,
)
_USUAL_USER = re.compile(r"root|admin(?:istrator|\d*)|postgres|guest|ubuntu|pi|sa|[\w.+-]+@[\w.-]+", re.IGNORECASE)
_OPENS_ENTRY = re.compile(r"(?:^|[:：—–→,(是は-]|\b(?:is|are|as|with|mit|con|avec|ist|es|est))[ *`]*$")
_HAS_A_SYMBOL = re.compile(r"[!#$%&@^*](?:(?<=\w.)(?!\*)|(?<!\*.)(?=\w))")
_WORD = re.compile(rf"[^{_ENDS}\"'“”「」(|：]{{8,}}")


def pairs(line: str, *, login: bool) -> Iterator[Span]:
    """The password of `user / password`. `login` says whether a word for a login or a password is near."""
    position = 0
    while pair := _PAIR.search(line, position):
        text, position = trimmed(pair["password"]), pair.start("password")
        if _is_password(pair, text, login=login):
            yield pair.start("password"), pair.start("password") + len(text)


def _is_password(pair: re.Match[str], text: str, *, login: bool) -> bool:
    line, user, look = pair.string, pair["user"], look_of(text)
    spaced, usual = len(pair["mark"]) > 1 or pair["mark"] == "／", bool(_USUAL_USER.fullmatch(user))
    if look is Look.HARMLESS or (not usual and look_of(user) in (Look.HARMLESS, Look.NUMBER, Look.RANDOM)):
        return False
    if pair["mark"].strip() not in "/／:":
        return usual and is_made_up(text)
    before = line[max(0, pair.start() - 16) : pair.start()]
    follows_label = look > Look.NAME and ends_with(before.strip().rpartition(" ")[2], "login")
    opens = follows_label or bool(_OPENS_ENTRY.search(before))
    following = re.match(r"`? ([^\W\d]+)", line[pair.end() : pair.end() + 20])
    closes = text != pair["password"] or not following or following[1] in listed("and")
    has_digit = bool(re.search(r"\d", text))
    if look is Look.NUMBER:
        return spaced and (usual or (login and opens))
    if look > Look.NUMBER or (spaced and has_digit):
        if usual or (login and opens) or (spaced and meets_password_rules(text)):
            return True
        worded = is_made_up(text) or (look is Look.MIXED and bool(re.match(r"[^\W\d]{4,}\d\d", text)))
        return spaced and opens and worded and user.islower() and look_of(user) is not Look.PASSWORD
    if text.lower() not in ("secret", "password", "admin") and (describes(text) or text.lower() in listed("naming")):
        return False
    if usual:
        return (opens and closes and spaced) or (login and (opens or closes) and user.islower())
    return login and opens and closes and spaced and text.islower()


def unlabelled(line: str) -> Iterator[Span]:
    """Such as `Tulip!2031`. One whose only symbol is a closing `!` may be an exclamation, unless it is an entry."""
    for word in _WORD.finditer(line) if _HAS_A_SYMBOL.search(line) else ():
        text = trimmed(word[0][:100]).removeprefix("**")
        start = word.start() + word[0].index(text)
        if len(text) <= 40 and _HAS_A_SYMBOL.search(text) and meets_password_rules(text):
            is_entry = line[max(0, start - 4) : start].strip(" *`").endswith((":", "：", "—", "-", "/", "=", "→"))
            if is_entry or meets_password_rules(text.rstrip("!")) or start == 0:
                yield start, start + len(text)
