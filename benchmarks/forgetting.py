"""Whether `local` keeps a forgotten belief out when only its sentence is left and all its evidence is new.

python -m benchmarks.forgetting WORKSPACE... [--cache-dir D]

Every other right axiom of a first run is forgotten, by its sentence alone, in a fresh copy of the workspace.
"""

import argparse
import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import msgspec

import neonsoul
from benchmarks.score import theme_of, unpack
from neonsoul.core.decisions import Decision, Subjects
from neonsoul.core.vocabulary import Act, Dimension
from neonsoul.store import decision_files
from neonsoul.store.workspace import Workspace


def axioms_by_theme(
    source: Path, root: Path, cache: Path, forgotten: list[neonsoul.Axiom]
) -> dict[str, neonsoul.Axiom]:
    labels, now = unpack(source, root), datetime.now(UTC)
    subjects = [
        Subjects(now.isoformat(), Dimension(axiom.dimension), axiom.id.removeprefix("ax_")) for axiom in forgotten
    ]
    decisions = [Decision(Act.FORGET, axiom.text, about) for axiom, about in zip(forgotten, subjects, strict=True)]
    decision_files.append(Workspace.find(root), decisions)
    neonsoul.synthesize(root, cache_dir=cache)
    axioms = neonsoul.audit(root).axioms
    return {theme: axiom for axiom in axioms if (theme := theme_of(msgspec.to_builtins(axiom), labels))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspaces", type=Path, nargs="+")
    parser.add_argument("--cache-dir", type=Path)
    arguments, counts = parser.parse_args(), Counter[str]()
    for source in arguments.workspaces:
        with tempfile.TemporaryDirectory() as scratch:
            cache = arguments.cache_dir or Path(scratch, "cache")
            first = axioms_by_theme(source, Path(scratch, "first"), cache, [])
            forgotten = set(sorted(first)[::2])
            then = axioms_by_theme(source, Path(scratch, "then"), cache, [first[theme] for theme in sorted(forgotten)])
        counts.update(forgotten=len(forgotten), back=len(forgotten & then.keys()))
        counts.update(others=len(first) - len(forgotten), lost=len(first.keys() - forgotten - then.keys()))
    print(
        "{back} of {forgotten} forgotten beliefs came back; {lost} of {others} other axioms were lost".format_map(
            counts
        )
    )


if __name__ == "__main__":
    main()
