"""The queue of items on their way to the blocks, and the two quick ways into it: `remember` and the prompt hook.

Each item is a file, so that any number of hooks can add theirs at once. Plain words decide its kind, since a hook has
no time for a model.
"""

import os
import re
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from neonsoul.core.clock import now, stamp
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.redact import redact
from neonsoul.core.text import clip, digest, one_line, visible, words
from neonsoul.engines.cues import holds_everywhere
from neonsoul.engines.observer import RemarkKind
from neonsoul.memory.persona import EVENTS, HookRecord, PersonaStore, assertiveness, leave_record
from neonsoul.memory.persona.blocks import Blocks, Item, ItemKind, item_id
from neonsoul.memory.persona.projects import Project
from neonsoul.memory.values import CitedLine
from neonsoul.store import hook_log, versioned
from neonsoul.store.atomic import read_if_present, write_atomically

SURE, DURABLE = 0.9, 0.6
LONGEST = 600  # characters
_NOTICED = 0.5
_MOST_NOTICED = 10  # more than that in one prompt is a pasted document
QueuedKind = ItemKind | Literal["done"]
ENGINE_KINDS: dict[QueuedKind, RemarkKind] = {
    "preference": RemarkKind.TASTE,
    "fact": RemarkKind.FACT,
    "decision": RemarkKind.DECISION,
    "thread": RemarkKind.THREAD,
    "person": RemarkKind.PERSON,
    "done": RemarkKind.DONE,
}
_ASKED = re.compile(  # what is to be remembered is in the one group that matches
    r"(?:(?:ok|and|also|please),? )*(?:remember(?: that| this)?[:,]|remember that"
    r"|for the record[:,]|note for later:) +(.+)"
    r"|(?:bitte )?(?:merke? dir|denke? d(?:a)?ran)(?: bitte)?[:,] *(?:dass )?(.+)"
    r"|(?:пожалуйста,? )?(?:запомни|запам'ятай)(?:те)?(?:,? пожалуйста)?(?:,? (?:что|що) |[:,—-] *)(.+)"
    r"|(?:recuerda|acuérdate de|lembr[ea](?:-se)?(?: de)?|retiens|souviens-toi|rappelle-toi|ricorda(?:ti)?)"
    r"(?: que | che | qu'| ?[:,] *)(.+)"
    r"|(?:请|請|帮我)?[记記]住[:：，,]? *(.+)"
    r"|(?:기억해 ?(?:줘|둬|주세요)?|覚えて(?:おいて)?(?:ください)?)[:：、,] *(.+)"
    r"|(.+(?:기억해 ?(?:줘|둬|두세요|주세요)?|覚えて(?:おいて)?(?:ね|ください)?)[.。!！]*)",
    re.IGNORECASE,
)
_FRAME = re.compile(  # with one of these in the prompt, only an engine can tell what is meant
    r"\b(?:role-?play|pretend|imagine|suppose|hypothetical|translate|in character|stell dir vor|rollenspiel|imagina"
    r"|представь|допустим)|扮演|假设|假如|翻译|ロールプレイ|역할극|가정해",
    re.IGNORECASE,
)
_WORDS: dict[QueuedKind, str] = {
    "done": r"no longer blocked|unblocked|finally (?:came|arrived|done|sent|landed)|off my plate|已经?(?:完成|解决)",
    "thread": r"to-?do:|blocked (?:on|by|until)|waiting (?:on|for)|remind me|i (?:promised|owe)|still (?:need|have) to"
    r"|next (?:session|time|week)|deadline|come back to|待办|下次|还没",
    "decision": r"decided|decision|we(?:'ll| will|'re| are)? (?:us(?:e|ing)|go(?:ing)? with|switch\w*|dropp?\w*)"
    r"|let'?s (?:go with|switch|stick)|settled on|we (?:chose|agreed|picked)|change of plan|决定|改用",
    "preference": r"prefers?|(?:i|user) (?:really )?(?:like|love|hate|dislike)s?|from now on|going forward|always|never"
    r"|以后|我(?:不?喜欢|讨厌)",
    "person": r"is (?:my|our) (?:manager|boss|lead|colleague|client|reviewer|designer)|reports to|同事|经理",
}
_CUES = {kind: re.compile(rf"(?<![a-z])(?:{words})(?![a-z])", re.IGNORECASE) for kind, words in _WORDS.items()}
_STANDING = re.compile(r"\b(?:always|never|whenever|every time|from now on|going forward)\b|以后", re.IGNORECASE)
_PASSING = re.compile(r"[?？]$|\b(?:for now|this once|this time|maybe|what if|never mind)\b|暂时|这次", re.IGNORECASE)
_NO_NOTE = re.compile(
    r"[?？]$|remember that \w+ (?:from|we|you|i|where)\b|\bdon't .*\b(?:yet|for now)\b", re.IGNORECASE
)
_OF_THE_USER = re.compile(r"(?:the )?user\b", re.IGNORECASE)


