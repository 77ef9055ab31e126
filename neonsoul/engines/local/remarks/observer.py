"""Turning the model's probabilities into remarks, by thresholds chosen on `tune/`."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from neonsoul.core.markup import plain
from neonsoul.core.progress import Progress
from neonsoul.core.text import clip, terms, word_count, words
from neonsoul.engines import cues
from neonsoul.engines.cues import OF_THE_USER
from neonsoul.engines.local.lexicon import is_common
from neonsoul.engines.local.remarks import labels
from neonsoul.engines.local.remarks.labels import CLOSES_PLAY, FRAMED, MARKS, OPENS_PLAY, TAGS, VAGUE, InContext, Role
from neonsoul.engines.local.remarks.relations import relations_among
from neonsoul.engines.local.remarks.statements import entry_of_note, points_back, statement_of
from neonsoul.engines.local.rows import Floats, batches
from neonsoul.engines.observer import (
    OWNER,
    Claim,
    Observed,
    Relation,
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
_OF_THE_WORK = (RemarkKind.DECISION, RemarkKind.THREAD, RemarkKind.DONE)  # a role-play has usually ended by then
_NOTHING, _FRAMED, _IN_A_NOTE = 0.12, 0.6, 4.0  # the weights of each doubt, against that of a lasting kind
_WEAK, _KEPT = 0.1, 0.6  # a weak remark counts only if it turns out to repeat or reverse something
_FRAMED_AT, _PLAY_AT, _PLAY_TURNS = 0.7, 0.3, 4
_EVERYWHERE, _FACT_EVERYWHERE, _PERSONAL = 0.98, 0.995, 0.25  # a fact about the person is often about one of their jobs
_MARKED_FEELING = 0.45  # a valence
_INTRODUCED = re.compile(r"(.+?(?::(?= )|：)) ?(.+)")
_A_BAN = re.compile(r"(?:please )?(?:never|don['’]?t|do not|stop) ", re.IGNORECASE)  # an order is no taste
_LONGEST = 300  # characters of a statement


class Reading(NamedTuple):
    """Probabilities, by the names in `labels`."""

    chance: dict[str, float]
    valence: float

    @classmethod
    def of(cls, rows: Floats) -> "Reading":
        """From a sentence's three `_views`. Whether it is framed shows only in the two that have its neighbours."""
        tags = np.log(rows[:, : len(TAGS)] + 1e-6)
        odds = tags - np.log(rows[:, 1 : len(RemarkKind)].sum(1, keepdims=True) + 1e-6)  # against a lasting kind
        raised = np.exp([odds[:, 0].mean(), *odds[:2, 1:].mean(0)])
        *marks, valence = rows[:2, len(TAGS) :].mean(0).tolist()
        return cls(dict(zip((*TAGS, *MARKS), [*(raised / raised.sum()).tolist(), *marks], strict=True)), valence)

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
        shown = [view for talk in turns for turn in talk for one in _in_context(turn) for view in _views(one)]
        rows = (
            Reading.of(np.array(three)) for three in batches(read_remarks(shown, self._progress) if shown else [], 3)
        )
        return [Observed(tuple(_remarks([[(one, next(rows)) for one in turn] for turn in talk]))) for talk in turns]

    def relate(self, lists: Sequence[tuple[Sequence[Claim], int]]) -> list[list[Relation]]:
        return [relations_among(claims, first, self._progress) for claims, first in lists]


def _views(whole: InContext) -> list[InContext]:
    """With its turn, with its next neighbours, and alone. A long turn by itself drowns a short sentence."""
    near = tuple(pair for pair in whole.around if pair[0] not in (Role.EARLIER, Role.LATER))
    alone = tuple(pair for pair in near if pair[0] is Role.PLACE)
    return [whole, whole._replace(around=near), whole._replace(around=alone)]


def _in_context(turn: Sequence[Sentence]) -> list[InContext]:
    texts = [plain(sentence.text) for sentence in turn]
    if turn[0].place:
        return [labels.in_note(text, turn[0].place) for text in texts]
    read = []
    for number, text in enumerate(texts):
        introduced = _INTRODUCED.fullmatch(text)  # what follows a colon is read with what introduces it
        parts = introduced.groups() if introduced and min(map(word_count, introduced.groups())) > 2 else (text,)
        read.append(
            labels.in_turn([*texts[:number], *parts, *texts[number + 1 :]], number + len(parts) - 1, turn[0].after)
        )
    return read


def _remarks(turns: Sequence[Sequence[tuple[Sentence, Reading]]]) -> Iterator[Remark]:
    """A role-play lasts until the user ends it, or for some turns."""
    play_ends = 0
    for number, turn in enumerate(turns):
        for position, (sentence, reading) in enumerate(turn):
            if reading.chance[OPENS_PLAY] >= _PLAY_AT and not sentence.place:
                play_ends = number + _PLAY_TURNS
            elif reading.chance[CLOSES_PLAY] >= _PLAY_AT:
                play_ends = 0
            elif sentence.seen or (number < play_ends and reading.kind not in _OF_THE_WORK):
                continue
            elif remark := _remark(sentence, reading, position):
                yield remark


def _remark(sentence: Sentence, reading: Reading, position: int) -> Remark | None:
    text, kind, confidence = sentence.text, reading.kind, reading.confidence(in_a_note=bool(sentence.place))
    if kind is RemarkKind.TASTE and _A_BAN.match(text) and not sentence.place:
        kind = RemarkKind.DISLIKE
    leans = reading.chance["leans"] >= 0.5
    if reading.framed >= _FRAMED_AT or len(words(text)) < 2 or points_back(text) or (leans and not position):
        return None
    if confidence < _KEPT and abs(reading.valence) >= _MARKED_FEELING and not sentence.place:
        kind = RemarkKind.NONE if confidence < 3 * _WEAK else kind
    elif confidence < _WEAK:
        return None
    entry = (
        entry_of_note(plain(text), kind, sentence.place) if sentence.place else (kind, statement_of(plain(text), kind))
    )
    if entry is None:
        return None
    return Remark(
        sentence.key,
        entry[0],
        clip(entry[1], _LONGEST),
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
    sure = chance >= (_EVERYWHERE if reading.kind in OF_THE_USER else _FACT_EVERYWHERE)
    return "everywhere" if sure and not cues.names_the_project(text) else "unsure"


def _topic(text: str) -> str:
    """The text's most particular word: one outside the everyday ones, or else the longest."""

    def rank(term: str) -> tuple[bool, bool, int]:
        return len(term) > 3 and not is_common(term), not term.endswith(("ly", "ing", "ed")), len(term)

    return max((term for term in terms(text) if not term.isdigit()), key=rank, default="")
