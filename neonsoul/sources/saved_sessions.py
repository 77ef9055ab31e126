"""The note that OpenClaw's hook saves of a session. Its user turns need the same care as a transcript's."""

import re

from neonsoul.sources import filters
from neonsoul.sources.reading import Reading
from neonsoul.sources.transcripts.envelopes import GROUP_CHAT, blanked
from neonsoul.sources.transcripts.openclaw import AUTOMATED_KEY, GROUP_KEY

HEADER = re.compile(r"\s*# Session: .*\n(?:.*\n){0,4}?- \*\*Session ID\*\*: (\S+)")
_KEY = re.compile(r"\*\*Session Key\*\*: (\S+)")
_USER_TURN = re.compile(r"^user: (.*?)(?=^(?:user|assistant): |\Z)", re.MULTILINE | re.DOTALL)


def owners_turns_only(text: str, reading: Reading) -> str:
    """The text with every line in its place."""
    key = found[1] if (found := _KEY.search(text[:1000])) else ""
    if AUTOMATED_KEY.search(key):
        reading.dropped[filters.AUTOMATED] += 1
        return ""

    def kept(turn: re.Match[str]) -> str:
        if GROUP_KEY.search(key) or GROUP_CHAT.match(turn[1]):
            reading.dropped[filters.BYSTANDER] += 1
            return "\n" * turn[0].count("\n")
        said = blanked(turn[1])
        words = said.lstrip()
        return said[: len(said) - len(words)] + f"user: {words}" * bool(words)

    return _USER_TURN.sub(kept, text)
