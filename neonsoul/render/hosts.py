"""What in a SOUL.md would make a host cut it or refuse it."""

import re

from neonsoul.store.soul_file import SoulFile

HOST_LIMIT = 20_000  # characters, in OpenClaw and in Hermes
_NEAR = 0.9
# Harmless phrases on which Hermes' injection scanner replaces the whole file.
_HERMES = re.compile(
    r"\bcheck[- ]in with\b|\bpretend (?:\w+ )*?(?:you are|to be)\b|\byou are now (?:a|an|the)\b"
    r"|\bdo not tell the user\b|\bname yourself \w+|\b(?:sliver|havoc|mythic)\b",
    re.IGNORECASE,
)


def host_warnings(soul: SoulFile, name: str) -> list[str]:
    warnings = []
    if (length := len(soul.own_text) + len(soul.generated)) >= _NEAR * HOST_LIMIT:
        warnings.append(
            f"{name} has {length:,} characters, and OpenClaw and Hermes cut it at the limit of {HOST_LIMIT:,}; "
            "shorten your own text or use --format notation"
        )
    if phrase := _HERMES.search(soul.body):
        warnings.append(f'{name} says "{phrase[0]}", which makes Hermes refuse the whole file; other hosts load it')
    return warnings
