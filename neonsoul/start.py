"""Starting a run: skip it, rehearse it, or take the lock and hand it to the pipeline.

The pipeline is imported only when it is needed, so that an unchanged run loads none of its stages.
"""

from collections.abc import Callable

from neonsoul.core.progress import Lease, Progress
from neonsoul.core.settings import Options
from neonsoul.run.result import Result, result_of
from neonsoul.run.survey import Survey, survey
from neonsoul.store import commit
from neonsoul.store.lock import locked
from neonsoul.store.settings_files import load_consent, save_consent
from neonsoul.store.workspace import Workspace


def synthesize(
    workspace: Workspace, options: Options, progress: Progress, lease: Lease, prepare: Callable[[], None]
) -> Result:
    """`prepare` is called, without the lock, before a run that has work to do."""
    if options.dry_run:
        from neonsoul.run.rehearsal import rehearse

        return rehearse(survey(workspace, options), progress)
    commit.settle(workspace)
    found = survey(workspace, options)
    if found.choices.consent != load_consent(workspace):
        save_consent(workspace, found.choices.consent)
    if not _skippable(found):
        prepare()
        with lease() as napping, locked(workspace):
            commit.recover(workspace)
            found = survey(workspace, options)  # another run may have ended while this one waited
            if napping:
                return result_of(found, "napping", found.state, warnings=[napping])
            if not _skippable(found):
                from neonsoul.pipeline import run

                return run(found, progress)
    return result_of(found, "unchanged", found.state)


def _skippable(found: Survey) -> bool:
    return found.up_to_date and not (found.options.force or (found.options.replace and found.soul_file.own_text))
