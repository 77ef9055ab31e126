"""What a piece of text looks like by itself: a reference to a secret, a plain word, a password or an issued key."""

import re
from enum import IntEnum
from functools import lru_cache

from neonsoul.core.redact.words import listed
from neonsoul.core.text import REDACTED

Span = tuple[int, int]


class Look(IntEnum):
    """From least to most like a secret."""

    HARMLESS = 0  # a placeholder, a variable, a path, a version, a date, an amount or a product
    WORD = 1  # sunflower
    NAME = 2  # db-prod-01, blue-otter-canyon, pty=true
    NUMBER = 3  # 4821
    MIXED = 4  # hunter22
    PASSWORD = 5  # Tiger99x, $ummer!
    RANDOM = 6  # what a machine issues


_STANDS_IN = re.compile(
    r"""
    # a variable
      \$[{(].* | \$[A-Z][A-Z_]*(?:_[A-Z\d]+|\d)? | \$[a-z]+(?:_[a-z]+)+ | \$\d | \$env:.*
    | (?i:\$(?:pass\w{0,4}|pwd?|token|secret|key)) | %\w+% | !secret | %s | %\(.* | \{.*\} | \{\{.* | \#\{.*
    | [A-Z][A-Z\d]*(?:_[A-Z][A-Z\d]*)+(?:_\d+|=)?
    | (?:os|process|env|self|this|config|settings|secrets|var|vars|req|request|args|ENV|import|System)[.\[].+
    # a call
    | [A-Za-z_][\w.]*\((?:["'].*|[a-z_]+=.*|[a-z_., ]*\)?)
    # a placeholder, or a value that is already masked
    | <[^>]*>? | \[[^\]\d]*\]? | \[[A-Z][A-Z_\d ]+\] | .*\[(?i:redacted).*
    | (?:[\w-]{0,12}[-_])?(?:[xX*•●._…#?-]{3,}|…)\w{0,4} | [\w-]{0,24}(?:\.\.\.|…|\*{3,}|[xX]{5,})\w{0,4}
    | (?i: (?:\w{1,8}[-_]){0,2}(?:your|insert|replace|enter|dein|tu|votre)[-_ ][a-z_ -]+
         | [a-z_-]+[-_]here | your(?:pass|api|token|secret|key)[a-z]* | change[-_]me | placeholder )
    # an address, a path or a flag
    | [a-z][a-z\d+]*://.* | www\..* | arn:.* | (?:vault|op|env|file|ssm):[\w/.#-]+
    | (?:~|\.{1,2})/.* | /[\w.-]{1,15}(?:/.*)? | [A-Z]:\\.* | \.[a-z][a-z._-]+ | --[a-z-]+.*
    | [\w./-]+\.(?:json|md|txt|py|env|pem|ya?ml|toml|sh|[jt]sx?|key|kdbx|conf|cfg|ini|gpg|pub|pdf|xlsx|csv|go|rb|rs)
      (?::[\d-]+)?
    """,
    re.VERBOSE,
)
_FACT = re.compile(
    r"""
    # a version or a platform
      (?:[A-Za-z][\w/@.-]*?(?:[=<>~]=|[@:-]))? [v^~=<>]{0,2} \d+(?:\.[\dx]+)+ (?:[-+.]?[a-z]+[\d.]*)? (?:[:/]\d+)?
    | (?:amd|arm|x|win)(?:64|86|32)
    # a shortcut
    | (?i:ctrl|cmd|alt|shift)[+-].+
    # a day or a time
    | \d{4}[-/]\d\d(?:[-/]\d\d(?:T.*)?)? | \d\d?/\d\d?(?:/\d{2,4})? | \d\d?:\d\d(?::\d\d)?(?:[ap]m)? | Q[1-4]
    # an amount
    | [~≈<>≥+]? \d{1,3}(?:(?:,\d{3})+|[.,]\d+)?
      (?:[kKMB%+xsmhd]|ms|[KMG]i?B|px|min|rp[ms]|st|nd|rd|th|[ap]m)? \+? (?:/[a-zA-Z]+)?
    | \d{2,4}(?:x\d{2,4}|px) | \d+\+?-[^\W\d_]+(?:-[^\W\d_]+)?
    | \d\d?[-–]\d\d?\+? | \d{1,3}[-–]\d{1,3}[kKM%]
    | [~>-]?[$€£¥][\d.,$KkM+-]+(?:[/-][\w-]+)? | [a-z]+=(?:true|false|\d\d?)
    # an advisory, a standard, a ticket or an algorithm
    | (?:CVE|GHSA|CWE|RUSTSEC|PYSEC|RFC|ISO|NIST|FIPS)-?[\w-]+ | [A-Z]{2,6}-\d{1,5} | \#\d+
    | (?i:(?:hmac-|pbkdf2-)*(?:sha|aes|rsa|hs|rs|es|tls|scram-sha)-?\d{1,4}(?:-[a-z]+)?)
    # a digest or a public key
    | (?i:sha\d+)[:-].+ | (?:[\da-fA-F]{2}:){5,}[\da-fA-F]{2}
    | AAAA[BCE].{20,} | pk_(?:live|test)_\w+ | 0x[\da-fA-F]{40}
    # an email address, a host or a relative path
    | [\w.+-]+@(?:[\w-]+\.)+[a-z]{2,}
    | (?:[a-z\d-]+\.)+(?:com|org|net|io|dev|ai|app|ru|su|de|cn|fr|es|jp|kr|co|uk|tw|local|lan|internal)(?:[:/].*)?
    | [a-z][a-z\d_.-]*(?:/[a-z][a-z_.-]*\d?)+/?
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(r"[#*]?\d+(?:[ *#-]\d+)*[#*]?")
_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
_NAME = re.compile(r"(?:[^\W\d_]+\d{0,2}|\d+)(?:[-_.:/'’]+(?:[^\W\d_]+\d{0,2}|\d+))+")
_SYMBOL = re.compile(r"[!@#$%^&*]")
_SOURCE_CODE = re.compile(r"[=/|\\<>()\[\]{}\"']|[-_.]\*|\*\.|^[^\W\d]+\*+$|^[@#*-][^\W\d]+$")
_KEY_ALPHABET = re.compile(r"[\w+/=.:~|%-]+", re.ASCII)
_SYLLABLES = re.compile(r"[A-Z]?[a-z]{3,}")
_CHANGE = re.compile(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
HEX = re.compile(r"(?:0x)?[0-9a-f]+", re.IGNORECASE)


def stands_in(text: str) -> bool:
    """Whether it says where a secret is, or marks its place."""
    return not text or REDACTED in text or (bool(_STANDS_IN.fullmatch(text)) and not _is_generated(text))


@lru_cache(4096)
def look_of(text: str) -> Look:
    bare = text.rstrip("!?")
    if stands_in(text) or stands_in(bare) or bare.lower() in listed("products") or _FACT.fullmatch(bare):
        return Look.HARMLESS
    if _NUMBER.fullmatch(bare):
        return Look.NUMBER
    if is_random(bare):
        return Look.RANDOM
    if _WORD.fullmatch(bare):
        return Look.WORD
    if not any(character.isalnum() for character in bare):
        return Look.HARMLESS
    if _is_generated(text):
        return Look.PASSWORD
    if _NAME.fullmatch(bare) or _SOURCE_CODE.search(bare):
        return Look.NAME
    if _SYMBOL.search(text) or (not bare.islower() and not bare.isupper()):
        return Look.PASSWORD
    return Look.MIXED


def is_random(text: str) -> bool:
    """Whether it is long, and too little of it can be read for it to be a name."""
    if len(text) < 16 or not _KEY_ALPHABET.fullmatch(text):
        return False
    if UUID.search(text):
        return True
    readable = sum(len(word) for word in _SYLLABLES.findall(text) if _can_be_said(word))
    return len(_CHANGE.findall(text)) >= 4 and readable < 0.6 * len(text)


def _is_generated(text: str) -> bool:
    """Whether it is what a password generator makes: both cases and symbols, and little that can be read."""
    if not 10 <= len(text) <= 100 or not text.isascii() or " " in text or text in (text.lower(), text.upper()):
        return False
    if "://" in text or re.search(r"\.\.\.|\*\*\*|xxx|XXX|\.[a-z]{2,4}$", text) or not re.search(r"[^\w./:-]", text):
        return False
    readable = sum(
        len(word)
        for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|\d{4,}", text)
        if word.isdigit() or _can_be_said(word)
    )
    return readable < 0.35 * len(text)


def is_made_up(text: str) -> bool:
    """Whether it is more like a password than like the name of a machine, a format or a function."""
    if not 6 <= len(text) <= 40 or look_of(text) is Look.HARMLESS or _SOURCE_CODE.search(text) or " " in text:
        return False
    if re.search(r"\w[!#$%&@]+\w|\d[!#$%&@]", text):
        return not re.search(r"\d%|@v?\d\b|[,;:]", text)
    return bool(re.search(r"[^\W\dA-Z]{3}.*(?:\d\d|\d$)|\d\d[^\W\d]{2}|[a-z]\d[A-Za-z]{2}|[a-z]\d{4}", text))


def meets_password_rules(text: str) -> bool:
    """Whether it has all that such rules ask for, as little else has: both cases, a digit and a symbol."""
    has_both_cases = text not in (text.lower(), text.upper())
    is_reference = re.fullmatch(r"[\w.-]+#\d{1,3}|[\w.-]+[#@][a-z][\w.-]*|[@#].*", text)
    return (
        has_both_cases
        and is_made_up(text)
        and look_of(text) is Look.PASSWORD
        and not is_reference
        and bool(re.search(r"\d", text) and re.search(r"[!#$%&@]", text))
    )


def _can_be_said(word: str) -> bool:
    return not re.search(r"[^aeiouy]{4}|^[^aeiouy]+$", word.lower())


def trimmed(word: str) -> str:
    """Without the punctuation and markup that close it. `!` and `?` stay, as passwords often end in them."""
    if word.endswith("..."):
        return word
    while True:
        shorter = word.rstrip(".,;:\"'`").removesuffix("**")
        for opening, closing in ("()", "[]", "{}"):
            if opening not in shorter:
                shorter = shorter.rstrip(closing)
        if shorter == word:
            return word
        word = shorter
