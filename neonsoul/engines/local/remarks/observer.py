"""Turning the two models' probabilities into remarks and relations, by thresholds chosen on `tune/`."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from neonsoul.core.markup import plain
from neonsoul.core.progress import Progress
from neonsoul.core.text import clip, stems, terms, words
from neonsoul.engines import cues
from neonsoul.engines.cues import OF_THE_USER
from neonsoul.engines.local.lexicon import is_common
from neonsoul.engines.local.remarks import labels
from neonsoul.engines.local.remarks.labels import CLOSES_PLAY, FRAMED, MARKS, OPENS_PLAY, TAGS, VAGUE, InContext
from neonsoul.engines.local.remarks.statements import statement_of
from neonsoul.engines.local.rows import Floats
from neonsoul.engines.observer import (
    OWNER,
    Claim,
    Observed,
    Relation,
    RelationKind,
    Remark,
    RemarkKind,
    Scope,
    Sentence,
)

_FAMILIES = (  # of kinds that are easily confused
    OF_THE_USER,
    (RemarkKind.DECISION, RemarkKind.FACT, RemarkKind.PERSON),
    (RemarkKind.THREAD,),
    (RemarkKind.DONE,),
)
_NOTHING, _FRAMED, _IN_A_NOTE = 0.25, 1.5, 3.0  # the weights of each doubt, against that of a lasting kind
_WEAK, _KEPT = 0.1, 0.6  # a weak remark counts only if it turns out to repeat or reverse something
_FRAMED_AT, _PLAY_AT, _PLAY_TURNS = 0.4, 0.7, 6
_EVERYWHERE, _PERSONAL = 0.97, 0.5
_MARKED_FEELING = 0.45  # a valence
_LONGEST = 300  # characters of a statement
_SAME, _REVERSES, _CONFLICT, _CLOSES = 0.7, 0.85, 0.35, 0.7


class Reading(NamedTuple):
    """Probabilities, by the names in `labels`."""

    chance: dict[str, float]
    valence: float

    @classmethod
    def of(cls, row: Floats) -> "Reading":
        return cls(dict(zip((*TAGS, *MARKS), row[:-1].tolist(), strict=True)), float(row[-1]))

    @property
    def kind(self) -> RemarkKind:
        family = max(_FAMILIES, key=lambda kinds: sum(self.chance[kind] for kind in kinds))
        return max(family, key=self.chance.__getitem__)

    @property
    def framed(self) -> float:
        return sum(self.chance[tag] for tag in (FRAMED, OPENS_PLAY, CLOSES_PLAY, VAGUE))

    def confidence(self, *, in_a_note: bool) -> float:
        nothing = self.chance[RemarkKind.NONE]
        lasting = max(1 - nothing - self.framed, 1e-6)
        return lasting / (lasting + (_IN_A_NOTE if in_a_note else _NOTHING) * nothing + _FRAMED * self.framed)


class LocalObserver:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def observe(self, talks: Sequence[tuple[Sequence[Sentence], Sequence[str]]]) -> list[Observed]:
        from neonsoul.engines.local.remarks.network import read_remarks

        turns = [[list(turn) for _, turn in groupby(sentences, lambda one: one.turn)] for sentences, _ in talks]
        shown = [one for talk in turns for turn in talk for one in _in_context(turn)]
        rows = map(Reading.of, read_remarks(shown, self._progress) if shown else ())
        return [Observed(tuple(_remarks([[(one, next(rows)) for one in turn] for turn in talk]))) for talk in turns]

    def relate(self, lists: Sequence[tuple[Sequence[Claim], int]]) -> list[list[Relation]]:
        return [_relations(claims, first, self._progress) for claims, first in lists]


def _in_context(turn: Sequence[Sentence]) -> list[InContext]:
    texts = [plain(sentence.text) for sentence in turn]
    if turn[0].place:
        return [labels.in_note(text, turn[0].place) for text in texts]
    return [labels.in_turn(texts, number, turn[0].after) for number in range(len(turn))]


def _remarks(turns: Sequence[Sequence[tuple[Sentence, Reading]]]) -> Iterator[Remark]:
    """A role-play lasts until the user ends it, or for some turns."""
    play_ends = 0
    for number, turn in enumerate(turns):
        for position, (sentence, reading) in enumerate(turn):
            if reading.chance[OPENS_PLAY] >= _PLAY_AT and not sentence.place:
                play_ends = number + _PLAY_TURNS
            elif reading.chance[CLOSES_PLAY] >= 1 - _PLAY_AT:
                play_ends = 0
            elif number >= play_ends and not sentence.seen and (remark := _remark(sentence, reading, position)):
                yield remark


def _remark(sentence: Sentence, reading: Reading, position: int) -> Remark | None:
    text, kind, confidence = sentence.text, reading.kind, reading.confidence(in_a_note=bool(sentence.place))
    leans = reading.chance["leans"] >= 0.5
    if reading.framed >= _FRAMED_AT or len(words(text)) < 2 or (leans and not position):
        return None
    if confidence < _KEPT and abs(reading.valence) >= _MARKED_FEELING and not sentence.place:
        kind = RemarkKind.NONE if confidence < 3 * _WEAK else kind
    elif confidence < _WEAK:
        return None
    return Remark(
        sentence.key,
        kind,
        clip(statement_of(plain(text), kind, of_a_note=bool(sentence.place)), _LONGEST),
        round(reading.valence, 2),
        cues.feeling_of(text, reading.valence),
        _topic(text.replace(OWNER, "")),
        cues.detail_of(text, kind),
        cues.tone_of(text, kind),
        confidence=round(confidence, 2),
        scope=_scope(text, reading),
        permits=reading.chance["permission"] >= 0.3,
        leans=leans,
    )


def _scope(text: str, reading: Reading) -> Scope:
    chance = reading.chance["everywhere"]
    if reading.kind in (RemarkKind.THREAD, RemarkKind.DONE) or chance < _PERSONAL:
        return "project"
    return "everywhere" if chance >= _EVERYWHERE and not cues.names_the_project(text) else "unsure"


def _topic(text: str) -> str:
    """The text's most particular word: one outside the everyday ones, or else the longest."""

    def rank(term: str) -> tuple[bool, bool, int]:
        return len(term) > 3 and not is_common(term), not term.endswith(("ly", "ing", "ed")), len(term)

    return max((term for term in terms(text) if not term.isdigit()), key=rank, default="")


