"""Cutting the text around a word for a secret into words, quotations and marks."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from neonsoul.sources.redact.values import Span, is_generated, trimmed
from neonsoul.sources.redact.words import UNSPACED, ends_with

_LONGEST = 300  # characters of a token that are judged
_IN_A_WORD = rf"[^\s{UNSPACED}，。；、（）：！？「」『』“”«»【】→—]"
_TOKEN = re.compile(
    rf"""
      (?P<quoted> `[^`]{{1,200}}`
                | (?<![^\W{UNSPACED}])(?:"[^"\s][^"]{{0,199}}" | '[^'\s][^']{{0,199}}')(?![^\W{UNSPACED}])
                | [“„][^“”]{{1,200}}[”“] | ‘[^’]{{1,200}}’ | «[^»]{{1,200}}» | [「『【][^」』】]{{1,200}}[」』】] )
    | (?P<link> (?:[-=]{{1,2}}>|:=|(?<![:=]\ )[:=]|[：＝→⇒—]|[-–]{{1,2}}(?=\s)|<-|←)
                | (?<![はを])[はを] | [是为為] | (?<=[^\s])[은는을를](?![가-힣]) )
    | (?P<skipped> \*\* | \*(?=[\s:`"']|[^\W\d]|$) | ["'`\]](?=[\s:=,\]]|$) )
    | (?P<unspaced> [{UNSPACED}](?:(?![はを是为為]|[은는을를](?![가-힣]))[{UNSPACED}]){{0,60}} )
    | (?P<stop> [.!?](?=\s|$) | [。！？] )
    | (?P<pause> [,;，；、()（）|] | /(?=\s) )
    | (?P<word> {_IN_A_WORD}{{1,{_LONGEST}}} )
    """,
    re.VERBOSE,
)
_AFTER_LINK = re.compile(r"(?:(?<=[:=] )|(?<=is ))\S{10,100}")  # a generated password may start with any mark
_REST_OF_WORD = re.compile(f"{_IN_A_WORD}*")


class Token(NamedTuple):
    type: Literal["quoted", "link", "unspaced", "stop", "pause", "word"]
    text: str
    start: int
    end: int

    def is_a(self, name: str) -> bool:
        """Whether it is a word of that list, or is unspaced text that ends in one."""
        return self.type in ("word", "unspaced") and ends_with(self.text, name)

    @property
    def links(self) -> bool:
        return self.type == "link" or self.is_a("link")


def tokens_from(line: str, position: int) -> Iterator[Token]:
    while match := _TOKEN.search(line, position):
        start, position = match.span()
        if match.lastgroup in ("link", "pause") and (run := _AFTER_LINK.match(line, start)) and is_generated(run[0]):
            position = run.end()
            yield Token("word", run[0], start, position)
        elif match.lastgroup == "quoted":
            text = match[0][1:-1]
            start += 1 + len(text) - len(text.lstrip())
            yield Token("quoted", text.strip(), start, start + len(text.strip()))
        elif match.lastgroup == "word":
            text = trimmed(match[0]) or match[0]
            position = start + len(text)
            yield Token("word", text, start, position)
            if match[0].endswith(("!", "?")) and text.rstrip("!?").isalpha():
                yield Token("stop", "", position, position)
        elif match.lastgroup != "skipped":
            yield Token(match.lastgroup, match[0], start, position)  # type: ignore[arg-type]


def span_of(token: Token, line: str) -> Span:
    """With the part of a very long word that was not judged."""
    if token.end - token.start > _LONGEST - 10 and (rest := _REST_OF_WORD.match(line, token.end)):
        return token.start, rest.end()
    return token.start, token.end
