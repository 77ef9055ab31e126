"""What a change has taken out of the memory, so that the same can be taken out of earlier states."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from neonsoul.core.decisions import Decision, erased_passages, hidden_passages
from neonsoul.core.evidence import Passage, Place, Signal
from neonsoul.core.redact import redact
from neonsoul.core.state import ELSEWHERE, PENDING, VERSION, State
from neonsoul.core.text import sentence
from neonsoul.core.vocabulary import Speaker
from neonsoul.soul.decisions import apply_decisions_since, without_purged_words
from neonsoul.soul.publishable import reworded
from neonsoul.soul.snapshot import Snapshot
from neonsoul.sources.layout import is_note
from neonsoul.store.state_files import PrivateWords


@dataclass(frozen=True)
class Removal:
    """The words that were edited away, deleted, excluded or erased between the stored state and the next.

    Evidence that a state merely lacks is not among them: it may be another branch's, or from before a rollback.
    """

    snapshot: Snapshot
    state: State  # the next
    keys: set[str]
    quotes: set[str]  # earlier forms of passages that have kept their keys

    @classmethod
    def between(cls, snapshot: Snapshot, state: State) -> "Removal":
        before, listed = snapshot.state, {source.name for source in snapshot.listing.sources}
        files = {
            name for name in before.files if name in listed or ELSEWHERE.match(name) or is_withdrawn(snapshot, name)
        }
        places = [(s, place) for s in before.signals if not s.act for place in s.places if place.file in files]
        keys = {key for record in before.sources if record.file in files for key in record.passages.split()}
        keys = (keys | {signal.key for signal, _ in places}) - state.passage_keys
        now = {signal.key: {place.quote for place in signal.places} for signal in state.signals}
        quotes = {place.quote for signal, place in places if place.quote not in now.get(signal.key, [place.quote])}
        return cls(snapshot, state, keys, quotes - {""})

    @property
    def takes_anything(self) -> bool:
        before = self.snapshot.state
        files = before.files.keys() - self.state.files.keys()
        return any(map(self._takes_from, before.signals)) or any(is_withdrawn(self.snapshot, name) for name in files)

    def applied_to(self, earlier: State, decisions: Sequence[Decision]) -> State:
        """The earlier state itself if it loses nothing."""
        gone, now = self.keys | erased_passages(decisions), {signal.key: signal.places for signal in self.state.signals}
        files = {name for name in earlier.files.keys() - self.state.files.keys() if is_withdrawn(self.snapshot, name)}

        def places(signal: Signal) -> tuple[Place, ...]:
            """A line that has moved to another file is cited there."""
            kept = [p for p in signal.places if signal.key not in gone and p.quote not in self.quotes]
            own = tuple(place for place in kept if place.file not in files)
            return now.get(signal.key, ()) if kept and not own else own

        state = without_purged_words(earlier, decisions)
        signals = (s if s.act else replace(s, places=places(s)) for s in state.signals)
        state = replace(state, signals=tuple(signal for signal in signals if signal.places))
        if state == earlier and not files:
            return earlier
        lost = {signal.key for signal in earlier.signals} - {signal.key for signal in state.signals}
        records = tuple(record.without(lost) for record in state.sources if record.file not in files)
        return apply_decisions_since(
            replace(state, version=VERSION, decisions=PENDING, sources=records), earlier, decisions
        )

    def _takes_from(self, signal: Signal) -> bool:
        return signal.key in self.keys or any(place.quote in self.quotes for place in signal.places)


def is_withdrawn(snapshot: Snapshot, name: str) -> bool:
    """Whether a source was excluded or removed, or is a note that was deleted."""
    if snapshot.leaves_out(name):
        return True
    return is_note(name) and not (
        ELSEWHERE.match(name) or snapshot.listing.holds_back(name) or snapshot.workspace.path(name).exists()
    )


def unused_private_words(snapshot: Snapshot) -> PrivateWords:
    """Those of other git branches that may still be kept."""
    hidden = hidden_passages(snapshot.decisions)
    words = snapshot.stored.unused.without(lambda key, file: key in hidden or is_withdrawn(snapshot, file))
    return PrivateWords() if any(redact(quote) != quote for quote in words.quotes.values()) else words


def with_secrets_redacted(state: State, *, only_archived: bool) -> State:
    """For when the rules have widened. A run judges the lines that it can read anew, so it needs this for no others."""

    def cleaned(signal: Signal) -> Signal:
        places = tuple(
            p if only_archived and not p.archived else replace(p, quote=redact(p.quote)) for p in signal.places
        )
        if places == signal.places:
            return signal
        first = next(place for place in places if place not in signal.places)
        key = Passage.at(first, Speaker.USER if signal.typed else Speaker.AGENT).key
        return replace(signal, key=key, places=places, lesson=sentence(first.quote))

    signals = {signal.key: signal for signal in map(cleaned, state.signals)}
    return reworded(replace(state, signals=tuple(signals.values())), redact)
