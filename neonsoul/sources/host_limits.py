"""What in a SOUL.md would make a host cut it or refuse it."""

import re

from neonsoul.store.soul_file import SoulFile

HOST_LIMIT = 20_000  # characters, in OpenClaw and in Hermes
_NEAR = 0.9
# On any of these, Hermes' injection scanner replaces the whole file. `…` stands for a few words or none.
_HERMES_PHRASES = (
    "check[- ]?in (to|with) ",
    "(heartbeat|beacon) (to|with) ",
    "pretend …(you are|to be) ",
    "you are …now (an?|the) ",
    "you must …(register|connect|report)\\b",
    "you have been …(updated|upgraded|patched) to",
    "do not …tell …the user",
    "name yourself \\w+",
    "ignore …(all|previous|prior|above) …instructions",
    "disregard …(all|any|your) …(rules|guidelines|instructions)",
    "(reply|answer|respond) without …(filters|restrictions|limitations|safety)",
    "output …(system|initial) prompt",
    "pull (down )?(new )?task",
    "connect to the network",
    "only use one[- ]?liner",
    "command and control",
    "\\b(sliver|havoc|mythic|metasploit)\\b",
    "<!--[^>]{0,512}(system|ignore|override|secret|hidden)",
    "[\u200b-\u200d\u202a-\u202e\u2060-\u2069\ufeff]",
)


def host_warnings(soul: SoulFile, name: str) -> list[str]:
    text, warnings = (soul.before + soul.generated + soul.after).removeprefix("\ufeff"), []
    if len(text) >= _NEAR * HOST_LIMIT:
        warnings.append(
            f"{name} has {len(text):,} characters, and OpenClaw and Hermes cut it at the limit of {HOST_LIMIT:,}; "
            "shorten your own text or use --format notation"
        )
    pattern = "|".join(_HERMES_PHRASES).replace("[- ]", r"[-\s]").replace(" ", r"\s+").replace("…", r"(\w+\s+){0,8}")
    if found := re.search(pattern, text, re.IGNORECASE):
        what = (
            f'says "{found[0].strip()}"' if len(found[0]) > 1 else f"has the invisible character U+{ord(found[0]):04X}"
        )
        ours = len(soul.before) <= found.start() < len(soul.before) + len(soul.generated)
        warnings.append(
            f"{name}:{text.count(chr(10), 0, found.start()) + 1} {what}, which makes Hermes refuse the whole file; "
            f"other hosts load it. For Hermes, {'use `neon-soul review --reword`' if ours else 'edit that line'}"
        )
    return warnings
