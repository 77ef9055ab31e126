"""Traits and mood. Both are replayed from the memories, so tuning the rule rewrites their history."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from neonsoul.core.clock import DAY, HOUR
from neonsoul.core.likeness import NearCopies
from neonsoul.core.settings import Evolution
from neonsoul.core.text import skeleton
from neonsoul.memory.graph.shapes import Baseline
from neonsoul.memory.graph.store import Cited

USUAL_TRAITS = dict.fromkeys(("empathy", "patience", "analytical", "curiosity", "directness", "playfulness"), 0.5)


class Step(Struct, frozen=True, kw_only=True):
    """One change of one trait, and the memory behind it."""

    time: int
    trait: str
    change: float
    value: float
    memory: str
    because: str
    source: str


class Personality(Struct, frozen=True, kw_only=True):
    start: dict[str, float]
    traits: dict[str, float]
    steps: list[Step]
    last_evolution: int

    def strongest(self, count: int) -> list[str]:
        return sorted(self.traits, key=lambda trait: -self.traits[trait])[:count]


class Mood(Struct, frozen=True, kw_only=True):
    valence: float
    intensity: float


def evolve(memories: Sequence[Cited], baseline: Baseline, rule: Evolution) -> Personality:
    """Each memory moves a trait by rate × importance × intensity, less as the trait nears its bound."""
    start = baseline.traits or USUAL_TRAITS | rule.traits
    traits, steps, moved = dict(start), [], Counter[tuple[int, str]]()
    known, exact = NearCopies(), set()
    for memory, citations in memories:
        said = [
            c.quote or f.content for f, c in zip(memory.fragments, citations, strict=True) if f.type == "observation"
        ]
        new = [
            text
            for text in said or [memory.core_memory]
            if tuple(skeleton(text)) not in exact and not known.family_of(text)
        ]
        for text in new:
            known.add(memory.id, text)
            exact.add(tuple(skeleton(text)))
        if not new or memory.creation_date <= baseline.until:
            continue
        less = {
            name for fragment in memory.fragments for name in str(fragment.context.get("calls_for_less", "")).split()
        }
        for trait in (name for name in dict.fromkeys(memory.metadata.personality_influence) if name in traits):
            sign, day = -1 if trait in less else 1, (memory.creation_date // DAY, trait)
            limit = min(max(start[trait] + sign * rule.bound, 0), 1)
            room = abs(limit - traits[trait])
            pull = rule.rate * memory.importance_score * memory.emotional_signature.intensity
            size = min(pull * min(room / rule.bound, 1), rule.daily - moved[day], room) if rule.bound else 0
            if (size := int(size * 10_000 + 1e-6) / 10_000) > 0:
                traits[trait] = round(traits[trait] + sign * size, 4)
                moved[day] += size  # type: ignore[assignment]
                steps.append(
                    Step(
                        time=memory.creation_date,
                        trait=trait,
                        change=sign * size,
                        value=traits[trait],
                        memory=memory.id,
                        because=memory.core_memory,
                        source=f"{citations[0].file}:{citations[0].line}",
                    )
                )
    return Personality(
        start=start, traits=traits, steps=steps, last_evolution=steps[-1].time if steps else max(baseline.until, 0)
    )


def mood_at(time: int, memories: Sequence[Cited], rule: Evolution) -> Mood:
    """Each memory weighs its intensity, halved with every half-life since."""
    calm, total, signed = 1.0, 0.0, 0.0
    for memory, _ in memories:
        if memory.creation_date <= time:
            weight = memory.emotional_signature.intensity * 0.5 ** (
                (time - memory.creation_date) / (rule.mood_hours * HOUR)
            )
            calm, total, signed = (
                calm * (1 - weight),
                total + weight,
                signed + weight * memory.emotional_signature.valence,
            )
    return Mood(valence=round((1 - calm) * signed / total, 3) + 0.0 if total else 0.0, intensity=round(1 - calm, 3))
