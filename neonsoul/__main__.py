"""The entry point. A hook has no time to load the command line, and must not meet its usage errors."""

import os
import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"]:
        from neonsoul.hosts import hooks

        try:
            hooks.main(sys.argv[2:])
            sys.stdout.flush()
        finally:
            os._exit(0)  # also when the host has closed our output
    from neonsoul.cli import main as commands

    commands(prog_name="neon-soul")


if __name__ == "__main__":
    main()
