"""A comparison as Markdown that fits a pull-request comment."""

from neonsoul.core.markup import code
from neonsoul.reports.comparison import Comparison
from neonsoul.reports.permalinks import Site
from neonsoul.soul.deciding import Decided
from neonsoul.soul.findings import Verification
from neonsoul.soul.history import Relabel
from neonsoul.soul.render import templates
from neonsoul.soul.views import Evidence
from neonsoul.store.git import Git

MAX_BYTES = 60_000  # GitHub takes 65,536 characters
_EVER_FEWER = ((8, 400), (4, 100), (2, 50), (1, 25), (0, 25), (0, 5), (0, 1))  # lines a change, entries a section
_TITLES = {
    "added": "Added",
    "removed": "Removed",
    "reworded": "Reworded",
    "strengthened": "Strengthened",
    "weakened": "Weakened",
    "newly-blocked": "Newly blocked",
}


def render_comment(
    found: Comparison, git: Git | None, site: Site | None, verified: Verification | None = None, head: str = "HEAD"
) -> str:
    """New lines link into `head`, and lost ones into the base. A file that differs from the commit gets no link."""
    commit = git.commit_of(head) if git and site else None
    linkable = set()
    if git and commit:
        linkable = set(git.names("ls-tree", "-rz", "--name-only", commit))
        linkable -= set(git.names("diff", "-z", "--name-only", "--relative", "--no-ext-diff", commit, "--", "."))

    def where(item: Evidence | Relabel | Decided, lost: bool = False) -> str:
        label, at = code(f"{item.file}:{item.line}"), found.base if lost else item.file in linkable and commit
        if not site or not at or getattr(item, "private", False) or getattr(item, "archived", False):
            return label
        return f"[{label}]({site.link(at, item.file, item.line, getattr(item, 'end_line', item.line))})"

    sections = {title: [change for change in found.changes if change.kind == kind] for kind, title in _TITLES.items()}
    template = templates().get_template("comment.md.j2")
    for lines, entries in _EVER_FEWER:
        text = template.render(r=found, sections=sections, verified=verified, where=where, lines=lines, entries=entries)
        if len(text.encode()) <= MAX_BYTES:
            return text
    return text.encode()[:MAX_BYTES].decode(errors="ignore").rpartition("\n")[0] + "\n"  # whole lines stay inert
