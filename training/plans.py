"""What each training step trains, on which lines, and for how long."""

from collections.abc import Callable
from dataclasses import dataclass

from neonsoul.engines.models import MULTILINGUAL, READER, VALUES, TrainedModel
from training.corpus import Line


@dataclass(frozen=True)
class Plan:
    model: TrainedModel
    takes: Callable[[Line], bool]
    layers: int
    rank: int
    value_width: int
    epochs: int
    rate: float
    labels: bool = True


def _for_values(line: Line) -> bool:
    """The incident files are left to the reader: they make this encoder no better at finding a line's neighbour."""
    return line.value is not None and not line.chinese and not line.file.startswith("values-incidents")


def _for_reader(line: Line) -> bool:
    return not line.chinese


def _for_multilingual(line: Line) -> bool:
    """A sixth of the English lines lend it their variety."""
    return line.chinese or len(line.text) % 6 == 0


PLANS = {
    plan.model.name: plan
    for plan in (
        Plan(VALUES, _for_values, layers=9, rank=24, value_width=256, epochs=2, rate=7e-4, labels=False),
        Plan(READER, _for_reader, layers=8, rank=20, value_width=128, epochs=2, rate=1.5e-3),
        Plan(MULTILINGUAL, _for_multilingual, layers=8, rank=20, value_width=384, epochs=3, rate=1.5e-3),
    )
}
