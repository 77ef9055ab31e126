"""Reports for a reviewer: a pull-request comment, an offline page, and the provenance graph for other tools."""

from dataclasses import dataclass
from datetime import date

import msgspec

from neonsoul.core.errors import WorkspaceError
from neonsoul.reports.comment import Site, find_site, permalinks, render_comment
from neonsoul.reports.comparison import Shown, compare, comparison_of
from neonsoul.soul.check.result import Check
from neonsoul.soul.snapshot import existing_snapshot, take_snapshot
from neonsoul.store.git import Git
from neonsoul.store.workspace import Workspace

_TAKES = {
    "markdown": ("base", "since", "repo_url", "forge"),
    "html": ("base", "since", "repo_url", "forge", "user", "private"),
    "json": ("base", "since"),
    "mermaid": (),
    "graphml": (),
}


@dataclass(frozen=True)
class Request:
    """A choice that its format would ignore is refused."""

    form: str
    base: str | None
    since: date | str | None
    repo_url: str | None
    forge: str | None
    user: str | None
    private: bool

    def __post_init__(self) -> None:
        if self.form not in _TAKES:
            raise WorkspaceError(f"{self.form!r} is no format of report; use one of {', '.join(_TAKES)}")
        for name in _TAKES["html"]:
            if getattr(self, name) not in (None, False) and name not in _TAKES[self.form]:
                forms = " or ".join(form for form in ("markdown", "html") if name in _TAKES[form])
                flag = f"--{name.replace('_', '-')}"
                raise WorkspaceError(f"{flag} does nothing in {self.form}; leave it out, or use --format {forms}")


def render_report(workspace: Workspace, request: Request, check: Check | None) -> str:
    if request.form == "json":
        data = msgspec.json.encode(compare(workspace, request.base, request.since))
        return msgspec.json.format(data).decode() + "\n"
    if request.form == "markdown":
        return render_comment(compare(workspace, request.base, request.since), *_repository(workspace, request))
    from neonsoul.reports import graph, page  # networkx takes a quarter of a second to load

    if request.form == "html":
        traits = page.traits_section(workspace, request.user)  # they need no soul
        shown = Shown.of(take_snapshot(workspace) if traits else existing_snapshot(workspace), request.private)
        comparison = comparison_of(shown, request.base, request.since)
        link = permalinks(*_repository(workspace, request), comparison.base)
        return page.render_page(shown, comparison, check, traits, link)
    provenance = graph.provenance_graph(Shown.of(existing_snapshot(workspace)).soul)
    return graph.graphml(provenance) if request.form == "graphml" else graph.mermaid(provenance)


def _repository(workspace: Workspace, request: Request) -> tuple[Git | None, Site | None]:
    root = workspace.root
    git = Git.needed(root, "leave out --repo-url") if request.repo_url else Git.around(root)
    return git, find_site(git, request.repo_url, request.forge) if git else None
