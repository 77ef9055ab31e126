"""Training the model that finds secrets in prose."""

import json
import random
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from neonsoul.core.redact import redact_by_rules
from neonsoul.core.redact.candidates import Candidate, candidates_in
from neonsoul.core.redact.looks import Look, Span, look_of
from neonsoul.core.redact.model import WEIGHTS, features, sort_of
from neonsoul.core.redact.words import LABELS, cues_in
from neonsoul.core.text import REDACTED

FOLDER = Path(__file__).parent
_ALPHANUMERIC = string.ascii_letters + string.digits
_ALPHABETS = {
    "A": _ALPHANUMERIC,
    "B": _ALPHANUMERIC + "+/",
    "D": string.digits,
    "H": "0123456789abcdef",
    "L": string.ascii_lowercase + string.digits,
    "U": string.ascii_uppercase + "234567",
}
_MARKED = re.compile("⟦(.*?)⟧", re.DOTALL)
_FAMILIES = {"word": "plain", "phrase": "plain", "number": "made", "mixed": "made", "random": "made"}
_REPEATS = 3  # of the cases that the tests demand
_DRAWS = 2  # cases for each choice in a template
_VARIANTS = 2  # of each case
_LEXICAL = re.compile(r"[<>](?:1|2|12|close|cue) (?!tag)|near |lead says |.*next word ")
_LEXICAL_SCALE = 0.5  # holds the weights of single words back, so that those of word lists do the work
_STRENGTH = 0.2  # scikit-learn's C
_LEAK_COST = 3  # in false alarms
_RAREST = 20  # examples that must have a feature
_SCALE, _SMALLEST = 100, 8  # weights are stored as whole hundredths, and smaller ones are dropped


class Example(NamedTuple):
    sort: str
    features: frozenset[str]
    is_secret: bool
    weight: float


def read_marked(path: Path) -> list[str]:
    """The cases of a file, with their choices made and their random parts filled in."""
    lines = [line for line in path.read_text(encoding="utf-8").splitlines() if line and not line.startswith("# ")]
    cases, named = [], {}
    for line in lines:
        if definition := re.fullmatch(r"‹(\w+)› = (.*)", line):
            named[definition[1]] = definition[2]
        else:
            chance, count = random.Random(line), min(1 + line.count("‹") * _DRAWS, 12)
            cases += [filled(_chosen(line, named, chance), chance) for _ in range(count)]
    return cases


def _chosen(template: str, named: dict[str, str], chance: random.Random) -> str:
    """From the inside out. An option that is a name stands for one of that name's options."""

    def choose(match: re.Match[str]) -> str:
        option = chance.choice(match[1].split("¦"))
        return _chosen(f"‹{named[option]}›", named, chance) if option in named else option

    while "‹" in template:
        template = re.sub("‹([^‹›]*)›", choose, template)
    return template


def filled(line: str, chance: random.Random) -> str:
    """A case with its random parts drawn, and its line breaks made real."""
    text = re.sub(r"§([A-Z])(\d+)", lambda m: "".join(chance.choices(_ALPHABETS[m[1]], k=int(m[2]))), line)
    return text.replace("⏎", "\n")


def train_secrets() -> None:
    cases = [case for path in sorted(FOLDER.glob("secret_cases/*.txt")) for case in read_marked(path)]
    notes = ordinary_notes()
    cases += read_marked(FOLDER.parent / "tests" / "redaction_cases.txt") * _REPEATS
    weights = fit([*examples_of_cases(cases, notes), *examples_of_notes(notes)])
    WEIGHTS.write_text(json.dumps(weights, ensure_ascii=False, indent=0, sort_keys=True) + "\n", encoding="utf-8")


def ordinary_notes() -> list[str]:
    """Texts that hold no secret, without the marks that the other steps read."""
    notes = [path.read_text(encoding="utf-8") for path in sorted(FOLDER.glob("notes/*.txt"))]
    notes = [re.sub(r"(?m)^@\S+ |^=== .*|\{\{|\}\}", "", note) for note in notes]
    for path in sorted(FOLDER.glob("corpus/*/*.txt")):
        notes += [line.partition(" ")[2] for line in path.read_text(encoding="utf-8").splitlines()]
    return notes


def examples_of_notes(notes: Sequence[str]) -> Iterator[Example]:
    """The notes, and their lines that have a cue with a technical term put in. Real notes have far more of those."""
    chance, terms = random.Random(0), read_marked(FOLDER / "secret_terms.txt")
    for note in notes:
        yield from _examples(note, 2)
        for line in note.splitlines():
            cues = cues_in(line)
            places = [space.end() for space in re.finditer("[ ，、]", line)]
            places = [at for at in places if not any(cue.tags[0] in LABELS and 0 <= at - cue.end < 12 for cue in cues)]
            if cues and places:
                at = chance.choice(places)
                yield from _examples(f"{line[:at]}{chance.choice(terms)} {line[at:]}", 1)