class QueuedItem(Struct, frozen=True, kw_only=True):
    text: str
    kind: QueuedKind
    confidence: float
    project: str  # empty if it holds everywhere
    heard_in: tuple[str, ...]  # the keys of the project at hand
    time: int
    conversation: str
    source: str = EVENTS
    quote: str = ""
    replaces: str = ""  # an item's id, where the caller knows it
    asked: bool = False  # the user asked for it to be remembered
    unsure: bool = False  # it is put in its project, but may hold everywhere
    permits: bool = False  # an engine took it for a permission
    # `noticed` by its words, and no engine has read it yet; `persisted` in the blocks; `waiting` to be said again
    stage: Literal["noticed", "new", "persisted", "waiting"] = "new"

    @property
    def id(self) -> str:
        return item_id(self.project, self.text)

    def item(self, replaces: str = "") -> Item:
        kind = "thread" if self.kind == "done" else self.kind
        item = Item(self.id, kind, self.text, self.project, stamp(self.time)[:10], self.source, replaces)
        return item._replace(asked=self.asked, unsure=self.unsure)


class Remembered(Struct, frozen=True):
    status: Literal["stored", "queued", "known"]
    id: str
    text: str
    kind: str
    project: str | None
    confidence: float
    redacted: bool  # whether a secret was taken out of the text


def remember(
    store: PersonaStore,
    text: str,
    kind: QueuedKind | None,
    confidence: float,
    project: Project,
    everywhere: bool | None,
    replaces: str | None,
) -> Remembered:
    given = one_line(text)
    text = redact(one_line(redact(visible(text))))
    if not words(text) or len(text) > LONGEST:
        raise WorkspaceError(f"a memory needs some words, and at most {LONGEST} characters; give one fact at a time")
    if not 0 <= confidence <= 1 or kind not in (None, *ENGINE_KINDS):
        raise WorkspaceError(f"the confidence is from 0 to 1, and the kinds are {', '.join(ENGINE_KINDS)}")
    old = Blocks(store.root).items.get(replaces) if replaces else None
    if replaces and (old is None or old.project not in ("", *project.keys)):
        raise WorkspaceError(f"no item of this project has the id {replaces!r}; `neon-soul persona list` shows them")
    if old and not old.project and everywhere is False:
        raise WorkspaceError(f"{old.id} holds everywhere; for an exception in this project, leave --replaces out")
    kind = kind or (old and old.kind) or kind_by_words(text) or "fact"
    if everywhere is None:
        everywhere = not old.project if old else is_global(text, kind)
    time = now()
    new = QueuedItem(
        text=text,
        kind=kind,
        confidence=confidence,
        project="" if everywhere else project.keys[0],
        heard_in=project.keys,
        time=time,
        conversation=f"remember {time}",
        replaces=replaces or "",
        asked=confidence >= SURE,
    )
    status = offer(store, new)
    return Remembered(status, new.id, text, kind, new.project or None, confidence, text != given)


def offer(store: PersonaStore, new: QueuedItem) -> Literal["stored", "queued", "known"]:
    """It is queued first, so that nothing is lost if the blocks can't be had.

    One that is known stays queued as a repeat, since something may have reversed it in between.
    """
    put(store, new)
    if new.confidence < SURE or new.kind == "done":
        return "queued"
    with store.locked():
        blocks = Blocks(store.root)
        if known := blocks.items.get(new.id):
            if new.asked and not known.is_own_rule:
                blocks.add(known._replace(asked=True))
                blocks.save()
        else:
            blocks.add(new.item())
            log(store, "stored", new)
            blocks.save()
            put(store, replace(new, stage="persisted"))
    return "known" if known else "stored"


