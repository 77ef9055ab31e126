"""The little of GitHub's and GitLab's APIs that the jobs use. Everything is learned from the job's variables."""

import base64
import json
import os
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlencode

from neonsoul.core.errors import NeonSoulError

TOKEN_VARIABLE = "NEON_SOUL_TOKEN"
_PAGE = 100
_TIMEOUT = 30


class ForgeError(NeonSoulError):
    """The job is not where it should be, or the forge refused."""


@dataclass(frozen=True)
class PullRequest:
    number: int | None  # None for a branch whose request is not open yet, or can't be looked up
    base: str  # a commit, or the branch to merge into
    head: str
    from_fork: bool


class Api:
    def __init__(self, root: str, token: str) -> None:
        self.root, self.token = root, token

    def call(self, method: str, path: str, body: dict[str, str] | None = None) -> Any:  # noqa: ANN401 (JSON)
        request = urllib.request.Request(self.root + path, json.dumps(body).encode() if body else None, method=method)
        request.add_header("Content-Type", "application/json")
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT) as response:
                return json.load(response)
        except (OSError, ValueError) as error:
            cause = f"HTTP {error.code}" if isinstance(error, urllib.error.HTTPError) else error
            call = f"{method} {path.partition('?')[0]}"
            raise ForgeError(f"{call} failed ({cause}); check the token's permissions") from None

    def pages(self, path: str, **query: str) -> Iterator[dict[str, Any]]:
        for page in count(1):
            items = self.call("GET", f"{path}?{urlencode({**query, 'per_page': _PAGE, 'page': page})}")
            yield from items
            if len(items) < _PAGE:
                return


class Forge(Protocol):
    api: Api
    branch: str  # that the job runs on
    remote: str  # git's address for the repository
    user: str  # that goes with the token, for git

    def pull_request(self) -> PullRequest | None:
        """The one that the job runs for."""

    def own_comments(self, number: int) -> Iterator[tuple[int, str]]:
        """The id and text of each comment that this token may have written."""

    def comment(self, number: int, comment: int | None, body: str) -> None: ...

    def open_from(self, branch: str) -> int | None:
        """The open pull request from one of this repository's own branches."""

    def propose(self, number: int | None, branch: str, title: str, body: str) -> str:
        """Open or update a pull request, and return its address."""

    def close(self, number: int) -> None: ...


class GitHub:
    user = "x-access-token"

    def __init__(self, token: str) -> None:
        self._name = _variable("GITHUB_REPOSITORY")
        self._repo = f"/repos/{self._name}"
        self.api = Api(_variable("GITHUB_API_URL"), token)
        self.branch = _variable("GITHUB_REF_NAME")
        self.remote = f"{_variable('GITHUB_SERVER_URL')}/{self._name}.git"

    def pull_request(self) -> PullRequest | None:
        if not (pull := json.loads(Path(_variable("GITHUB_EVENT_PATH")).read_bytes()).get("pull_request")):
            return None
        fork = (pull["head"].get("repo") or {}).get("full_name") != self._name
        return PullRequest(pull["number"], pull["base"]["sha"], pull["head"]["sha"], fork)

    def own_comments(self, number: int) -> Iterator[tuple[int, str]]:
        try:
            login = self.api.call("GET", "/user")["login"]
        except ForgeError:  # a workflow's or an app's token has no user
            login = None
        for comment in self.api.pages(f"{self._repo}/issues/{number}/comments"):
            author = comment.get("user") or {}
            if author.get("login") == login if login else author.get("type") == "Bot":
                yield comment["id"], comment["body"]

    def comment(self, number: int, comment: int | None, body: str) -> None:
        if comment is None:
            self.api.call("POST", f"{self._repo}/issues/{number}/comments", {"body": body})
        else:
            self.api.call("PATCH", f"{self._repo}/issues/comments/{comment}", {"body": body})

    def open_from(self, branch: str) -> int | None:
        head = f"{self._name.partition('/')[0]}:{branch}"
        pulls = self.api.pages(f"{self._repo}/pulls", state="open", head=head, base=self.branch)
        return next((pull["number"] for pull in pulls), None)

    def propose(self, number: int | None, branch: str, title: str, body: str) -> str:
        fields = {"title": title, "body": body}
        if number is None:
            fields |= {"head": branch, "base": self.branch}
            return str(self.api.call("POST", f"{self._repo}/pulls", fields)["html_url"])
        return str(self.api.call("PATCH", f"{self._repo}/pulls/{number}", fields)["html_url"])

    def close(self, number: int) -> None:
        self.api.call("PATCH", f"{self._repo}/pulls/{number}", {"state": "closed"})


