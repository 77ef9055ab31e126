"""Secrets with an exact structure: private keys, seed phrases, cards, assignments, commands and addresses."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from neonsoul.core.redact import words
from neonsoul.core.redact.looks import Span, stands_in, trimmed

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
      )/(?P<hook>(?=[A-Z/@_-]{0,40}[a-z\d])[\w/@-]{12,})
    | (?: /(?:web)?hooks?/ | /api/push/ | /rest/\d{1,6}/ | //hooks?\.[\w.]{1,40}/services/
        | api\.day\.app/ | ftqq\.com/ )
      (?:\d{1,20}/){0,2} (?P<other_hook>(?=[\w-]{0,40}\d)[\w-]{16,})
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
        | (?:sqlplus\ |oracle:thin:)\w{{1,30}}/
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
_MAY_BE_A_COMMAND = re.compile(
    r" -[a-zA-Z]|--[a-z]|echo |p:|sqlplus|thin:|net user|ctl |SecureString| password |\([\"\']"
)
_CARD = re.compile(
    r"(?<![A-Za-z\d.#-])(?:[2-6]\d{3}([ -]?)\d{4}\1\d{4}\1\d{3,4}|3[47]\d\d[ -]\d{6}[ -]\d{5})(?![A-Za-z\d-])"
)
_BESIDE_CARD = re.compile(r"(?<![\d/.-])(?:\d{3,4}|\d\d/\d{2,4})(?![\d/-])")
_ASSIGNMENT = re.compile(
    r"""
    (?<![\w.-]) (?P<name>[A-Za-z_][\w.-]{0,60}+)
    (?: = | \\?["']\]?\ ?[:=]>?\ ?(?=\\?["']) | \ =\ (?=["']) | >(?=[^<>\s]{1,200}</) )
    (?= \\?(?P<quote>["'])(?P<quoted>.{1,2000}?)\\?(?P=quote) | (?P<bare>[^\s"'`=][!#-&(-_a-~]{0,299}+)(?!\w) )
    """,
    re.VERBOSE,
)
_SECRET_NAME = re.compile(
    r"""(?: pass(?:word|wd|wort|phrase|code) | (?:^|[_.-])(?:pass|pwd?|psk|pin) | secret
          | (?:api|secret|access|private|auth|encryption|signing|master)[_-]?key
          | (?:api|access|auth|bot|refresh)[_-]?token )$""",
    re.VERBOSE | re.IGNORECASE,
)
_NEXT_FIELD = re.compile(r"[&;,][\w.-]+(?: \w+)?=|</|\\n")
_VARIABLE = re.compile(r"(?i:[a-z_.]*[_.](?:pass|pwd|key|token|secret)[a-z_]*)|[a-z]+(?:Pass|Key|Token|Secret)[a-z]*")
_SEED_WORD = r"(?:[A-Za-zà-ÿа-яё]{3,10}+|[\u4e00-\u9fff]|[ぁ-ゟ]{3,8}|[가-힣]{2,5})"
_SHORTEST_SEED = 11  # words. A phrase has at least 12, but people miscopy some
_WORD_LIST = re.compile(rf"(?<![^\W\d])(?:{_SEED_WORD}(?:[\s\d,，、.)|*-]{{1,12}}+|(?![^\W\d]))){{{_SHORTEST_SEED},}}+")
_LETTERS = re.compile(r"[^\W\d]+")


def secrets_in_syntax(text: str) -> Iterator[Span]:
    """A private key or a seed phrase may cross lines."""
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        yield from (key.span() for key in _PRIVATE_KEY.finditer(text) if re.search(r"[\w+/]{16}", key[0]))
    yield from _seed_phrases(text)
    yield from _cards(text)
    offset = 0
    for line in text.split("\n"):
        for start, end in (*_in_addresses(line), *_in_commands(line), *_in_assignments(line)):
            yield offset + start, offset + end
        offset += len(line) + 1


def _in_addresses(line: str) -> Iterator[Span]:
    for match in _IN_ADDRESS.finditer(line) if "/" in line else ():
        part = match.lastgroup or 0
        if not stands_in(match[part]) and not words.names_a_secret(match[part]):
            yield match.span(part)


def _in_commands(line: str) -> Iterator[Span]:
    for match in _IN_COMMAND.finditer(line) if _MAY_BE_A_COMMAND.search(line) else ():
        part = match.lastgroup or 0
        text = trimmed(match[part]) if part == "bare" else match[part]
        if _is_a_value(text):
            yield match.start(part), match.start(part) + len(text)


def _in_assignments(line: str) -> Iterator[Span]:
    """Only the plainest forms. `name: value` may be prose, so the model judges it."""
    for match in _ASSIGNMENT.finditer(line) if re.search(r"""[=>]|["']:""", line) else ():
        part = "quoted" if match["quote"] else "bare"
        text = match[part] if match["quote"] else trimmed(_NEXT_FIELD.split(match[part], maxsplit=1)[0])
        is_a_default = match["name"].isupper() and text == "password"
        is_a_value = is_a_default or (_is_a_value(text) and not _VARIABLE.fullmatch(text))
        if is_a_value and _SECRET_NAME.search(match["name"]):
            yield match.start(part), match.start(part) + len(text)


def _is_a_value(text: str) -> bool:
    if text.lower() == "secret":
        return True
    return len(text) >= 3 and not stands_in(text) and text.lower() not in words.listed("common")


def _cards(text: str) -> Iterator[Span]:
    """With the expiry and the code that follow the number."""
    for card in _CARD.finditer(text):
        before = text[max(0, card.start() - 30) : card.start()]
        if words.mentions(before, "card") or (_passes_luhn(card[0]) and not words.mentions(before[-16:], "naming")):
            yield card.span()
            yield from (match.span() for match in _BESIDE_CARD.finditer(text, card.end(), card.end() + 40))


def _passes_luhn(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _seed_phrases(text: str) -> Iterator[Span]:
    for candidate in _WORD_LIST.finditer(text):
        for breaks, group in groupby(_LETTERS.finditer(text, *candidate.span()), lambda word: _is_prose(word[0])):
            found = list(group)
            if breaks or len(found) < _SHORTEST_SEED:
                continue
            known = sum(_is_a_seed_word(word[0]) for word in found)
            common = sum(word[0] in words.listed("common") for word in found)
            if known == len(found) or (known >= 0.65 * len(found) and common <= len(found) // 4):
                yield found[0].start(), found[-1].end()


def _is_prose(word: str) -> bool:
    if _is_a_seed_word(word):
        return False
    return not word.islower() or word in words.listed("common") or word.endswith(("s", "ed", "ing"))


def _is_a_seed_word(word: str) -> bool:
    return unicodedata.normalize("NFKD", word.lower()) in _seed_words()


@cache
def _seed_words() -> frozenset[str]:
    """The BIP-39 lists."""
    package = find_spec("mnemonic")
    if not package or not package.origin:
        raise ModuleNotFoundError("No module named 'mnemonic'", name="mnemonic")
    texts = (path.read_text(encoding="utf-8") for path in Path(package.origin).with_name("wordlist").glob("*.txt"))
    return frozenset(unicodedata.normalize("NFKD", " ".join(texts)).split())
