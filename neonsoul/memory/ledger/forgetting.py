"""Removing a thing and its paraphrases from what is known of a user."""

import re
from collections.abc import Sequence, Set

from msgspec.structs import replace

from neonsoul.core.clock import now, stamp
from neonsoul.core.progress import Progress
from neonsoul.core.terms import stems
from neonsoul.core.text import clip
from neonsoul.engines.local.traces import recognised, trace_of
from neonsoul.engines.observer import Kind
from neonsoul.memory.citation import Citation
from neonsoul.memory.graph.store import Graph
from neonsoul.memory.ledger.files import Book
from neonsoul.memory.ledger.shape import FORGETTING_NOTE, LISTS, STYLE, Ledger, holder, skeleton, texts
from neonsoul.memory.ledger.trimming import FOLDED, sum_up_folded
from neonsoul.store.fingerprints import Fingerprint

_THING, _ENTRY = 0.45, 0.65  # cosines with what the user named, and with an entry that was removed for it
_WITHHELD = "An interaction about something that the user asked to have forgotten."
_HISTORY = "interaction_history"
_FIELDS = (*LISTS, "growth_notes", "preferred_tone", "detail_level")
_REQUEST = re.compile(
    r"(?:^\W*(?:(?:ok|oh|actually|and|also|just),? )*|\b(?:please|can you|could you|want you to) )"
    r"(?:forget|stop remembering|don'?t remember)"
    r"(?: (?:what|everything|anything) i(?:'ve)? (?:said|told you|mentioned) about"
    r"| that i(?: ever)?(?: said| told you| mentioned)?| (?:about )?my) (.{3,})"
    r"|(?:忘掉|忘记|忘了|别再记着)我(?:说过的|跟你说的|提过的|的)(.{2,})",
    re.IGNORECASE,
)
_CHANGE_OF_COURSE = re.compile(
    r"^(?:(?:last|previous|earlier|first) )?(?:message|question|prompt|request|suggestion|idea|comment|plan)s?\b"
    r"|[,;—–-] *(?:(?:and|just|now) )?(?:we|let'?s|use|go|try|do|i(?:'ll| meant| want))\b|\b(?:instead|for now)\b"
    r"|[，,] *(?:我们|改|换|用)",
    re.IGNORECASE,
)


def asks_to_forget(sentence: str) -> str | None:
    """The thing, if the user is asking for something about themself to be forgotten."""
    found = _REQUEST.search(sentence.replace("’", "'"))
    thing = found and (found[1] or found[2]).rstrip(".!?。！？ ")
    return None if thing and _CHANGE_OF_COURSE.search(thing) else thing


def _blocking(traces: Sequence[Fingerprint], kind: Kind, time: int) -> list[Fingerprint]:
    """After "forget what I said about the database", the next decision on it must still be learned."""
    of_work = kind in (Kind.DECISION, Kind.THREAD, Kind.DONE)
    return [trace for trace in traces if not (of_work and 0 < trace.asked <= time)]


def recognised_among(
    traces: Sequence[Fingerprint], said: Sequence[tuple[Kind, int, str]], progress: Progress
) -> set[str]:
    """As `recognised`, for texts that were said at a time and are of a kind."""
    groups: dict[tuple[int, ...], tuple[list[Fingerprint], list[str]]] = {}
    for kind, time, text in said:
        held = _blocking(traces, kind, time)
        groups.setdefault(tuple(map(id, held)), (held, []))[1].append(text)
    return {text for held, texts_said in groups.values() for text in recognised(held, texts_said, progress)}


def forget(book: Book, graph: Graph, thing: str, progress: Progress, when: int = 0) -> tuple[int, int]:
    """Returns how many entries and how many memories went. `when` is the time of a request in a conversation."""
    ledger, provenance = book.ledger, book.provenance
    traces = [trace_of(thing, _THING, progress)]
    listed = {text: [text] for name in LISTS for text in texts(ledger, name)}
    for entry in (entry for entry in provenance.entries if entry.field in LISTS and entry.text in listed):
        listed[entry.text] += [citation.quote for citation in entry.evidence]
    hits = recognised(traces, [text for each in listed.values() for text in each], progress)
    traces += [
        trace_of(text, _ENTRY, progress)
        for each in listed.values()
        if hits & {*each}
        for text in dict.fromkeys(each[:2])
    ]
    provenance.forgotten += [replace(trace, asked=when) for trace in traces]
    removed = sweep(book, traces, progress)

    memories = graph.cited_memories(book.user)
    said = {
        m.id: [*(f.content for f in m.fragments), *(c.quote for c in cited), " ".join(m.metadata.topic_tags)]
        for m, cited in memories
    }
    hits = recognised(traces, [text for each in said.values() for text in each], progress)
    graph.remove(book.user, gone := [name for name, each in said.items() if hits & {*each}])
    if (note := f"{stamp(when or now())[:10]}: {FORGETTING_NOTE}") not in ledger["growth_notes"]:
        ledger["growth_notes"].append(note)
    return removed, len(gone)


