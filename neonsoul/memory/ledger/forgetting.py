"""Removing a thing and its paraphrases from what is known of a user, and knowing it again without keeping its words.

Whatever the engine, this uses a paraphrase encoder on this machine, so the thing is never sent anywhere.
"""

import re
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from neonsoul.core.clock import now, stamp
from neonsoul.core.progress import Progress
from neonsoul.core.terms import stems
from neonsoul.core.text import digest
from neonsoul.engines.observer import Kind
from neonsoul.memory.graph.store import Graph
from neonsoul.memory.ledger.files import Book
from neonsoul.memory.ledger.shape import FORGETTING_NOTE, LISTS, STYLE, Ledger, Trace, holder, skeleton, texts
from neonsoul.memory.ledger.trimming import FOLDED, sum_up_folded
from neonsoul.memory.recall.vectors import Floats
from neonsoul.sources.sentences import sentences_in

_THING, _ENTRY = 0.45, 0.65  # cosines with what the user named, and with an entry that was removed for it
_WITHHELD = "An interaction about something that the user asked to have forgotten."
_FRAME = re.compile(r"^(?:User(?:'s aim:| dislikes:| responds well to:)? |says |(?:Fact|Decided|Open|Closed): )+|[“”]")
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


def _blocking(traces: Sequence[Trace], kind: Kind, time: int) -> list[Trace]:
    """After "forget what I said about the database", the next decision on it must still be learned."""
    of_work = kind in (Kind.DECISION, Kind.THREAD, Kind.DONE)
    return [trace for trace in traces if not (of_work and 0 < trace.asked <= time)]


def recognised_among(traces: Sequence[Trace], said: Sequence[tuple[Kind, int, str]], progress: Progress) -> set[str]:
    """As `recognised`, for texts that were said at a time and are of a kind."""
    groups: dict[tuple[int, ...], tuple[list[Trace], list[str]]] = {}
    for kind, time, text in said:
        held = _blocking(traces, kind, time)
        groups.setdefault(tuple(map(id, held)), (held, []))[1].append(text)
    return {text for held, texts_said in groups.values() for text in recognised(held, texts_said, progress)}


def trace_of(text: str, progress: Progress, reach: float = _THING) -> Trace:
    hashed = sorted(digest(stem, size=6) for stem in stems(_FRAME.sub("", text)))
    return Trace(_vectors([text], progress)[0].astype("<f2").tobytes(), hashed, reach)


def recognised(traces: Sequence[Trace], candidates: Sequence[str], progress: Progress) -> set[str]:
    """The texts in which any sentence is about a forgotten thing."""
    parts = [(text, part) for text in dict.fromkeys(candidates) for part in sentences_in(text.replace("” ", "”. "))]
    if not traces or not parts:
        return set()
    known = np.array([np.frombuffer(trace.vector, "<f2") for trace in traces], np.float32)
    reaches = np.array([trace.reach for trace in traces])
    near = np.flatnonzero((_vectors([part for _, part in parts], progress) @ known.T >= reaches).any(1))
    found = {parts[number][0] for number in near}
    hashed = {text: {digest(stem, size=6) for stem in stems(text)} for text in candidates}
    return found | {text for text in candidates if any(t.stems and hashed[text].issuperset(t.stems) for t in traces)}


def forget(book: Book, graph: Graph, thing: str, progress: Progress, when: int = 0) -> tuple[int, int]:
    """Returns how many entries and how many memories went. `when` is the time of a request in a conversation."""
    ledger, provenance = book.ledger, book.provenance
    traces = [trace_of(thing, progress)]
    listed = {text: [text] for name in LISTS for text in texts(ledger, name)}
    for entry in (entry for entry in provenance.entries if entry.field in LISTS and entry.text in listed):
        listed[entry.text] += [citation.quote for citation in entry.evidence]
    hits = recognised(traces, [text for each in listed.values() for text in each], progress)
    traces += [
        trace_of(text, progress, _ENTRY)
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


def sweep(book: Book, traces: Sequence[Trace], progress: Progress) -> int:
    """Remove whatever the traces recognise, whoever wrote it. Returns the number of entries."""
    if not traces:
        return 0
    ledger, provenance = book.ledger, book.provenance
    fields = (*LISTS, "growth_notes", "preferred_tone", "detail_level")
    interactions = [*ledger["interaction_history"], *provenance.folded]
    ours = {_WITHHELD, *(entry.text for entry in provenance.entries if entry.conversation == FOLDED)}
    present = [text for name in fields[:-2] for text in texts(ledger, name) if FORGETTING_NOTE not in text]
    present += [interaction.get(part) or "" for interaction in interactions for part in ("summary", "delta")]
    extras = _extras(ledger)
    present += [text for _, _, found in extras for text in found]
    quotes = [citation.quote for entry in provenance.entries for citation in entry.evidence]
    hits = recognised(traces, [text for text in (*present, *quotes) if text not in ours], progress)
    tainted = {
        (entry.field, entry.text) for entry in provenance.entries if any(c.quote in hits for c in entry.evidence)
    }
    count = 0
    for name in fields:
        kept = [text for text in texts(ledger, name) if text in ours or not (text in hits or (name, text) in tainted)]
        count += len(texts(ledger, name)) - len(kept)
        holder(ledger, name)[name] = "".join(kept) if isinstance(ledger[STYLE].get(name), str) else kept
    for place, name, found in (extra for extra in extras if hits & {*extra[2]}):
        count += len(hits & {*found})
        place[name] = _without(place[name], hits)
    for interaction in interactions:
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


def _vectors(candidates: Sequence[str], progress: Progress) -> Floats:
    from neonsoul.engines.local.parts import MULTILINGUAL
    from neonsoul.engines.local.plain import plain_vectors

    return plain_vectors(MULTILINGUAL, [_FRAME.sub("", text) for text in candidates], progress)[:, 1]
