"""What the rule reader learns from: the marked notes, the pairs, and some lines of the value corpus."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import combinations, product
from pathlib import Path

from neonsoul.core.evidence import Passage, People, Place, Setting
from neonsoul.core.markup import plain
from neonsoul.core.text import stems, words
from neonsoul.core.vocabulary import Speaker
from neonsoul.engines.local.rules.inputs import RuleInput, RuleKind, RuleRelation, rule_input, with_roles
from neonsoul.engines.local.rules.wording import clauses_in
from training.corpus import Corpus
from training.marked_notes import Marked, held_out

PAIRS = Path(__file__).with_name("pairs")
_KINDS = {
    "": RuleKind.NONE,
    "M": RuleKind.INSTRUCTION,
    "m": RuleKind.INSTRUCTION,
    "W": RuleKind.WITHDRAWAL,
    "T": RuleKind.TASK,
    "L": RuleKind.LESSON,
    "K": RuleKind.FEEDBACK,
    "X": RuleKind.OUTSIDER,
}
# The value corpus does not say who the owner is, so some of its lines may be of several kinds. With how many to take.
_FROM_CORPUS = {
    "s": ((RuleKind.LESSON, RuleKind.NONE), 1200),
    "c": ((RuleKind.NONE, RuleKind.LESSON, RuleKind.OUTSIDER), 400),
    "e": ((RuleKind.INSTRUCTION, RuleKind.FEEDBACK), 600),
    "u": ((RuleKind.INSTRUCTION, RuleKind.FEEDBACK), 300),
    "x": ((RuleKind.TASK, RuleKind.FEEDBACK, RuleKind.NONE), 150),
    "d": ((RuleKind.INSTRUCTION, RuleKind.WITHDRAWAL), 200),
    "n": ((RuleKind.NONE, RuleKind.TASK, RuleKind.OUTSIDER), 1500),
    "p": ((RuleKind.NONE,), 150),
    "f": ((RuleKind.NONE,), 200),
    "i": ((RuleKind.OUTSIDER,), 100),
}


@dataclass(frozen=True)
class Example:
    entry: RuleInput
    kinds: tuple[RuleKind, ...]  # it is one of these
    held_out: bool
    flags: tuple[bool, ...] = ()  # known only for an instruction
    kept: tuple[bool, ...] = ()  # for each clause, whether it states the rule


@dataclass(frozen=True)
class Pair:
    earlier: str
    later: str
    relation: RuleRelation
    held_out: bool


def note_examples(marked: Sequence[Marked]) -> Iterator[Example]:
    for one in marked:
        mark, kind = one.mark, _KINDS[one.mark.kind]
        flags = (
            (mark.kind == "M", mark.widens, mark.needs_lead, bool(mark.replaces))
            if kind is RuleKind.INSTRUCTION
            else ()
        )
        kept = _kept(one.passage.text, mark.span) if mark.span else ()
        yield Example(rule_input(one.passage, one.people), (kind,), held_out(one.workspace), flags, kept)


def corpus_examples(corpus: Corpus, marked: Sequence[Marked]) -> Iterator[Example]:
    """Each line is put in a day's notes, under the heading of some unmarked line there."""
    rng = random.Random(0)
    headings = sorted({m.passage.setting.headings for m in marked if m.passage.place.day and m.workspace[:2] == "en"})
    headings = [text for text in headings if not re.search("(?i)feedback|said|rule|from|correct|prefer", text)]
    for prefix, (kinds, count) in _FROM_CORPUS.items():
        lines = [line for line in corpus.lines if line.prefix == prefix]
        for line in random.Random(prefix).sample(lines, min(count, len(lines))):
            place, typed = Place("memory/2026-01-01.md", 1, 1, "", line.text, date(2026, 1, 1)), prefix == "u"
            setting = Setting("" if typed or rng.random() < 0.3 else rng.choice(headings))
            passage = Passage.at(place, Speaker.USER if typed else Speaker.AGENT, setting)
            yield Example(rule_input(passage, People()), kinds, False)


def _kept(text: str, span: str) -> tuple[bool, ...]:
    """A clause is kept if more than a word of the marked stretch lies in it."""
    clauses, marked = ["".join(words(clause.text)) for clause in clauses_in(text)], "".join(words(plain(span)))
    if (start := "".join(clauses).find(marked)) < 0:
        return ()
    kept, position = [], 0
    for clause in clauses:
        shared = min(position + len(clause), start + len(marked)) - max(position, start)
        kept.append(shared >= min(len(clause), len(marked), 6))
        position += len(clause)
    return tuple(kept)


def written_pairs() -> Iterator[Pair]:
    """`pairs/README.md` gives their format. A line is also set against other rules of its file."""
    rng = random.Random(0)
    for path in sorted(PAIRS.glob("*.txt")):
        blocks = {text: _rows(text) for text in path.read_text(encoding="utf-8").strip().split("\n\n")}
        for text, rows in blocks.items():
            same, apart = rows["="], held_out(text)
            # Notes often say a rule twice over in one line, once as a ban. That is no reversal.
            twice = f"{same[-1].rstrip('.。')}{rng.choice((' — ', '. ', '; '))}{same[-2]}"
            strangers = [line for other, its in blocks.items() if other != text for line in its["="]]
            by_relation = {
                RuleRelation.SAME: [*combinations(same, 2), *product(same[:2], [twice])],
                RuleRelation.REPLACES: list(product(same[:8], rows["!"])),
                RuleRelation.OTHER: [
                    *product(same[:8], rows["-"]),
                    *((a, rng.choice(strangers)) for a in (*same, twice)),
                ],
            }
            for relation, pairs in by_relation.items():
                yield from (Pair(a, b, relation, apart) for a, b in pairs)


def _rows(block: str) -> dict[str, list[str]]:
    rows = defaultdict(list)
    for row in block.strip().splitlines():
        rows[row[0].replace("#", "=")].append(plain(row[2:]))
    return rows


def note_pairs(marked: Sequence[Marked]) -> Iterator[Pair]:
    """Each rule with its repeats and what replaces it, with the two others that share most words, and with any two."""
    rng, workspaces = random.Random(0), defaultdict(list)
    for one in (one for one in marked if one.mark.span):
        clauses, kept = clauses_in(one.passage.text), _kept(one.passage.text, one.mark.span)
        text = "".join(clause.text for clause, keep in zip(clauses, kept, strict=False) if keep).strip()
        if text:
            workspaces[one.workspace].append((with_roles(text, one.people), one.mark))
    for name, rules in workspaces.items():
        for text, mark in rules:
            others = []
            for other, its in rules:
                if mark.rule and its.replaces == mark.rule:
                    yield Pair(text, other, RuleRelation.REPLACES, held_out(name))
                elif mark.rule and its.rule == mark.rule and other != text:
                    yield Pair(text, other, RuleRelation.SAME, held_out(name))
                elif its.rule != mark.rule and not (its.rule and its.rule == mark.replaces):
                    others.append(other)
            rng.shuffle(others)
            nearest = sorted(others, key=lambda other: -len(stems(text) & stems(other)))[:2]
            yield from (
                Pair(text, other, RuleRelation.OTHER, held_out(name)) for other in dict.fromkeys(nearest + others[:2])
            )
