"""What the memory says, from the soul's own stages. Only the caches are written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from msgspec.structs import replace

from neonsoul.core.decisions import erased_passages
from neonsoul.core.evidence import PRIVATE_TEXT, Link, Passage, Principle, Signal
from neonsoul.core.likeness import Recitals
from neonsoul.core.progress import Progress
from neonsoul.core.soul import Candidate, Citation
from neonsoul.core.state import State
from neonsoul.core.vocabulary import Dimension, Discount, FileRole, Hold, Provenance, Stance, Subject, Verdict
from neonsoul.engines.checker import Belief
from neonsoul.engines.session import Session, worth_judging
from neonsoul.soul import instructions, steps
from neonsoul.soul.changes import SourceChanges
from neonsoul.soul.converge import links_by_principle
from neonsoul.soul.extract import extract
from neonsoul.soul.forget import about_forgotten
from neonsoul.soul.gate import weigh
from neonsoul.soul.pipeline import recitals_of, stop_if_large, with_signals
from neonsoul.soul.publishable import publishable
from neonsoul.soul.read import MemoryRead
from neonsoul.soul.snapshot import Snapshot
from neonsoul.sources.hand_written import hand_written_passages
from neonsoul.sources.layout import role_of
from neonsoul.sources.read import passages_of
from neonsoul.store import decision_files
from neonsoul.store.soul_file import SoulFile


@dataclass(frozen=True)
class Known:
    """A principle with its evidence, and the same with only the owner's word counted, if they ever gave it."""

    weighed: Candidate
    given: Candidate | None

    @property
    def principle(self) -> Principle:
        return self.weighed.principle

    @property
    def is_order(self) -> bool:
        """Whether it is surely the owner's, and stands. One report of a wider permission overrules no written limit."""
        given = self.given
        if given is None or given.hold:
            return False
        doubtful = self.principle.unsure or (self.principle.widens and instructions.rests_on_one_report(given))
        return given.vouched or not doubtful

    @property
    def is_withdrawn(self) -> bool:
        if self.given:
            return self.given.hold is Hold.WITHDRAWN
        return self.weighed.verdict is Verdict.CONTESTED or not self.support

    @property
    def support(self) -> list[Citation]:
        """The agent's recital of a rule is no evidence for it."""
        return [c for c in self._standing() if c.stance is Stance.ASSERT and not c.signal.recital]

    @property
    def denials(self) -> list[Citation]:
        return [c for c in self._standing() if c.stance is Stance.DENY and c.by_owner and c.sure]

    def _standing(self) -> Iterator[Citation]:
        citations = (self.given or self.weighed).citations
        return (c for c in citations if c.discount not in (Discount.STRUCK, Discount.OUTDATED) and not c.signal.purged)

    def as_belief(self) -> Belief:
        alone = (c.signal for c in self.support if len(c.signal.links) == 1)
        wordings = dict.fromkeys(signal.own_words for signal in alone)
        return Belief(
            self.principle.text, bool(self.given), tuple(w for w in wordings if w and w != self.principle.text)
        )


def newest_day(citations: Sequence[Citation]) -> date | None:
    return max((citation.place.day for citation in citations if citation.place.day), default=None)


def current_state(
    snapshot: Snapshot, changes: SourceChanges, memory: MemoryRead, session: Session, progress: Progress
) -> State:
    """The state that a synthesis would publish now, less the axioms' wording, and with more facts."""
    config, workspace = snapshot.config, snapshot.workspace
    forgotten = about_forgotten(workspace, memory.state, memory.new, progress)
    memory = steps.without(memory, set[str]().union(*forgotten.values()))
    passages: Sequence[Passage] = worth_judging(config.engine, config.options, memory.new, memory.people)
    stop_if_large(config.engine, config.options, passages, memory.people)
    engine = session.engine(memory.people, hand_written_passages(changes.written))
    signals = extract(passages, memory.passages, memory.state.signals, engine)
    state = with_signals(snapshot, changes, memory, signals, engine, recitals_of(snapshot.config))
    state = publishable(state, snapshot.state, decision_files.load(workspace), snapshot.restrictions)[0]
    left_out = {signal.key for signal in state.signals} | erased_passages(snapshot.decisions)
    return replace(state, signals=(*state.signals, *_kept_facts(snapshot, state.passage_keys - left_out)))


def _kept_facts(snapshot: Snapshot, keys: set[str]) -> Iterator[Signal]:
    """Those of these passages that stand in the profile or the long-term memory. A plain fact can back a rule too."""
    recitals, seen = Recitals([SoulFile.read(snapshot.config.output).own_text]), set()
    for source in snapshot.listing.sources:
        if (
            source.transcript
            or role_of(source.name, "") is FileRole.OTHER
            or source.name in snapshot.listing.unreadable
        ):
            continue
        for passage in passages_of(source, snapshot.config.settings):
            fresh = passage.key in keys and passage.key not in seen and not passage.setting.title
            if fresh and not recitals.recites(passage.text, source.name, feedback=False):
                seen.add(passage.key)
                yield Signal(passage.key, Subject.PROJECT, Dimension.IDENTITY, Provenance.SELF, (passage.place,))


def known_in(state: State) -> list[Known]:
    """The owner's instructions by rank, then the other principles, then facts about the user or the project."""
    linked = links_by_principle(state)
    weighed = [weigh(p, linked[p.key]) for p in state.principles if not p.forgotten and p.text != PRIVATE_TEXT]
    known = [Known(candidate, instructions.as_instruction(candidate)) for candidate in weighed]
    given = sorted((instructions.rank(one.given), index) for index, one in enumerate(known) if one.given)
    others = sorted((one for one in known if not one.given), key=lambda one: -one.weighed.n)
    facts = [
        weigh(Principle(s.key, s.own_words, s.dimension), [(s, Link(s.key, Stance.ASSERT, True))])
        for s in state.signals
        if s.subject is not Subject.AGENT and s.own_words and not s.purged
    ]
    return [*(known[index] for _, index in given), *others, *(Known(fact, None) for fact in facts)]
