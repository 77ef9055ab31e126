"""Bringing the ledgers or the graphs up to date with what the users have said since."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from msgspec import Struct

from neonsoul.core.clock import now
from neonsoul.core.errors import RepliesPendingError, WorkspaceError
from neonsoul.core.progress import Progress
from neonsoul.core.settings import Options
from neonsoul.core.text import clip
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.engines.observer import Kind, Observer
from neonsoul.engines.protocol import Usage
from neonsoul.engines.session import open_session
from neonsoul.memory.conversations import Conversation, conversations_by_user
from neonsoul.memory.forget import drop_replies, sweep, sweep_views
from neonsoul.memory.graph.evolution import Personality, evolve
from neonsoul.memory.graph.forming import Embed, connect, form
from neonsoul.memory.graph.store import Graph, open_graph
from neonsoul.memory.ledger import files, forgetting
from neonsoul.memory.ledger.revising import Heard, Revision
from neonsoul.memory.ledger.trimming import trim
from neonsoul.memory.recall.refresh import fresh_index, word_embedder
from neonsoul.memory.users import load_users, save_users
from neonsoul.soul.config import Config, load_config
from neonsoul.sources.people import find_people
from neonsoul.store.requests import Pin, RequestFolder
from neonsoul.store.workspace import Workspace

View = Literal["ledger", "graph"]


class Update(Struct, frozen=True, kw_only=True):
    status: Literal["written", "unchanged", "waiting", "held"]
    engine: str
    sentences: int
    users: dict[str, int]  # how many remarks, or memories, each gained
    files: list[str]
    model_requests: int
    requests: list[str]
    warnings: list[str]


@dataclass
class _Work:
    book: files.Book
    personality: Personality
    conversations: list[Conversation]  # only their new sentences
    heard: list[Heard]

    @property
    def keys(self) -> list[str]:
        return [key for conversation in self.conversations for key in conversation.sentences]


def absorb(
    workspace: Workspace, view: View, user: str | None, name: str | None, options: Options, progress: Progress
) -> Update:
    config, usage, requests = load_config(workspace, options), Usage(), RequestFolder.of(workspace, view)
    config.record_consent()
    sweep_views(workspace)
    gained: dict[str, int] = {}
    waiting: list[str] = []
    status: Literal["written", "unchanged", "waiting", "held"] = "unchanged"
    with files.memory_lock(workspace), open_graph(workspace, create=view == "graph") as graph:
        works, embed, warnings = _new_sentences(config, graph, view, user, progress)
        _pin(works, requests)
        try:
            with open_session(workspace, config.engine, options, view, progress, usage) as session:
                observer = session.observer()
                _listen(works, observer, progress)
                if view == "graph":
                    gained = {work.book.user: _grow_graph(work, graph, embed) for work in works}
                else:
                    gained = _revise(works, observer)
        except RepliesPendingError as pending:
            requests.pin(Pin(sentences=tuple(key for work in works for key in work.keys)))
            status, waiting = "waiting", pending.requests
        else:
            saved = [_finish(work, config, graph, view, name, progress) for work in works]
            status = (
                "held" if False in saved else "written" if any(saved) or any(w.keys for w in works) else "unchanged"
            )
    if status == "written":
        sweep(workspace, progress)
    return Update(
        status=status,
        engine=config.engine.name,
        sentences=sum(len(work.keys) for work in works),
        users=gained,
        files=[work.book.path.name for work in works if view == "ledger"],
        model_requests=usage.requests,
        requests=waiting,
        warnings=warnings,
    )


def absorb_conversation(
    config: Config, conversation: Conversation, observer: Observer, keep: Callable[[Heard], None], progress: Progress
) -> None:
    """One conversation of the usual user, into `keep`, the graph and last the ledger, so that it can be redone."""
    workspace = config.workspace
    with files.memory_lock(workspace), open_graph(workspace, create=True) as graph:
        book = files.load(workspace, None)
        new = conversation.only(conversation.sentences.keys() - set(book.provenance.seen.split()))
        personality = evolve(graph.cited_memories(book.user), graph.baseline(book.user), config.settings.evolution)
        work = _Work(book, personality, [new], [])
        _listen([work], observer, progress)
        keep(heard := work.heard[0])
        seen = graph.seen(book.user)
        unformed = Heard(heard.conversation, [pair for pair in heard.said if pair[0].sentence not in seen], "")
        _grow_graph(replace(work, heard=[unformed]), graph, word_embedder(workspace, progress))
        _revise([work], observer)
        if _finish(work, config, graph, "ledger", None, progress) is False:
            raise WorkspaceError(f"{book.path} could not be written; the conversation is kept for the next run")


def _new_sentences(
    config: Config, graph: Graph, view: View, user: str | None, progress: Progress
) -> tuple[list[_Work], Embed | None, list[str]]:
    workspace = config.workspace
    first = files.load(workspace, user)
    users, before = load_users(workspace), set(load_users(workspace).conversations)
    with fresh_index(workspace, progress) as (index, warnings):
        talks, embed = conversations_by_user(index, users, user), index.words.embed if index.words else None
    save_users(workspace, users)
    claimed = [talk for talk in talks.get(user or "", ()) if talk.id in users.conversations.keys() - before]
    if len(claimed) > 1 and {*users.conversations.values()} != {user}:
        names = ", ".join(dict.fromkeys(citation.file for talk in claimed for citation in talk.citations.values()))
        warnings = [*warnings, f"these name no sender, and were all put down to {user}: {clip(names, 400)}"]
    alone = first.path.name == files.PLAIN and set(talks) <= {first.user}
    works = []
    for name in talks or [first.user]:
        book = first if alone else files.load(workspace, name)
        seen = graph.seen(name) if view == "graph" else set(book.provenance.seen.split())
        new = (talk.only(talk.sentences.keys() - seen) for talk in talks.get(name, ()))
        personality = evolve(graph.cited_memories(name), graph.baseline(name), config.settings.evolution)
        works.append(_Work(book, personality, [talk for talk in new if talk.sentences], []))
    return works, embed, warnings


def _pin(works: list[_Work], requests: RequestFolder) -> None:
    """The calling agent's transcript grows as it answers, so later rounds keep to the first round's sentences."""
    if pinned := requests.pinned():
        keys = set(pinned.sentences)
        for work in works:
            work.conversations = [kept for talk in work.conversations if (kept := talk.only(keys)).sentences]


def _listen(works: list[_Work], observer: Observer, progress: Progress) -> None:
    """A request to forget is never shown to the engine, and what it makes of a forgotten thing is dropped."""
    talks = [(work, talk) for work in works for talk in work.conversations]
    asked = [
        ([s for s in talk.sentences.values() if not forgetting.asks_to_forget(s.text)], work.personality.strongest(3))
        for work, talk in talks
    ]
    for (work, talk), observed in zip(talks, observer.observe(asked) if asked else [], strict=True):
        work.heard.append(Heard(talk.id, [(r, talk.citations[r.sentence]) for r in observed.remarks], observed.summary))
    for work in works:
        said = [(r.kind, c.time, text) for h in work.heard for r, c in h.said for text in (r.statement, c.quote)]
        said += [(Kind.NONE, 0, heard.summary) for heard in work.heard]
        if hits := forgetting.recognised_among(work.book.provenance.forgotten, said, progress):
            kept = [[(r, c) for r, c in heard.said if not hits & {r.statement, c.quote}] for heard in work.heard]
            work.heard = [
                Heard(heard.conversation, rest, heard.summary * (rest == heard.said and heard.summary not in hits))
                for heard, rest in zip(work.heard, kept, strict=True)
            ]


def _grow_graph(work: _Work, graph: Graph, embed: Embed | None) -> int:
    user, traits = work.book.user, work.personality.traits
    new = [cited for heard in work.heard for cited in form(heard.conversation, heard.firm().said, traits, embed)]
    if work.keys:
        graph.add(user, connect(new, graph.cited_memories(user), embed), work.keys, at=now())
    return len(new)


def _revise(works: list[_Work], observer: Observer) -> dict[str, int]:
    revisions = [Revision(work.book, [heard.firm() for heard in work.heard]) for work in works]
    for revision, relations in zip(revisions, observer.relate([r.claims() for r in revisions]), strict=True):
        revision.apply(relations)
    return {work.book.user: sum(len(heard.firm().said) for heard in work.heard) for work in works}


def _finish(work: _Work, config: Config, graph: Graph, view: View, name: str | None, progress: Progress) -> bool | None:
    """Obey the requests to forget, and write the ledger if there is cause. Returns whether that worked."""
    book, workspace = work.book, config.workspace
    done = set(book.provenance.obeyed)
    asked = [
        (key, thing, talk.citations[key].time)
        for talk in work.conversations
        for key, sentence in talk.sentences.items()
        if key not in done and (thing := forgetting.asks_to_forget(sentence.text))
    ]
    for key, thing, when in asked:
        forgetting.forget(book, graph, thing, progress, when)
        book.provenance.obeyed.append(key)
        drop_replies(workspace)
    # Another program may have written a forgotten thing back.
    swept = view == "ledger" and not asked and forgetting.sweep(book, book.provenance.forgotten, progress)
    if not asked and (view == "graph" or (book.path.exists() and not (work.keys or name or swept))):
        return None
    if view == "ledger":
        book.provenance.seen = " ".join([*book.provenance.seen.split(), *work.keys])
        owners = find_people(workspace, config.settings).owners
        if name or (
            owners
            and book.ledger["display_name"] == "User"
            and book.user in (UNKNOWN_USER, load_users(workspace).default)
        ):
            book.ledger["display_name"] = name or owners[0]
        trim(book)
    written = files.save(book)
    files.keep_out_of_git(workspace)
    return written
