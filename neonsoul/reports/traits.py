"""The page's plot of traits over time. It shows numbers only, since the memories come from conversations."""

from datetime import UTC, datetime

from neonsoul.memory.graph import open_graph
from neonsoul.memory.graph.traits import evolve
from neonsoul.memory.values import load_users
from neonsoul.soul.render import templates
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import Workspace

_SMALLEST_RANGE = 0.02


def traits_section(workspace: Workspace, user: str | None) -> str:
    """Empty if the user has no graph."""
    with open_graph(workspace) as graph:
        name = user or load_users(workspace).default
        if not (memories := graph.cited_memories(name)):
            return ""
        found = evolve(memories, graph.baseline(name), load_settings(workspace).evolution)
    times = [memory.creation_date for memory, _ in memories if memory.creation_date] or [0]
    first, span = times[0], max(times[-1] - times[0], 1)
    reach = max([_SMALLEST_RANGE, *(abs(step.value - found.start[step.trait]) for step in found.steps)])
    paths = dict.fromkeys(found.traits, "M0 20")
    for step in found.steps:
        y = 20 - 18 * (step.value - found.start[step.trait]) / reach
        paths[step.trait] += f"H{2 + 96 * max(step.time - first, 0) / span:.1f}V{y:.1f}"
    days = [f"{datetime.fromtimestamp(time / 1000, UTC):%Y-%m-%d}" for time in (first, times[-1])]
    template = templates().get_template("traits.html.j2")
    return template.render(personality=found, paths=paths, days=days, reach=reach, memories=len(memories))