def _relations(claims: Sequence[Claim], first: int, progress: Progress) -> list[Relation]:
    """Each new claim repeats at most one earlier one, and is at odds with at most one."""
    rivals = {later: range(later) for later in range(max(first, 1), len(claims))}
    if not rivals:
        return []
    from neonsoul.engines.local.remarks.network import compare_claims

    texts = [plain(claim.quote or claim.text) for claim in claims]
    relations, gone = [], set[int]()
    for later, compared in groupby(compare_claims(texts, rivals, progress).items(), lambda pair: pair[0][1]):
        chances = {earlier: row.tolist() for (earlier, _), row in compared if earlier not in gone}
        found = [
            (chance, Relation(later, earlier, kind))
            for earlier, (_, same, replaces) in chances.items()
            for chance, kind in _verdict(claims[earlier], claims[later], same, replaces)
        ]
        for kinds in (("same",), ("reverses", "conflict")):
            if of_kind := [pair for pair in found if pair[1].kind in kinds]:
                relations.append(best := max(of_kind, key=lambda pair: pair[0])[1])
                if best.kind == "reverses":
                    gone.add(best.earlier)
    return relations


def _verdict(earlier: Claim, later: Claim, same: float, replaces: float) -> Iterator[tuple[float, RelationKind]]:
    was, now = (words(claim.quote or claim.text) for claim in (earlier, later))
    if was == now:
        yield 1.0, "same"
    elif later.kind is RemarkKind.DONE and earlier.kind is RemarkKind.THREAD:
        if same + replaces >= _CLOSES:
            yield same + replaces, "reverses"
    elif same >= _SAME and not _other_value(was, now):
        yield same, "same"
    else:
        chance = same + replaces if _other_value(was, now) else replaces
        if {earlier.detail, later.detail} == {"low", "high"} and chance >= _CONFLICT:
            chance = max(chance, _REVERSES)
        if chance >= _CONFLICT:
            yield chance, "reverses" if chance >= _REVERSES else "conflict"


def _other_value(was: list[str], now: list[str]) -> bool:
    """Whether they have other numbers, or are one sentence but for one thing or the order. That is never the same."""
    numbers = [{word for word in said if any(map(str.isdigit, word))} for said in (was, now)]
    if (all(numbers) and numbers[0] != numbers[1]) or sorted(was) == sorted(now):
        return True
    changes = SequenceMatcher(None, was, now).get_opcodes()
    swapped = [
        (stems(" ".join(was[a:b])), stems(" ".join(now[c:d]))) for tag, a, b, c, d in changes if tag == "replace"
    ]
    kept = sum(b - a for tag, a, b, _, _ in changes if tag == "equal")
    return (
        2 * kept >= max(len(was), len(now))
        and len(swapped) == 1
        and all(swapped[0])
        and swapped[0][0].isdisjoint(swapped[0][1])
    )
