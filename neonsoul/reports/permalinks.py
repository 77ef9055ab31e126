"""Links to a line in one commit, in GitHub's and GitLab's spelling."""

import os
import re
from dataclasses import dataclass
from urllib.parse import quote

from neonsoul.core.errors import WorkspaceError
from neonsoul.store.git import Git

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
        lines = f"#L{line}" + f"{until}{end_line}" * (end_line > line)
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
