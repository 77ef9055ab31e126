"""Text that a host put in a new USER.md and nobody filled in. Much of it reads like an owner's directive."""

import re

from neonsoul.core.text import digest, skeleton

# Digests of the passages of OpenClaw's USER.md template, in its releases from 2026.1.29 to 2026.9.6.
_OPENCLAW = """
067e681d6b 2804ec9890 2c7113e690 457db99f1e 540752cec2 71b8b02e78 71bab543ae 8da5276616 9b20593c7f
c4cee4ba5f d5d2bbfd5c
"""
_EXAMPLE = "7bf252b1d9"  # it stands in a fence there, and is the owner's own if it stands outside one
_KNOWN = frozenset(_OPENCLAW.split())
# After any label: a remark in italics, or a gap in brackets.
_PLACEHOLDER = re.compile(
    r"(?:\*\*[^*]{1,40}\*\*:? ?|[^:：*_]{1,40}[:：] ?)?"
    r"(?:[*_][(（][^*_]*[)）][*_]|[(（][*_][^*_]*[*_][)）]|\[[^]]*\]|<[^>]*>|\{\{[^}]*\}\}|[(（]e\.g\..*[)）])"
)


def is_template(text: str, *, quoted: bool) -> bool:
    key = digest(*skeleton(text), size=10)
    return key in _KNOWN or (quoted and key == _EXAMPLE) or bool(_PLACEHOLDER.fullmatch(text))
