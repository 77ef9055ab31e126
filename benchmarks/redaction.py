"""How well secrets are redacted: `python -m benchmarks.redaction [-v] FILE.jsonl|WORKSPACE...`.

A line of a file is {"lang", "kind", "text", "secret"}. `secret` lists the values that must be gone. If it is empty,
the text is a look-alike that must be unchanged. For a workspace, the share of passages that are touched is printed.
"""

import argparse
import gzip
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from neonsoul.core.errors import UnreadableError
from neonsoul.core.redact import redact
from neonsoul.core.text import REDACTED
from neonsoul.soul.config import load_config
from neonsoul.sources.discover import discover
from neonsoul.sources.read import passages_of
from neonsoul.store.scan import Scan
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import Workspace

_RUN = 4  # characters of a value that give it away


class Case(msgspec.Struct, frozen=True):
    lang: str
    kind: str
    text: str
    secret: list[str]


def read_cases(path: Path) -> list[Case]:
    """The shipped cases are compressed, so that no scanner takes their invented keys for a leak."""
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [msgspec.json.decode(line, type=Case) for line in data.splitlines() if line.strip()]


def passes(case: Case) -> bool:
    """A form fails if a value is left, or a run of its characters that the text has nowhere else."""
    result = redact(case.text)
    if not case.secret:
        return result == case.text
    left, elsewhere = result.replace(REDACTED, "\0"), case.text
    for value in sorted(case.secret, key=len, reverse=True):
        elsewhere = elsewhere.replace(value, "\0")
    runs = {value[start : start + _RUN] for value in case.secret for start in range(len(value) - _RUN + 1)}
    return not any(value in left for value in case.secret) and all(run in elsewhere for run in runs if run in left)


def score_file(path: Path, verbose: bool) -> None:
    cases = read_cases(path)
    failed = [case for case in cases if not passes(case)]
    print(f"{path.name:12}{'secrets redacted':>24}{'look-alikes touched':>24}")
    for language in (*sorted({case.lang for case in cases}), "all"):
        forms, facts = _counts(cases, language)
        missed, touched = _counts(failed, language)
        print(f"{language:12}{_share(forms - missed, forms):>24}{_share(touched, facts):>24}")
    for case in failed if verbose else ():
        print(
            f"{'missed' if case.secret else 'touched'} {case.lang} {case.kind}: {case.text!r} -> {redact(case.text)!r}"
        )


def _counts(cases: Sequence[Case], language: str) -> tuple[int, int]:
    """Of secret forms and of look-alikes."""
    chosen = [case for case in cases if language in (case.lang, "all")]
    forms = sum(bool(case.secret) for case in chosen)
    return forms, len(chosen) - forms


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.2%})" if whole else "-"


def score_workspace(root: Path, verbose: bool) -> None:
    workspace = Workspace.find(root)
    settings = load_settings(workspace)
    config = load_config(workspace)
    listing = discover(workspace, config.memory, settings, config.output, None, Scan(), ask_git=False)
    passages = []
    for source in listing.sources:
        with suppress(UnreadableError):
            passages += passages_of(source, settings)
    touched = [passage for passage in passages if REDACTED in passage.text]
    print(f"{root.name:16}{_share(len(touched), len(passages))} passages touched")
    for passage in touched if verbose else ():
        print(f"  {passage.place.file}:{passage.place.line}: {passage.text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true", help="print the failures, or the touched passages")
    arguments = parser.parse_args()
    for path in arguments.paths:
        if path.is_dir():
            score_workspace(path, arguments.verbose)
        else:
            score_file(path, arguments.verbose)


if __name__ == "__main__":
    main()
