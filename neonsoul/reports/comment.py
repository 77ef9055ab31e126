"""A comparison as Markdown that fits a pull-request comment, with permalinks to the lines that it cites."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote

import jinja2

from neonsoul.core.errors import WorkspaceError
from neonsoul.reports.comparison import Comparison
from neonsoul.reports.outline import Line, outline_of
from neonsoul.soul.render import templates
from neonsoul.soul.result import Verification
from neonsoul.store.git import Git

MAX_BYTES = 60_000  # GitHub takes 65,536 characters
_EVER_FEWER = ((8, 400), (4, 100), (2, 50), (1, 25), (0, 25), (0, 5), (0, 1))  # lines a change, entries a section
_REMOTE = re.compile(
    r"(?:(?P<web>https?)://(?:[^/]*@)?(?P<site>[\w.-]+(?::\d+)?)/|ssh://(?:[^/]*@)?(?P<ssh>[\w.-]+)(?::\d+)?/"
    r"|(?:[\w.-]+@)?(?P<scp>[\w.-]{2,}):(?!//))(?P<path>[\w./~-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Site:
    url: str  # the repository's page, with no credentials
    gitlab: bool
    prefix: str  # the workspace's folder in the repository

    def link(self, commit: str, file: str, line: int, end_line: int) -> str:
        """`?plain=1` shows Markdown as source, where lines have numbers."""
        blob, until = ("-/blob", "-") if self.gitlab else ("blob", "-L")
        lines = f"#L{line}{until}{end_line}" if end_line > line else f"#L{line}"
        return f"{self.url}/{blob}/{commit}/{quote(self.prefix + file)}?plain=1{lines}"


def find_site(git: Git, named: str | None = None, forge: str | None = None) -> Site | None:
    """From the address given, else a CI job's, else that of the remote `origin`."""
    env = os.environ
    github = env.get("GITHUB_REPOSITORY") and f"{env.get('GITHUB_SERVER_URL')}/{env['GITHUB_REPOSITORY']}"
    address = named or github or env.get("CI_PROJECT_URL") or git.text("config", "remote.origin.url", ok=(0, 1))
    if not (match := _REMOTE.fullmatch(address)):
        if named:
            raise WorkspaceError("--repo-url is no repository's address; give one like https://HOST/OWNER/NAME")
        return None
    host = match["site"] or match["ssh"] or match["scp"]
    gitlab = forge == "gitlab" if forge else "gitlab" in host or address == env.get("CI_PROJECT_URL")
    return Site(f"{match['web'] or 'https'}://{host}/{match['path']}", gitlab, git.text("rev-parse", "--show-prefix"))


@cache
def report_template(name: str) -> jinja2.Template:
    """With the same escaping and filters as the soul's own templates."""
    return templates().overlay(loader=jinja2.PackageLoader("neonsoul.reports")).get_template(name)


def permalinks(git: Git | None, site: Site | None, base: str | None, head: str = "HEAD") -> Callable[[Line], str]:
    """New lines link into `head`, and lost ones into the base. A file that differs from the commit gets no link."""
    commit = git.commit_of(head) if git and site else None
    linkable = set()
    if git and commit:
        linkable = set(git.names("ls-tree", "-rz", "--name-only", commit))
        linkable -= set(git.names("diff", "-z", "--name-only", "--relative", "--no-ext-diff", commit, "--", "."))

    def link(line: Line) -> str:
        at = base if line.lost else commit if line.file in linkable else None
        return site.link(at, line.file, line.line, line.end_line) if site and at and line.linkable else ""

    return link


def render_comment(
    comparison: Comparison, git: Git | None, site: Site | None, verified: Verification | None = None, head: str = "HEAD"
) -> str:
    outline, link = outline_of(comparison), permalinks(git, site, comparison.base, head)
    for lines, entries in _EVER_FEWER:
        text = report_template("comment.md.j2").render(
            r=outline, verified=verified, link=link, lines=lines, entries=entries
        )
        if len(text.encode()) <= MAX_BYTES:
            return text
    return text.encode()[:MAX_BYTES].decode(errors="ignore").rpartition("\n")[0] + "\n"  # whole lines stay inert
