"""Asks a language model how written rules bear on the memory and on each other."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec

from neonsoul.core.evidence import People
from neonsoul.core.text import clip, words
from neonsoul.engines.checker import Belief, Findings, WrittenRule
from neonsoul.engines.llm.batches import in_batches, shortlist
from neonsoul.engines.llm.client import Batch, CachedClient, Request

_LONGEST_RULE = 2000  # characters
_WORDINGS_SHOWN = 2


class FoundBacking(msgspec.Struct):
    rule: int
    says: list[int] = []
    supported_by: list[int] = []


class FoundContradiction(msgspec.Struct):
    rule: int
    quote: str
    belief: int
    whole: bool = False


class FoundRepeat(msgspec.Struct):
    keep: int
    drop: int


class FoundConflict(msgspec.Struct):
    first: int
    second: int


class Bearings(msgspec.Struct):
    backed: list[FoundBacking]
    contradicted: list[FoundContradiction]
    repeated: list[FoundRepeat] = []
    conflicts: list[FoundConflict] = []


class LanguageModelChecker:
    def __init__(self, client: CachedClient, people: People, batch_size: int) -> None:
        self._client = client
        self._people = people
        self._size = batch_size

    def compare(self, rules: Sequence[WrittenRule], beliefs: Sequence[Belief]) -> Findings:
        """A request holds one file's rules and shows those before them, so an edit leaves earlier answers cached."""

        def shown(batch: Batch[int]) -> tuple[list[int], list[int]]:
            """The indices of the earlier rules and of the beliefs that go with the batch."""
            texts, before = [rules[index].text for index in batch.items], rules[: min(batch.items, default=0)]
            earlier = shortlist([rule.text for rule in before], texts, 2 * batch.size)
            return earlier, shortlist([belief.text for belief in beliefs], texts, 2 * batch.size)

        def build(batch: Batch[int]) -> Request:
            earlier, known = shown(batch)
            return Request.build(
                "check",
                Bearings,
                people=self._people,
                beliefs=[_belief_row(number, beliefs[index]) for number, index in enumerate(known, 1)],
                earlier=list(_rule_rows(rules, earlier, 1)),
                rules=list(_rule_rows(rules, batch.items, len(earlier) + 1)),
            )

        files = (list(indices) for _, indices in groupby(range(len(rules)), lambda index: rules[index].file))
        parts = (part for indices in files for part in in_batches(indices, self._size, lambda i: rules[i].text))
        batches, findings = [Batch(part, self._size) for part in parts], Findings()
        for batch, reply in self._client.replies(
            "Checking rules", batches, build, lambda index: f"{rules[index].file}:{rules[index].line}"
        ):
            earlier, known = shown(batch)
            _take(reply, rules, dict(enumerate([*earlier, *batch.items], 1)), dict(enumerate(known, 1)), findings)
        return findings


def _belief_row(number: int, belief: Belief) -> dict[str, object]:
    row: dict[str, object] = {"belief": number, "from": "owner" if belief.by_owner else "notes", "text": belief.text}
    return row | {"also": belief.wordings[:_WORDINGS_SHOWN]} if belief.wordings else row


def _rule_rows(rules: Sequence[WrittenRule], indices: Sequence[int], first: int) -> Iterator[object]:
    """A rule is read under the rows before it. After a gap, a row says where it stands."""
    for number, index in enumerate(indices):
        rule, previous = rules[index], rules[index - 1]
        follows = number and indices[number - 1] == index - 1 and previous.file == rule.file
        if not follows or (rule.lead != previous.lead and rule.lead not in previous.text):
            yield {"file": rule.file.rsplit("../")[-1], "under": " > ".join(filter(None, (rule.headings, rule.lead)))}
        yield [first + number, f"{'#' * rule.level} {clip(rule.text, _LONGEST_RULE)}".strip()]


def _take(
    reply: Bearings, written: Sequence[WrittenRule], rules: dict[int, int], beliefs: dict[int, int], findings: Findings
) -> None:
    """`rules` and `beliefs` give the index for each number of the request. Any other number is passed over."""
    for backing in (one for one in reply.backed if one.rule in rules):
        findings.says |= {(rules[backing.rule], beliefs[n]) for n in backing.says if n in beliefs}
        findings.supported |= {(rules[backing.rule], beliefs[n]) for n in backing.supported_by if n in beliefs}
    for found in (one for one in reply.contradicted if one.rule in rules and one.belief in beliefs):
        rule = written[rules[found.rule]]
        if found.quote.strip() and "".join(words(found.quote)) in "".join(words(f"{rule.lead} {rule.text}")):
            findings.opposed[rules[found.rule], beliefs[found.belief]] = found.whole and len(rule.text) <= _LONGEST_RULE
    findings.repeated |= {(rules[r.keep], rules[r.drop]) for r in reply.repeated if {r.keep, r.drop} <= rules.keys()}
    findings.conflicting |= {
        (rules[c.first], rules[c.second]) for c in reply.conflicts if {c.first, c.second} <= rules.keys()
    }
