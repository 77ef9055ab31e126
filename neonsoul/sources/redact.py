"""Replacing secrets with `[redacted]` before anything else sees the text. Line numbers are kept."""

import importlib
import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from neonsoul.core.text import CJK, REDACTED

# detect-secrets knows the vendors' formats. Its other plugins expect source code, so prose has rules here.
_VENDORS = (
    "aws.AWSKeyDetector",
    "azure_storage_key.AzureStorageKeyDetector",
    "discord.DiscordBotTokenDetector",
    "github_token.GitHubTokenDetector",
    "gitlab_token.GitLabTokenDetector",
    "jwt.JwtTokenDetector",
    "mailchimp.MailchimpDetector",
    "openai.OpenAIDetector",
    "pypi_token.PypiTokenDetector",
    "sendgrid.SendGridDetector",
    "slack.SlackDetector",
    "square_oauth.SquareOAuthDetector",
    "stripe.StripeDetector",
    "telegram_token.TelegramBotTokenDetector",
    "twilio.TwilioKeyDetector",
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,8}-----"
    r"(?:[\s>]|\\n|[\w+/=]{16,}+|[\w+/=]++(?=\s|\\n)(?=\s*(?:\\n)?-----END)|[\w-]{1,20}: \S.*)*+"
    r"(?:-----END [A-Z ]{0,44}-----)?"
)
_RUN = re.compile(r"[\w+/=.:~-]{12,}", re.ASCII)
_MAY_BE_A_KEY = re.compile(r"[A-Za-z0-9]{12}|[^/]{44}")  # loading the vendors' formats takes 0.2 s, so ask this first
_REST_OF_TOKEN = re.compile(r"[\w+/=-]*(?:\.[\w+/=-]+)*", re.ASCII)
_TOKEN = re.compile(r"[\w+=-]{12,}", re.ASCII)
_PREFIXED = re.compile(
    r"(?:\w{1,20}_)?(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|xapp|hf|npm|whsec|shp[a-z]{2}|tok|token|key|secret|pat)"
    r"[-_][\w-]{8,}|(?:AIza|AKIA|ASIA)[\w-]{8,}",
    re.ASCII,
)
_IN_URL = re.compile(r"://[^\s:/@]{0,100}:(?P<secret>[^\s/]{1,200})@")
_IN_COMMAND = re.compile(
    r"\b(?:mysql\w*|mariadb)\b[^|;]{0,200}? -p['\"]?([^\s'\"`$]{4,})|\bsshpass -p ?['\"]?([^\s'\"`$]{4,})"
    r"|\bcurl\b[^|;]{0,200}? (?:-u|--user) ?['\"]?[^\s:]{1,100}:([^\s'\"`$]{4,})"
)
_CARD = re.compile(r"(?<![\w.-])[3-6]\d{3}([ -]?)\d{4}\1\d{4}\1\d{3,4}(?![\w-])")
_CARD_CODE = re.compile(r"\b(?:cvv|cvc)2?\W{1,4}(?:is )?(\d{3,4})\b", re.IGNORECASE)
_PASSWORD = (
    r"pass(?:word|phrase|code|wd)|(?<=_)pass(?==)|pwd?|pin|"
    r"(?:door|gate|alarm|access|recovery|backup|safe|lock ?box|wi-?fi) code"
)
_KEY = r"secret|token|key|credentials?|bearer|authorization: basic|log[- ]?in|code|account|username"
_KEYWORD = re.compile(
    rf"(?<![a-z])(?:(?P<password>{_PASSWORD})|(?:api|access|auth|client)?(?:{_KEY}))(?![a-z])|(?P<zh>密码|口令|密钥|令牌)|账号|帐号|账户",
    re.IGNORECASE,
)
_GAP = r"[\s*\"'`“‘「(（:：=,，—→]"
_NEXT_WORD = re.compile(rf"(?P<gap>{_GAP}*+(?:[{CJK}]{_GAP}*+){{0,12}})(?P<word>[!#-&*-+\--9;-_a-~]+)")
_ASSIGNS = re.compile(rf"(?=.*[:：=是为])(?:{_GAP}|[是为改成默认])*")
_WORDS_AFTER_KEYWORD = 10
_NAME_AND_PASSWORD = re.compile(r"[*\s]*(?:is|[:：=])[*\s`]*[\w.@-]{1,60}`? ?/ ?`?(?P<secret>[!-_a-~]{4,})")
_QUOTED = re.compile(r"[*\s]*(?:is|was|[:：=是为])[*\s]*(?:now )?[\"'`“‘](?P<secret>[^\"'`”’\n]{4,100})[\"'`”’]")
_NOT_SECRET = re.compile(
    r"[~./$<\[@#].*|https?|//.*|[A-Z]+(?:_[A-Z]+)+|.*\.(?:json|md|txt|py|env|pem|ya?ml|toml|sh)|\d{4}-\d\d-\d\d.*|(?:19|20)\d\d"
)


