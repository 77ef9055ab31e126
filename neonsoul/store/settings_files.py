"""The workspace's settings, and this machine's record of what its user has named."""

from pathlib import Path

import msgspec
from msgspec.structs import asdict

from neonsoul.core.errors import WorkspaceError
from neonsoul.core.settings import Consent, Settings
from neonsoul.core.text import digest
from neonsoul.store import homes, versioned
from neonsoul.store.atomic import read_if_present, write_atomically
from neonsoul.store.workspace import Workspace

SETTINGS = "settings.toml"


def load_settings(workspace: Workspace) -> Settings:
    path = workspace.folder / SETTINGS
    if (data := read_if_present(path)) is None:
        return Settings()
    try:
        settings = msgspec.toml.decode(data.decode("utf-8-sig"), type=Settings)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        known = ", ".join(Settings.__struct_fields__)
        raise WorkspaceError(f"{path} is not valid ({error}); its keys are {known}") from None
    versioned.check_version(path, settings.version)
    try:
        settings.excludes(SETTINGS)
    except ValueError as error:
        raise WorkspaceError(f"{path} is not valid ({error}); write `exclude` as in a .gitignore") from None
    for name in settings.memory:
        if not workspace.holds(workspace.path(name)):
            raise WorkspaceError(f"{path} names {name}, outside the workspace; pass it with --memory-path instead")
    return settings


def load_consent(workspace: Workspace) -> Consent:
    path = _consent_path(workspace)
    data = read_if_present(path)
    return versioned.decode(path, data, Consent, "delete it") if data else Consent()


def save_consent(workspace: Workspace, consent: Consent) -> None:
    path = _consent_path(workspace)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, versioned.encode(asdict(consent)))


def _consent_path(workspace: Workspace) -> Path:
    return homes.state_home() / f"{digest(str(workspace.root))}.json"
