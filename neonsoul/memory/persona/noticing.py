"""What the prompt hook does with a prompt."""

import os

from msgspec.structs import replace

from neonsoul.core.sentences import sentences_in
from neonsoul.core.text import clip
from neonsoul.memory.persona import assertiveness, cues, jobs, queue
from neonsoul.memory.persona.store import EVENTS, Store
from neonsoul.sources import filters
from neonsoul.sources.filters import is_automated, strip_tags
from neonsoul.sources.passages import Collector, own_words
from neonsoul.sources.turns import Turn

_NOTICED = 0.5
_MOST_NOTICED = 10  # more than that in one prompt is a pasted document


def notice(store: Store, prompt: str, conversation: str, record: jobs.Record) -> str:
    """Keep the user's own words for the job, and queue what they give away. Returns what the agent should be told."""
    typed = strip_tags(prompt)
    pieces = [] if is_automated(typed) else list(own_words(Turn(line=0, speaker="user", text=typed), Collector("")))
    said = tuple(text for text in pieces if filters.why_dropped(text) is None)
    jobs.leave(store, conversation, "prompt", replace(record, said=said))
    found = [(sentence, cue) for text in said for sentence in sentences_in(text) if (cue := cues.noticed(sentence))]
    for number, (sentence, (text, kind, asked)) in enumerate(found[:_MOST_NOTICED]):
        candidate = queue.Candidate(
            text=clip(text, queue.LONGEST),
            kind=kind,
            confidence=1 if asked else _NOTICED,
            project="" if cues.is_global(text, kind) else record.project[0],
            heard_in=record.project,
            time=record.time + number,
            conversation=conversation,
            source=os.path.relpath(record.transcript, store.root) if record.transcript else EVENTS,
            quote=sentence,
            stage="new" if asked else "noticed",
        )
        queue.offer(store, candidate)
    return str(assertiveness.react(store, " ".join(pieces), conversation) or "")
