"""Choosing a report by its format."""

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.state import State
from neonsoul.reports.comment import render_comment
from neonsoul.reports.comparison import compare, public_state
from neonsoul.reports.permalinks import find_site
from neonsoul.soul.converge import converge
from neonsoul.store.git import Git
from neonsoul.store.workspace import STATE, Workspace


def report(
    workspace: Workspace, form: str, base: str | None, repo_url: str | None, forge: str | None, user: str | None
) -> str:
    if form == "markdown":
        git = Git.around(workspace.root)
        return render_comment(compare(workspace, base), git, find_site(git, repo_url, forge) if git else None)
    if form == "html":
        from neonsoul.reports.page import render_page
        from neonsoul.reports.traits import traits_section

        traits = traits_section(workspace, user)
        state = State() if traits and not (workspace.folder / STATE).exists() else public_state(workspace)
        return render_page(workspace, state, None if base is None else compare(workspace, base), traits)
    if form not in ("mermaid", "graphml"):
        raise WorkspaceError(f"{form!r} is no format of report; use markdown, html, mermaid or graphml")
    if base is not None:
        raise WorkspaceError(f"{form} shows one soul, not a change; leave out --base")
    from neonsoul.reports.exports import graphml, mermaid  # networkx takes a quarter of a second to load

    return (graphml if form == "graphml" else mermaid)(converge(public_state(workspace)))
