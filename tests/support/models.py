"""Models that answer our prompts: from a labelling function, or from a recording."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_KINDS = {
    "# Find the signals": "extract",
    "# Group": "group",
    "# Find the principles": "merge",
    "# Word": "compose",
    "# Find the tensions": "tension",
    "# Observe": "observe",
    "# Compare": "relate",
}
Row = dict[str, Any]


def kind_of(prompt: str) -> str:
    return next(kind for title, kind in _KINDS.items() if prompt.startswith(title))


def rows_of(prompt: str, field: str = "text") -> list[Row]:
    rows = (json.loads(line) for line in prompt.split("\n") if line.startswith('{"'))
    return [row for row in rows if field in row]


@dataclass(frozen=True)
class Label:
    principle: str
    provenance: str = "self"
    stance: str = "assert"
    sure: bool = True
    dimension: str = "character-traits"
    subject: str = "agent"


class LabellingModel:
    """Answers every request from what a function says about each passage."""

    def __init__(self, label: Callable[[str], Label | None], opposed: tuple[str, ...] = ()) -> None:
        self._label = label
        self._opposed = opposed

    def __call__(self, prompt: str) -> str:
        return json.dumps(getattr(self, f"_{kind_of(prompt)}")(rows_of(prompt)))

    def _extract(self, rows: list[Row]) -> Row:
        signals = [
            {"passage": row["passage"], "quote": row["text"], "lesson": label.principle, "recital": False}
            | {"subject": label.subject, "dimension": label.dimension, "provenance": label.provenance}
            for row in rows
            if (label := self._label(row["text"]))
        ]
        return {"signals": signals}

    def _group(self, rows: list[Row]) -> Row:
        known = {row["text"]: row["id"] for row in rows if "id" in row}
        lists = {"assert": "asserted_by", "question": "questioned_by", "deny": "denied_by"}
        groups: dict[str, Row] = {}
        for row in rows:
            if "signal" in row and (label := self._label(row["text"])):
                new = {"id": known.get(label.principle, "new"), "text": label.principle, "dimension": label.dimension}
                group = groups.setdefault(label.principle, new | {name: [] for name in (*lists.values(), "unsure")})
                group[lists[label.stance]].append(row["signal"])
                group["unsure"] += [row["signal"]] * (not label.sure)
        return {"principles": list(groups.values())}

    def _merge(self, rows: list[Row]) -> Row:
        same: dict[str, list[int]] = {}
        for row in rows:
            same.setdefault(row["text"], []).append(row["principle"])
        return {"same": [numbers for numbers in same.values() if len(numbers) > 1]}

    def _compose(self, rows: list[Row]) -> Row:
        wordings = [
            {"axiom": row["axiom"], "text": row["text"], "section": "truths"}
            | {"detail": f"It was worded among {len(rows)} axioms.", "notation": f"🎯{chr(0x5FC3 + row['axiom'])} it"}
            for row in rows
        ]
        return {"wordings": wordings, "essence": {"axioms": [1], "text": f"I am an agent of {len(rows)} axioms."}}

    def _tension(self, rows: list[Row]) -> Row:
        pair = [row["axiom"] for row in rows if row["text"] in self._opposed]
        return {"tensions": [{"axioms": pair, "text": "These two pull apart."}] if len(pair) == 2 else []}


def recording_name(prompt: str) -> str:
    """Named by the request's data alone, so that a recording outlives a change to the instructions."""
    data = json.dumps([row["text"] for row in rows_of(prompt)])
    return f"{kind_of(prompt)}-{hashlib.sha256(data.encode()).hexdigest()[:8]}.json"


def replaying(folder: Path) -> Callable[[str], str]:
    return lambda prompt: (folder / recording_name(prompt)).read_text(encoding="utf-8")
