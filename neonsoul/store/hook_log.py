"""Failures of hooks and background jobs, which have nobody to tell."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from neonsoul.core.text import clip, one_line
from neonsoul.store import homes
from neonsoul.store.atomic import append_line

_LARGEST = 200_000  # bytes, before the log starts over
_RECENT, _SHOWN = timedelta(days=7), 10


def record(where: str, error: object) -> None:
    """It lies outside the store, which may be the thing that is broken."""
    with suppress(OSError, RuntimeError):
        (path := log_path()).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.exists() and path.stat().st_size > _LARGEST:
            path.replace(path.with_suffix(".old"))
        cause = f"{type(error).__name__}: {error}" if isinstance(error, BaseException) else str(error)
        append_line(path, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {clip(one_line(f'{where}: {cause}'), 500)}".encode())


def recent() -> list[str]:
    try:
        lines = log_path().read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return []
    return [line for line in lines if line >= f"{datetime.now(UTC) - _RECENT:%Y-%m-%dT%H:%M}"][-_SHOWN:]


def log_path() -> Path:
    return homes.state_home() / "hooks.log"
