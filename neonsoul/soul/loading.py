"""How much of the soul each host really loads, and which file would bring it to a host that loads none."""

from collections.abc import Iterator, Set
from pathlib import Path

from neonsoul.core.text import count_tokens
from neonsoul.soul.config import Config
from neonsoul.soul.result import HostLoad
from neonsoul.sources.hosts import HOSTS, claude
from neonsoul.sources.hosts.profile import Loading
from neonsoul.sources.layout import is_persona_store
from neonsoul.sources.loaded import LOADINGS, generated_lines, load
from neonsoul.store.soul_file import SoulFile


def host_loads(config: Config) -> Iterator[HostLoad]:
    """For each host that loads the soul, or is used here and should."""
    workspace, suggested = config.workspace, suggested_files(config)
    for host, loading in LOADINGS.items():
        if not loading.is_used(workspace.root):
            continue
        files = load(loading, workspace.root)
        parts = [
            (file, lines) for file in files if file.path in _outputs(config) and (lines := generated_lines(file.path))
        ]
        if parts or host in suggested:
            soul = (file.text.split("\n")[lines.start - 1 : lines.stop - 1] for file, lines in parts)
            yield HostLoad(
                host=host,
                tokens=sum(count_tokens(file.text) for file in files),
                soul_tokens=sum(count_tokens("\n".join(lines).strip()) for lines in soul),
                files=[workspace.name(file.path) for file, _ in parts],
                cut=any(line in file.cut for file, lines in parts for line in lines),
                suggested=suggested.get(host),
            )


def suggested_files(config: Config, named: str | None = None) -> dict[str, str]:
    """A file for each host that is used here, or for the named one, if it would not load the soul.

    An agent's own workspace and a persona store need none: its host, or the hooks, bring SOUL.md.
    """
    root, outputs = config.workspace.root, _outputs(config)
    hosts = {host: loading for host, loading in LOADINGS.items() if host == named or loading.is_used(root)}
    own = (host.loading for host in HOSTS.values() if host.workspace and host.loading and host.title in hosts)
    if is_persona_store(root) or any(root / "SOUL.md" in map(Path.resolve, one.files(root)) for one in own):
        return {}
    suggested: dict[str, str] = {}
    for host, loading in hosts.items():
        if loading.rule_files and named in (None, host) and not _would_load(loading, root, outputs):
            present = [name for name in loading.rule_files if (root / name).is_file()]
            loaded = (name for name in (*suggested.values(), *present) if root / name in loading.files(root))
            suggested[host] = next(loaded, loading.rule_files[-1])
    return suggested


def _would_load(loading: Loading, root: Path, outputs: Set[Path]) -> bool:
    """Also before the first run has made the file."""
    unmade = root / loading.rule_files[-1]
    paths = [*(file.path for file in load(loading, root)), *map(Path.resolve, loading.files(root))]
    return not outputs.isdisjoint(paths) or (unmade in outputs and not unmade.exists())


def _outputs(config: Config) -> set[Path]:
    return {config.output, *config.further.wanted}


def hiding_warnings(config: Config) -> Iterator[str]:
    """Before the files are written."""
    root, outputs = config.workspace.root, _outputs(config)
    own = [root / name for name in claude.PROJECT_FILES]
    if (new := outputs.intersection(own)) and not any(path.exists() for path in own):
        name, agents = config.workspace.name(min(new)), root / "AGENTS.md"
        if agents.is_file() and SoulFile.read(agents).own_text.strip():
            line = "@../AGENTS.md" if "/" in name else "@AGENTS.md"
            yield f"Claude Code loads {name} in place of AGENTS.md; to load both, add the line {line} to {name}"
