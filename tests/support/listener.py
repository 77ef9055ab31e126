"""A model that answers the requests of the ledger, the graph and persona memory from a table of sentences."""

import json

from tests.support.models import kind_of, rows_of

SHORT, LONG = "Keep your answers short with me.", "These days I want the full reasoning."
ASKING, ASKING_AGAIN = "Stop asking me to confirm small edits.", "No more check-ins for tiny changes."
BLUNT, HABIT, MATHS = "Be blunt with me.", "I read the diff before the summary.", "Fractions make me so anxious."
THERAPY = "I see my therapist every Monday."
IN_ENGLISH = "以后提交信息都用英文写。"
TABLE = {
    IN_ENGLISH: {"kind": "like", "statement": "提交信息用英文写"},
    SHORT: {"kind": "like", "statement": "short answers", "detail_level": "low", "topic": "length"},
    LONG: {"kind": "like", "statement": "the full reasoning", "detail_level": "high", "topic": "length"},
    ASKING: {"kind": "dislike", "statement": "being asked to confirm", "valence": -0.6, "feeling": "frustrated"},
    ASKING_AGAIN: {"kind": "dislike", "statement": "check-ins"},
    BLUNT: {"kind": "like", "statement": "bluntness", "tone": "direct"},
    HABIT: {"kind": "habit", "statement": "reads the diff first"},
    THERAPY: {"kind": "habit", "statement": "sees a therapist on Mondays"},
    MATHS: {"kind": "none", "statement": "is anxious about fractions", "valence": -0.8}
    | {"feeling": "anxious", "topic": "mathematics", "reflection": "They trust me with this."},
}
RELATED = {("short answers", "the full reasoning"): "reverses", ("being asked to confirm", "check-ins"): "same"}
RABBIT, SQS = "We chose RabbitMQ for the order queue.", "We chose SQS for the order queue instead."
OWED, PAID = "I owe ops a runbook.", "Ops has the runbook now."
TABLE |= {
    OWED: {"kind": "thread", "statement": OWED, "scope": "project"},
    PAID: {"kind": "done", "statement": PAID, "scope": "project"},
}
RELATED |= {(RABBIT, SQS): "reverses", (OWED, PAID): "reverses", ("Use tabs.", "Indent with tabs."): "same"}
_USUAL = {"valence": 0, "feeling": "neutral", "topic": "", "detail_level": "none", "tone": "", "reflection": ""}
SEVERAL = {}  # sentences that show more than one thing
_OPENINGS = {"My aim is ": "drive", "I habitually ": "habit", "We chose ": "decision", "Perhaps we chose ": "decision"}


def _remarks(text):
    kind = next((kind for opening, kind in _OPENINGS.items() if text.startswith(opening)), None)
    scope = "project" if kind == "decision" else "everywhere"
    found = TABLE.get(text) or (kind and {"kind": kind, "statement": text})
    usual = _USUAL | {"confidence": 0.55 if "Perhaps" in text else 0.95, "scope": scope}
    return [usual | one for one in SEVERAL.get(text, [found]) if one]


def listen(prompt):
    rows = rows_of(prompt)
    if kind_of(prompt) == "observe":
        remarks = [found | {"sentence": row["sentence"]} for row in rows for found in _remarks(row["text"])]
        return json.dumps({"remarks": remarks, "summaries": []})
    relations = [
        {"earlier": old["entry"], "later": new["entry"], "relation": RELATED[pair]}
        for new in rows
        for old in rows
        if new["new"] and old["entry"] < new["entry"]
        for pair in ((old["text"], new["text"]), (new["text"], old["text"]))
        if pair in RELATED
    ]
    return json.dumps({"relations": relations})
