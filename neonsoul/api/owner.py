"""For the owner's commands: `doctor`, `review`, and the other uses of `forget`."""

from collections.abc import Iterator, Mapping, Sequence

from neonsoul.api.opening import PathLike, in_workspace
from neonsoul.core.progress import Progress
from neonsoul.core.settings import Limits, Options
from neonsoul.core.text import counted
from neonsoul.core.vocabulary import Act
from neonsoul.memory.persona import PersonaStore, waiting_jobs
from neonsoul.soul import deciding, doctor, forget, review
from neonsoul.store import hook_log
from neonsoul.store.workspace import Workspace
from neonsoul.sync import events

_ORDER = (Act.UNDO, Act.STRIKE, Act.REWORD, Act.REJECT, Act.CONFIRM, Act.ADOPT, Act.ADD, Act.ANSWER)

agenda = in_workspace(review.agenda)
decide = in_workspace(review.decide)
allow_private = in_workspace(review.allow_private)
list_forgotten = in_workspace(forget.list_forgotten)
bring_back = in_workspace(forget.bring_back)
share = in_workspace(events.on_event)  # sends the decisions to the other bodies, and returns any warnings
refuse_agents = deciding.refuse_agents
hook_failures, hook_log_path = hook_log.recent, hook_log.log_path


def decide_all(
    folder: PathLike | None, wanted: Mapping[str, Sequence[str | tuple[str, str]]]
) -> Iterator[review.Outcome]:
    """`wanted` has the arguments of each act, by its name. Each decision is stored before its outcome is yielded."""
    for act in _ORDER:
        for arguments in wanted[act.value]:
            yield decide(folder, act, arguments) if isinstance(arguments, str) else decide(folder, act, *arguments)


@in_workspace
def diagnose(workspace: Workspace, model: str | None, api_base: str | None, progress: Progress) -> doctor.Diagnosis:
    diagnosis = doctor.diagnose(workspace, Options(model=model, api_base=api_base, limits=Limits(timeout=30)), progress)
    if stuck := [job for job in waiting_jobs(PersonaStore.at()) if job.failing]:
        failed = f"the job failed three times on {counted(len(stuck), 'conversation')}"
        diagnosis.warnings.append(f"{failed}; run `neon-soul consolidate`")
    return diagnosis
