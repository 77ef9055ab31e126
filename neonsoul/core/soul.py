"""What the evidence amounts to once it is counted. Always derived from the state, never stored."""

from neonsoul.core.evidence import Place, Principle, Signal, SummaryLine, Value
from neonsoul.core.vocabulary import Discount, Hold, Provenance, Stance, Verdict

CORE_TIER_N = 5


class Citation(Value, frozen=True):
    """One place of one signal, as evidence for one principle."""

    signal: Signal
    place: Place
    stance: Stance
    sure: bool
    discount: Discount | None = None
    instructs: bool = False

    @property
    def counted(self) -> bool:
        return self.discount is None

    @property
    def weighs(self) -> bool:
        """Whether it counts for its principle or against it."""
        return self.discount in (None, Discount.DENIAL)

    @property
    def provenance(self) -> Provenance:
        return self.place.declared or self.signal.provenance

    @property
    def by_owner(self) -> bool:
        """Whether it is the owner giving or withdrawing the principle. A declared provenance can say otherwise."""
        return self.instructs and self.provenance is Provenance.EXTERNAL


class Candidate(Value, frozen=True):
    """A principle with its evidence, earliest first, and the gate's verdict."""

    principle: Principle
    citations: tuple[Citation, ...]
    n: int
    verdict: Verdict
    instruction: bool = False  # it stands on the owner's word, and only that is counted
    hold: Hold | None = None

    @property
    def standing(self) -> str:
        """`axiom`, `instruction`, or why it is neither."""
        if self.principle.forgotten:
            return "forgotten"
        if self.hold:
            return self.hold.value
        if self.instruction:
            return "instruction"
        return "axiom" if self.verdict is Verdict.PASSED else self.verdict.value

    @property
    def in_soul(self) -> bool:
        return self.standing in ("axiom", "instruction")

    @property
    def id(self) -> str:
        """Its ids differ only in the prefix."""
        prefix = {"axiom": "ax", "instruction": "in"}.get(self.standing, "pri")
        return f"{prefix}_{self.principle.key}"

    @property
    def vouched(self) -> bool:
        """Whether the owner put it in by a decision."""
        return any(c.signal.act and c.by_owner and c.stance is Stance.ASSERT and c.counted for c in self.citations)

    @property
    def source(self) -> Citation:
        """The line that best backs it: one of the memory, one that a reader can open, the one that its words come from,
        a sure assertion, the owner's, a person's, the earliest.
        """
        confirmed = (c for c in self.citations if c.discount is Discount.NOT_OWNER and c.stance is Stance.ASSERT)
        return min(
            (*self.counted, *confirmed),
            key=lambda c: (
                c.instructs and c.signal.act is not None,
                self.instruction and not c.by_owner,
                c.place.private or c.place.archived,
                c.signal.key != self.principle.source,
                not c.place.private and c.signal.differs_at(c.place),
                c.stance is not Stance.ASSERT,
                not c.sure,
                not c.by_owner,
                c.provenance is not Provenance.EXTERNAL,
            ),
        )

    @property
    def counted(self) -> list[Citation]:
        return [citation for citation in self.citations if citation.counted]

    @property
    def adopted(self) -> bool:
        """Whether it passes only because the owner adopted it."""
        return self.standing == "axiom" and {c.provenance for c in self.counted} == {Provenance.EXTERNAL}

    @property
    def tier(self) -> str:
        return "core" if self.n >= CORE_TIER_N else "domain"


class Soul(Value, frozen=True):
    """Each principle is in exactly one of these lists, each of which has the strongest first."""

    instructions: tuple[Candidate, ...]
    axioms: tuple[Candidate, ...]
    waiting: tuple[Candidate, ...]  # for the owner's review
    capped: tuple[Candidate, ...]
    covered: tuple[Candidate, ...]
    withdrawn: tuple[Candidate, ...]
    blocked: tuple[Candidate, ...]
    emerging: tuple[Candidate, ...]
    forgotten: tuple[Candidate, ...]
    tensions: tuple[SummaryLine, ...]
    essence: SummaryLine | None

    @property
    def statements(self) -> tuple[Candidate, ...]:
        """What SOUL.md says."""
        return *self.instructions, *self.axioms

    @property
    def held(self) -> tuple[Candidate, ...]:
        return *self.waiting, *self.capped, *self.covered, *self.withdrawn, *self.blocked, *self.emerging

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """All but the forgotten."""
        return *self.statements, *self.held
