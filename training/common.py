"""The last steps of the two remark models: a short further pass, with common statements and whole conversations.

The other data is mostly long and particular, and leaves the models unsure of "I prefer tea" and "I moved to Oslo".
"""

import random
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from benchmarks.marked import Mark, Talk, read_talks
from neonsoul.core.sentences import sentences_in
from neonsoul.engines.local.remarks.labels import FRAMED
from training.claims import Block, train_claims
from training.encoders import SEED
from training.remarks import LASTING, Sentence, Turn, train_remarks

_BLOCKS_A_MATTER, _SENTENCES = 14, 1300
_PLACES = ("USER.md > Preferences", "USER.md", "MEMORY.md > About OWNER")
_TAG_OF = {"d": "decision", "f": "fact", "r": "person", "t": "thread"}
_Lines = dict[str, list[str]]


class _Matter(NamedTuple):
    kind: str  # `one` or `many`
    tag: str  # with its marks
    name: str
    values: list[str]
    templates: _Lines


def _sections() -> dict[str, _Lines]:
    """By their title lines, each with a number after it, since titles may repeat."""
    sections = {}
    for number, text in enumerate(Path(__file__).with_name("common.txt").read_text(encoding="utf-8").split("\n# ")[1:]):
        title, *lines = text.strip().splitlines()
        sections[f"{title}\n{number}"] = {sign: said.split(" | ") for sign, said in (s.split(": ", 1) for s in lines)}
    return sections


def _titled(start: str) -> dict[str, _Lines]:
    titles = ((title.partition("\n")[0], lines) for title, lines in _sections().items())
    return {title.removeprefix(start): lines for title, lines in titles if title.startswith(start)}


def _matters() -> Iterator[_Matter]:
    shared = _titled("wordings: ")
    for title, lines in _sections().items():
        if title.startswith(("one ", "many ")):
            head, _, rest = title.partition("\n")[0].partition(": ")
            (kind, tag, wordings), (name, values) = head.split(" "), rest.split(" = ")
            yield _Matter(kind, tag, name, values.split(" | "), lines or shared[wordings])


def _block(matter: _Matter, rng: random.Random) -> Block:
    a, b = rng.sample(matter.values, 2)

    def said(sign: str, value: str, most: int) -> list[str]:
        templates = matter.templates.get(sign, [])
        return [template.format(value) for template in rng.sample(templates, min(most, len(templates)))]

    usual = rng.choice(matter.templates["a"][:3])
    wordings = {"a": [usual.format(a), *said("a", a, 2)], "b": [usual.format(b), *said("a", b, 1)]}
    wordings |= {"a>b": said(">", b, 2), "-a": said("-", a, 1), "+": said("+", rng.choice((a, b)), 2)}
    return matter.kind, {sign: list(dict.fromkeys(texts)) for sign, texts in wordings.items() if texts}


def _users() -> list[list[Talk]]:
    return [read_talks(path) for path in sorted(Path(__file__).with_name("changes").glob("train/*.txt"))]


def _linked_blocks(talks: list[Talk]) -> list[Block]:
    """One for each claim of a user that a later one replaces, repeats or stands beside."""
    marks = {mark.id: mark for talk in talks for mark in talk.marks if mark.id}
    blocks: list[Block] = []
    for mark in (mark for mark in marks.values() if mark.link in ("replaces", "beside", "repeats")):
        if not marks[mark.earlier].link:
            both = [marks[mark.earlier].text, mark.text]
            wordings = {"a": both} if mark.link == "repeats" else {"a": both[:1], "b": both[1:]}
            blocks.append(("one" if mark.link == "replaces" else "many", wordings))
    return list({wordings["a"][0]: (kind, wordings) for kind, wordings in blocks}.values())


def _marked_turns(talk: Talk) -> Iterator[Turn]:
    for (_, before), (role, said) in pairwise([("", ""), *talk.turns]):
        if role == "user":
            marked = ((text, next((m for m in talk.marks if m.text in text), None)) for text in sentences_in(said))
            yield Turn(before, [_marked(text, mark) for text, mark in marked])


def _marked(text: str, mark: Mark | None) -> Sentence:
    if mark is None or mark.framed:
        return Sentence(FRAMED if mark else "none", "", text)
    tag = "done" if mark.link == "closes" else _TAG_OF.get(mark.id[:1], LASTING)
    return Sentence(tag, {"global": "*?", "project": "?"}.get(mark.scope), text)


def finish_claims() -> None:
    """Each list of blocks has a matter once, so that any two of its blocks can hold together."""
    rng, matters, lists = random.Random(SEED), list(_matters()), []
    for _ in range(_BLOCKS_A_MATTER):
        blocks, seen = [], set[str]()
        for matter in rng.sample(matters, len(matters)):
            if seen.isdisjoint(about := {matter.name.split()[-1], *matter.values}):
                blocks.append(_block(matter, rng))
                seen |= about
        lists.append(blocks)
    train_claims(further=[*lists, *2 * list(map(_linked_blocks, _users()))])


def _sentence(tag: str, text: str) -> Sentence:
    return Sentence(name := tag.rstrip("*!"), tag.removeprefix(name), text)


def finish_remarks() -> None:
    rng, matters = random.Random(SEED), list(_matters())
    (frames,), whole = _titled("frames: ").values(), _titled("sentences: ")
    turns = []
    for _ in range(_SENTENCES):
        matter = rng.choice(matters)
        plain = matter.templates["a"]
        template = rng.choice(rng.choice([plain[:3], plain, matter.templates.get(">", plain)]))
        turns.append(Turn("", [_sentence(matter.tag, template.format(rng.choice(matter.values)))]))
    wishes = [*whole["like*"]["a"], *whole["like!"]["a"]]
    for _ in range(_SENTENCES // 4):
        frame, wish = Sentence("none", "", rng.choice(frames["before"])), rng.choice(wishes)
        turns.append(Turn("", [frame, Sentence(FRAMED, "", wish)]))
        if wish.isascii() and rng.random() < 0.4:
            turns.append(Turn("", [Sentence(FRAMED, "", f"{wish.rstrip('.')} {rng.choice(frames['ends'])}")]))
    turns += 5 * [Turn("", [_sentence(tag, text)]) for tag, lines in whole.items() for text in lines["a"]]
    for tag, lines in _titled("notes: ").items():
        turns += [Turn("", [_sentence(tag, text)], place) for text in lines["a"] for place in _PLACES]
    turns += 3 * [turn for talks in _users() for talk in talks for turn in _marked_turns(talk)]
    train_remarks(further=turns)
