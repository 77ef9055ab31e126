"""The one pass over conversations. An engine reads each new sentence once, for persona memory, graph and ledger.

`update` takes the conversations from the workspace's sources, and `consolidate` those that the hooks have left.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.clock import now
from neonsoul.core.errors import RepliesPendingError, WorkspaceError
from neonsoul.core.progress import Lease, Progress
from neonsoul.core.settings import Options
from neonsoul.core.state import AGENT, LOCAL, ON_THIS_MACHINE
from neonsoul.core.text import clip
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.engines.observer import Observer, RemarkKind
from neonsoul.engines.protocol import Usage
from neonsoul.engines.session import open_session
from neonsoul.memory import forget
from neonsoul.memory.batch import Batch
from neonsoul.memory.graph import Graph, open_graph
from neonsoul.memory.graph.forming import Embed, connect, form
from neonsoul.memory.graph.traits import Personality, evolve
from neonsoul.memory.indexing import fresh_index
from neonsoul.memory.ledger import LedgerFile, files
from neonsoul.memory.ledger.removing import remove_recognised
from neonsoul.memory.ledger.revise import Revision, trim
from neonsoul.memory.persona import Change, Consolidation, Job, PersonaStore, consolidation, queue, waiting_jobs
from neonsoul.memory.persona.blocks import record_edits
from neonsoul.memory.persona.reconcile import expire_threads, reconcile
from neonsoul.memory.recall.index import Row
from neonsoul.memory.user_notes import user_notes
from neonsoul.memory.users import user_meant
from neonsoul.memory.values import CitedLine, Remarks, is_valid_id, load_users, memory_lock, save_users, user_of_folder
from neonsoul.soul.config import Config, load_config
from neonsoul.soul.snapshot import take_snapshot
from neonsoul.sources.hand_written import find_people
from neonsoul.store.lock import file_lock
from neonsoul.store.requests import Pin, RequestFolder
from neonsoul.store.settings_files import load_consent
from neonsoul.store.workspace import Workspace

View = Literal["ledger", "graph"]
Status = Literal["written", "unchanged", "waiting", "held"]


class Update(Struct, frozen=True):
    status: Status
    engine: str
    sentences: int
    users: dict[str, int]  # how many remarks, or memories, each gained
    files: list[str]
    model_requests: int
    requests: list[str]
    warnings: list[str]


@dataclass
class _Pass:
    config: Config
    views: Set[View]
    embed: Embed | None
    progress: Progress
    display_name: str | None = None
    to_persona: Callable[[Sequence[Remarks]], None] | None = None
    gained: dict[str, int] = field(default_factory=dict)

    def run(self, batches: list[Batch], observer: Observer) -> Status:
        """The ledger is written last and notes what was read, so a pass that dies is done again. Needs the lock."""
        with open_graph(self.config.workspace, create="graph" in self.views) as graph:
            personalities = []
            for batch in batches:
                user = batch.file.user
                seen = batch.file.record.seen.split() if "ledger" in self.views else graph.seen(user)
                batch.keep(batch.lines.keys() - seen)
                rule = self.config.settings.evolution
                personalities.append(evolve(graph.cited_memories(user), graph.baseline(user), rule))
            self._observe(batches, personalities, observer)
            for batch, personality in zip(batches, personalities, strict=True):
                if self.to_persona:
                    self.to_persona(batch.remarks)
                if "graph" in self.views:
                    self._grow_graph(batch, personality, graph)
            if "ledger" in self.views:
                self._revise_ledgers(batches, observer)
            saved = [self._save(batch.file) for batch in batches if self._finish(batch, graph)]
        if not all(saved):
            return "held"
        return "written" if saved or any(batch.lines for batch in batches) else "unchanged"

    def _observe(self, batches: list[Batch], personalities: list[Personality], observer: Observer) -> None:
        """A request to forget is never shown to the engine, and what it makes of a forgotten thing is dropped."""
        asked = [
            ([sentence for sentence in sentences if not forget.asks_to_forget(sentence.text)], personality.strongest(3))
            for batch, personality in zip(batches, personalities, strict=True)
            for sentences in batch.conversations.values()
        ]
        owners = [(batch, name) for batch in batches for name in batch.conversations]
        for (batch, name), answer in zip(owners, observer.observe(asked) if asked else [], strict=True):
            batch.take(name, answer)
        spans_projects = self.to_persona or PersonaStore(self.config.workspace.root).is_own_folder
        for batch in batches:
            for remarks in batch.remarks if spans_projects else ():
                remarks.said[:] = [(consolidation.confined(remark, at.quote), at) for remark, at in remarks.said]
            pairs = [pair for remarks in batch.remarks for pair in remarks.said]
            texts = [(remark.kind, at.time, text) for remark, at in pairs for text in (remark.statement, at.quote)]
            texts += [(RemarkKind.NONE, 0, remarks.summary) for remarks in batch.remarks]
            hits = forget.about_forgotten(batch.file.record.forgotten, texts, self.progress)
            for number, remarks in enumerate(batch.remarks):
                kept = [(remark, at) for remark, at in remarks.said if not hits & {remark.statement, at.quote}]
                if kept != remarks.said or remarks.summary in hits:
                    batch.remarks[number] = replace(remarks, said=kept, summary="")

    def _grow_graph(self, batch: Batch, personality: Personality, graph: Graph) -> None:
        user, new = batch.file.user, []
        unseen = batch.lines.keys() - graph.seen(user)
        for remarks in batch.remarks:
            said = [(remark, line) for remark, line in remarks.firm() if remark.sentence in unseen]
            new += form(remarks.conversation, said, personality.traits, self.embed)
        if unseen:
            graph.add(user, connect(new, graph.cited_memories(user), self.embed), now(), unseen)
        self.gained[user] = len(new)

    def _revise_ledgers(self, batches: list[Batch], observer: Observer) -> None:
        revisions = [Revision(batch.file, batch.remarks) for batch in batches]
        answers = observer.relate([revision.claims() for revision in revisions])
        for batch, revision, relations in zip(batches, revisions, answers, strict=True):
            revision.apply(relations)
            batch.file.record.seen = " ".join([*batch.file.record.seen.split(), *batch.lines])
            self.gained[batch.file.user] = sum(len(remarks.firm()) for remarks in batch.remarks)

    def _finish(self, batch: Batch, graph: Graph) -> bool:
        """Obey the requests to forget. Returns whether the ledger has to be written."""
        file, obeyed = batch.file, False
        noted = {sentence.key for sentences in batch.conversations.values() for sentence in sentences if sentence.place}
        for key, line in batch.lines.items():
            if key not in noted and (thing := forget.asks_to_forget(line.quote)) and key not in file.record.obeyed:
                forget.forget_in_ledger_and_graph(file, graph, thing, self.progress, line.time)
                forget.drop_replies(self.config.workspace)
                file.record.obeyed.append(key)
                obeyed = True
        if obeyed or "ledger" not in self.views:
            return obeyed
        written_back = remove_recognised(file, file.record.forgotten, self.progress)  # by another program
        return bool(batch.lines or self.display_name or written_back) or not file.path.exists()

    def _save(self, file: LedgerFile) -> bool:
        workspace = self.config.workspace
        if self.display_name:
            file.ledger.display_name = self.display_name
        elif file.ledger.display_name == "User" and file.user in (UNKNOWN_USER, load_users(workspace).default):
            file.ledger.display_name = next(iter(find_people(workspace, self.config.settings).owners), "User")
        trim(file)
        written = files.save(file)
        files.keep_out_of_git(workspace)
        return written


def update(
    workspace: Workspace, view: View, user: str | None, name: str | None, options: Options, progress: Progress
) -> Update:
    """What `ledger update` and `graph update` do."""
    config, usage, requests = load_config(workspace, options), Usage(), RequestFolder.of(workspace, view)
    config.record_consent()
    forget.sweep_views(workspace)
    with memory_lock(workspace):
        with fresh_index(workspace, progress) as (index, warnings):
            passages, one_pass = index.user_passages(), _Pass(config, {view}, index.embed, progress, name)
        user = user_meant(workspace, user, (row.sender for row, _ in passages))
        batches, waiting = _batches(workspace, passages, user, warnings), []
        if pinned := requests.pinned():
            for batch in batches:
                batch.keep(set(pinned.sentences))
        try:
            with open_session(workspace, config.engine, options, view, progress, usage) as session:
                status = one_pass.run(batches, session.observer())
        except RepliesPendingError as pending:
            requests.pin(Pin(sentences=tuple(key for batch in batches for key in batch.lines)))
            status, waiting = "waiting", pending.requests
    if status == "written":
        forget.sweep(workspace, progress)
    sentences = sum(len(batch.lines) for batch in batches)
    written = [batch.file.path.name for batch in batches if view == "ledger"]
    return Update(
        status,
        config.engine.name,
        sentences,
        one_pass.gained,
        written,
        usage.requests,
        waiting,
        [*warnings, *usage.declined],
    )


def _batches(
    workspace: Workspace, passages: list[tuple[Row, str]], named: str | None, warnings: list[str]
) -> list[Batch]:
    """One for each user, or only the `named` user's. This is where a new conversation is put down to a user.

    One whose turns carry no id is the named user's, unless the host does give that user's id, or else the default's.
    """
    first, users = files.load(workspace, named), load_users(workspace)
    claimant = named if named and all(row.sender != named for row, _ in passages) else users.default
    by_user, claimed = defaultdict(list), {}
    for row, before in passages:
        if not row.sender and named in (None, claimant) and row.conversation not in users.conversations:
            users.conversations[row.conversation] = claimant if row.kind == "transcript" else users.default
            if users.conversations[row.conversation] == named:
                claimed[row.conversation] = row.file
        if named in (None, user := users.speaker(row.sender, row.conversation)) and is_valid_id(user):
            by_user[user].append((row, before))
    save_users(workspace, users)
    if len(claimed) > 1 and set(users.conversations.values()) != {named}:
        listed = ", ".join(dict.fromkeys(claimed.values()))
        warnings.append(f"these name no sender, and were all put down to {named}: {clip(listed, 400)}")
    notes, people = user_notes(take_snapshot(workspace))
    names, notes_on = {name.casefold() for name in people.owners}, defaultdict(list)
    known = (*(row.sender for row, _ in passages), *files.known_users(workspace), first.user)
    folders = (user_of_folder(note.line.file) or "" for note in notes)
    owner = next((user for user in (*known, *folders) if user.casefold() in names), users.default)
    for note in notes:
        if named in (None, user := user_of_folder(note.line.file) or owner) and is_valid_id(user):
            notes_on[user].append(note)
            by_user.setdefault(user, [])
    alone, batches = first.path.name == files.PLAIN and set(by_user) <= {first.user}, []
    for user in list(by_user) or [first.user]:
        batches.append(batch := Batch(first if alone else files.load(workspace, user)))
        for note in notes_on[user]:
            batch.add_note(note, people)
        for row, before in by_user[user]:
            batch.add(row.conversation, CitedLine(row.file, row.line, row.end_line, row.said, row.time or 0), before)
    return batches


def consolidate_now(store: PersonaStore, options: Options, lease: Lease, progress: Progress) -> Consolidation:
    """For a person or an agent who asks. It takes open and failing conversations too, and records the engine named."""
    with file_lock(store.folder("jobs") / "lock", 120, f"{store.root} is being consolidated; try again when that ends"):
        done = consolidate(store, waiting_jobs(store), options, lease, progress, Usage())
        if options.model not in (None, AGENT):
            with store.changing() as kept:
                kept.engine = done.engine
    return done


def consolidate(
    store: PersonaStore,
    jobs: list[Job],
    options: Options,
    lease: Lease,
    progress: Progress,
    usage: Usage,
    *,
    unattended: bool = False,
) -> Consolidation:
    """Learn from the jobs' conversations, and work the queue into the blocks. The caller holds the jobs' lock."""
    config = _persona_config(store, options, unattended)
    workspace, changes, requests, napping = config.workspace, record_edits(store), [], None
    try:
        with open_session(workspace, config.engine, options, "persona", progress, usage) as session:
            observer = session.observer()
            for job in jobs:
                _ingest_job(store, job, config, observer, progress)
            gone = forget.forget_in_persona(store, files.open_ledger(workspace, None).record.forgotten, progress)
            changes = [change for change in changes if change.id not in {item.id for item in gone}]
            changes += [Change("forgotten", item.id, "", item.project) for item in gone]
            forget.sweep(workspace, progress)
            if any(item.stage in ("new", "persisted") for item in queue.queued(store)):
                with lease() as napping:
                    if not napping:
                        reconcile(store, observer, changes)
            if not napping:
                expire_threads(store, changes)
    except RepliesPendingError as pending:
        requests = pending.requests
    finally:
        consolidation.sum_up(store, changes)
    return Consolidation(
        status="waiting" if requests else "napping" if napping else "written" if changes else "unchanged",
        engine=config.engine.name,
        conversations=len(jobs),
        changes=changes,
        queued=len(queue.queued(store)),
        model_requests=usage.requests,
        requests=requests,
        warnings=[napping, *usage.declined] if napping else usage.declined,
    )


def _persona_config(store: PersonaStore, options: Options, unattended: bool) -> Config:
    """A store may have come from elsewhere, so the engine that it records holds only if it was named here."""
    workspace, recorded = Workspace.find(store.root), store.bookkeeping().engine
    if not options.model and recorded in (*ON_THIS_MACHINE, *load_consent(workspace).models):
        options = replace(options, model=recorded)
    config = load_config(workspace, options)
    if unattended and config.engine.name == AGENT:  # nobody is there to answer requests
        config = load_config(workspace, replace(options, model=LOCAL))
    config.record_consent()
    return config


def _ingest_job(store: PersonaStore, job: Job, config: Config, observer: Observer, progress: Progress) -> None:
    workspace = config.workspace
    if records := [record for record in job.records() if record.project]:
        conversation, passages = consolidation.read_conversation(job, records, workspace)
        verbatim = not config.engine.is_language_model
        to_persona = partial(consolidation.queue_remarks, store, job, records[0].project, verbatim)
        with memory_lock(workspace):
            with fresh_index(workspace, progress) as (index, _):
                one_pass = _Pass(config, {"ledger", "graph"}, index.embed, progress, to_persona=to_persona)
            batch = Batch(files.load(workspace, None))
            for passage, before in passages:
                batch.add(conversation, passage, before)
            if one_pass.run([batch], observer) == "held":
                raise WorkspaceError(f"{batch.file.path} could not be written; the conversation is kept for next time")
    for path in job.files:
        path.unlink(missing_ok=True)
