import json
import subprocess
import sys

import pytest

from tests.conftest import REPOSITORY


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_three_bodies_lose_no_line_in_a_short_random_run(tmp_path, seed):
    command = [sys.executable, "-m", "tests.support.simulation", tmp_path, str(seed), "120"]
    done = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, check=False)
    assert done.returncode == 0, done.stdout
    counts = json.loads(done.stdout)
    assert min(counts[name] for name in ("killed", "outage", "change", "removed", "everywhere")) >= 2