def redact(text: str) -> str:
    if "PRIVATE KEY" in text:
        text = _PRIVATE_KEY.sub(lambda key: REDACTED + "\n" * key[0].count("\n"), text)
    return "\n".join(map(_redact_line, text.split("\n")))


def _redact_line(line: str) -> str:
    pieces, end = [], 0
    for start, stop in sorted([*_shaped(line), *_named(line)]):
        if start >= end:
            pieces += [line[end:start], REDACTED]
        end = max(end, stop)
    return "".join(pieces) + line[end:]


def _shaped(line: str) -> Iterator[tuple[int, int]]:
    """Secrets that show by their form."""
    if "://" in line:
        yield from (match.span("secret") for match in _IN_URL.finditer(line))
    if " -" in line:
        yield from (match.span(match.lastindex or 0) for match in _IN_COMMAND.finditer(line))
    if cards := [match.span() for match in _CARD.finditer(line) if _passes_luhn(match[0])]:
        yield from (*cards, *(match.span(1) for match in _CARD_CODE.finditer(line)))
    for run in _RUN.finditer(line):
        if run[0].islower() and run[0].isalpha():
            continue
        issued = [token.span() for token in _TOKEN.finditer(line, *run.span()) if _looks_issued(token[0])]
        yield from issued
        unexplained = len(run[0].strip(".:")) - sum(end - start for start, end in issued)
        if unexplained and len(run[0]) >= 20 and _MAY_BE_A_KEY.search(run[0]):
            for match in _vendor_formats().finditer(line, run.start(), min(run.end(), run.start() + 4096)):
                yield match.start(), _REST_OF_TOKEN.match(line, match.end()).end()  # type: ignore[union-attr]


def _named(line: str) -> Iterator[tuple[int, int]]:
    """Secrets that show by the word before them."""
    for keyword in _KEYWORD.finditer(line):
        password = bool(keyword["password"] or keyword["zh"])
        if password and (quoted := _QUOTED.match(line, keyword.end())):
            yield quoted.span("secret")
        if pair := _NAME_AND_PASSWORD.match(line, keyword.end()):
            yield from [pair.span("secret")] * _is_credential(pair["secret"], password=True, assigned=False)
        position = keyword.end()
        for distance in range(_WORDS_AFTER_KEYWORD):
            if not (following := _NEXT_WORD.match(line, position)):
                break
            word, position = following["word"].rstrip(".;*"), following.end()
            assigned = distance == 0 and bool(_ASSIGNS.fullmatch(following["gap"]))
            last = not re.match(r"\s+\w", line[position : position + 3])
            if _is_credential(word, password=password, assigned=assigned and (last or "=" in following["gap"])):
                yield following.start("word"), following.start("word") + len(word)
                break
            if following["word"].endswith((".", ";")):
                break


def _is_credential(word: str, *, password: bool, assigned: bool) -> bool:
    if _NOT_SECRET.fullmatch(word):
        return False
    digits, letters = any(c.isdigit() for c in word), any(c.isalpha() for c in word)
    if not password:
        return (len(word) >= 12 and digits and letters and "/" not in word[:8]) or (len(word) >= 16 and assigned)
    if assigned:
        return len(word) >= 4
    joined = len(re.findall(r"[-_.!@#$%&*+]\w|[a-z][A-Z]", word)) >= 2
    return (
        (len(word) >= 4 and word.isdigit()) or (len(word) >= 6 and digits and letters) or (len(word) >= 12 and joined)
    )


def _looks_issued(token: str) -> bool:
    """Whether a token has a vendor's prefix or is too random to be a name. Commit hashes and UUIDs are spared."""
    if not any(c.isdigit() for c in token):
        return bool(_PREFIXED.fullmatch(token)) and len(token) >= 20 and not token.islower()
    if _PREFIXED.fullmatch(token):
        return True
    longest = max(re.split(r"[-_]", token), key=len)
    if len(longest) < 20 or (re.fullmatch(r"[0-9a-f]+", token) and len(token) == 40):
        return False
    entropy = -sum(n / len(longest) * math.log2(n / len(longest)) for n in Counter(longest).values())
    return entropy >= 3.2 and len(re.findall(r"\d+", longest)) >= 2


def _passes_luhn(number: str) -> bool:
    digits = [int(c) for c in reversed(number) if c.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


@cache
def _vendor_formats() -> re.Pattern[str]:
    patterns = []
    for vendor in _VENDORS:
        module, name = vendor.split(".")
        detector = getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), name)
        patterns += [f"(?{'i' if p.flags & re.IGNORECASE else ''}:{p.pattern})" for p in detector.denylist]
    return re.compile("|".join(patterns))