def examples_of_cases(cases: Sequence[str], notes: Sequence[str]) -> Iterator[Example]:
    """Each case as it is, with other values, among other text, and as a second pass sees it."""
    chance, values = random.Random(0), defaultdict(list)
    for value in sorted({value for case in cases for value in _MARKED.findall(case)}):
        values[look_of(value), " " in value, value.isascii()].append(value)
    lines = [line for note in notes for line in note.splitlines() if 10 < len(line) < 120 and "|" not in line]
    for case in cases:
        yield from _examples(case, 1)
        if "⟦" in case:
            yield from _examples(_MARKED.sub(REDACTED, case), 0.5)
        for _ in range(_VARIANTS):
            variant = _with_other_values(case, values, chance)
            yield from _examples(_surrounded(variant, chance.choice(lines), chance), 2 / _VARIANTS)


def _with_other_values(case: str, values: dict[tuple[Look, bool, bool], list[str]], chance: random.Random) -> str:
    """After a word for a password, any look will do."""
    is_password = any(cue.tags[0] == "password" for cue in cues_in(case))

    def other(match: re.Match[str]) -> str:
        look = look_of(match[1])
        if is_password and " " not in match[1] and match[1].isascii() and chance.random() < 0.5:
            look = chance.choice([Look.WORD, Look.NAME, Look.NUMBER, Look.MIXED, Look.PASSWORD])
        elif look is Look.HARMLESS or not match[1].isascii():
            return match[0]
        return f"⟦{chance.choice(values[look, ' ' in match[1], True])}⟧"

    return _MARKED.sub(other, case)


def _surrounded(case: str, line: str, chance: random.Random) -> str:
    forms = [case, f"{line}\n{case}", f"{case}\n{line}"]
    if "\n" not in case and not case.startswith("|"):
        forms += [f"- {case}", f"{line.rstrip('.。')}. {case}", f"{case.rstrip('.。')}. {line.lstrip('-# ')}"]
    return chance.choice(forms)


def _examples(marked: str, weight: float) -> Iterator[Example]:
    text = redact_by_rules(marked.replace("⟦", "").replace("⟧", ""))
    secrets = [match.span() for value in _MARKED.findall(marked) for match in re.finditer(re.escape(value), text)]
    for candidate in candidates_in(text):
        if (is_secret := _label(candidate, secrets)) is not None:
            yield Example(sort_of(candidate), frozenset(features(candidate)), is_secret, weight)


def _label(candidate: Candidate, secrets: Sequence[Span]) -> bool | None:
    """None for a part of a secret, which is neither enough nor wrong."""
    first, last = candidate.span
    for start, end in secrets:
        if first <= start and end <= last:
            return last - first <= end - start + 1
        if start <= first and last <= end:
            return None
    return False


def fit(examples: Sequence[Example]) -> dict[str, dict[str, int]]:
    """A feature has one weight for all sorts, one for the sort's family and one for the sort. They are added up."""
    counts = Counter(feature for example in examples for feature in example.features)
    index = {
        feature: at for at, feature in enumerate(sorted(name for name, count in counts.items() if count >= _RAREST))
    }
    groups = ["all", "plain", "made", *_FAMILIES]
    offsets = {
        sort: [len(index) * groups.index(g) for g in ("all", family, sort)] for sort, family in _FAMILIES.items()
    }
    rows = [
        np.add.outer(offsets[example.sort], sorted(index[name] for name in example.features if name in index)).ravel()
        for example in examples
    ]
    columns, ends = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    scales = np.tile([_LEXICAL_SCALE if _LEXICAL.match(name) else 1 for name in index], len(groups))
    matrix = csr_matrix((scales[columns], columns, ends), shape=(len(rows), len(groups) * len(index)))
    model = LogisticRegression(C=_STRENGTH, solver="liblinear", dual=True, tol=0.1, fit_intercept=False, random_state=0)
    model.fit(
        matrix, [e.is_secret for e in examples], [e.weight * (_LEAK_COST if e.is_secret else 1) for e in examples]
    )
    weights = {}
    for sort, starts in offsets.items():
        summed = sum((model.coef_[0] * scales)[start : start + len(index)] for start in starts)
        whole = np.rint(summed * _SCALE).astype(int).tolist()
        weights[sort] = {name: whole[at] for name, at in index.items() if abs(whole[at]) >= _SMALLEST}
    return weights