def link_to(line: CitedLine) -> str:
    return f"{line.file}#L{line.line}" if line.line else line.file


def log(store: PersonaStore, what: str, item: QueuedItem, reason: str = "") -> None:
    fields = {name: getattr(item, name) for name in ("id", "text", "project", "source", "quote", "confidence")}
    store.log(what, reason=reason, **fields)


def put(store: PersonaStore, item: QueuedItem) -> None:
    write_atomically(_path(store, item), versioned.encode(asdict(item)), private=True)


def drop(store: PersonaStore, item: QueuedItem) -> None:
    _path(store, item).unlink(missing_ok=True)


def queued(store: PersonaStore) -> list[QueuedItem]:
    """Oldest first. A damaged file is set aside."""
    items = []
    for path in (store.root / "queue").glob("*.json"):
        try:
            if (data := read_if_present(path)) is not None:
                items.append(versioned.decode(path, data, QueuedItem, "it was set aside"))
        except WorkspaceError as error:
            hook_log.record("queue", error)
            path.replace(path.with_suffix(".damaged"))
    return sorted(items, key=lambda item: (item.time, item.id))


def _path(store: PersonaStore, item: QueuedItem) -> Path:
    return store.folder("queue") / f"{item.id}-{digest(item.conversation, size=8)}.json"


def take_prompt(store: PersonaStore, prompt: str, conversation: str, record: HookRecord) -> str:
    """Keep the user's own words for the job, and queue what they give away. Returns what the agent should be told."""
    # The start hook loads this module too, and can do without the readers.
    from neonsoul.core.sentences import sentences_in
    from neonsoul.sources import filters
    from neonsoul.sources.passages import Collector, own_words
    from neonsoul.sources.turns import Turn

    typed = filters.strip_tags(prompt)
    turn = Turn(line=0, speaker="user", text=typed)
    pieces = [] if filters.is_automated(typed) else list(own_words(turn, Collector("")))
    said = tuple(text for text in pieces if filters.why_dropped(text) in (None, filters.TOO_SHORT))
    leave_record(store, conversation, "prompt", replace(record, said=said))
    cued = [(sentence, cue) for text in said for sentence in sentences_in(text) if (cue := _cue_in(sentence))]
    for number, (sentence, (text, kind, asked)) in enumerate([] if _FRAME.search(typed) else cued[:_MOST_NOTICED]):
        item = QueuedItem(
            text=clip(text, LONGEST),
            kind=kind,
            confidence=1 if asked else _NOTICED,
            project="" if asked and is_global(text, kind) else record.project[0],
            heard_in=record.project,
            time=record.time + number,
            conversation=conversation,
            source=os.path.relpath(record.transcript, store.root) if record.transcript else EVENTS,
            quote=sentence,
            asked=asked,
            stage="new" if asked else "noticed",
        )
        offer(store, item)
    return str(assertiveness.react(store, " ".join(pieces), conversation) or "")


def kind_by_words(text: str) -> QueuedKind | None:
    """A standing rule is no thread, whatever else it mentions, as a thread expires."""
    kind = next((kind for kind, cue in _CUES.items() if cue.search(text.replace("’", "'"))), None)
    return "preference" if kind == "thread" and _STANDING.search(text) else kind


def is_global(text: str, kind: QueuedKind) -> bool:
    return holds_everywhere(_OF_THE_USER.sub("I", text, 1), ENGINE_KINDS[kind])


def _cue_in(sentence: str) -> tuple[str, QueuedKind, bool] | None:
    """The text, its kind, and whether the user asked outright for it to be remembered."""
    asked = _ASKED.fullmatch(sentence)
    if asked and len(words(text := asked[asked.lastindex or 0])) > 1 and not _NO_NOTE.search(sentence):
        return text, kind_by_words(text) or "fact", True
    kind = None if _PASSING.search(sentence) else kind_by_words(sentence)
    return (sentence, kind, False) if kind else None
