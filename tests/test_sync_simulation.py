import json
import subprocess
import sys

from tests.conftest import REPOSITORY


def test_three_bodies_converge_after_a_thousand_random_steps(tmp_path, monkeypatch):
    monkeypatch.setenv("SOUL_ALLOW_LOCAL_REMOTE", "1")
    command = [sys.executable, "-m", "tests.support.simulation", tmp_path, "0", "1000"]
    counts = json.loads(subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, check=True).stdout)
    assert min(counts[name] for name in ("killed", "granted", "refused", "outage", "delete")) >= 10
