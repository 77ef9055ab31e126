"""Models that answer our prompts: from a labelling function, or from a recording."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_KINDS = {
    "# Find the signals": "extract",
    "# Group": "group",
    "# Find the principles": "merge",
    "# Word": "compose",
    "# Find the instructions": "cover",
    "# Check": "check",
    "# Observe": "observe",
    "# Compare": "relate",
}
Row = dict[str, Any]


def kind_of(prompt: str) -> str:
    return next(kind for title, kind in _KINDS.items() if prompt.startswith(title))


def rows_of(prompt: str, field: str = "text") -> list[Row]:
    """The prompt's records. A passage or a signal, which is a list there, is given names here."""
    rows = [json.loads(line) for line in prompt.split("\n") if re.match(r'\{"|\[\d', line)]
    name = "passage" if kind_of(prompt) == "extract" else "signal"
    named = (r if isinstance(r, dict) else {name: r[0], "whose": " ".join(r[1:-1]), "text": r[-1]} for r in rows)
    return [row for row in named if field in row]


@dataclass(frozen=True)
class Label:
    principle: str
    provenance: str = "self"
    stance: str = "assert"
    sure: bool = True
    dimension: str = "character-traits"
    subject: str = "agent"
    instruction: int = 0
    widens: bool = False

    @property
    def lesson(self) -> str:
        """All that grouping is told of a passage."""
        marks = {"Maybe: ": not self.sure, "No: ": self.stance == "deny", "Doubt: ": self.stance == "question"}
        return "".join(mark for mark, marked in marks.items() if marked) + self.principle


class LabellingModel:
    """Answers every request from what a function says about each passage: a label, several, or None."""

    def __init__(self, label: Callable[[str], Label | list[Label] | None], opposed: tuple[str, ...] = ()) -> None:
        self._label = label
        self._opposed = opposed
        self._lessons: dict[str, list[Label]] = {}
        self._written: list[Row] = []

    def __call__(self, prompt: str) -> str:
        self._written = rows_of(prompt, "says")
        return json.dumps(getattr(self, f"_{kind_of(prompt)}")(rows_of(prompt)))

    def _labels(self, text: str) -> list[Label]:
        found = self._label(text)
        return [found] if isinstance(found, Label) else found or []

    def _extract(self, rows: list[Row]) -> Row:
        signals = []
        for row in rows:
            labels = self._labels(row["text"])
            self._lessons[" ".join(label.lesson for label in labels)] = labels
            signals += [
                {"passage": row["passage"], "quote": row["text"], "lesson": label.lesson, "recital": False}
                | {"subject": label.subject, "dimension": label.dimension, "provenance": label.provenance}
                | {"instruction": label.instruction}
                for label in labels
            ]
        return {"signals": signals}

    def _group(self, rows: list[Row]) -> Row:
        known = {row["text"]: row["id"] for row in rows if "id" in row}
        lists = {"assert": "asserted_by", "question": "questioned_by", "deny": "denied_by"}
        groups: dict[str, Row] = {}
        for row in (row for row in rows if "signal" in row):
            for label in self._lessons.get(row["text"]) or self._labels(row["text"]):
                new = {"id": known.get(label.principle, "new"), "text": label.principle, "dimension": label.dimension}
                new |= {"source": 0, "widens": label.widens, "covered_by": self._rule_that_says(label.principle)}
                group = groups.setdefault(label.principle, new | {name: [] for name in (*lists.values(), "unsure")})
                group[lists[label.stance]].append(row["signal"])
                group["unsure"] += [row["signal"]] * (not label.sure)
                if label.stance == "assert" and not group["source"] and row["whose"].startswith(("owner", "external")):
                    group["source"] = row["signal"]
        return {"principles": list(groups.values())}

    def _cover(self, rows: list[Row]) -> Row:
        found = ({"instruction": row["instruction"], "rule": self._rule_that_says(row["text"])} for row in rows)
        return {"covered": [one for one in found if one["rule"]]}

    def _check(self, rows: list[Row]) -> Row:
        """A rule says each belief whose words it has, and goes against those that `opposed` pairs it with."""
        beliefs = {row["text"]: row["belief"] for row in rows if "belief" in row}
        rules = {row["signal"]: row["text"] for row in rows if "signal" in row}
        opposite = dict(zip(self._opposed, reversed(self._opposed), strict=True))
        backed = [{"rule": n, "says": [b for said, b in beliefs.items() if said in text]} for n, text in rules.items()]
        contradicted = [
            {"rule": number, "quote": one, "belief": beliefs[other], "whole": text == one}
            for number, text in rules.items()
            for one, other in opposite.items()
            if one in text and other in beliefs
        ]
        pairs = [(a, b) for a in rules for b in rules if a != b]
        return {
            "backed": backed,
            "contradicted": contradicted,
            "repeated": [{"keep": a, "drop": b} for a, b in pairs if rules[a].startswith(f"{rules[b]} ")],
            "conflicts": [{"first": a, "second": b} for a, b in pairs if opposite.get(rules[a]) == rules[b]],
        }

    def _rule_that_says(self, text: str) -> int:
        return next((row["rule"] for row in self._written if text in row["says"]), 0)

    def _merge(self, rows: list[Row]) -> Row:
        same: dict[str, list[int]] = {}
        for row in rows:
            same.setdefault(row["text"], []).append(row["principle"])
        return {"same": [numbers for numbers in same.values() if len(numbers) > 1]}

    def _compose(self, rows: list[Row]) -> Row:
        wordings = [
            {"axiom": row["axiom"], "section": "truths"}
            | {"detail": f"It was worded among {len(rows)} axioms.", "notation": f"🎯{chr(0x5FC3 + row['axiom'])} it"}
            for row in rows
        ]
        pair = [row["axiom"] for row in rows if row["text"] in self._opposed]
        return {
            "wordings": wordings,
            "essence": {"axioms": [1], "text": f"I am an agent of {len(rows)} axioms."},
            "tensions": [{"axioms": pair, "text": "These two pull apart."}] if len(pair) == 2 else [],
        }


def recording_name(prompt: str) -> str:
    """Named by the request's data alone, so that a recording outlives a change to the instructions."""
    data = json.dumps([row["text"] for row in rows_of(prompt)])
    return f"{kind_of(prompt)}-{hashlib.sha256(data.encode()).hexdigest()[:8]}.json"


def replaying(folder: Path) -> Callable[[str], str]:
    return lambda prompt: (folder / recording_name(prompt)).read_text(encoding="utf-8")
