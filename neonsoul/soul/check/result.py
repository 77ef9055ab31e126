"""What `check` found, as the Python API returns it and `--json` prints it. These fields are public: only add to them.

It holds private words, as `audit` does. Whatever is posted or committed takes `Check.public()`.
"""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from neonsoul.core.evidence import PRIVATE_TEXT
from neonsoul.core.state import alias_of
from neonsoul.soul.views import Evidence

RuleStatus = Literal["backed", "contradicted", "unbacked"]


class Rule(Struct, frozen=True, kw_only=True):
    """A list item or a paragraph of a file that a host loads. It is private as a source would be."""

    file: str
    line: int
    end_line: int
    text: str
    private: bool = False


class CheckedRule(Rule, frozen=True, kw_only=True):
    """In `evidence`, the stance is `deny` for a line that goes against the rule. The newest line comes first."""

    status: RuleStatus
    evidence: list[Evidence]


class MissingInstruction(Struct, frozen=True, kw_only=True):
    """The owner gave it on `n` occasions, and no loaded file carries it."""

    id: str
    text: str
    n: int
    evidence: list[Evidence]
    private: bool = False


class RulePair(Struct, frozen=True, kw_only=True):
    first: Rule
    second: Rule


class IgnoredRule(Rule, frozen=True, kw_only=True):
    """A loaded file has had it `since` that day, and in `evidence` the owner had to say it again."""

    since: str
    evidence: list[Evidence]
    generated: bool = False  # it stands in neon-soul's own part of the file


class SpareRule(Rule, frozen=True, kw_only=True):
    """It could go."""

    reason: Literal["contradicted", "repeated"]
    tokens: int


class FileLoad(Struct, frozen=True, kw_only=True):
    file: str
    tokens: int
    spare_tokens: int  # of the rules that could go
    cut: tuple[int, int] | None = None  # the first and the last line that are lost to the host's limits
    private: bool = False


class HostLoad(Struct, frozen=True, kw_only=True):
    host: str
    tokens: int
    files: list[FileLoad]


class Check(Struct, frozen=True, kw_only=True):
    """While `status` is `waiting`, only `hosts` and `requests` are filled in: answer those and call again."""

    status: Literal["checked", "waiting"]
    engine: str
    lines: list[CheckedRule] = []
    missing: list[MissingInstruction] = []
    repeated: list[RulePair] = []  # the first says all that the second does
    conflicts: list[RulePair] = []
    not_working: list[IgnoredRule] = []
    hosts: list[HostLoad] = []
    could_go: list[SpareRule] = []
    patch: str = ""  # takes those rules out of the workspace's files
    requests: list[str] = []
    warnings: list[str] = []

    def public(self) -> "Check":
        """Without the words and the names of private sources and files."""
        return replace(
            self,
            lines=[replace(rule, evidence=_cited(rule.evidence)) for rule in self.lines if not rule.private],
            missing=[
                replace(one, text=PRIVATE_TEXT if one.private else one.text, evidence=_cited(one.evidence))
                for one in self.missing
            ],
            repeated=_public_pairs(self.repeated),
            conflicts=_public_pairs(self.conflicts),
            not_working=[replace(r, evidence=_cited(r.evidence)) for r in self.not_working if not r.private],
            hosts=[
                replace(host, files=[replace(f, file=alias_of(f.file)) if f.private else f for f in host.files])
                for host in self.hosts
            ],
            could_go=[rule for rule in self.could_go if not rule.private],
            patch="" if any(rule.private for rule in self.could_go) else self.patch,
            warnings=[],
        )


def _cited(evidence: list[Evidence]) -> list[Evidence]:
    return [replace(e, file=alias_of(e.file), quote="", occasion="") if e.private else e for e in evidence]


def _public_pairs(pairs: list[RulePair]) -> list[RulePair]:
    return [pair for pair in pairs if not (pair.first.private or pair.second.private)]
