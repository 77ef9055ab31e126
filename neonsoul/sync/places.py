"""Which file of a workspace is which file of the repository."""

import re
from dataclasses import dataclass
from typing import Literal

from neonsoul.memory.persona.store import Store
from neonsoul.sources.hosts import hermes
from neonsoul.store import homes
from neonsoul.store.settings_files import load_settings
from neonsoul.store.workspace import BODIES, DECISIONS, Workspace
from neonsoul.sync import spec

Layout = Literal["openclaw", "hermes", "persona", "plain"]
_DAILY = re.compile(r"(?:memory|journal)/(\d{4}-\d\d-\d\d[^/]*)")
_DECISIONS = re.compile(rf"{spec.PROVENANCE}([a-z0-9-]+)/decisions/(\d{{4}}-\d\d-\d\d\.md)")
_EVIDENCE = re.compile(rf"{spec.PROVENANCE}([a-z0-9-]+)/evidence\.json")


def layout_of(workspace: Workspace) -> Layout:
    def has(*names: str) -> bool:
        return any((workspace.root / name).exists() for name in names)

    if Store(workspace.root).is_own_folder or workspace.root == homes.persona_home().resolve():
        return "persona"
    if hermes.is_home(workspace.root):
        return "hermes"
    usual_folder = "memory" in (load_settings(workspace).memory or ["memory"])
    return "openclaw" if usual_folder and has("memory", "MEMORY.md", "USER.md", "IDENTITY.md") else "plain"


@dataclass(frozen=True)
class PathMap:
    layout: Layout
    body: str
    others: frozenset[str]  # the bodies that this workspace has heard from

    @property
    def standing(self) -> dict[str, str]:
        """The files with a fixed place, and their paths in the repository."""
        own = {spec.SOUL: spec.SOUL, spec.AGENT: spec.AGENT}
        if self.layout == "persona":
            return own | {"personality.md": spec.PERSONALITY}
        if self.layout == "openclaw":
            return own | {"MEMORY.md": spec.MEMORY, "USER.md": spec.USER}
        return own | {spec.MEMORY: spec.MEMORY, spec.USER: spec.USER}

    @property
    def mirrors(self) -> dict[str, str]:
        """Where the repository's folders appear."""
        inside = self.layout == "openclaw"
        return {
            "journal/": "memory/bodies/" if inside else "journal/",
            "notes/": "memory/notes/" if inside else "notes/",
        }

    def path_of_note(self, file: str) -> str:
        """Whatever is not known to be another body's journal is this body's, or a shared note."""
        own = _DAILY.fullmatch(file.replace(f"journal/{self.body}/", "journal/", 1))
        if own:
            return f"journal/{self.body}/{spec.portable(own[1])}"
        name, _, page = file.removeprefix(self.mirrors["journal/"]).partition("/")
        dated = self.layout == "openclaw" and spec.BODY_NAME.fullmatch(name) and _DAILY.fullmatch(f"journal/{page}")
        if file.startswith(self.mirrors["journal/"]) and page and (dated or name in self.others):
            return f"journal/{name}/{spec.portable(page)}"
        return f"notes/{spec.portable(file.removeprefix('memory/').removeprefix('notes/'))}"

    def path_of_record(self, file: str) -> str | None:
        if file.startswith(f"{BODIES}/"):
            path = f"{spec.PROVENANCE}{file.removeprefix(f'{BODIES}/').removesuffix('.json')}/evidence.json"
            return path if self.file_of(path) == file else None
        *folders, name = file.removeprefix(f"{DECISIONS}/").split("/")
        path = f"{spec.PROVENANCE}{'/'.join(folders) or self.body}/decisions/{name}"
        return path if _DECISIONS.fullmatch(path) else None

    def file_of(self, path: str) -> str | None:
        """Where a file that comes from another body goes. None if it is not for a workspace."""
        if found := _DECISIONS.fullmatch(path):
            return f"{DECISIONS}/{found[2]}" if found[1] == self.body else f"{DECISIONS}/{found[1]}/{found[2]}"
        if found := _EVIDENCE.fullmatch(path):
            return None if found[1] == self.body else f"{BODIES}/{found[1]}.json"
        if path in self.standing.values():
            return next(file for file, there in self.standing.items() if there == path)
        folder, rest = path.partition("/")[0] + "/", path.partition("/")[2]
        if folder not in self.mirrors or not path.endswith(".md") or ".incoming" in path or not spec.is_portable(path):
            return None
        if self.layout == "openclaw" and path.startswith(f"journal/{self.body}/"):
            return f"memory/{rest.partition('/')[2]}"
        return self.mirrors[folder] + rest

    def is_read_only(self, path: str) -> bool:
        """Whether it is another body's journal or evidence."""
        return bool(_EVIDENCE.fullmatch(path)) or (
            path.startswith("journal/") and not path.startswith(f"journal/{self.body}/")
        )
