"""Reports for a reviewer: a pull-request comment, an offline page, and the provenance graph for other tools."""

from neonsoul.core.errors import WorkspaceError
from neonsoul.reports.comment import find_site, render_comment
from neonsoul.reports.comparison import compare, public_state
from neonsoul.soul.converge import converge
from neonsoul.store.git import Git
from neonsoul.store.workspace import Workspace


def render_report(
    workspace: Workspace, form: str, base: str | None, repo_url: str | None, forge: str | None, user: str | None
) -> str:
    if form == "markdown":
        git = Git.around(workspace.root)
        return render_comment(compare(workspace, base), git, find_site(git, repo_url, forge) if git else None)
    from neonsoul.reports import graph, page  # networkx takes a quarter of a second to load

    if form == "html":
        return page.render_page(workspace, base, user)
    if form not in ("mermaid", "graphml"):
        raise WorkspaceError(f"{form!r} is no format of report; use markdown, html, mermaid or graphml")
    if base is not None:
        raise WorkspaceError(f"{form} shows one soul, not a change; leave out --base")
    provenance = graph.provenance_graph(converge(public_state(workspace)))
    return graph.graphml(provenance) if form == "graphml" else graph.mermaid(provenance)
