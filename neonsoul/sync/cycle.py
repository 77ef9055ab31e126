"""One sync: commit the workspace's edits, pull, show the result in the workspace, and push."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from typing import Literal

from filelock import Timeout
from msgspec import Struct

from neonsoul.core.clock import DAY, HOUR, MINUTE, milliseconds_of, now, stamp
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.settings import Settings
from neonsoul.core.text import clip
from neonsoul.memory.perception import Perceived, perceive
from neonsoul.run.catch_up import catch_up
from neonsoul.sources.people import find_people
from neonsoul.store import homes, shared_evidence, state_files
from neonsoul.store.atomic import read_if_present
from neonsoul.store.workspace import Workspace
from neonsoul.sync import remote, spec
from neonsoul.sync.body import Body, lease_lock, load_body, save_body, syncing
from neonsoul.sync.bridge import Bridge
from neonsoul.sync.history import commits
from neonsoul.sync.repository import Changes, OfflineError, Repository, blob_id
from neonsoul.sync.uniting import refuse_another_name, unite

LEASE_TIME = 30 * MINUTE
_TRIES = 4


class Synced(Struct, kw_only=True):
    status: Literal["synced", "offline"] = "synced"
    body: str
    pulled: dict[str, int] = {}  # each other body's changes
    pushed: bool = False
    changed: int = 0  # files of the repository, by this body's edits
    deleted: int = 0
    files: list[str] = []  # of the workspace, that changed
    skipped: dict[str, str] = {}
    warnings: list[str] = []


class Cycle:
    """The caller holds the body's lock."""

    def __init__(self, workspace: Workspace, body: Body) -> None:
        self.workspace, self.body = workspace, body
        self.repository = Repository(homes.sync_folder(workspace.root), body.remote)
        self._bridge = Bridge(workspace, body, self.repository)
        self.result = Synced(body=body.name, skipped=self._bridge.mapping.skipped, warnings=self._bridge.warnings)
        self.refusal: str | None = None  # why the lease was not granted
        own = spec.loaded(self._bridge.mapping.raw.get(spec.AGENT))
        self._seed = not body.agent and (not own or own.get("seed") is True)
        if own and body.agent and own["id"] != body.agent:
            raise WorkspaceError(f"the id in agent.json is not this agent's; put {body.agent} back")
        if not body.head:
            self._first_identity = own or spec.new_identity(_name_of(workspace))
            self.commit({spec.AGENT: spec.dumped(self._first_identity), **spec.FIXED}, "Begin")
        changes, edited = self._bridge.edits()
        self.commit(changes, f"Update {clip(', '.join(changes), 60)}", edited)
        self.result.deleted = sum(data is None for data in changes.values())
        self.result.changed = len(changes) - self.result.deleted

    def read(self, path: str) -> bytes | None:
        return self.repository.read(self.body.head, path)

    def commit(self, changes: Changes, subject: str, edited: Mapping[str, int] | None = None) -> None:
        self.body.head = self._on_head(changes, subject, edited)
        save_body(self.workspace, self.body)

    def run(self, *, lease: bool = False) -> Synced:
        """With `lease`, take it too. Only a push that succeeds grants it."""
        try:
            self._refuse_public()
            if not any(self._exchange(lease) for _ in range(_TRIES)):
                raise OfflineError(f"other bodies pushed first {_TRIES} times")
            self.result.status = "synced"
        except OfflineError as error:
            self.result.status, self.refusal = "offline", str(error)
            self.result.warnings.append(f"{error}; the changes are kept for the next sync")
            self._show()
        for listed in (self.result.files, self.result.warnings):
            listed[:] = dict.fromkeys(listed)
        return self.result

    def _exchange(self, lease: bool) -> bool:
        body, theirs = self.body, self.repository.fetch()
        if theirs and theirs != body.seen:
            self._pull(theirs)
        self._show()
        self.commit(self._housekeeping(), "Check in")
        head, self.refusal = body.head, self._other_holder()
        if lease and not self.refusal:
            taken = json.dumps({"body": body.name, "until": now() + LEASE_TIME}, separators=(",", ":"))
            head = self._on_head({spec.LEASE: f"{taken}\n".encode()}, "Take the consolidation lease")
        if head != theirs and not self.repository.push(head):
            return False
        self.result.pushed |= head != theirs
        first, body.head, body.seen = not body.agent, head, head
        body.agent = spec.loaded(self.read(spec.AGENT))["id"]
        save_body(self.workspace, body)
        if first:
            self._show()  # the identity, now that it is settled
        return True

    def _pull(self, theirs: str) -> None:
        body = self.body
        agent = spec.loaded(self.repository.read(theirs, spec.AGENT))
        head, lost = unite(self.repository, body, theirs, seed=self._seed)
        if self._seed and not body.adopting:
            refuse_another_name(find_people(self.workspace, Settings()).agent, agent, body.remote)
        for path, data in lost.items():
            self._bridge.set_aside(path, data, "gave way to the repository's")
        news = commits(self.repository, f"{body.seen}..{theirs}" if body.seen else theirs)
        counts = Counter(commit.body for commit in news if commit.body != body.name)
        body.head, body.seen = head, theirs
        if agent:
            body.agent, self._seed = agent["id"], False
        save_body(self.workspace, body)
        for name, count in counts.items():
            self.workspace.prepare_memory()
            perceive(self.workspace.root, Perceived(now(), name, count))
            self.result.pulled[name] = self.result.pulled.get(name, 0) + count

    def _show(self) -> None:
        self.result.files += self._bridge.show()
        if self.body.soul_stale:
            try:
                catch_up(self.workspace)
                self.body.soul_stale = False
            except WorkspaceError as error:
                self.result.warnings.append(f"the soul was not brought up to date: {error}")
            save_body(self.workspace, self.body)

    def _housekeeping(self) -> Changes:
        """What the format requires, this body's record and evidence, and the release of a lease that no run holds."""
        body, tree = self.body, self.repository.tree(self.body.head)
        title = f"# {spec.loaded(self.read(spec.AGENT)).get('displayName')}\n".encode(errors="replace")
        required = {**spec.FIXED, spec.SOUL: title, spec.MEMORY: b"", spec.USER: b""}
        required |= {
            f"{top}.gitkeep": b"" for top in ("journal/", "notes/") if not any(p.startswith(top) for p in tree)
        }
        changes: dict[str, bytes | None] = {path: data for path, data in required.items() if path not in tree}
        record = {
            "body": body.name,
            "kind": "bridge",
            "framework": body.layout,
            "bridge": version("neon-soul"),
            "uuid": body.uuid,
        }
        known = spec.loaded(self.read(path := f"bodies/{body.name}.json"))
        if known | record != known or now() - milliseconds_of(str(known.get("lastSeen"))) > HOUR:
            changes[path] = spec.dumped(record | {"lastSeen": spec.moment()})
        if (stored := state_files.load(self.workspace.folder)).exists:
            mapping = self._bridge.mapping
            shared = {file for file, path in mapping.paths.items() if path != spec.SOUL}
            evidence = shared_evidence.dump(stored.state, shared)
            if blob_id(evidence) != tree.get(path := f"{spec.PROVENANCE}{body.name}/evidence.json"):
                changes[path] = evidence
        if spec.loaded(self.read(spec.LEASE)).get("body") == body.name and not self._lease_in_use():
            changes[spec.LEASE] = None
        return changes

    def _lease_in_use(self) -> bool:
        try:
            with lease_lock(self.workspace).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def _other_holder(self) -> str | None:
        held = spec.loaded(self.read(spec.LEASE))
        until = held.get("until")
        if held.get("body") != self.body.name and isinstance(until, int | float) and until > now():
            return (
                f"{clip(str(held.get('body')), 40)} holds the lease until {stamp(int(min(until, now() + 365 * DAY)))}"
            )
        return None

    def _refuse_public(self) -> None:
        body = self.body
        if now() - body.checked > DAY:
            public = remote.is_public(body.web_url or remote.web_address(body.remote))
            if public:
                raise WorkspaceError(f"anyone can read {body.remote}, so nothing was sent; make it private")
            if public is None and not body.agent:
                self.result.warnings.append(
                    "whether the repository is private can't be checked; make sure that it is, or pass --web-url"
                )
            body.checked = now() if public is False else body.checked

    def _author(self) -> str:
        agent = spec.loaded(self.read(spec.AGENT)) if self.body.head else self._first_identity
        return spec.author(agent, self.body.name)

    def _on_head(self, changes: Changes, subject: str, edited: Mapping[str, int] | None = None) -> str:
        head, subject = self.body.head, f"{subject} ({self.body.name})"
        return self.repository.commit([head], changes, self._author(), subject, edited) if changes else head


@contextmanager
def opened_cycle(workspace: Workspace) -> Iterator[Cycle]:
    load_body(workspace)  # fail before the lock makes a folder
    with syncing(workspace):
        yield Cycle(workspace, load_body(workspace))


def _name_of(workspace: Workspace) -> str:
    texts = (read_if_present(workspace.root / name) or b"" for name in ("personality.md", spec.SOUL))
    title = next(filter(None, (re.search(rb"^# (?!SOUL)([^\n]{1,40})$", text, re.MULTILINE) for text in texts)), None)
    return (
        find_people(workspace, Settings()).agent
        or (title[1].decode(errors="replace").strip() if title else "")
        or "Agent"
    )
