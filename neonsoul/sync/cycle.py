"""One sync: fetch, merge the workspace's edits into the newest commit, push, and update the workspace."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Literal

from msgspec import Struct

from neonsoul.core.clock import DAY, HOUR, milliseconds_of, now
from neonsoul.core.errors import BusyError, WorkspaceError
from neonsoul.core.settings import Settings
from neonsoul.memory.sync_news import SyncArrival, add_to_timeline
from neonsoul.soul.pipeline import catch_up
from neonsoul.soul.snapshot import take_snapshot
from neonsoul.sources.discover import ignored_by_git, private_among
from neonsoul.sources.hand_written import IDENTITY, find_people
from neonsoul.store import shared_evidence, state_files
from neonsoul.store.git import Git
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import BODIES, FOLDER, STATE, Workspace
from neonsoul.sync import spec
from neonsoul.sync.body import Baseline, Body, Notices, lease_lock, locked_body, resume, save_body, save_bookmark
from neonsoul.sync.incoming import Incoming, report_lost_edits, settle_drafts
from neonsoul.sync.local_files import LocalFiles
from neonsoul.sync.outgoing import Change, FileMerger, Outgoing, markdown_to_match
from neonsoul.sync.repository import CHECK_IN, OfflineError, Repository, blob_id, is_public, web_address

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
    """The caller holds the sync lock."""

    def __init__(self, workspace: Workspace, body: Body) -> None:
        self.workspace, self.body, self.repository = workspace, body, Repository(workspace, body.remote)
        self.result = Synced(body=body.name)
        self.lease_refusal: str | None = None  # why the lease was not granted
        self._notices = Notices(workspace)
        self._extra: Callable[[str], Change] | None = None
        settle_drafts(workspace, body)

    def run(self, *, lease: bool = False, extra: Callable[[str], Change] | None = None) -> Synced:
        """With `lease`, take it too: only a push that succeeds grants it. `extra` makes one more change to a commit."""
        body, result, self._extra = self.body, self.result, extra
        try:
            self._refuse_public()
            self._hide_what_turned_private()
            if not any(self._exchange(lease) for _ in range(_TRIES)):
                raise OfflineError(f"other bodies pushed first {_TRIES} times")
            result.status, body.unpushed = "synced", False
            save_bookmark(self.workspace, body)
        except OfflineError as error:
            if self._extra:
                raise
            result.status, self.lease_refusal = "offline", str(error)
            result.warnings.append(f"{error}; the changes are kept for the next sync")
            body.unpushed = self._has_edits()
        save_body(self.workspace, body)
        self._hide_others_evidence()
        result.files = list(dict.fromkeys(result.files))
        result.warnings = list(dict.fromkeys([*result.warnings, *self._notices.warnings]))
        return result

    def _exchange(self, lease: bool) -> bool:
        """The steps of a sync. False if another body pushed first."""
        body, theirs = self.body, self._fetch()
        head = resume(self.workspace, body, self.repository, theirs)
        joining, local = not (body.agent and body.head), self._read_workspace()
        head = self._with_identity(head, local)
        self._report_arrivals(theirs, local)

        head = self._commit(head, Change(CHECK_IN, markdown_to_match(self.repository, head, {})))
        outgoing = Outgoing(local, FileMerger(self.repository, head, body.name, joining), self._notices)
        changes = outgoing.changes()
        for change in changes:
            head = self._commit(head, change)
        if self._extra:
            head = self._commit(head, self._extra(head))
        head = self._with_housekeeping(head, local, outgoing.baseline)
        if lease:
            head = self._with_lease(head)

        if not self._push(head, theirs, outgoing.baseline):
            return False
        self._extra = None
        self._count(changes)

        incoming = Incoming(local, FileMerger(self.repository, head, body.name, joining), self._notices)
        self.result.files += incoming.write()
        if not body.soul_stale:
            return True
        self._update_soul()  # it may change this body's evidence, so that is pushed too
        return self._push(self._with_housekeeping(head, local, body.baseline), head, body.baseline)

    def _fetch(self) -> str:
        """The remote's newest commit, unless it is the wrong repository to sync with."""
        body, repository, remote = self.body, self.repository, self.body.remote
        if not (theirs := repository.fetch()):
            return ""
        spec.check_format(remote, repository.tree(theirs), repository.record(theirs, spec.FORMAT), self._agent(theirs))
        if body.seen and not repository.contains(theirs, body.seen):
            raise WorkspaceError(
                f"the history of {remote} was rewritten; to join it anew, run `neon-soul sync leave`, then `sync init`"
            )
        registered = repository.record(theirs, f"bodies/{body.name}.json")
        if registered and not body.agent and not body.taking_over and registered.get("uuid") != body.uuid:
            raise WorkspaceError(
                f"another body is called {body.name}; choose another name, or pass --take-over if it is gone"
            )
        spec.refuse_another_id(body.agent, self._agent(theirs), remote)
        return theirs

    def _read_workspace(self) -> LocalFiles:
        local = LocalFiles(self.workspace, self.body)
        self.result.skipped = local.skipped
        return local

    def _with_lease(self, head: str) -> str:
        self.lease_refusal = spec.lease_refusal(self.repository.record(head, spec.LEASE), self.body.name)
        if self.lease_refusal:
            return head
        return self._commit(head, Change("Take the consolidation lease", {spec.LEASE: spec.lease_for(self.body.name)}))

    def _push(self, head: str, theirs: str, baseline: Baseline) -> bool:
        body = self.body
        if head != theirs:
            body.pushing, body.baseline_if_pushed, body.unpushed = head, baseline, True
            save_body(self.workspace, body)
            if not self.repository.push(head):
                return False
            self.result.pushed = True
        body.head, body.seen, body.baseline, body.agent = head, head, baseline, self._agent(head)["id"]
        body.pushing, body.baseline_if_pushed = "", {}
        save_body(self.workspace, body)
        return True

    def _with_identity(self, head: str, local: LocalFiles) -> str:
        """Refuse another agent's repository, and give an empty one this agent's identity."""
        body, agent, own = self.body, self._agent(head), spec.parse_json(local.raw.get(spec.AGENT))
        if own and body.agent and own["id"] != body.agent:
            raise WorkspaceError(f"the id in agent.json is not this agent's; put {body.agent} back")
        if not agent:
            agent = own or spec.new_identity(_display_name(local))
            fixed = {path: data for path, data in spec.FIXED.items() if path not in self.repository.tree(head)}
            files = {spec.AGENT: spec.dump_json(agent), **fixed}
            return self.repository.commit(head, files, body.name, f"Begin ({body.name})", {})
        if own and own.get("seed") is not True:
            spec.refuse_another_id(own["id"], agent, body.remote)
        elif not (body.agent or body.adopting or agent.get("seed") is True):
            spec.refuse_another_name(find_people(self.workspace, Settings()).agent, agent, body.remote)
        return head

    def _report_arrivals(self, theirs: str, local: LocalFiles) -> None:
        body = self.body
        if not theirs or theirs == body.seen:
            return
        if body.seen:
            report_lost_edits(local, self.repository, theirs, self._notices)
        news = self.repository.log(f"{body.seen}..{theirs}" if body.seen else theirs)
        body.seen = theirs
        save_body(self.workspace, body)
        for name, count in Counter(commit.body for commit in news if commit.body != body.name).items():
            self.workspace.prepare_memory()
            add_to_timeline(self.workspace.root, SyncArrival(now(), name, count))
            self.result.pulled[name] = self.result.pulled.get(name, 0) + count

    def _count(self, changes: list[Change]) -> None:
        for path, text in (pair for change in changes for pair in change.texts.items()):
            if text is None:
                self.result.deleted += 1
            elif path not in spec.MARKDOWN.values():
                self.result.changed += 1

    def _has_edits(self) -> bool:
        local = self._read_workspace()
        edited = (local.is_edited(file) for file in local.texts if file not in local.private)
        return any(edited) or any(map(local.is_gone, self.body.baseline))

    def _hide_what_turned_private(self) -> None:
        """The decisions and the evidence travel, so they must follow git's rules and the settings as they are now."""
        if (self.workspace.folder / STATE).exists() and take_snapshot(self.workspace).exposed:
            catch_up(self.workspace)

    def _hide_others_evidence(self) -> None:
        """Other bodies restate each shared note, and can't know that it is private or excluded here."""
        workspace, settings = self.workspace, load_settings(self.workspace)
        notes = [file for file in self.body.baseline if not file.startswith(FOLDER) and file != spec.SOUL]
        if not any(map(settings.excludes, notes)) and not private_among(workspace, notes):
            return
        if not (ignore := workspace.root / BODIES / ".gitignore").exists():
            ignore.parent.mkdir(exist_ok=True)
            ignore.write_bytes(b"*\n")
        if (git := Git.around(workspace.root)) and git.untrack([BODIES]):
            self.result.warnings.append(f"git no longer tracks {BODIES}/, to keep private words out of the next commit")

    def _update_soul(self) -> None:
        try:
            catch_up(self.workspace)
            self.body.soul_stale = False
        except WorkspaceError as error:
            self.result.warnings.append(f"the soul was not brought up to date: {error}")

    def _with_housekeeping(self, head: str, local: LocalFiles, baseline: Baseline) -> str:
        """What the format requires, this body's record and evidence, and the release of a lease that no run holds."""
        body, tree = self.body, self.repository.tree(head)
        required = {path: data.decode() for path, data in spec.FIXED.items()}
        required |= {spec.SOUL: f"# {self._agent(head).get('displayName')}\n", spec.MEMORY: "", spec.USER: ""}
        required |= {f"{top}.gitkeep": "" for top in ("journal/", "notes/") if not any(p.startswith(top) for p in tree)}
        texts: dict[str, str | None] = {path: text for path, text in required.items() if path not in tree}
        record = {"body": body.name, "kind": "bridge", "framework": body.layout}
        record |= {"bridge": version("neon-soul"), "uuid": body.uuid}
        known = self.repository.record(head, path := f"bodies/{body.name}.json")
        if known | record != known or now() - milliseconds_of(str(known.get("lastSeen"))) > HOUR:
            texts[path] = spec.dump_json(record | {"lastSeen": spec.timestamp()}).decode()
        if (stored := state_files.load(self.workspace.folder)).exists:
            evidence = shared_evidence.dump(stored.state, local.matching(baseline) - {spec.SOUL})
            if blob_id(evidence) != tree.get(path := f"{spec.PROVENANCE}{body.name}/evidence.json"):
                texts[path] = evidence.decode()
        if self.repository.record(head, spec.LEASE).get("body") == body.name:
            with suppress(BusyError), lease_lock(self.workspace, 0):
                texts[spec.LEASE] = None
        return self._commit(head, Change(CHECK_IN, texts))

    def _refuse_public(self) -> None:
        body = self.body
        if now() - body.checked > DAY:
            public = is_public(body.web_url or web_address(body.remote))
            if public:
                raise WorkspaceError(f"anyone can read {body.remote}, so nothing was sent; make it private")
            if public is None and not body.agent:
                self.result.warnings.append(
                    "whether the repository is private can't be checked; make sure that it is, or pass --web-url"
                )
            if public is False:
                body.checked = now()

    def _agent(self, commit: str) -> spec.Json:
        return self.repository.record(commit, spec.AGENT)

    def _commit(self, head: str, change: Change) -> str:
        if not change.texts:
            return head
        texts, name = change.texts, self.body.name
        if not spec.MARKDOWN.keys().isdisjoint(texts):
            texts = texts | markdown_to_match(self.repository, head, texts)
        files = {path: None if text is None else text.encode(errors="replace") for path, text in texts.items()}
        edited = change.edited | {spec.MARKDOWN[p]: when for p, when in change.edited.items() if p in spec.MARKDOWN}
        message = f"{change.subject} ({name})" + (f"\n{change.trailers}" if change.trailers else "")
        return self.repository.commit(head, files, name, message, edited)


@contextmanager
def opened_cycle(workspace: Workspace) -> Iterator[Cycle]:
    with locked_body(workspace) as body:
        yield Cycle(workspace, body)


def renew_lease(workspace: Workspace) -> None:
    """Push the lease alone, and leave the workspace to the run that is using it."""
    with locked_body(workspace) as body:
        repository = Repository(workspace, body.remote)
        if repository.record(theirs := repository.fetch(), spec.LEASE).get("body") == body.name:
            lease, subject = spec.lease_for(body.name).encode(), f"Renew the consolidation lease ({body.name})"
            repository.push(repository.commit(theirs, {spec.LEASE: lease}, body.name, subject, {}))


def _display_name(local: LocalFiles) -> str:
    """It goes into every commit, so no private or excluded file gives it."""
    name = find_people(local.workspace, local.config.settings).agent
    if name and not ignored_by_git(local.workspace, [IDENTITY]):
        return name
    for file in ("personality.md", spec.SOUL):
        if title := re.search(rb"(?m)^# (?!SOUL)([^\n]{1,40})$", local.raw.get(file, b"")):
            return title[1].decode(errors="replace").strip() or "Agent"
    return "Agent"
