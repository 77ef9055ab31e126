"""From matched rules to what the owner is told."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from neonsoul.core.text import count_tokens
from neonsoul.soul.check.beliefs import Known, newest_day
from neonsoul.soul.check.dating import FileHistory
from neonsoul.soul.check.files import RuleFile
from neonsoul.soul.check.matching import Matched, Matches, Pair
from neonsoul.soul.check.patch import patch_for, spare_rules
from neonsoul.soul.check.result import (
    Check,
    CheckedRule,
    FileLoad,
    HostLoad,
    IgnoredRule,
    MissingInstruction,
    Rule,
    RulePair,
    SpareRule,
)
from neonsoul.soul.history import history
from neonsoul.soul.snapshot import Snapshot
from neonsoul.soul.views import evidence_of
from neonsoul.sources.discover import private_among
from neonsoul.sources.loaded import LoadedFile


def loads_of(snapshot: Snapshot, loaded: Mapping[str, list[LoadedFile]], spare: Sequence[Matched]) -> list[HostLoad]:
    workspace = snapshot.workspace
    private = private_among(workspace, {workspace.name(file.path) for files in loaded.values() for file in files})

    def load(host: str, file: LoadedFile) -> FileLoad:
        name = workspace.name(file.path)
        could_go = [one for one in spare if one.file.name == name and host in one.file.loaded_by(one.rule)]
        return FileLoad(
            file=name,
            tokens=count_tokens(file.text),
            spare_tokens=sum(map(_tokens, could_go)),
            cut=(file.cut[0], file.cut[-1]) if file.cut else None,
            private=name in private,
        )

    loads = {host: [load(host, file) for file in files] for host, files in loaded.items()}
    return [HostLoad(host=host, tokens=sum(f.tokens for f in files), files=files) for host, files in loads.items()]


def findings_of(
    snapshot: Snapshot,
    loaded: Mapping[str, list[LoadedFile]],
    files: Mapping[str, RuleFile],
    known: Sequence[Known],
    matches: Matches,
) -> Check:
    histories = {name: FileHistory(snapshot.workspace, file) for name, file in files.items()}
    carriers: dict[str, list[Matched]] = defaultdict(list)
    for one in (one for one in matches.rules if one.file.carries(one.rule)):
        for said in one.says:
            carriers[said.principle.key].append(one)

    def is_newer(one: Matched) -> bool:
        added, last = histories[one.file.name].added_on(one.rule.text), newest_day(one.against)
        return bool(added and (not last or added >= last))

    def is_covered(order: Known) -> bool:
        """A synthesis would then leave it out, so only a host's limit can keep it from being loaded."""
        file = files.get(order.principle.covered_by)
        return file is not None and all(one.file.carries(one.rule) for one in matches.rules if one.file is file)

    orders, spare, warnings = [one for one in known if one.is_order], spare_rules(matches, is_newer), list[str]()
    return Check(
        status="checked",
        engine=snapshot.config.engine.name,
        lines=[_checked(one) for one in matches.rules if _is_listed(one)],
        missing=[_missing(order) for order in orders if not (carriers[order.principle.key] or is_covered(order))],
        repeated=_pairs(matches.repeated),
        conflicts=_pairs(matches.conflicting),
        not_working=list(_not_working(snapshot, orders, carriers, histories)),
        hosts=loads_of(snapshot, loaded, list(spare)),
        could_go=[SpareRule(**_fields(one), reason=reason, tokens=_tokens(one)) for one, reason in spare.items()],
        patch=patch_for(snapshot.workspace, spare, warnings),
        warnings=warnings,
    )


def _fields(one: Matched) -> dict[str, Any]:
    rule = one.rule
    return {
        "file": rule.file,
        "line": rule.line,
        "end_line": rule.end_line,
        "text": rule.text,
        "private": one.file.private,
    }


def _tokens(one: Matched) -> int:
    return count_tokens("\n".join(one.file.text.split("\n")[one.rule.line - 1 : one.rule.end_line]))


def _is_listed(one: Matched) -> bool:
    """A heading is a rule only if the memory bears on it."""
    return one.file.wanted and not one.rule.generated and (not one.rule.level or one.status != "unbacked")


def _checked(one: Matched) -> CheckedRule:
    against = one.against
    cited = {citation.place for citation in against}
    citations = [*against, *(citation for citation in one.backing if citation.place not in cited)]
    return CheckedRule(**_fields(one), status=one.status, evidence=list(map(evidence_of, citations)))


def _missing(order: Known) -> MissingInstruction:
    assert order.given is not None
    evidence = [evidence_of(citation) for citation in reversed(order.support) if citation.by_owner]
    principle = order.principle
    return MissingInstruction(
        id=principle.id, text=principle.text, n=order.given.n, evidence=evidence, private=principle.private
    )


def _pairs(pairs: Sequence[Pair]) -> list[RulePair]:
    return [
        RulePair(first=Rule(**_fields(first)), second=Rule(**_fields(second)))
        for first, second in pairs
        if first.file.wanted or second.file.wanted
    ]


def _not_working(
    snapshot: Snapshot,
    orders: Sequence[Known],
    carriers: Mapping[str, list[Matched]],
    histories: Mapping[str, FileHistory],
) -> Iterator[IgnoredRule]:
    """Each instruction once, at the rule that has had it longest. A word of that same day may be the rule's cause."""
    dated = [order for order in orders if newest_day(order.support)]
    stated = {order.principle.key for order in dated if any(c.rule.generated for c in carriers[order.principle.key])}
    former = _former_wordings(snapshot, stated)
    for order in dated:
        key, days = order.principle.key, {}
        for one in (one for one in carriers[key] if one.file.wanted and not one.rule.level):
            wordings = [one.rule.text, *(former[key] if one.rule.generated else ())]
            days[one] = histories[one.file.name].since(wordings, generated=one.rule.generated)
        if not days:
            continue
        first = min(days, key=lambda one: (days[one], one.file.memory))
        again = [
            citation
            for citation in reversed(order.support)
            if citation.counted and citation.sure and not citation.signal.act and citation.place.file not in histories
            if citation.place.day and citation.place.day > days[first]
        ]
        if again:
            evidence, since = list(map(evidence_of, again)), days[first].isoformat()
            yield IgnoredRule(**_fields(first), since=since, evidence=evidence, generated=first.rule.generated)


def _former_wordings(snapshot: Snapshot, keys: set[str]) -> Mapping[str, list[str]]:
    """A repeat may reword an instruction, which is then no younger for that."""
    wordings = defaultdict(list)
    for event in history(snapshot.workspace, snapshot.state, keys) if keys and snapshot.stored.exists else ():
        wordings[event.change.id.partition("_")[2]].append(event.change.text)
    return wordings
