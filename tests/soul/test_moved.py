"""A workspace that is moved keeps the evidence that it read from outside, and says how to go on."""

import re

import pytest

from tests.conftest import Space


@pytest.fixture(params=["renamed", "one/level/down"])
def moved(request, space, tmp_path):
    space.earn_brief()
    (space.root / "memory").rename(tmp_path / "vault")
    space.write("memory/2026-03-09.md", "- Disk usage is at fifty percent.\n")
    space.run("init", "--add", tmp_path / "vault")
    space.synthesize()
    (tmp_path / request.param).parent.mkdir(parents=True, exist_ok=True)
    return Space(space.root.rename(tmp_path / request.param), space.server)


def signals(space):
    return space.audit()["metrics"]["signals"]


def test_its_evidence_stays_until_the_place_is_chosen_anew(moved, tmp_path):
    for command in (["synthesize", *moved.model], ["recall", "brief"]):
        assert "before the workspace moved; run `neon-soul init --add" in moved.run(*command).output
    assert signals(moved) == 3
    moved.run("init", "--add", tmp_path / "vault")
    assert (moved.synthesize()["warnings"], signals(moved)) == ([], 3)


def test_the_place_can_be_given_up(moved):
    (place,) = re.findall(r"init --remove ([^`]+)`", " ".join(moved.synthesize()["warnings"]))
    moved.run("init", "--remove", place)
    assert (moved.synthesize()["warnings"], signals(moved)) == ([], 0)
