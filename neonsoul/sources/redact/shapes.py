"""Secrets that show by their own form, or by the command or address that they stand in."""

import re
from collections.abc import Iterator

from neonsoul.sources.redact import words
from neonsoul.sources.redact.values import Span, stands_in, trimmed

_PRIVATE_KEY = re.compile(
    r"""
      -{4,5}\ ?BEGIN\ [A-Z\d ]{0,30}PRIVATE\ KEY[A-Z ]{0,8}-{4,5}
      (?: [\s>] | \\n | \.\.\. | [\w+/=]{16,}+ | [\w+/=]++(?=(?:\s{0,40}|\\n)-----END)
        | (?:Proc-Type|DEK-Info|Version|Comment):\ .* )*+
      (?:-{4,5}\ ?END\ [A-Z\d ]{0,44}-{4,5})?
    | Private-Lines:\ \d+(?:\s+[\w+/=]{16,}+)++
    """,
    re.VERBOSE,
)
_IN_ADDRESS = re.compile(
    r"""
      ://[^\s:/@]{0,100}:(?!\d+/)
      (?P<password>[^\s/]{1,60}/[^\s/@]{1,30}(?=@[\w.-]{1,100}[/:]) | [^\s/]{1,200} | [^\s@]{1,60}) @(?=[\w\[$<{])
    | ://(?P<token>[A-Za-z\d_-]{20,200})@
    | (?: discord(?:app)?\.com/api/(?:v\d+/)?webhooks | hooks\.slack\.com/\w+ | hooks\.zapier\.com/hooks/catch
        | webhook\.office\.com/webhookb2 | hc-ping\.com | hook\.[\w.]{0,20}make\.com | /with/key
      )/(?P<hook>[\w/@-]{12,})
    | /(?:web)?hooks?/(?P<other_hook>(?=[\w-]{0,40}\d)[\w-]{20,})
    """,
    re.VERBOSE | re.ASCII,
)
_ARGUMENT = r"""(?:"(?P<double>[^"]{1,200})"|'(?P<single>[^']{1,200})'|(?P<bare>[^\s"'`-][^\s`，。]{0,200}))"""
_THEN = r"\b[^|;]{0,200}?"  # other arguments of the same command
_IN_COMMAND = re.compile(
    rf"""
    \b(?: (?:mysql\w{{0,9}}|mariadb[\w-]{{0,9}}|7za?|rar|unrar){_THEN}\ -p
        | (?:sshpass|mongo(?:sh|dump|restore|export)?|twine){_THEN}\ -p\ ?
        | (?:docker|podman|helm|az|oc|cf|skopeo|registry)\ login{_THEN}\ -p\ ?
        | redis-cli{_THEN}\ -a\ +
        | (?:zip|unzip|sqlcmd|bcp|ipmitool|mosquitto_[ps]ub){_THEN}\ -P\ ?
        | ssh-keygen{_THEN}\ -[NP]\ +
        | (?:ldap\w{{1,9}}|security\ add-\w{{1,9}}-password){_THEN}\ -w\ +
        | openssl{_THEN}\ (?:-k\ |pass:)
        | (?:curl|wget|https?(?=\ )|lftp|smbclient){_THEN}\ (?:-[uUa]|--user|--auth)
          [ =]?["']?[^\s:%,]{{1,100}}[:%,](?!//)
        | htpasswd\ -[a-zB]{{0,3}}b[a-zB]{{0,3}}\ (?:\S{{1,100}}\ ){{1,2}}(?=\S{{1,100}}$)
        | (?:net\ user|rabbitmqctl\ (?:add_user|change_password))\ \S{{1,100}}\ +
        | echo\ ["']?\w{{1,40}}:(?=\S{{1,100}}\ ?\|\ ?(?:sudo\ )?chpasswd)
        | echo\ (?:-n\ )?(?=\S{{1,100}}\ ?\|[^|]{{0,100}}(?:sudo\ -S|-stdin))
        | (?:u|l|user|login):\ ?\S{{1,60}}[ ,/]{{1,3}}p:\ ?
        | sqlplus\ \w{{1,30}}/
        | ConvertTo-SecureString\ (?:-String\ )?
        | (?<=--)(?:[a-z]{{1,20}}-){{0,3}}(?:password|passwd|passphrase|pass|pwd|secret|token|api-?key|requirepass)
          \ (?=\S{{1,200}}(?:\ -|\ ?$|\ \S{{0,100}}[./]))
        | (?<=\ -)(?:storepass|keypass|pw)\ +
        | (?:login|connect)\ \S{{1,100}}\ password\ +(?=\S{{1,100}}\ ?$)
        | (?:auth=|login|BasicAuth)\(["'][^"']{{1,100}}["'],\ ?(?=["'])
    ){_ARGUMENT}
    """,
    re.VERBOSE,
)
_MAY_BE_A_COMMAND = re.compile(r" -[a-zA-Z]|--[a-z]|echo |p:|sqlplus|net user|ctl |SecureString| password |\([\"\']")
_CARD = re.compile(
    r"(?<![A-Za-z\d.#-])(?:[2-6]\d{3}([ -]?)\d{4}\1\d{4}\1\d{3,4}|3[47]\d\d[ -]\d{6}[ -]\d{5})(?![A-Za-z\d-])"
)
_BESIDE_CARD = re.compile(r"(?<![\d/.-])(?:\d{3,4}|\d\d/\d{2,4})(?![\d/-])")


def private_keys(text: str) -> Iterator[Span]:
    """A span may cross lines. A header that is only spoken of is left."""
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        yield from (key.span() for key in _PRIVATE_KEY.finditer(text) if re.search(r"[\w+/]{16}", key[0]))


def in_addresses(line: str) -> Iterator[Span]:
    for match in _IN_ADDRESS.finditer(line):
        part = match.lastgroup or 0
        if not stands_in(match[part]) and match[part].lower() not in ("password", "pass", "pwd", "token"):
            yield match.span(part)


def in_commands(line: str) -> Iterator[Span]:
    for match in _IN_COMMAND.finditer(line) if _MAY_BE_A_COMMAND.search(line) else ():
        part = match.lastgroup or 0
        text = trimmed(match[part]) if part == "bare" else match[part]
        if not stands_in(text) and text.lower() not in words.listed("common") - {"secret"} | {"flag", "option"}:
            yield match.start(part), match.start(part) + len(text)


def cards(line: str) -> Iterator[Span]:
    """With the expiry and the code that follow the number."""
    for card in _CARD.finditer(line):
        before = line[max(0, card.start() - 30) : card.start()]
        if words.mentions(before, "card") or (_passes_luhn(card[0]) and not words.mentions(before[-16:], "naming")):
            yield card.span()
            yield from (match.span() for match in _BESIDE_CARD.finditer(line, card.end(), card.end() + 40))


def _passes_luhn(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
