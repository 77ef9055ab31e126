"""The engine that needs no key: each judgement comes from the encoders on this machine."""

from collections.abc import Sequence

from neonsoul.core.evidence import Passage, People, Principle, Signal
from neonsoul.core.progress import Progress, silent
from neonsoul.core.soul import Candidate
from neonsoul.engines.local import grouping, judging
from neonsoul.engines.local.models import READER, VALUES, existing_folder, model_folder
from neonsoul.engines.local.rows import RowCache
from neonsoul.engines.local.rules.merging import covering
from neonsoul.engines.local.rules.reader import RuleReader
from neonsoul.engines.local.values.reader import ValueReader
from neonsoul.engines.local.values.similarity import match_forgotten
from neonsoul.engines.protocol import Grouping, Judgement, Portrait, Usage
from neonsoul.store.cache import Caches


class LocalEngine:
    def __init__(
        self, people: People, written: Sequence[Passage], caches: Caches, progress: Progress, usage: Usage
    ) -> None:
        cache = RowCache(caches.generalization, progress)
        self._people = people
        self._written = written
        self._values = ValueReader(cache)
        self._rules = RuleReader(cache, people)
        self._usage = usage

    def judge(self, passages: Sequence[Passage]) -> dict[str, list[Judgement]]:
        return judging.judge(self._values, self._rules, passages, self._people, self._usage)

    def group(self, fresh: Sequence[Signal], settled: Sequence[Signal], principles: Sequence[Principle]) -> Grouping:
        return grouping.group(self._values, self._rules, fresh, settled, principles, self._people)

    def covering(self, instructions: Sequence[Principle]) -> dict[str, str]:
        return covering(self._rules, instructions, self._written)

    def portray(self, axioms: Sequence[Candidate]) -> Portrait:
        """It has no generator, so it adds no word to what the memory says."""
        return Portrait({}, None, ())

    def twins(
        self, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], signals: Sequence[Signal]
    ) -> dict[str, str]:
        return match_forgotten(self._values, axioms, forgotten, signals)


def probe_models(sample: str) -> list[str]:
    """The base models for English that are yet to be downloaded. If there are none, run them on the sample."""
    if missing := [model.base for model in (READER, VALUES) if not existing_folder(model.base)]:
        return missing
    from neonsoul.engines.local.values.network import load_network

    for model in (READER, VALUES):
        next(load_network(model, model_folder(model.base, silent)).read([sample]))
    return []
