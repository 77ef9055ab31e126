"""Traits and mood. Both are replayed from the memories, so tuning the rule rewrites their history."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from neonsoul.core.clock import DAY, HOUR
from neonsoul.core.likeness import NearCopies
from neonsoul.core.settings import Evolution
from neonsoul.core.text import skeleton
from neonsoul.memory.graph import Baseline, CitedMemory

USUAL_TRAITS = dict.fromkeys(("empathy", "patience", "analytical", "curiosity", "directness", "playfulness"), 0.5)


class Step(Struct, frozen=True):
    """One change of one trait, and the memory behind it."""

    time: int
    trait: str
    change: float
    value: float
    memory: str
    because: str
    source: str


class Personality(Struct, frozen=True):
    start: dict[str, float]
    traits: dict[str, float]
    steps: list[Step]
    last_evolution: int

    def strongest(self, count: int) -> list[str]:
        return sorted(self.traits, key=lambda trait: -self.traits[trait])[:count]


class Mood(Struct, frozen=True):
    valence: float
    intensity: float


def evolve(memories: Sequence[CitedMemory], baseline: Baseline, rule: Evolution) -> Personality:
    """Each memory moves a trait by rate × importance × intensity, less as the trait nears its bound."""
    start = baseline.traits or USUAL_TRAITS | rule.traits
    traits, steps, moved = dict(start), [], defaultdict[tuple[int, str], float](float)
    for memory, lines in _without_repeats(memories):
        if memory.creation_date <= baseline.until or not rule.bound:
            continue
        less = " ".join(str(fragment.context.get("calls_for_less", "")) for fragment in memory.fragments).split()
        pull = rule.rate * memory.importance_score * memory.emotional_signature.intensity
        time, source = memory.creation_date, f"{lines[0].file}:{lines[0].line}"
        for trait in (name for name in dict.fromkeys(memory.metadata.personality_influence) if name in traits):
            sign = -1 if trait in less else 1
            room = abs(min(max(start[trait] + sign * rule.bound, 0), 1) - traits[trait])
            size = min(pull * min(room / rule.bound, 1), rule.daily - moved[time // DAY, trait], room)
            if (size := int(size * 10_000 + 1e-6) / 10_000) > 0:
                traits[trait] = round(traits[trait] + sign * size, 4)
                moved[time // DAY, trait] += size
                steps.append(Step(time, trait, sign * size, traits[trait], memory.id, memory.core_memory, source))
    return Personality(start, traits, steps, steps[-1].time if steps else max(baseline.until, 0))


def _without_repeats(memories: Sequence[CitedMemory]) -> Iterator[CitedMemory]:
    """Those that hold a sentence which is no copy, or near copy, of an earlier one."""
    near, exact = NearCopies(), set[tuple[str, ...]]()
    for memory, lines in memories:
        pairs = zip(memory.fragments, lines, strict=True)
        said = [line.quote or f.content for f, line in pairs if f.type == "observation"] or [memory.core_memory]
        new = [text for text in said if tuple(skeleton(text)) not in exact and not near.family_of(text)]
        for text in new:
            near.add(memory.id, text)
            exact.add(tuple(skeleton(text)))
        if new:
            yield memory, lines


def mood_at(time: int, memories: Sequence[CitedMemory], rule: Evolution) -> Mood:
    """Each memory weighs its intensity, halved with every half-life since."""
    calm, total, signed = 1.0, 0.0, 0.0
    for memory in (memory for memory, _ in memories if memory.creation_date <= time):
        half_lives = (time - memory.creation_date) / (rule.mood_hours * HOUR)
        weight = memory.emotional_signature.intensity * 0.5**half_lives
        calm *= 1 - weight
        total += weight
        signed += weight * memory.emotional_signature.valence
    return Mood(valence=round((1 - calm) * signed / total, 3) + 0.0 if total else 0.0, intensity=round(1 - calm, 3))
