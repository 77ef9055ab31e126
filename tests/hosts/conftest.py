import json
import os
import subprocess
import sys

import pytest

from tests.conftest import REPOSITORY
from tests.support.real_programs import program_folders


@pytest.fixture(scope="session")
def isolated(tmp_path_factory):
    """Runs a command, and `then` others, with one real host on the PATH and no network but loopback.

    Gives the first exit code that is not 0, their output, and the requests that the model got.
    """
    folder = tmp_path_factory.mktemp("hosts")

    def run(host, command, cwd=None, then=(), **variables):
        path = os.pathsep.join([*map(str, program_folders(host, folder)), os.environ["PATH"]])
        namespace = ["unshare", "--net", "--map-root-user", sys.executable, "-m", "tests.support.real_host"]
        environment = {**os.environ, "PATH": path, "PYTHONPATH": str(REPOSITORY), **variables}
        commands = json.dumps([command, *then], default=str)
        done = subprocess.run([*namespace, commands], env=environment, cwd=cwd, stdout=subprocess.PIPE, check=True)
        return json.loads(done.stdout)

    return run
