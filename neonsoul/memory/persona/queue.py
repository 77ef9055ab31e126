"""Candidates, a file each so that any number of hooks can add theirs at once. A sure one also persists at once."""

from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from neonsoul.core.clock import now, stamp
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.redact import redact
from neonsoul.core.text import digest, one_line, visible, words
from neonsoul.memory.persona import cues
from neonsoul.memory.persona.blocks import Blocks, Item, item_id
from neonsoul.memory.persona.cues import CandidateKind
from neonsoul.memory.persona.projects import Project
from neonsoul.memory.persona.store import EVENTS, Store
from neonsoul.store import hook_log, versioned
from neonsoul.store.atomic import read_if_present, write_atomically

SURE, DURABLE = 0.9, 0.6
LONGEST = 600  # characters


class Candidate(Struct, frozen=True, kw_only=True):
    text: str
    kind: CandidateKind
    confidence: float
    project: str  # empty if it holds everywhere
    heard_in: tuple[str, ...]  # the keys of the project at hand
    time: int
    conversation: str
    source: str = EVENTS
    quote: str = ""
    replaces: str = ""  # an item's id, where the caller knows it
    # `noticed` by its words, and no engine has heard it yet; `persisted` in the blocks; `waiting` to be heard again
    stage: Literal["noticed", "new", "persisted", "waiting"] = "new"

    @property
    def id(self) -> str:
        return item_id(self.project, self.text)

    def item(self, replaces: str = "") -> Item:
        kind = "thread" if self.kind == "done" else self.kind
        return Item(self.id, kind, self.text, self.project, stamp(self.time)[:10], self.source, replaces)


class Remembered(Struct, frozen=True, kw_only=True):
    status: Literal["stored", "queued", "known"]
    id: str
    text: str
    kind: str
    project: str | None
    confidence: float
    redacted: bool  # whether a secret was taken out of the text


def remember(
    store: Store,
    text: str,
    kind: CandidateKind | None,
    confidence: float,
    project: Project,
    everywhere: bool | None,
    replaces: str | None,
) -> Remembered:
    given = one_line(text)
    text = redact(one_line(redact(visible(text))))
    if not words(text) or len(text) > LONGEST:
        raise WorkspaceError(f"a memory needs some words, and at most {LONGEST} characters; give one fact at a time")
    if not 0 <= confidence <= 1 or kind not in (None, *cues.ENGINE_KINDS):
        raise WorkspaceError(f"the confidence is from 0 to 1, and the kinds are {', '.join(cues.ENGINE_KINDS)}")
    old = Blocks(store.root).items.get(replaces) if replaces else None
    if replaces and (old is None or old.project not in ("", *project.keys)):
        raise WorkspaceError(f"no item of this project has the id {replaces!r}; `neon-soul persona list` shows them")
    if old and not old.project and everywhere is False:
        raise WorkspaceError(f"{old.id} holds everywhere; for an exception in this project, leave --replaces out")
    kind = kind or (old and old.kind) or cues.kind_by_words(text) or "fact"
    if everywhere is None:
        everywhere = not old.project if old else cues.is_global(text, kind)
    time = now()
    candidate = Candidate(
        text=text,
        kind=kind,
        confidence=confidence,
        project="" if everywhere else project.keys[0],
        heard_in=project.keys,
        time=time,
        conversation=f"remember {time}",
        replaces=replaces or "",
    )
    status = offer(store, candidate)
    return Remembered(
        status=status,
        id=candidate.id,
        text=text,
        kind=kind,
        project=candidate.project or None,
        confidence=confidence,
        redacted=text != given,
    )


def offer(store: Store, candidate: Candidate) -> Literal["stored", "queued", "known"]:
    """It is queued first, so that nothing is lost if the blocks can't be had."""
    put(store, candidate)
    if candidate.confidence < SURE or candidate.kind == "done":
        return "queued"
    with store.locked():
        blocks = Blocks(store.root)
        if known := candidate.id in blocks.items:
            if not candidate.replaces:
                drop(store, candidate)
        else:
            blocks.add(candidate.item())
            log(store, "stored", candidate)
            blocks.save()
            put(store, replace(candidate, stage="persisted"))
    return "known" if known else "stored"


def log(store: Store, what: str, candidate: Candidate, reason: str = "") -> None:
    fields = {name: getattr(candidate, name) for name in ("id", "text", "project", "source", "quote", "confidence")}
    store.log(what, reason=reason, **fields)


def put(store: Store, candidate: Candidate) -> None:
    write_atomically(_path(store, candidate), versioned.encode(asdict(candidate)), private=True)


def drop(store: Store, candidate: Candidate) -> None:
    _path(store, candidate).unlink(missing_ok=True)


def queued(store: Store) -> list[Candidate]:
    """Oldest first. A damaged file is set aside."""
    found = []
    for path in (store.root / "queue").glob("*.json"):
        try:
            if (data := read_if_present(path)) is not None:
                found.append(versioned.decode(path, data, Candidate, "it was set aside"))
        except WorkspaceError as error:
            hook_log.record("queue", error)
            path.replace(path.with_suffix(".damaged"))
    return sorted(found, key=lambda candidate: (candidate.time, candidate.id))


def _path(store: Store, candidate: Candidate) -> Path:
    return store.folder("queue") / f"{candidate.id}-{digest(candidate.conversation, size=8)}.json"
