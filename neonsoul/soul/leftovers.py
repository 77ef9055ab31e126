"""Taking out of an earlier state the words that the memory no longer has, or that are now known for secrets."""

from collections.abc import Sequence

from msgspec.structs import replace

from neonsoul.core.decisions import Decision
from neonsoul.core.evidence import Passage, Place, Signal
from neonsoul.core.state import PENDING, VERSION, State
from neonsoul.core.text import sentence
from neonsoul.core.vocabulary import Speaker
from neonsoul.soul.decisions import apply_decisions_since, without_purged_words
from neonsoul.soul.publishable import reworded
from neonsoul.sources.redact import redact


class Remaining:
    """What a state still has of the memory."""

    def __init__(self, state: State) -> None:
        self._signals = {signal.key: signal for signal in state.signals}
        self._keys = state.passage_keys
        self._files = state.files

    def lacks_words_of(self, earlier: State) -> bool:
        return any(not self._has_words(s, place) for s in earlier.signals if not s.act for place in s.places)

    def lacks_files_of(self, earlier: State) -> bool:
        return not earlier.files.keys() <= self._files.keys()

    def of(self, earlier: State, decisions: Sequence[Decision]) -> State:
        """The earlier state without all else. It is returned as it is if it has nothing else."""
        unpurged = without_purged_words(earlier, decisions)
        if unpurged == earlier and not (self.lacks_words_of(earlier) or self.lacks_files_of(earlier)):
            return earlier
        signals = (s if s.act else replace(s, places=self._places(s)) for s in unpurged.signals)
        kept = tuple(signal for signal in signals if signal.places)
        lost = {signal.key for signal in earlier.signals} - {signal.key for signal in kept}
        records = tuple(record.without(lost) for record in unpurged.sources if record.file in self._files)
        state = replace(unpurged, version=VERSION, decisions=PENDING, signals=kept, sources=records)
        return apply_decisions_since(state, earlier, decisions)

    def _has_words(self, signal: Signal, place: Place) -> bool:
        if not place.quote or signal.key not in self._signals:
            return signal.key in self._keys
        return any(place.quote == now.quote for now in self._signals[signal.key].places)

    def _places(self, signal: Signal) -> tuple[Place, ...]:
        """A line that has moved to another file is cited there."""
        places = [place for place in signal.places if self._has_words(signal, place)]
        own = tuple(place for place in places if place.file in self._files)
        return self._signals[signal.key].places if places and not own and signal.key in self._signals else own


def with_secrets_redacted(state: State) -> State:
    """For when the rules have widened. Lines that can be read again are judged anew, but archived ones can't be."""

    def cleaned(signal: Signal) -> Signal:
        places = tuple(replace(p, quote=redact(p.quote)) if p.archived else p for p in signal.places)
        if places == signal.places:
            return signal
        first = next(place for place in places if place not in signal.places)
        key = Passage.at(first, Speaker.USER if signal.typed else Speaker.AGENT).key
        return replace(signal, key=key, places=places, lesson=sentence(first.quote))

    signals = {signal.key: signal for signal in map(cleaned, state.signals)}
    return reworded(replace(state, signals=tuple(signals.values())), redact)
