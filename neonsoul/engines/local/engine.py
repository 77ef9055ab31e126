"""The engine that needs no key: each judgement comes from the encoders on this machine."""

from collections.abc import Sequence

from neonsoul.core.evidence import Passage, People, Principle, Signal
from neonsoul.core.progress import Progress
from neonsoul.core.soul import Candidate
from neonsoul.engines.local import grouping, judging, portraying, screen
from neonsoul.engines.local.languages import is_known_language
from neonsoul.engines.local.senses import Senses
from neonsoul.engines.local.twins import twins
from neonsoul.engines.protocol import Grouping, Judgement, Portrait, Usage
from neonsoul.store.cache import Caches


class LocalEngine:
    def __init__(self, people: People, caches: Caches, progress: Progress, usage: Usage) -> None:
        self._people = people
        self._senses = Senses(caches.generalization, progress)
        self._usage = usage

    def judge(self, passages: Sequence[Passage]) -> dict[str, Judgement]:
        self._usage.poorly_handled += sum(not is_known_language(passage.text) for passage in passages)
        survivors = screen.survivors(passages, screen.FOR_READER, self._people)
        self._usage.screened_out += len(passages) - len(survivors)
        return judging.judge(self._senses, survivors, self._people)

    def group(self, fresh: Sequence[Signal], settled: Sequence[Signal], principles: Sequence[Principle]) -> Grouping:
        return grouping.group(self._senses, fresh, settled, principles, self._people)

    def portray(self, axioms: Sequence[Candidate]) -> Portrait:
        return portraying.portray(self._senses, axioms, self._people)

    def twins(
        self, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], signals: Sequence[Signal]
    ) -> dict[str, str]:
        return twins(self._senses, axioms, forgotten, signals)
