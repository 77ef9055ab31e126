"""What the rule reader makes of passages and of pairs of rules. It loads torch only for what is not cached."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from neonsoul.core.evidence import Passage, People, Signal
from neonsoul.core.vocabulary import Speaker
from neonsoul.engines.local.parts import RULES
from neonsoul.engines.local.row_cache import Floats, RowCache
from neonsoul.engines.local.rules.labels import FLAGS, Kind
from neonsoul.engines.local.rules.showing import show, unnamed

if TYPE_CHECKING:
    from neonsoul.engines.local.rules.network import Network


@dataclass(frozen=True)
class RuleOdds:
    """Probabilities. The flags and the clauses' hold if the passage is an instruction."""

    kinds: list[float]  # by `Kind`
    major: float
    widens: float
    needs_lead: float
    replaces: float
    kept: list[float]  # that each clause is part of the rule


class RuleReader:
    def __init__(self, cache: RowCache, people: People) -> None:
        self._cache = cache
        self._people = people
        self._read: dict[str, Passage] = {}  # in this run

    def read_signals(self, signals: Sequence[Signal]) -> dict[str, RuleOdds]:
        """By key. A signal of an earlier run is read without what stood around it."""
        passages = [
            self._read.get(s.key) or Passage.at(s.places[0], Speaker.USER if s.typed else Speaker.AGENT)
            for s in signals
        ]
        return dict(zip((signal.key for signal in signals), self.read(passages), strict=True))

    def read(self, passages: Sequence[Passage]) -> list[RuleOdds]:
        self._read |= {passage.key: passage for passage in passages}
        shown = [show(passage, self._people) for passage in passages]
        rows = self._cache.rows(RULES, "Finding instructions", shown, lambda missing: self._network().read(missing))
        parts = (np.split(row, [len(Kind), len(Kind) + len(FLAGS)]) for row in rows)
        return [RuleOdds(kinds.tolist(), *flags.tolist(), kept=kept.tolist()) for kinds, flags, kept in parts]  # type: ignore[misc]

    def vectors(self, texts: Sequence[str]) -> Floats:
        shown = [unnamed(text, self._people) for text in texts]
        return np.array(self._cache.rows(RULES, "", shown, lambda missing: self._network().vectors(missing)))

    def relations(self, pairs: Sequence[tuple[str, str]]) -> list[Floats]:
        """For each pair, the probability of each `Relation`."""
        shown = [(unnamed(a, self._people), unnamed(b, self._people)) for a, b in pairs]
        return self._cache.rows(RULES, "Comparing instructions", shown, lambda missing: self._network().relate(missing))

    def _network(self) -> "Network":
        from neonsoul.engines.local.hub import model_folder
        from neonsoul.engines.local.rules.network import load_network

        return load_network(model_folder(RULES.base, self._cache.progress))
