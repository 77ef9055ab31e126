"""The secrets that a file would bring into the repository."""

import re
from collections.abc import Iterable

from neonsoul.core.decoding import cleaned
from neonsoul.core.text import REDACTED, digest
from neonsoul.sources.redact import redact
from neonsoul.sync.repository import Repository


def new_secrets(repository: Repository, head: str, texts: Iterable[str], bases: Iterable[str]) -> set[str]:
    """Digests of those that are neither in the repository nor on a line that came from it."""
    found = {pair for text in texts for pair in _secrets(text)}
    if found:
        found -= {pair for base in bases for pair in _secrets(base)}
    new = {secret for _, secret in found}
    if new:
        paths = [path for path in repository.tree(head) if path.endswith(".md")]
        repository.load(map(repository.tree(head).get, paths))
        for text in (repository.text(head, path) for path in paths):
            if any(secret in text for secret in new):
                new -= {secret for _, secret in _secrets(text)}
    return {digest(secret) for secret in new}


def _secrets(text: str) -> set[tuple[str, str]]:
    """Each with the line that it is on."""
    text = cleaned(text)
    lines, redacted, found = text.split("\n"), redact(text).split("\n"), set()
    for line, safe in zip(lines, redacted, strict=True):
        if line != safe:
            spans = re.fullmatch("(.+?)".join(map(re.escape, safe.split(REDACTED))), line)
            found |= {(line, secret) for secret in (spans.groups() if spans else [line])}
    return found
