"""What of the last state a run starts from."""

from msgspec.structs import replace

from neonsoul.core.evidence import Signal
from neonsoul.core.state import VERSION, State
from neonsoul.run.intake import Intake
from neonsoul.run.survey import Survey
from neonsoul.sources.written import written_digest
from neonsoul.synthesis.rulings import frozen_signals


def carry_over(survey: Survey, intake: Intake) -> tuple[State, list[Signal]]:
    """The state before any new passage is judged, and the signals that must be grouped again.

    When all is judged anew, evidence that can't be read again still stays: it is grouped again if its words are at
    hand, and otherwise keeps its principles, as a forgotten belief's evidence does.
    """
    before, choices = survey.state, survey.choices
    redone = {passage.key for passage in intake.new}
    settled = [signal for signal in intake.settled if signal.key not in redone]
    provisional = set(before.provisional) - redone
    if survey.standing_in:
        provisional |= redone
    if provisional:
        provisional &= {key for record in intake.records.values() for key in record.passages.split()}
    state = replace(
        before,
        version=VERSION,
        recipe=choices.recipe,
        rules=survey.rules,
        decisions=survey.outside,
        owners=intake.owners,
        written=written_digest(survey.written),
        output_ignored=survey.output_ignored,
        principles=intake.principles,
        signals=tuple(settled),
        sources=tuple(record for _, record in sorted(intake.records.items())),
        provisional=tuple(sorted(provisional)),
    )
    if not survey.rejudge:
        return state, []
    frozen = frozen_signals(before, survey.decisions)
    kept = tuple(signal for signal in settled if not signal.text or signal.key in frozen)
    needed = {link.principle for signal in kept for link in signal.links}
    principles = tuple(principle for principle in intake.principles if principle.key in needed)
    state = replace(state, signals=kept, principles=principles, essence=None, portrayed=(), tensions=())
    return state, [replace(s, links=()) for s in settled if s.text and s.key not in frozen and not s.act]
