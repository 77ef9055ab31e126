"""The check of the files that hosts load, put into words for the page."""

from collections.abc import Iterator
from dataclasses import replace

from neonsoul.core.state import LOCAL
from neonsoul.core.text import counted
from neonsoul.reports.outline import Entry, Line, Outliner, Section
from neonsoul.soul.check.result import Check, FileLoad, Rule, RulePair
from neonsoul.soul.views import Evidence


def check_sections(check: Check, outliner: Outliner) -> Iterator[Section]:
    def entry(rule: Rule, evidence: list[Evidence], *facts: str) -> Entry:
        return Entry(rule.text, f"{rule.file}:{rule.line}", facts=list(facts), lines=list(map(outliner.line, evidence)))

    def rules(status: str) -> list[Entry]:
        return [entry(rule, rule.evidence) for rule in check.lines if rule.status == status]

    ignored = [entry(rule, rule.evidence, f"loaded since {rule.since}") for rule in check.not_working]
    missing = [
        Entry(one.text, one.id, facts=[counted(one.n, "occasion")], lines=list(map(outliner.line, one.evidence)))
        for one in check.missing
    ]
    spare = [entry(rule, [], rule.reason, counted(rule.tokens, "token")) for rule in check.could_go]
    loads = [
        Entry(host.host, facts=[counted(host.tokens, "token")], details=list(map(_load, host.files)))
        for host in check.hosts
    ]
    unfound = "No line of the memory was found for or against these."
    if check.engine == LOCAL:
        unfound += " The local engine finds only close matches."
    sections = (
        Section("Contradicted", "The memory goes against these rules.", rules("contradicted"), alert=True),
        Section("Not working", "The owner had to say these again after a loaded file had them.", ignored, alert=True),
        Section("In conflict", "These go against each other.", list(map(_pair, check.conflicts)), alert=True),
        Section("In no loaded file", "The owner gave these instructions, and no host loads them.", missing),
        Section("Said twice", "Another rule says all that these do.", list(map(_pair, check.repeated))),
        Section("Could go", "neon-soul check --diff prints a patch that takes them out.", spare),
        Section("Backed", "The memory supports these rules.", rules("backed")),
        Section("Unbacked", unfound, rules("unbacked")),
        Section("Hosts", "What each loads at the start of a session.", loads),
    )
    return (replace(s, title=f"{s.title} ({len(s.entries)})") for s in sections if s.entries)


def _pair(pair: RulePair) -> Entry:
    first, second = pair.first, pair.second
    other = Line(first.file, first.line, first.end_line, first.text, linkable=not first.private)
    return Entry(second.text, f"{second.file}:{second.line}", lines=[other])


def _load(file: FileLoad) -> str:
    spare = f", of which {file.spare_tokens:,} could go" if file.spare_tokens else ""
    cut = f". Lines {file.cut[0]} to {file.cut[1]} are past the host's limit" if file.cut else ""
    return f"{file.file}: {counted(file.tokens, 'token')}{spare}{cut}."
