"""Results that several commands print, as lines for a person."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from neonsoul.core.text import clip, counted, one_line
from neonsoul.core.vocabulary import Discount
from neonsoul.soul.result import Dropped, Estimate, Event, Verification
from neonsoul.soul.views import DISCOUNTS, Axiom, Evidence, Held, Instruction, Metrics, Tension


def counts(numbers: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in numbers.items() if count) or "none"


def statements(m: Metrics) -> str:
    return f"{counted(m.instructions, 'instruction')} and {counted(m.axioms, 'axiom')}"


def metrics(m: Metrics) -> Iterator[str]:
    ratio = f" ({m.signals_per_axiom} signals an axiom)" if m.signals_per_axiom else ""
    stages = {"file": m.files, "passage": m.passages, "signal": m.signals, "principle": m.principles}
    yield f"  {' → '.join(counted(number, noun) for noun, number in stages.items())} → {statements(m)}{ratio}"
    yield f"  Tokens      {m.memory_tokens:,} of memory → {m.soul_tokens:,} of soul"
    yield f"  Provenance  {counts(m.provenance)}"
    yield f"  Promotion   {counts({**m.tiers, 'over the cap': m.capped, 'blocked': m.blocked, 'emerging': m.emerging})}"
    missing = [name for name, count in m.dimensions.items() if not count]
    lacking = f" (none in {', '.join(missing)})" if missing and m.axioms else ""
    yield f"  Dimensions  {len(m.dimensions) - len(missing)} of {len(m.dimensions)}{lacking}"
    if m.dropped:
        yield f"  Filtered    {', '.join(f'{name}: {count:,}' for name, count in m.dropped.items())}"


def requests(estimate: Estimate) -> str:
    tokens = f"{estimate.prompt_tokens:,} tokens in, {estimate.completion_tokens:,} out"
    return f"about {counted(estimate.requests, 'request')} ({tokens})"


def cost(dollars: float | None) -> str:
    return "cost unknown" if dollars is None else f"${dollars:.2f}"


def waiting(requests: Sequence[str]) -> Iterator[str]:
    yield "Waiting for replies. Read each request, and write the JSON that it asks for beside it as ID.json:"
    yield from (f"  {path}" for path in requests)
    yield "Then run the same command again. A run takes a few such rounds."


def section(title: str, lines: Iterable[str]) -> list[str]:
    """Nothing, if there are no lines."""
    indented = [f"  {line}" for line in lines]
    return [f"\n{title}", *indented] if indented else []


def by_reason(reasons: Mapping[str, str], limit: int | None) -> Iterator[tuple[str, str]]:
    """Each reason, with the first few of the files that it holds for."""
    for why in dict.fromkeys(reasons.values()):
        files = [file for file, reason in reasons.items() if reason == why]
        more = f" and {len(files) - limit:,} more" if limit and len(files) > limit else ""
        yield why, ", ".join(files[:limit]) + more


def dropped(lines: Sequence[Dropped]) -> Iterator[str]:
    for one in lines:
        yield f"{one.file}:{one.line} was dropped at the step “{one.step}”: {one.why}."
        if one.quote:
            yield f"      {one.quote}"
    if lines:
        yield 'To put a rule into the soul yourself: neon-soul review --add "…"'


def held(title: str, candidates: Sequence[Held], limit: int | None = None) -> Iterator[str]:
    if candidates:
        yield f"\n{title}"
    for candidate in candidates[:limit]:
        yield f"  {candidate.id}  N={candidate.n:<2} {candidate.text}"
        yield f"      {candidate.reason}: needs {candidate.needs}"
    if limit is not None and len(candidates) > limit:
        yield f"  and {len(candidates) - limit} more; `neon-soul audit` lists them"


def tensions(pairs: Sequence[Tension]) -> list[str]:
    return section("Tensions", (f"{' ↔ '.join(tension.axioms)}  {tension.description}" for tension in pairs))


def chain(item: Axiom | Instruction | Held) -> Iterator[str]:
    yield f"{item.id}  {item.text}"
    if isinstance(item, Axiom):
        adopted = " · adopted by the owner" if item.adopted else ""
        yield f"  {item.notation} · {item.dimension} · {item.tier} · N={item.n} · from {item.principle}{adopted}"
    elif isinstance(item, Instruction):
        yield f"  the owner's standing instruction · {item.dimension} · N={item.n} · from {item.principle}"
    else:
        yield f"  {item.reason} · {item.dimension} · N={item.n} · needs {item.needs}"
    for evidence in item.evidence:
        yield f"  {'✓' if evidence.counted else '·'} {evidence.file}:{evidence.line}  {_labels(evidence)}"
        yield f"      {evidence.quote or ('(purged)' if evidence.purged else '(private, and not on this machine)')}"


def history(events: Sequence[Event]) -> Iterator[str]:
    if events:
        yield "\nHistory"
    for event in events:
        change, when = event.change, f"{'by ' if event.or_earlier else ''}{event.when[:16].replace('T', ' ')}"
        detail = f"was: {change.was}" if change.was else f"N={change.n_before} → {change.n}"
        reason = "" if change.standing == "axiom" else f", {change.standing}"
        commit = f"  {event.commit[:8]}" if event.commit else ""
        yield f"  {when}{commit}  {change.id} {change.kind} ({detail}{reason})"
        for sign, evidence in (("+", change.gained), ("-", change.lost)):
            yield from (
                f"      {sign} {e.file}:{e.line}  {e.provenance} · {e.stance}  {clip(e.quote, 70)}" for e in evidence
            )


def _labels(evidence: Evidence) -> str:
    flags = {"the owner's word": evidence.by_owner, "private": evidence.private, "archived": evidence.archived}
    labels = [evidence.provenance, evidence.stance, evidence.date, evidence.signal, *filter(flags.get, flags)]
    if why := evidence.not_counted_because:
        labels.append(f"not counted: {DISCOUNTS[Discount(why)]}")
    return " · ".join(filter(None, labels))


def verification(verified: Verification) -> Iterator[str]:
    if verified.reanchored:
        yield f"Re-anchored {counted(verified.reanchored, 'moved line')}."
    yield from (one_line(f"{p.file}:{p.line}: {p.kind}: {p.message}") for p in verified.problems)
    if verified.ok:
        said = f"{counted(verified.instructions, 'instruction')} and {counted(verified.axioms, 'axiom')}"
        yield f"Verified: {said}, {counted(verified.lines_checked, 'cited line')} read again."
    else:
        yield f"Verification failed: {counted(len(verified.problems), 'problem')}."
    if verified.unverified:
        yield "These rest on private or archived evidence that can't be read here:"
    for axiom in verified.unverified:
        yield f"  {one_line(axiom.id)}  {one_line(axiom.text)}"
        needed = "stands without" if axiom.stands_without else "needs"
        yield f"      {needed} {one_line(', '.join(axiom.unread))}"
    if verified.changed_files:
        yield f"Not judged yet: new text in {counted(len(verified.changed_files), 'file')}. That is no failure."
