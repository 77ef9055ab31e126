"""How much initiative the agent takes. The personality sets it, and it can only be lowered, and only for a while."""

import re

from msgspec import Struct
from msgspec.structs import asdict

from neonsoul.core.clock import now, stamp
from neonsoul.core.errors import WorkspaceError
from neonsoul.memory.persona import PersonaStore
from neonsoul.memory.persona.reading import read_text
from neonsoul.store import versioned
from neonsoul.store.atomic import read_if_present, write_atomically

LEVELS = {
    "low": "the user wants to be asked before anything is changed",
    "medium": "the user wants routine steps taken, and to be asked before the others",
    "high": "the user wants initiative: acting without asking, and speaking up against a poor plan",
}
_ORDER = list(LEVELS)
_SETTING = r"^[-*\s]*(?:default[ _])?{}[*\s]*:[*\s`\"']*(low|medium|high)\b"
_RISKY = re.compile(
    r"\bforce[- ]push|push (?:-f|--force)|\brm -\w*r|reset --hard|terraform destroy"
    r"|\b(?:drop|truncate) (?:the )?(?:\w+ )?(?:table|database|schema)s?\b"
    r"|\b(?:delete|wipe|purge|reset|restart) (?:the |our )?prod(?:uction)?\b"
    r"|\b(?:deploy|migrat|delet|wip|purg|run)\w* [^.?!]{0,60}\b(?:to|in|on|from|against) "
    r"prod(?:uction)?\b|删库|强推|生产(?:环境|库)",
    re.IGNORECASE,
)
_NO_REQUEST = re.compile(r"\b(?:never|not|don['’]?t|stop|no need|why|what|when did)\b|不要|不用|别", re.IGNORECASE)
_CLAUSE = re.compile(r"[.!?,;]\s|[。！？，；\n]")
_ASKED = re.compile(
    r"\b(?:be less (?:assertive|pushy|proactive)"
    r"|(?:check with|ask) me (?:first|before (?:you do |doing )?anything))\b|先问我",
    re.IGNORECASE,
)


class Lowering(Struct, frozen=True):
    level: str
    until: int
    reason: str
    conversation: str = ""  # empty if it holds in all


class _Saved(Struct, frozen=True):
    usual: str = ""
    lowerings: tuple[Lowering, ...] = ()


class Assertiveness(Struct, frozen=True, kw_only=True):
    level: str
    usual: str
    until: str | None = None
    reason: str | None = None

    def __str__(self) -> str:
        why = f" It is lowered from {self.usual} until {self.until}: {self.reason}." if self.until else ""
        return f"Assertiveness is {self.level}: {LEVELS[self.level]}.{why}"


def current(store: PersonaStore, conversation: str = "") -> Assertiveness:
    """This is also when a lowering that ran out, or a change in the personality, becomes an event."""
    saved, usual = _load(store), _setting(store, "assertiveness", "medium")
    if saved.usual != usual or any(lowering.until <= now() for lowering in saved.lowerings):
        saved = _change(store)
    holding = [one for one in saved.lowerings if one.conversation in ("", conversation) and _below(one.level, usual)]
    if lowest := min(holding, key=lambda one: _ORDER.index(one.level), default=None):
        return Assertiveness(level=lowest.level, usual=usual, until=stamp(lowest.until), reason=lowest.reason)
    return Assertiveness(level=usual, usual=usual)


def lower(store: PersonaStore, level: str, minutes: float, reason: str) -> Assertiveness:
    """The personality's own level ends every lowering."""
    usual = _setting(store, "assertiveness", "medium")
    if _below(usual, level):
        raise WorkspaceError(f"the personality sets {usual}, which can only be lowered; edit {store.personality}")
    _change(store, Lowering(level, now() + int(minutes * 60_000), reason))
    return current(store)


def react(store: PersonaStore, said: str, conversation: str) -> Assertiveness | None:
    """Lower it in this conversation if the prompt asks for that or for something risky. None if nothing changed."""
    if risky := _requested(_RISKY, said):
        level, minutes, reason = _setting(store, "risky_assertiveness", "low"), 30, f"a risky action ({risky[:40]})"
    elif _requested(_ASKED, said):
        level, minutes, reason = "low", 120, "the user asked for it"
    else:
        return None
    if not _below(level, current(store, conversation).level):
        return None
    _change(store, Lowering(level, now() + minutes * 60_000, reason, conversation))
    return current(store, conversation)


def _requested(pattern: re.Pattern[str], said: str) -> str | None:
    """The words, unless their clause forbids the thing or only asks about it."""
    matches = filter(None, map(pattern.search, _CLAUSE.split(said)))
    return next((match[0] for match in matches if not _NO_REQUEST.search(match.string, 0, match.start())), None)


def _change(store: PersonaStore, new: Lowering | None = None) -> _Saved:
    with store.locked(3):
        saved, usual, kept = _load(store), _setting(store, "assertiveness", "medium"), []
        if usual != saved.usual:
            store.log("assertiveness", text=usual, reason="set by the personality")
        for old in saved.lowerings:
            if old.until <= now() or (new and new.level == usual):
                store.log("assertiveness", text=usual, reason=f"no longer lowered for: {old.reason}")
            elif not new or new.conversation != old.conversation:
                kept.append(old)
        if new and new.level != usual:
            store.log("assertiveness", text=new.level, reason=f"until {stamp(new.until)}: {new.reason}")
            kept.append(new)
        saved = _Saved(usual, tuple(kept))
        write_atomically(store.root / "index" / "assertiveness.json", versioned.encode(asdict(saved)))
    return saved


def _load(store: PersonaStore) -> _Saved:
    data = read_if_present(path := store.root / "index" / "assertiveness.json")
    return versioned.decode(path, data, _Saved, "delete it") if data else _Saved()


def _setting(store: PersonaStore, name: str, usual: str) -> str:
    text = read_text(store.personality)
    match = re.search(_SETTING.format(name), text, re.IGNORECASE | re.MULTILINE)
    return match[1].lower() if match else usual


def _below(level: str, other: str) -> bool:
    return _ORDER.index(level) < _ORDER.index(other)
