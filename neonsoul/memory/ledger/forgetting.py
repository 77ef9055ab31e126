"""Removing a thing and its paraphrases from what is known of a user, and knowing it again without keeping its words.

Whatever the engine, this uses a paraphrase encoder on this machine, so the thing is never sent anywhere.
"""

import re
from collections.abc import Sequence

import numpy as np

from neonsoul.core.clock import now, stamp
from neonsoul.core.progress import Progress
from neonsoul.core.terms import stems
from neonsoul.core.text import digest
from neonsoul.memory.graph.store import Graph
from neonsoul.memory.ledger.files import Book
from neonsoul.memory.ledger.shape import LISTS, STYLE, Trace, holder, texts
from neonsoul.memory.ledger.trimming import FOLDED, sum_up_folded
from neonsoul.memory.recall.vectors import Floats
from neonsoul.sources.sentences import sentences_in

_THING, _ENTRY = 0.45, 0.65  # cosines with what the user named, and with an entry that was removed for it
_WITHHELD = "An interaction about something that the user asked to have forgotten."
_FRAME = re.compile(r"^(?:User(?:'s aim:| dislikes:| responds well to:)? |says |(?:Fact|Decided|Open|Closed): )+|[“”]")
_REQUEST = re.compile(
    r"(?:^\W*|\b(?:please|and|also|just|can you|could you|want you to) )(?:forget|stop remembering|don'?t remember)"
    r"(?: (?:what|everything|anything) i(?:'ve)? (?:said|told you|mentioned) about"
    r"| that i(?: ever)?(?: said| told you| mentioned)?| (?:about )?my) (.{3,})"
    r"|(?:忘掉|忘记|忘了|别再记着)我(?:说过的|跟你说的|提过的|的)(.{2,})",
    re.IGNORECASE,
)


def asks_to_forget(sentence: str) -> str | None:
    """The thing, if the user is asking for something about themself to be forgotten."""
    found = _REQUEST.search(sentence.replace("’", "'"))
    return found and (found[1] or found[2]).rstrip(".!?。！？ ")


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
    """Returns how many entries and how many memories went."""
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
    provenance.forgotten += traces
    removed = sweep(book, traces, progress)

    memories = graph.cited_memories(book.user)
    said = {
        m.id: [*(f.content for f in m.fragments), *(c.quote for c in cited), " ".join(m.metadata.topic_tags)]
        for m, cited in memories
    }
    hits = recognised(traces, [text for each in said.values() for text in each], progress)
    graph.remove(book.user, gone := [name for name, each in said.items() if hits & {*each}])
    ledger["growth_notes"].append(
        f"{stamp(when or now())[:10]}: the user asked for something to be forgotten, and it was removed"
    )
    return removed, len(gone)


def sweep(book: Book, traces: Sequence[Trace], progress: Progress) -> int:
    """Remove whatever the traces recognise, whoever wrote it. Returns the number of entries."""
    ledger, provenance = book.ledger, book.provenance
    fields = (*LISTS, "growth_notes", "preferred_tone", "detail_level")
    interactions = [*ledger["interaction_history"], *provenance.folded]
    ours = {_WITHHELD, *(entry.text for entry in provenance.entries if entry.conversation == FOLDED)}
    present = [text for name in fields[:-2] for text in texts(ledger, name) if "asked for something to be" not in text]
    present += [interaction.get(part) or "" for interaction in interactions for part in ("summary", "delta")]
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


def _vectors(candidates: Sequence[str], progress: Progress) -> Floats:
    from neonsoul.engines.local.parts import MULTILINGUAL
    from neonsoul.engines.local.plain import plain_vectors

    return plain_vectors(MULTILINGUAL, [_FRAME.sub("", text) for text in candidates], progress)[:, 1]
