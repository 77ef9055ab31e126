"""One sync: fetch, merge the workspace's edits into the newest commit, push, and show the result in the workspace."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Literal

from msgspec import Struct

from neonsoul.core.clock import DAY, HOUR, milliseconds_of, now
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.settings import Options, Settings
from neonsoul.core.text import clip
from neonsoul.memory.sync_news import SyncArrival, add_to_timeline
from neonsoul.soul.catch_up import catch_up
from neonsoul.soul.snapshot import take_snapshot
from neonsoul.sources.people import IDENTITY, find_people
from neonsoul.sources.privacy import ignored_by_git
from neonsoul.store import homes, shared_evidence, state_files
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import STATE, Workspace
from neonsoul.sync import guards, leasing, overruling, remote, spec
from neonsoul.sync.body import Body, Shown, load_body, save_body, save_bookmark, syncing
from neonsoul.sync.combining import markdown_to_match
from neonsoul.sync.history import CHECK_IN, commits
from neonsoul.sync.incoming import Incoming, settle_drafts
from neonsoul.sync.mapping import Mapping, marks_of
from neonsoul.sync.notices import LOST_A_CONFLICT, Notices
from neonsoul.sync.outgoing import Change, Outgoing
from neonsoul.sync.repository import OfflineError, Repository, blob_id
from neonsoul.sync.resuming import resume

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
        self.result = Synced(body=body.name)
        self.refusal: str | None = None  # why the lease was not granted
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
            result.status, self.refusal = "offline", str(error)
            result.warnings.append(f"{error}; the changes are kept for the next sync")
            body.unpushed = self._has_edits()
        save_body(self.workspace, body)
        result.files = list(dict.fromkeys(result.files))
        result.warnings = list(dict.fromkeys([*result.warnings, *self._notices.warnings]))
        return result

    def _exchange(self, lease: bool) -> bool:
        """False if another body pushed first."""
        body, repository, theirs = self.body, self.repository, self.repository.fetch()
        if theirs:
            guards.check_repository(repository, body, theirs)
            guards.refuse_another_id(body.agent, self._agent(theirs), body.remote)
        start = resume(self.workspace, body, repository, theirs)
        joining, mapping = not (body.agent and body.head), Mapping(self.workspace, body)
        self.result.skipped = mapping.skipped
        head = self._with_identity(start, mapping)
        self._hear_news(theirs, mapping)
        head = self._commit(head, Change(CHECK_IN, markdown_to_match(repository, head, {})))
        outgoing = Outgoing(self.workspace, body, repository, head, mapping, self._notices)
        self._name_what_stays(mapping, outgoing.held)
        changes = outgoing.changes(joining=joining)
        for change in changes:
            head = self._commit(head, change)
        if self._extra:
            head = self._commit(head, self._extra(head))
        head = self._commit(head, self._housekeeping(head, mapping, outgoing.shown))
        self.refusal = leasing.refusal(spec.loaded(repository.read(head, spec.LEASE)), body.name)
        if lease and not self.refusal:
            head = self._commit(head, Change("Take the consolidation lease", {spec.LEASE: leasing.claim(body.name)}))
        if not self._push(head, theirs, outgoing.shown):
            return False
        self._extra = None
        self._count(changes)
        self.result.files += Incoming(self.workspace, body, repository, mapping, self._notices, joining=joining).show()
        if not self._catch_up():
            return True
        return self._push(self._commit(head, self._housekeeping(head, mapping, body.shown)), head, body.shown)

    def _push(self, head: str, theirs: str, shown: Shown) -> bool:
        body = self.body
        if head != theirs:
            body.pushing, body.shown_if_pushed, body.unpushed = head, shown, True
            save_body(self.workspace, body)
            if not self.repository.push(head):
                return False
            self.result.pushed = True
        body.head, body.seen, body.shown, body.agent = head, head, shown, self._agent(head)["id"]
        body.pushing, body.shown_if_pushed = "", {}
        save_body(self.workspace, body)
        return True

    def _with_identity(self, head: str, mapping: Mapping) -> str:
        """Refuse another agent's repository, and give an empty one this agent's identity."""
        body, agent, own = self.body, self._agent(head), spec.loaded(mapping.raw.get(spec.AGENT))
        if own and body.agent and own["id"] != body.agent:
            raise WorkspaceError(f"the id in agent.json is not this agent's; put {body.agent} back")
        if not agent:
            agent = own or spec.new_identity(_name_of(self.workspace, mapping))
            fixed = {path: data for path, data in spec.FIXED.items() if path not in self.repository.tree(head)}
            files = {spec.AGENT: spec.dumped(agent), **fixed}
            return self.repository.commit(head, files, spec.author(agent, body.name), f"Begin ({body.name})")
        if own and own.get("seed") is not True:
            guards.refuse_another_id(own["id"], agent, body.remote)
        elif not (body.agent or body.adopting or agent.get("seed") is True):
            guards.refuse_another_name(find_people(self.workspace, Settings()).agent, agent, body.remote)
        return head

    def _hear_news(self, theirs: str, mapping: Mapping) -> None:
        body = self.body
        if not theirs or theirs == body.seen:
            return
        for path, data in overruling.losses(self.repository, body.name, body.seen, theirs) if body.seen else ():
            if data is None:
                self._notices.tell(
                    f"{mapping.file_for(path)} was deleted here and edited on another body, so it is back"
                )
            else:
                self._notices.set_aside(mapping.file_for(path), data, LOST_A_CONFLICT)
        news = commits(self.repository, f"{body.seen}..{theirs}" if body.seen else theirs)
        body.seen = theirs
        save_body(self.workspace, body)
        for name, count in Counter(commit.body for commit in news if commit.body != body.name).items():
            self.workspace.prepare_memory()
            add_to_timeline(self.workspace.root, SyncArrival(now(), name, count))
            self.result.pulled[name] = self.result.pulled.get(name, 0) + count

    def _name_what_stays(self, mapping: Mapping, held: list[str]) -> None:
        files = [*held, *mapping.clashes]
        self._notices.set_standing([f"{file} is held back, as {mapping.skipped[file]}" for file in files])
        withdrawn = mapping.withdrawn
        if new := [file for file in withdrawn if file not in self.body.withdrawn]:
            self._notices.tell(
                f"no more is sent from {clip(', '.join(new), 200)}, which git ignores or the settings exclude; "
                "what was shared before stays in the soul repository and on the other bodies"
            )
        self.body.withdrawn = withdrawn

    def _count(self, changes: list[Change]) -> None:
        for path, text in (pair for change in changes for pair in change.texts.items()):
            if text is None:
                self.result.deleted += 1
            elif path not in spec.MARKDOWN.values():
                self.result.changed += 1

    def _has_edits(self) -> bool:
        mapping = Mapping(self.workspace, self.body)
        self.result.skipped = mapping.skipped
        edited = (mapping.is_edited(file) for file in mapping.parts if file not in mapping.private)
        return any(edited) or any(map(mapping.is_gone, self.body.shown))

    def _hide_what_turned_private(self) -> None:
        """The decisions and the evidence travel, so they must follow git's rules and the settings as they are now."""
        if (self.workspace.folder / STATE).exists() and take_snapshot(self.workspace, Options()).exposed:
            catch_up(self.workspace)

    def _catch_up(self) -> bool:
        """Whether the soul had to be brought up to date, which may change this body's evidence."""
        if not self.body.soul_stale:
            return False
        try:
            catch_up(self.workspace)
            self.body.soul_stale = False
        except WorkspaceError as error:
            self.result.warnings.append(f"the soul was not brought up to date: {error}")
        return True

    def _housekeeping(self, head: str, mapping: Mapping, shown: Shown) -> Change:
        """What the format requires, this body's record and evidence, and the release of a lease that no run holds."""
        body, tree = self.body, self.repository.tree(head)
        required = {path: data.decode() for path, data in spec.FIXED.items()}
        required |= {spec.SOUL: f"# {self._agent(head).get('displayName')}\n", spec.MEMORY: "", spec.USER: ""}
        required |= {f"{top}.gitkeep": "" for top in ("journal/", "notes/") if not any(p.startswith(top) for p in tree)}
        texts: dict[str, str | None] = {path: text for path, text in required.items() if path not in tree}
        record = {
            "body": body.name,
            "kind": "bridge",
            "framework": body.layout,
            "bridge": version("neon-soul"),
            "uuid": body.uuid,
        }
        known = spec.loaded(self.repository.read(head, path := f"bodies/{body.name}.json"))
        if known | record != known or now() - milliseconds_of(str(known.get("lastSeen"))) > HOUR:
            texts[path] = spec.dumped(record | {"lastSeen": spec.moment()}).decode()
        if (stored := state_files.load(self.workspace.folder)).exists:
            whole = {file for file in mapping.paths if marks_of(mapping.parts[file]) == shown.get(file)}
            evidence = shared_evidence.dump(stored.state, whole - {spec.SOUL})
            if blob_id(evidence) != tree.get(path := f"{spec.PROVENANCE}{body.name}/evidence.json"):
                texts[path] = evidence.decode()
        holder = spec.loaded(self.repository.read(head, spec.LEASE)).get("body")
        if holder == body.name and not leasing.is_in_use(self.workspace):
            texts[spec.LEASE] = None
        return Change(CHECK_IN, texts)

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

    def _agent(self, commit: str) -> spec.Json:
        return spec.loaded(self.repository.read(commit, spec.AGENT))

    def _commit(self, head: str, change: Change) -> str:
        if not change.texts:
            return head
        texts, name = change.texts, self.body.name
        if not spec.MARKDOWN.keys().isdisjoint(texts):
            texts = texts | markdown_to_match(self.repository, head, texts)
        files = {path: None if text is None else text.encode(errors="replace") for path, text in texts.items()}
        edited = change.edited | {spec.MARKDOWN[p]: when for p, when in change.edited.items() if p in spec.MARKDOWN}
        message = f"{change.subject} ({name})" + (change.trailers and f"\n{change.trailers}")
        return self.repository.commit(head, files, spec.author(self._agent(head), name), message, edited)


@contextmanager
def opened_cycle(workspace: Workspace) -> Iterator[Cycle]:
    load_body(workspace)  # fail before the lock makes a folder
    with syncing(workspace):
        yield Cycle(workspace, load_body(workspace))


def _name_of(workspace: Workspace, mapping: Mapping) -> str:
    """It goes into every commit, so no private or excluded file gives it."""
    name = find_people(workspace, load_settings(workspace)).agent
    if name and not ignored_by_git(workspace, [IDENTITY]):
        return name
    for file in ("personality.md", spec.SOUL):
        if title := re.search(rb"(?m)^# (?!SOUL)([^\n]{1,40})$", mapping.raw.get(file, b"")):
            return title[1].decode(errors="replace").strip() or "Agent"
    return "Agent"
