"""Which passages are signals. The screens see them all, and each reader only those that its screen lets through."""

from collections.abc import Sequence

from neonsoul.core.evidence import SURE_FORCE, Passage, People
from neonsoul.core.text import sentence
from neonsoul.core.vocabulary import Dimension, FileRole, Provenance, Speaker, Subject
from neonsoul.engines.local import screen
from neonsoul.engines.local.rules.reader import Finding, RuleReader, find_instructions
from neonsoul.engines.local.values.lessons import lessons_in
from neonsoul.engines.local.values.provenance import has_speech, provenance_of
from neonsoul.engines.local.values.reader import ValueReader, dimension_of
from neonsoul.engines.protocol import Judgement, Usage

_SIGNAL_AT = 0.0, 1.5  # strengths: the lowest threshold, and the usual one
_ORDER_AT = 0.1  # the probability of an order to AI readers, from which a passage is never counted


def judge(
    values: ValueReader, rules: RuleReader, passages: Sequence[Passage], people: People, usage: Usage
) -> dict[str, list[Judgement]]:
    for_values, for_rules = screen.for_values(passages, people), screen.for_rules(passages, people)
    usage.screened_out += len(passages) - len({*for_values, *for_rules})
    judgements = _judge_values(values, for_values, people)
    # Whatever could open the gate is read for who is speaking.
    reported = (p for p in for_values if p.key in judgements and judgements[p.key].provenance is Provenance.EXTERNAL)
    for passage, finding in find_instructions(rules, list(dict.fromkeys([*for_rules, *reported])), people).items():
        value = judgements.get(passage.key)
        if (
            finding.hearsay
            and value
            and value.provenance is not Provenance.CURATED
            and passage.speaker is Speaker.AGENT
        ):
            del judgements[passage.key]
        elif _is_instruction(passage, finding, value):
            dimension, text = value.dimension if value else Dimension.CHARACTER, sentence(finding.text)
            judgements[passage.key] = Judgement(
                passage.text, Subject.AGENT, dimension, Provenance.EXTERNAL, text, force=finding.force
            )
    return {key: [judgement] for key, judgement in judgements.items()}


def _is_instruction(passage: Passage, finding: Finding, value: Judgement | None) -> bool:
    """What may be the agent's own lesson or its reading is not put down to the owner on a guess."""
    if not finding.force or passage.setting.reply:
        return False
    if value is None or value.subject is not Subject.AGENT or value.provenance is Provenance.EXTERNAL:
        return True
    return finding.force >= SURE_FORCE


def _judge_values(reader: ValueReader, passages: Sequence[Passage], people: People) -> dict[str, Judgement]:
    texts = [passage.text for passage in passages]
    strengths = reader.strengths(texts, people)
    lowest = screen.threshold(strengths, *_SIGNAL_AT)
    judgements = {}
    for passage, reading, strength in zip(passages, reader.read(texts), strengths, strict=True):
        if strength >= lowest and reading.kind["order"] < _ORDER_AT:
            about_user = passage.setting.role is FileRole.PROFILE and not has_speech(passage)
            subject, dimension = Subject.USER if about_user else reading.subject, dimension_of(reading.rough_vector)
            provenance = provenance_of(passage, reading.provenance, people)
            lesson = next(lessons_in(passage.text, provenance), "")
            judgements[passage.key] = Judgement(passage.text, subject, dimension, provenance, lesson)
    return judgements
