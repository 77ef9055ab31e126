"""One synthesis run: sources → passages → signals → principles → statements → SOUL.md. The caller holds the lock."""

from msgspec.structs import replace

from neonsoul.core.errors import RepliesPendingError
from neonsoul.core.progress import Progress
from neonsoul.core.state import LOCAL, State
from neonsoul.core.text import counted
from neonsoul.engines.protocol import Engine, Usage
from neonsoul.render.hosts import host_warnings
from neonsoul.run.carry import carry_over
from neonsoul.run.engine import ChosenEngine
from neonsoul.run.erasing import erase_new
from neonsoul.run.intake import Intake, take_in
from neonsoul.run.publish import publish, writable_soul
from neonsoul.run.result import Result, result_of
from neonsoul.run.survey import Survey
from neonsoul.run.survey import survey as new_survey
from neonsoul.store import rounds, scan
from neonsoul.store.cache import open_caches
from neonsoul.synthesis.converge import converge
from neonsoul.synthesis.copies import Recitals
from neonsoul.synthesis.covering import mark_covered
from neonsoul.synthesis.distill import Heirs, distill
from neonsoul.synthesis.extract import anchor, mark_repeats, to_signals
from neonsoul.synthesis.grounding import without_fallen_words
from neonsoul.synthesis.rulings import loosen_answers, obey, recognisable, rule
from neonsoul.synthesis.twins import fold_twins
from neonsoul.synthesis.wording import portray


def run(survey: Survey, progress: Progress) -> Result:
    workspace, options, usage = survey.workspace, survey.options, Usage()
    writable_soul(survey)  # stop on a hand edit before anything is spent
    intake = take_in(survey, progress)
    if erased := erase_new(workspace, replace(survey.state, signals=tuple(intake.settled)), intake.new, progress):
        survey = new_survey(workspace, options)
        intake = take_in(survey, progress)
        lines = counted(erased, "new passage")
        intake.warnings.append(f"left out as being about something forgotten: {lines}; see `neon-soul forget --list`")
    try:
        with open_caches(options.cache_dir or workspace.cache, rebuild=options.reset) as caches:
            state = _synthesize(survey, intake, ChosenEngine(survey, intake.people, caches, progress, usage))
            state, soul_file, changed = publish(survey, state, intake.read)
    except RepliesPendingError as pending:
        rounds.pin(workspace, {source.name: source.size for source in survey.listing.sources if source.transcript})
        return result_of(
            survey, "waiting", survey.state, usage=usage, new_passages=len(intake.new), requests=pending.requests
        )
    rounds.finish(workspace)
    scan.save(workspace.scan, survey.scan, {s.name for s in survey.listing.sources} | survey.listing.unreadable.keys())
    warnings = intake.warnings + host_warnings(soul_file, state.recipe.output)
    return result_of(
        survey, "written", state, usage=usage, new_passages=len(intake.new), soul_changed=changed, warnings=warnings
    )


def _synthesize(survey: Survey, intake: Intake, engine: Engine) -> State:
    before, decisions = survey.state, survey.decisions
    state, orphans = carry_over(survey, intake)

    fresh = anchor(to_signals(intake.new, engine.judge(intake.new), intake.settled), intake.passages)
    recitals = Recitals([survey.soul_file.own_text, survey.soul_file.body])
    fresh = mark_repeats(fresh, [*state.signals, *orphans], recitals, state.recipe.output, before.signals)

    state = rule(replace(state, signals=(*state.signals, *fresh, *orphans)), decisions)
    new = [signal.key for signal in (*fresh, *orphans)]
    if before.decisions != state.decisions or survey.rejudge:
        state, answers = loosen_answers(state)
        new += answers
    state = distill(recognisable(state), new, Heirs(before, decisions), engine)
    state = fold_twins(recognisable(rule(state, decisions)), engine)
    state = mark_covered(obey(without_fallen_words(state, before), decisions), engine)

    # One appended line costs two requests at most. An axiom that it brings in gets its detail from the next run.
    one_line = len({(passage.place.file, passage.place.line) for passage in intake.new}) == 1
    if one_line and fresh and survey.choices.judge != LOCAL:
        return state
    return portray(state, converge(state).axioms, engine)
