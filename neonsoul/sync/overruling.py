"""How a body learns that its edit lost a conflict which was settled on another machine."""

import re
from collections.abc import Iterator, Mapping

from neonsoul.sync import lines, spec
from neonsoul.sync.repository import Repository

_TRAILER = "Overruled"


def trailers(repository: Repository, head: str, overruled: Mapping[str, list[str]]) -> str:
    """For the message of the commit that settles it."""
    losers = {(repository.last_to_change(head, path, line), path) for path, lost in overruled.items() for line in lost}
    return "".join(f"\n{_TRAILER}: {body} {path}" for body, path in sorted(losers) if body)


def losses(repository: Repository, body: str, since: str, head: str) -> Iterator[tuple[str, bytes | None]]:
    """Each path in which the body lost, with the last version that held its edit."""
    log = repository.git.text("log", "--reverse", "-z", "--format=%H %P%n%b", f"{since}..{head}", "--")
    for record in filter(None, log.split("\0")):
        first_line, _, message = record.partition("\n")
        commit, *parents = first_line.split()
        if len(parents) == 2:
            yield from _dropped_by_merge(repository, body, commit, *parents)
        elif parents:
            for path in re.findall(rf"(?m)^{_TRAILER}: {re.escape(body)} (.+)$", message):
                if spec.is_portable(path):
                    yield path, repository.read(parents[0], path)


def _dropped_by_merge(
    repository: Repository, body: str, merge: str, first: str, second: str
) -> Iterator[tuple[str, bytes | None]]:
    """Other programs take a conflicted file whole from one side, and tell nobody else."""
    base = repository.common(first, second)
    for parent in (first, second):
        for path, blob in repository.tree(parent).items():
            is_text = path in (spec.SOUL, spec.PERSONALITY) or path.startswith("notes/")
            if is_text and blob not in (repository.tree(base).get(path), repository.tree(merge).get(path)):
                was, held, now = (set(lines.split(repository.text(one, path))) for one in (base, parent, merge))
                dropped = (line for line in held - was - now if line.strip())
                if any(repository.last_to_change(parent, path, line) == body for line in dropped):
                    yield path, repository.read(parent, path)
