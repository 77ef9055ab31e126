"""What the owner must hear of. A sync may run unseen, so it is also written down for `sync status` and the agent."""

import itertools
from pathlib import Path

import msgspec

from neonsoul.core.clock import now
from neonsoul.memory import sync_news
from neonsoul.memory.sync_news import Notice
from neonsoul.sources.privacy import ignored_by_git
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.workspace import Workspace

LOST_A_CONFLICT = "had the same lines edited here and on another body, and the other edit was kept"


class Notices:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._all = sync_news.notices(workspace.root)
        self._fresh: list[str] = []

    @property
    def warnings(self) -> list[str]:
        return [notice.text for notice in self._all if not notice.until or notice.text in self._fresh]

    def tell(self, text: str) -> None:
        """Of something that happened once."""
        self._fresh.append(text)
        others = [notice for notice in self._all if notice.text != text]
        self._save([*others, Notice(text, until=now() + sync_news.SHOWN_FOR)])

    def set_standing(self, texts: list[str]) -> None:
        """Of what every sync finds anew, until the owner puts it right."""
        self._save([*(notice for notice in self._all if notice.copy or notice.until), *map(Notice, texts)])

    def set_aside(self, file: str, data: bytes, why: str) -> None:
        """Keep a text under a name that no body reads or shares."""
        root, place = self._workspace.root, Path(file)
        if ignored_by_git(self._workspace, [file]):  # beside it, git might not ignore the copy
            place = self._workspace.prepare_memory().relative_to(root) / place.name
        endings = itertools.chain([".incoming.md"], (f".incoming-{number}.md" for number in itertools.count(2)))
        names = (place.with_suffix(ending).as_posix() for ending in endings)
        copy = next(name for name in names if read_if_present(root / name) in (None, data))
        write_atomically(root / copy, data, private=True)
        text = f"{file} {why}; what stood here is kept as {copy}. Take what you need from that copy, then delete it"
        self._save([*(notice for notice in self._all if notice.copy != copy), Notice(text, copy)])

    def _save(self, notices: list[Notice]) -> None:
        self._all, path = notices, self._workspace.root / sync_news.NOTICES
        data = b"".join(msgspec.json.encode(notice) + b"\n" for notice in notices)
        if data != (read_if_present(path) or b""):
            self._workspace.prepare_memory()
            write_atomically(path, data)
