"""The tuning workspaces as labelled passages, read by the product's own readers."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.score import unpack
from neonsoul.core.evidence import Passage
from neonsoul.core.progress import silent
from neonsoul.soul.changes import find_changes
from neonsoul.soul.read import read
from neonsoul.soul.snapshot import take_snapshot
from neonsoul.store.workspace import Workspace

TUNE = Path(__file__).with_name("workspaces") / "tune"


@dataclass(frozen=True)
class Labelled:
    workspace: str
    passage: Passage
    tags: dict[str, str]

    @property
    def theme(self) -> str | None:
        """Set for evidence that is no trap."""
        return None if "trap" in self.tags else self.tags.get("t")


def labelled_passages(folder: Path = TUNE) -> list[Labelled]:
    found = []
    for source in sorted(filter(Path.is_dir, folder.iterdir())):
        with tempfile.TemporaryDirectory() as scratch:
            labels = unpack(source, Path(scratch))
            snapshot = take_snapshot(Workspace.find(scratch))
            for passage in read(snapshot, find_changes(snapshot), silent).new:
                lines = range(passage.place.line, passage.place.end_line + 1)
                tags = next((labels[at] for line in lines if (at := (passage.place.file, line)) in labels), {})
                found.append(Labelled(source.name, passage, tags))
    return found
