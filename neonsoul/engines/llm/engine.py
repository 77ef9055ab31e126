"""The engine that puts each judgement to a language model."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from neonsoul.core.evidence import Passage, People, Principle, Signal
from neonsoul.core.soul import Candidate
from neonsoul.engines.llm import covering, grouping, judging, portraying
from neonsoul.engines.llm.asker import Asker
from neonsoul.engines.llm.requests import TooLargeError
from neonsoul.engines.protocol import Grouping, Judgement, Portrait

T = TypeVar("T")
_SMALLEST_BATCH = 8


class LanguageModelEngine:
    def __init__(self, asker: Asker, people: People, written: Sequence[Passage], batch_size: int) -> None:
        self._asker = asker
        self._people = people
        self._written = written
        self._size = batch_size

    def judge(self, passages: Sequence[Passage]) -> dict[str, list[Judgement]]:
        return self._shrinking(lambda size: judging.judge(self._asker, passages, self._people, size))

    def group(self, fresh: Sequence[Signal], settled: Sequence[Signal], principles: Sequence[Principle]) -> Grouping:
        return self._shrinking(
            lambda size: grouping.group(self._asker, fresh, settled, principles, self._written, size)
        )

    def covering(self, instructions: Sequence[Principle]) -> dict[str, str]:
        return self._shrinking(lambda size: covering.covering(self._asker, instructions, self._written, size))

    def portray(self, axioms: Sequence[Candidate]) -> Portrait:
        return portraying.portray(self._asker, axioms, self._people)

    def twins(
        self, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], signals: Sequence[Signal]
    ) -> dict[str, str]:
        return grouping.twins(self._asker, axioms, forgotten, self._size)

    def _shrinking(self, work: Callable[[int], T]) -> T:
        """Halve the batches until they fit the model."""
        while True:
            try:
                return work(self._size)
            except TooLargeError:
                if self._size <= _SMALLEST_BATCH:
                    raise
                self._size //= 2