def sweep(book: Book, traces: Sequence[Fingerprint], progress: Progress) -> int:
    """Remove whatever the traces recognise, whoever wrote it. Returns the number of entries."""
    if not traces:
        return 0
    ledger, provenance, ours = book.ledger, book.provenance, _our_own(book)
    interactions = [*ledger["interaction_history"], *provenance.folded]
    present = [text for name in _FIELDS[:-2] for text in texts(ledger, name) if FORGETTING_NOTE not in text]
    present += [interaction.get(part) or "" for interaction in interactions for part in ("summary", "delta")]
    present += [text for _, _, found in _extras(ledger) for text in found]
    quotes = [citation.quote for entry in provenance.entries for citation in entry.evidence]
    return _remove(book, recognised(traces, [text for text in (*present, *quotes) if text not in ours], progress))


def withdraw(book: Book, fallen: Set[Citation]) -> None:
    """Remove what came from these lines. An entry stays if its other lines say all of it."""
    ledger, entries = book.ledger, book.provenance.entries
    gone = []
    for entry in (entry for entry in entries if not fallen.isdisjoint(entry.evidence)):
        lost = stems(" ".join(citation.quote for citation in entry.evidence if citation in fallen))
        entry.evidence = [citation for citation in entry.evidence if citation not in fallen]
        lost -= stems(" ".join(citation.quote for citation in entry.evidence))
        if not entry.evidence or entry.field == _HISTORY or lost & stems(entry.text):
            gone.append(entry.text)
    history = [*ledger[_HISTORY], *book.provenance.folded]
    for interaction in (one for one in history if any(clip(text, 60) in (one.get("delta") or "") for text in gone)):
        del interaction["delta"]
    ledger[_HISTORY] = [interaction for interaction in ledger[_HISTORY] if interaction["summary"] not in gone]
    _remove(book, set(gone))


def _our_own(book: Book) -> set[str]:
    return {_WITHHELD, *(entry.text for entry in book.provenance.entries if entry.conversation == FOLDED)}


def _remove(book: Book, hits: set[str]) -> int:
    """Remove these texts, and each entry that quotes one."""
    ledger, provenance, ours = book.ledger, book.provenance, _our_own(book)
    tainted = {
        (entry.field, entry.text) for entry in provenance.entries if any(c.quote in hits for c in entry.evidence)
    }
    count = 0
    for name in _FIELDS:
        kept = [text for text in texts(ledger, name) if text in ours or not (text in hits or (name, text) in tainted)]
        count += len(texts(ledger, name)) - len(kept)
        holder(ledger, name)[name] = "".join(kept) if isinstance(ledger[STYLE].get(name), str) else kept
    for place, name, found in (extra for extra in _extras(ledger) if hits & {*extra[2]}):
        count += len(hits & {*found})
        place[name] = _without(place[name], hits)
    for interaction in (*ledger[_HISTORY], *provenance.folded):
        if (
            hits & {interaction["summary"], interaction.get("delta")}
            or ("interaction_history", interaction["summary"]) in tainted
        ):
            interaction["summary"] = _WITHHELD
            interaction.pop("delta", None)
    for entry in provenance.entries:
        entry.evidence = [citation for citation in entry.evidence if citation.quote not in hits]
    provenance.folded = [interaction for interaction in provenance.folded if interaction["summary"] != _WITHHELD]
    sum_up_folded(book, [])
    return count


def _extras(ledger: Ledger) -> list[tuple[Ledger, str, list[str]]]:
    """The keys that another program added, each with the texts in it."""
    usual = skeleton("")
    pairs = ((ledger, usual), (ledger[STYLE], usual[STYLE]))
    return [(place, name, _strings(place[name])) for place, known in pairs for name in place if name not in known]


def _strings(value: object) -> list[str]:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] if isinstance(value, str) else [text for part in inner for text in _strings(part)]


def _without(value: object, hits: set[str]) -> object:
    if isinstance(value, dict):
        return {name: _without(part, hits) for name, part in value.items()}
    if isinstance(value, list):
        return [_without(part, hits) for part in value if not (isinstance(part, str) and part in hits)]
    return "" if value in hits else value
