"""The engine that needs no key: each judgement comes from the encoders on this machine."""

from collections.abc import Sequence

from neonsoul.core.evidence import SURE_FORCE, Passage, People, Principle, Signal
from neonsoul.core.progress import Progress, silent
from neonsoul.core.soul import Candidate
from neonsoul.core.text import sentence
from neonsoul.core.vocabulary import Dimension, FileRole, Provenance, Speaker, Subject
from neonsoul.engines.local import grouping, screen
from neonsoul.engines.local.rows import RowCache
from neonsoul.engines.local.rules.merging import covering
from neonsoul.engines.local.rules.reader import Finding, RuleReader, find_instructions
from neonsoul.engines.local.values.lessons import lessons_in
from neonsoul.engines.local.values.provenance import has_speech, provenance_of
from neonsoul.engines.local.values.reader import ValueReader, dimension_of
from neonsoul.engines.local.values.similarity import match_forgotten
from neonsoul.engines.models import READER, VALUES, existing_folder, model_folder
from neonsoul.engines.protocol import Grouping, Judgement, Usage, Wordings
from neonsoul.store.cache import Caches

_SIGNAL_AT = 0.0, 1.5  # strengths: the lowest threshold, and the usual one
_ORDER_AT = 0.1  # the probability of an order to AI readers, from which a passage is never counted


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
        """The screens see all the passages, and each reader only those that its screen lets through."""
        for_values, for_rules = screen.for_values(passages, self._people), screen.for_rules(passages, self._people)
        self._usage.screened_out += len(passages) - len({*for_values, *for_rules})
        judgements = self._judge_values(for_values)
        # Whatever could open the gate is read for who is speaking.
        external = {key for key, value in judgements.items() if value.provenance is Provenance.EXTERNAL}
        reported = [passage for passage in for_values if passage.key in external]
        findings = find_instructions(self._rules, list(dict.fromkeys([*for_rules, *reported])), self._people)
        for passage, finding in findings.items():
            value = judgements.get(passage.key)
            own_note = value and value.provenance is not Provenance.CURATED and passage.speaker is Speaker.AGENT
            if finding.hearsay and own_note:
                del judgements[passage.key]
            elif _is_instruction(passage, finding, value):
                dimension, text = value.dimension if value else Dimension.CHARACTER, sentence(finding.text)
                judgements[passage.key] = Judgement(
                    passage.text, Subject.AGENT, dimension, Provenance.EXTERNAL, text, force=finding.force
                )
        return {key: [judgement] for key, judgement in judgements.items()}

    def group(self, fresh: Sequence[Signal], settled: Sequence[Signal], principles: Sequence[Principle]) -> Grouping:
        return grouping.group(self._values, self._rules, fresh, settled, principles, self._people)

    def covering(self, instructions: Sequence[Principle]) -> dict[str, str]:
        return covering(self._rules, instructions, self._written)

    def word(self, axioms: Sequence[Candidate]) -> Wordings:
        """This engine generates no text, so it adds no word to what the memory says."""
        return Wordings({}, None, ())

    def match_forgotten(
        self, axioms: Sequence[Candidate], forgotten: Sequence[Candidate], signals: Sequence[Signal]
    ) -> dict[str, str]:
        return match_forgotten(self._values, axioms, forgotten, signals)

    def _judge_values(self, passages: Sequence[Passage]) -> dict[str, Judgement]:
        texts = [passage.text for passage in passages]
        strengths = self._values.strengths(texts, self._people)
        lowest = screen.threshold(strengths, *_SIGNAL_AT)
        judgements = {}
        for passage, reading, strength in zip(passages, self._values.read(texts), strengths, strict=True):
            if strength >= lowest and reading.kind["order"] < _ORDER_AT:
                about_user = passage.setting.role is FileRole.PROFILE and not has_speech(passage)
                subject, dimension = Subject.USER if about_user else reading.subject, dimension_of(reading.rough_vector)
                provenance = provenance_of(passage, reading.provenance, self._people)
                lesson = next(lessons_in(passage.text, provenance), "")
                judgements[passage.key] = Judgement(passage.text, subject, dimension, provenance, lesson)
        return judgements


def _is_instruction(passage: Passage, finding: Finding, value: Judgement | None) -> bool:
    """What may be the agent's own lesson or its reading is not put down to the owner on a guess."""
    if not finding.force or passage.setting.reply:
        return False
    if value is None or value.subject is not Subject.AGENT or value.provenance is Provenance.EXTERNAL:
        return True
    return finding.force >= SURE_FORCE


def probe_models(sample: str) -> list[str]:
    """The base models for English that are yet to be downloaded. If there are none, run them on the sample."""
    if missing := [model.base for model in (READER, VALUES) if not existing_folder(model.base)]:
        return missing
    from neonsoul.engines.local.values.network import load_network

    for model in (READER, VALUES):
        next(load_network(model, model_folder(model.base, silent)).read([sample]))
    return []
