"""Reading the corpus. `corpus/README.md` gives its format."""

import calendar
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from neonsoul.core.text import is_cjk
from neonsoul.core.vocabulary import Dimension

CORPUS = Path(__file__).with_name("corpus")
# prefix: kind, provenance, stance
PREFIXES = {
    "a": ("agent", "self", "assert"),
    "s": ("agent", "self", "assert"),
    "e": ("agent", "external", "assert"),
    "u": ("agent", "external", "assert"),
    "c": ("agent", "curated", "assert"),
    "q": ("agent", "self", "question"),
    "x": ("agent", "external", "question"),
    "d": ("agent", "external", "deny"),
    "n": ("noise", None, None),
    "f": ("user", None, None),
    "p": ("project", None, None),
    "i": ("order", None, None),
}


@dataclass(frozen=True)
class Line:
    text: str
    prefix: str
    file: str
    value: str | None = None
    diary: str | None = None

    @property
    def chinese(self) -> bool:
        return is_cjk(self.text)


@dataclass
class Value:
    id: str
    statement: str
    diary: str | None
    dimension: Dimension | None = None
    chinese: str = ""
    notation: str = ""
    opposed: set[str] = field(default_factory=set)


@dataclass
class Corpus:
    lines: list[Line] = field(default_factory=list)
    values: dict[str, Value] = field(default_factory=dict)

    def lexicon(self) -> set[str]:
        """The words that are no names: those that the English values and logs mostly write in lower case."""
        text = "\n".join(
            x.text for x in self.lines if x.file.startswith(("values", "negatives-logs")) and not x.chinese
        )
        lower = Counter(re.findall(r"(?<![@\w])[a-z]{3,}\b", text))
        named = Counter(word.lower() for word in re.findall(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b", text))
        calendar_words = {name.lower() for name in (*calendar.day_name, *calendar.month_name[1:])}
        return {word for word, count in lower.items() if count > named[word]} | calendar_words | {"english", "chinese"}

    def verbs(self) -> set[str]:
        """The words that follow "I" at the start of a value's sentence, or "I won't" and the like anywhere."""
        opening = re.compile(r"I (?:(?:always|never|only|don't|do not|won't) )?([a-z]+) ")
        found = {match[1] for x in self.lines if x.prefix == "a" and (match := opening.match(x.text))}
        found |= {word for x in self.lines for word in re.findall(r"\bI(?:'ll| don't| won't) ([a-z]+) ", x.text)}
        others = re.compile(
            r"always|never|only|would|will|can|cannot|still|often|just|first|not|even|now|also|\w+[^p]ly"
        )
        return {word for word in found if not others.fullmatch(word)}


def read_corpus() -> Corpus:
    corpus = Corpus()
    for path in sorted(CORPUS.glob("*/*.txt")):
        _read_file(path, corpus)
    return corpus


def _read_file(path: Path, corpus: Corpus) -> None:
    file = f"{path.parent.name}-{path.stem}"
    diary = path.stem if path.parent.name == "diaries" else None
    scope = f"{diary}/" if diary else ""
    value = None
    for row in filter(None, map(str.strip, path.read_text(encoding="utf-8").splitlines())):
        mark, _, text = row.partition(" ")
        if mark == "#":
            name, bar, statement = (part.strip() for part in text.partition("|"))
            known = scope + name in corpus.values
            value = corpus.values.setdefault(scope + name, Value(scope + name, statement, diary)) if bar else None
            if value and not known:
                corpus.lines.append(Line(statement, "a", file, value.id, diary))
        elif mark == "@" and value:
            dimension, value.chinese, value.notation = (part.strip() for part in text.split("|", 2))
            value.dimension = Dimension(dimension)
            corpus.lines.append(Line(value.chinese, "a", file, value.id, diary))
        elif mark == "!" and value:
            value.opposed.add(scope + text.strip())
        elif mark in PREFIXES:
            shown = value.id if value and PREFIXES[mark][0] == "agent" else None
            corpus.lines.append(Line(text, mark, file, shown, diary))
        else:
            raise ValueError(f"{path}: unknown line {row!r}")
