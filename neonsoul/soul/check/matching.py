"""Which beliefs each rule bears on, and what that makes of the rule. The engine proposes; the dates decide."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import replace

from neonsoul.core.markup import plain
from neonsoul.core.soul import Citation
from neonsoul.core.state import State
from neonsoul.core.text import word_count, words
from neonsoul.core.vocabulary import Stance
from neonsoul.engines.checker import Checker, WrittenRule
from neonsoul.soul.check.beliefs import Known, newest_day
from neonsoul.soul.check.files import RuleFile, rules_in
from neonsoul.soul.check.result import RuleStatus
from neonsoul.soul.wording import wording_of

_STANDS_ALONE = 5  # words, from which a rule means the same under any heading


@dataclass(eq=False)
class Matched:
    rule: WrittenRule
    file: RuleFile
    says: list[Known] = field(default_factory=list)
    supported_by: list[Known] = field(default_factory=list)
    opposed_by: list[Known] = field(default_factory=list)
    wholly: bool = False  # nothing of it survives what opposes it

    @property
    def backing(self) -> list[Citation]:
        standing = (known for known in (*self.says, *self.supported_by) if not known.is_withdrawn)
        return self._from_elsewhere(citation for known in standing for citation in known.support)

    @property
    def against(self) -> list[Citation]:
        """The owner's lines that call it off or order otherwise, unless the owner has since given it again."""
        denials = [citation for known in self.says if known.is_withdrawn for citation in known.denials]
        orders = [c for known in self.opposed_by if known.is_order for c in known.support if c.by_owner and c.sure]
        lines = self._from_elsewhere([*denials, *(replace(order, stance=Stance.DENY) for order in orders)])
        given = newest_day([c for known in self.says if known.is_order for c in known.support if c.by_owner])
        last = newest_day(lines)
        return [] if given and last and given > last else lines

    @property
    def status(self) -> RuleStatus:
        return "contradicted" if self.against else "backed" if self.backing else "unbacked"

    @property
    def is_overruled(self) -> bool:
        """Whether all of it is contradicted, and no word of the owner's that may be as new still backs it."""
        owners = [citation for citation in self.backing if citation.by_owner]
        given, last = newest_day(owners), newest_day(self.against)
        return bool(self.against) and self.wholly and (not owners or bool(given and last and given < last))

    def _from_elsewhere(self, citations: Iterable[Citation]) -> list[Citation]:
        """A file is no evidence for itself. The newest line comes first."""
        lines = {(c.place.file, c.place.line): c for c in citations if c.place.file != self.file.name}
        return sorted(lines.values(), key=lambda c: (c.place.day or date.min, c.by_owner, c.place.name), reverse=True)


Pair = tuple[Matched, Matched]


@dataclass(frozen=True)
class Matches:
    rules: list[Matched]
    repeated: list[Pair]
    conflicting: list[Pair]


def match(files: Iterable[RuleFile], known: Sequence[Known], stored: State, checker: Checker) -> Matches:
    every = [Matched(rule, file) for file in files for rule in rules_in(file)]
    _link_memory([one for one in every if one.file.memory], known)
    _link_statements([one for one in every if one.rule.generated], known, stored)
    asked = [one for one in every if not (one.file.memory or one.says)]
    found = checker.compare([one.rule for one in asked], [one.as_belief() for one in known])
    for rule, belief in sorted(found.says - found.opposed.keys()):
        asked[rule].says.append(known[belief])
    for rule, belief in sorted(found.supported - found.says - found.opposed.keys()):
        asked[rule].supported_by.append(known[belief])
    for (rule, belief), whole in sorted(found.opposed.items()):
        asked[rule].opposed_by.append(known[belief])
        asked[rule].wholly |= whole and known[belief].is_order

    def pairs(indices: Iterable[tuple[int, int]]) -> list[Pair]:
        """Each pair once, the earlier rule first if it came both ways round."""
        once = {frozenset(pair): pair for pair in sorted(indices, reverse=True) if pair[0] != pair[1]}
        both = ((asked[first], asked[second]) for first, second in sorted(once.values()))
        return [pair for pair in both if not any(one.rule.generated or one.rule.level for one in pair)]

    repeated = pairs({*found.repeated, *_word_for_word([one.rule for one in asked])})
    rules = [one for one in every if one.says or not one.file.memory]  # the rest of such a file is facts
    return Matches(rules, [pair for pair in repeated if _loaded_together(*pair)], pairs(found.conflicting))


def _link_memory(rules: Sequence[Matched], known: Sequence[Known]) -> None:
    """A line of memory is linked to its principles already."""
    at: Mapping[tuple[str, int], dict[str, Known]] = defaultdict(dict)
    for one in known:
        for citation in one.support if one.weighed.citations[0].signal.links else ():
            at[citation.place.file, citation.place.line][one.principle.key] = one
    for matched in rules:
        lines = range(matched.rule.line, matched.rule.end_line + 1)
        matched.says += {key: one for n in lines for key, one in at[matched.file.name, n].items()}.values()


def _link_statements(rules: Sequence[Matched], known: Sequence[Known], stored: State) -> None:
    """Our own part has each statement in the words of the stored state. The engine is asked about any other line."""
    by_key, by_words = {one.principle.key: one for one in known}, {}
    for principle in (principle for principle in stored.principles if principle.key in by_key):
        wording = wording_of(principle)
        for text in (principle.text, f"{principle.text} {wording.detail}", wording.notation):
            by_words[tuple(words(text))] = by_key[principle.key]
    for matched in rules:
        if one := by_words.get(tuple(words(matched.rule.text))):
            matched.says.append(one)


def _word_for_word(rules: Sequence[WrittenRule]) -> list[tuple[int, int]]:
    """Within one file, the same line may be about something else each time, so that is left to the engine."""
    places = defaultdict(list)
    for index, rule in enumerate(rules):
        short = word_count(rule.text) < _STANDS_ALONE
        places[plain(rule.text).casefold(), rule.lead, rule.headings if short else ""].append(index)
    return [
        (first, second)
        for first, *later in places.values()
        for second in later
        if rules[first].file != rules[second].file
    ]


def _loaded_together(first: Matched, second: Matched) -> bool:
    """A rule that two hosts each get once, from their own files, is not said twice."""
    return not (first.file.hosts and second.file.hosts) or bool(first.file.hosts.keys() & second.file.hosts.keys())
