"""This body's evidence with that of the agent's other bodies. Keys come from content, so they merge by union."""

from msgspec.structs import replace

from neonsoul.core.state import LOCAL, State
from neonsoul.run.survey import Survey
from neonsoul.store import shared_evidence


def with_other_bodies(survey: Survey, warnings: list[str]) -> State:
    """Our own judgement of a passage stands. A signal that is new here has no place yet, unless one elsewhere."""
    state = survey.state
    principles = {principle.key: principle for principle in state.principles}
    signals = {
        s.key: replace(s, places=tuple(p for p in s.places if not shared_evidence.is_elsewhere(p)))
        for s in state.signals
    }
    for shared in shared_evidence.load(survey.workspace, warnings):
        # What can be read here is judged here on a reset, and by a language model in preference to `local`.
        judge_here = survey.rejudge or shared.engine == LOCAL != survey.choices.recipe.engine
        taken = set()
        for theirs in shared.signals:
            if ours := signals.get(theirs.key):
                signals[theirs.key] = replace(ours, places=(*ours.places, *theirs.places))
            elif theirs.places or not judge_here:
                signals[theirs.key] = theirs
                taken |= {link.principle for link in theirs.links}
        principles = {
            principle.key: principle for principle in shared.principles if principle.key in taken
        } | principles
    return replace(state, signals=tuple(signals.values()), principles=tuple(principles.values()))
