"""What the user asks for: in one call, in the workspace's settings file, and on this machine."""

import re
from fnmatch import fnmatchcase
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, field

from neonsoul.core.evidence import Value
from neonsoul.core.vocabulary import Format, Provenance

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_WINDOWS_SEPARATOR = re.compile(r"\\(?=\w|$)")
DateOrder = Literal["dmy", "mdy"]
_Share = Annotated[float, Meta(ge=0, le=1)]


def matches(patterns: tuple[str, ...], name: str) -> bool:
    """As in git, nothing inside a matching folder can be let back in."""
    *folders, _ = accumulate(name.split("/"), lambda folder, part: f"{folder}/{part}")
    return any(_matches_folder(patterns, folder) for folder in folders) or compiled(patterns).match_file(name)


@cache
def _matches_folder(patterns: tuple[str, ...], folder: str) -> bool:
    return compiled(patterns).match_file(f"{folder}/")


@cache
def compiled(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    """People also write `./memory` and `memory\\private`, which git would match with nothing."""
    from pathspec import GitIgnoreSpec

    lines = (re.sub(r"^(!?)\./", r"\1/", _WINDOWS_SEPARATOR.sub("/", pattern)) for pattern in patterns)
    return GitIgnoreSpec.from_lines(lines)


class Limits(Value, frozen=True, kw_only=True):
    """Bounds on a language model's work. Times are in seconds, and None is no bound."""

    max_requests: int | None = None
    time_budget: float | None = None
    timeout: float = 180.0
    concurrency: int = 4
    batch_size: int = 200

    @property
    def stop_a_run(self) -> bool:
        return self.max_requests is not None or self.time_budget is not None


class Options(Value, frozen=True, kw_only=True):
    """The choices of one run. None keeps what the state records."""

    model: str | None = None
    api_base: str | None = None
    format: Format | None = None
    include_soul: bool | None = None
    memory_paths: tuple[Path, ...] = ()
    output_path: Path | None = None
    also: tuple[str, ...] = ()  # further files to carry the soul, as they were typed
    drop_also: tuple[str, ...] = ()
    no_also: bool = False  # drop all that are recorded
    cache_dir: Path | None = None
    reset: bool = False
    force: bool = False
    dry_run: bool = False
    replace: bool = False
    discard_edits: bool = False
    quote_private: bool | None = None
    screen: bool = True
    limits: Limits = Limits()
    ask_above: int | None = None  # a run that needs more requests than this to judge its passages does not begin


class Evolution(Value, frozen=True, forbid_unknown_fields=True):
    """How the graph's traits and mood follow the memories."""

    rate: _Share = 0.02  # the step for a memory of full importance and intensity
    daily: _Share = 0.02  # the most that a trait moves in a day
    bound: _Share = 0.25  # the furthest that it gets from where it started
    mood_hours: Annotated[float, Meta(ge=0.01, le=10_000)] = 6.0  # the mood's half-life
    traits: dict[str, _Share] = {}  # noqa: RUF012 (msgspec copies it) where they start


class Settings(Value, frozen=True, forbid_unknown_fields=True):
    """`.neon-soul/settings.toml`. It may come from a pull request, so it can't name a model or a server."""

    version: int = 1
    memory: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    dates: DateOrder | None = None
    daily_requests: Annotated[int, Meta(ge=0)] = 40  # that the hooks' background jobs may make of a language model
    evolution: Evolution = field(default_factory=Evolution)
    provenance: dict[str, Provenance] = {}  # noqa: RUF012 (msgspec copies it)

    def excludes(self, file: str) -> bool:
        """A transcript stays excluded when its host archives it under a longer name."""
        if not self.exclude:
            return False
        stem, suffix, archived = file.rpartition(".jsonl")
        return matches(self.exclude, file) or bool(
            suffix and archived.startswith(".") and matches(self.exclude, stem + suffix)
        )

    def provenance_of(self, file: str) -> Provenance | None:
        return next((kind for pattern, kind in self.provenance.items() if fnmatchcase(file, pattern)), None)


class Consent(Value, frozen=True):
    """What the user of this machine has named for one workspace. It is kept outside the workspace."""

    models: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it) each model's API base, or ""
    paths: tuple[str, ...] = ()  # absolute, outside the workspace
    sources: tuple[str, ...] = ()  # absolute; chosen with `init`, and read beside the memory folders
    removed: tuple[str, ...] = ()  # those that were chosen once, whose archived evidence must go too
    engine: str = ""  # the answer to the first run's question. It holds until a soul records one
    quote_private: bool = False  # the last synthesis here was told to commit private words