class GitLab:
    user = "oauth2"

    def __init__(self, token: str) -> None:
        self._id = _variable("CI_PROJECT_ID")
        self._requests = f"/projects/{self._id}/merge_requests"
        self.api = Api(_variable("CI_API_V4_URL"), token)
        self.branch = _variable("CI_COMMIT_REF_NAME")
        self.remote = f"{_variable('CI_PROJECT_URL')}.git"

    def pull_request(self) -> PullRequest | None:
        if not (number := os.environ.get("CI_MERGE_REQUEST_IID")):
            return self._request_of_branch()
        fork = _variable("CI_MERGE_REQUEST_SOURCE_PROJECT_ID") != _variable("CI_MERGE_REQUEST_PROJECT_ID")
        return PullRequest(int(number), _variable("CI_MERGE_REQUEST_DIFF_BASE_SHA"), _variable("CI_COMMIT_SHA"), fork)

    def _request_of_branch(self) -> PullRequest | None:
        """A branch's pipeline is not told which request it serves."""
        number, target = None, os.environ.get("CI_DEFAULT_BRANCH")
        if not target or os.environ.get("CI_COMMIT_BRANCH") in (None, target):
            return None
        with suppress(ForgeError):
            if self.api.token and (request := self._open_request(source_branch=self.branch)):
                number, target = request["iid"], request["target_branch"]
        return PullRequest(number, f"refs/remotes/origin/{target}", _variable("CI_COMMIT_SHA"), from_fork=False)

    def _open_request(self, **branches: str) -> dict[str, Any]:
        requests = self.api.pages(self._requests, state="opened", **branches)
        return next((request for request in requests if str(request["source_project_id"]) == self._id), {})

    def own_comments(self, number: int) -> Iterator[tuple[int, str]]:
        user = self.api.call("GET", "/user")["id"]
        notes = self.api.pages(f"{self._requests}/{number}/notes")
        return ((note["id"], note["body"]) for note in notes if note["author"]["id"] == user)

    def comment(self, number: int, comment: int | None, body: str) -> None:
        notes = f"{self._requests}/{number}/notes"
        if comment is None:
            self.api.call("POST", notes, {"body": body})
        else:
            self.api.call("PUT", f"{notes}/{comment}", {"body": body})

    def open_from(self, branch: str) -> int | None:
        return self._open_request(source_branch=branch, target_branch=self.branch).get("iid")

    def propose(self, number: int | None, branch: str, title: str, body: str) -> str:
        fields = {"title": title, "description": body}
        if number is None:
            fields |= {"source_branch": branch, "target_branch": self.branch}
            return str(self.api.call("POST", self._requests, fields)["web_url"])
        return str(self.api.call("PUT", f"{self._requests}/{number}", fields)["web_url"])

    def close(self, number: int) -> None:
        self.api.call("PUT", f"{self._requests}/{number}", {"state_event": "close"})


def this_forge() -> Forge:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if os.environ.get("GITHUB_ACTIONS"):
        return GitHub(token)
    if os.environ.get("GITLAB_CI"):
        return GitLab(token)
    raise ForgeError("this is no GitHub Actions or GitLab CI job; outside one, use `neon-soul verify` and `report`")


def git_credentials(forge: Forge) -> dict[str, str]:
    """Variables that give git the token for this one address, so that it is in no file and no command line."""
    secret = base64.b64encode(f"{forge.user}:{forge.api.token}".encode()).decode()
    key, number = f"http.{forge.remote}.extraHeader", int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(number + 2), "GIT_TERMINAL_PROMPT": "0"}
    for index, value in enumerate(("", f"Authorization: Basic {secret}"), number):  # "" drops a checkout's own header
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


def _variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise ForgeError(f"{name} is not set; run this in the job that `neon-soul init --ci` writes")
    return value
