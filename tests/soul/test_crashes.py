"""Kills, a full disk and rival runs leave the old result or the new one, whole."""

import errno
import itertools
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading

import pytest

from neonsoul.store import lock
from tests.conftest import REPOSITORY

pytestmark = pytest.mark.slow


@pytest.fixture
def held(souled):
    """A run in another process, held at its second request."""
    answer, reached, release = souled.server.model, threading.Event(), threading.Event()

    def slow(prompt):
        if len(souled.server.bodies) == 2:
            reached.set()
            release.wait(120)
        return answer(prompt)

    souled.server.model = slow
    souled.earn_backup()
    with souled.spawn("synthesize") as process:
        assert reached.wait(120)
        yield process, release
        release.set()


@pytest.mark.parametrize(
    "scenes",
    [["first", "grown", "replace", "notation"], ["reset", "rollback", "forget", "fix", "also"]],
)
def test_a_kill_at_every_write_leaves_the_old_result_or_the_new(scenes, tmp_path):
    command = [sys.executable, "-m", "tests.support.kills", tmp_path, *scenes]
    outcomes = json.loads(subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, check=True).stdout)
    for scene in scenes:
        assert re.fullmatch("(old )+(new )+", outcomes[scene]), scene
    assert sum(len(found.split()) for found in outcomes.values()) >= 100


def test_a_full_disk_at_every_write_changes_nothing(souled, monkeypatch):
    souled.earn_backup()
    real = os.fsync
    for allowed in range(10):  # five files of the backup, four staged, and SOUL.md
        calls = itertools.count()

        def full(descriptor, calls=calls, allowed=allowed):
            if next(calls) >= allowed:
                raise OSError(errno.ENOSPC, "No space left on device")
            real(descriptor)

        monkeypatch.setattr(os, "fsync", full)
        assert "No space left" in souled.fails("synthesize")
    monkeypatch.setattr(os, "fsync", real)
    assert souled.synthesize()["model_requests"] == 0
    assert len(souled.audit()["axioms"]) == 2


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_changes_nothing_and_the_next_resumes(souled, held, how):
    process, _ = held
    before = souled.results()
    process.send_signal(how)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0
    assert souled.results() == before
    assert souled.synthesize()["model_requests"] == 2  # the first of three was answered


def test_a_second_run_says_who_holds_the_lock_and_a_hand_edit_meanwhile_survives(souled, held, monkeypatch):
    process, release = held
    monkeypatch.setattr(lock, "WAIT_SECONDS", 0.1)
    assert f"process {process.pid}" in souled.fails("synthesize")
    souled.soul.write_text("Written meanwhile.\n" + souled.soul.read_text())
    release.set()
    assert process.wait(60) == 0
    assert souled.soul.read_text().startswith("Written meanwhile.\n")
    assert "backup" in souled.soul.read_text()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [("{", "damaged"), ('{"version": 99}', "upgrade"), ("{\n<<<<<<< ours\n", "merge conflict")],
)
def test_a_state_that_cannot_be_read_is_named_and_rollback_still_works(souled, damage, cause):
    souled.earn_backup()
    souled.synthesize()
    souled.write(".neon-soul/soul.json", damage)
    assert cause in souled.fails("synthesize")
    souled.run("rollback")
    assert len(souled.audit()["axioms"]) == 1


def test_a_pickle_in_the_cache_is_never_loaded(souled, tmp_path):
    makes_a_folder = f"cos\nmkdir\n(V{tmp_path / 'unpickled'}\ntR.".encode()
    with sqlite3.connect(souled.root / ".neon-soul/cache/generalization/cache.db") as database:
        assert database.execute("UPDATE Cache SET mode = 4, value = ?", [makes_a_folder]).rowcount == 4
    (souled.root / ".neon-soul/soul.json").unlink()
    assert souled.synthesize()["model_requests"] == 1
    assert not (tmp_path / "unpickled").exists()
