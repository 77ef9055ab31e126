"""What the evidence amounts to once it is counted. Always derived from the state, never stored."""

from neonsoul.core.evidence import Place, Principle, Signal, Statement, Value
from neonsoul.core.vocabulary import Discount, Provenance, Stance, Verdict

CORE_TIER_N = 5


class Citation(Value, frozen=True):
    """One place of one signal, as evidence for one principle."""

    signal: Signal
    place: Place
    stance: Stance
    sure: bool
    discount: Discount | None = None

    @property
    def counted(self) -> bool:
        return self.discount is None

    @property
    def provenance(self) -> Provenance:
        return self.place.declared or self.signal.provenance


class Candidate(Value, frozen=True):
    """A principle with its evidence, earliest first, and the gate's verdict."""

    principle: Principle
    citations: tuple[Citation, ...]
    n: int
    verdict: Verdict

    @property
    def counted(self) -> list[Citation]:
        return [citation for citation in self.citations if citation.counted]

    @property
    def adopted(self) -> bool:
        """Whether it passes only because the owner adopted it."""
        return self.verdict is Verdict.PASSED and {c.provenance for c in self.counted} == {Provenance.EXTERNAL}

    @property
    def tier(self) -> str:
        return "core" if self.n >= CORE_TIER_N else "domain"


class Soul(Value, frozen=True):
    """Every principle in one of five lists, strongest first. `capped` passed the gate but not the cap."""

    axioms: tuple[Candidate, ...]
    capped: tuple[Candidate, ...]
    blocked: tuple[Candidate, ...]
    emerging: tuple[Candidate, ...]
    tensions: tuple[Statement, ...]
    essence: Statement | None
    forgotten: tuple[Candidate, ...]

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """All but the forgotten."""
        return *self.axioms, *self.capped, *self.blocked, *self.emerging
