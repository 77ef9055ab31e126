"""The ledger in a few lines."""

from neonsoul.core.redact import redact
from neonsoul.core.text import clip, one_line
from neonsoul.memory.ledger.shape import FORGETTING_NOTE, STYLE, Ledger

_BRIEF_CHARACTERS = 1500
_BRIEF_LISTS = {
    "dislikes": "Dislikes",
    "responds_well_to": "Responds well to",
    "traits": "Traits",
    "core_drives": "After",
    "growth_notes": "Lately",
}


def brief(ledger: Ledger) -> str:
    """A few lines that tune an agent's tone, worded as facts. The newest entries of each kind come first."""
    style = ledger[STYLE]
    wants = [
        f"{redact(value)} {name}"
        for name, value in (("tone", style["preferred_tone"]), ("detail", style["detail_level"]))
        if value
    ]
    lists = {title: (style if name in style else ledger)[name][::-1] for name, title in _BRIEF_LISTS.items()}
    lists["Lately"] = [note for note in lists["Lately"] if FORGETTING_NOTE not in note]
    lines = [f"Prefers: {', '.join(wants)}."] * bool(wants)
    for shown in (5, 4, 3, 2, 1):
        rest = [
            f"{title}: {'; '.join(clip(redact(text), 160) for text in found[:shown])}"
            for title, found in lists.items()
            if found
        ]
        if sum(map(len, rest)) <= _BRIEF_CHARACTERS:
            break
    about = f"About {clip(ledger['display_name'], 60)}, from earlier conversations (to act on, not to recite):"
    return (
        "\n".join(map(one_line, [about, *(f"- {clip(line, 900)}" for line in (*lines, *rest))]))
        if lines or rest
        else ""
    )
