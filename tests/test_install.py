"""The package as users get it. Its dependencies are borrowed from the test environment, so nothing is downloaded."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.conftest import REPOSITORY, Space

PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.fixture
def checkout(tmp_path, server):
    folder = tmp_path / "checkout"
    for name in ("neonsoul", "prompts", "skills"):
        shutil.copytree(REPOSITORY / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", "action.yml", ".gitignore"):
        shutil.copy(REPOSITORY / name, folder)
    return Space(folder, server).clone().root


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(source, checkout, space, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    home = tmp_path / "venv"
    venv.create(home)
    (site,) = home.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    wanted = f"git+{checkout.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, *PIP, "wheel", *OFFLINE, "-w", tmp_path, checkout], check=True)
        (wanted,) = tmp_path.glob("*.whl")
    subprocess.run([home / "bin/python", *PIP, "install", "--ignore-installed", *OFFLINE, wanted], check=True)
    shutil.rmtree(checkout)

    def run(*args):
        return subprocess.run(args, check=True, stdout=subprocess.PIPE, text=True).stdout

    assert run(home / "bin/python", "-c", "import neonsoul; print(neonsoul.__file__)").startswith(str(site))
    shutil.copytree(REPOSITORY / "fixtures/wren", tmp_path / "wren")
    keyless = json.loads(run(home / "bin/neon-soul", "synthesize", "--workspace", "wren", "--json"))
    assert keyless["metrics"]["axioms"] >= 2
    assert "- Never refuse a refund" in (tmp_path / "wren/SOUL.md").read_text()
    space.earn_brief()
    run(home / "bin/neon-soul", "synthesize", "--workspace", space.root, *space.model)
    assert "I keep replies brief." in space.soul.read_text()
    space.commit()
    run(home / "bin/neon-soul", "init", "--ci", "github", "--workspace", space.root)
    assert "<mark>" in run(home / "bin/neon-soul", "report", "--format", "html", "--workspace", space.root)
    run(home / "bin/neon-soul", "install", "claude")
    assert (tmp_path / "home/.claude/skills/persona-memory/references/bertram.md").exists()
