"""Score `neon-soul check` against model-labelled keys to real workspaces (see docs/quality.md).

python -m benchmarks.checking KEYS --clones DIR [--cmd 'neon-soul'] [--keep DIR] [-v]

A key is a JSON file with a `repo`, a `commit` and a `folder`. Its `covered` and `conflicts` list the lines of the
hand-written files that say what the memory says, or go against it. DIR has a clone of each repository, as OWNER+NAME.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.score import WAITING

READ = ("memory/", "memories/", ".learnings/", "MEMORY.md", "USER.md", "IDENTITY.md", "SOUL.md", "AGENTS.md")
LABELLED = ("SOUL.md", "AGENTS.md")
Json = dict[str, Any]


def unpack(key: Json, clones: Path, target: Path) -> None:
    """Write the notes as of the labelled commit, blob by blob, since a clone may lack large files."""
    clone = clones / key["repo"].replace("/", "+")
    git = ["git", "-C", str(clone / "repo" if (clone / "repo").exists() else clone)]
    listing = subprocess.run(
        [*git, "ls-tree", "-rz", f"{key['commit']}:{key['folder']}"], capture_output=True, check=True
    )
    for row in filter(None, listing.stdout.decode().split("\0")):
        about, name = row.split("\t", 1)
        mode, _, blob = about.split()
        if mode.startswith("100") and name.startswith(READ) and name.lower().endswith((".md", ".txt")):
            content = subprocess.run([*git, "cat-file", "blob", blob], capture_output=True, check=False)
            if not content.returncode:
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                (target / name).write_bytes(content.stdout)


def tally(key: Json, lines: list[Json]) -> Counter[str]:
    """A covered line is `cited` if it is backed by a line that the key gives for one of its rules."""
    at = {(rule["file"], n): rule for rule in lines for n in range(rule["line"], rule["end_line"] + 1)}
    places = {rule["id"]: rule["evidence"] for rule in key["rules"]}
    covered: dict[tuple[str, int], list[Json]] = {}
    for row in key["covered"]:
        covered.setdefault((row["file"], row["line"]), []).extend(places[row["rule"]])
    backed = [place for place in covered if place in at and at[place]["status"] == "backed"]
    conflicts = {(row["file"], row["line"]) for row in key["conflicts"]}
    labelled = [rule for rule in lines if rule["file"] in LABELLED]
    return Counter(
        covered=len(covered),
        covered_backed=len(backed),
        covered_cited=sum(any(_overlap(a, b) for a in at[p]["evidence"] for b in covered[p]) for p in backed),
        conflicts=len(conflicts),
        conflicts_found=sum(place in at and at[place]["status"] == "contradicted" for place in conflicts),
        rules=len(labelled),
        backed=sum(rule["status"] == "backed" for rule in labelled),
        contradicted=sum(rule["status"] == "contradicted" for rule in lines),
    )


def _overlap(a: Json, b: Json) -> bool:
    return bool(a["file"] == b["file"] and a["line"] <= b["end_line"] and b["line"] <= a["end_line"])


def print_contradictions(name: str, lines: list[Json]) -> None:
    """A key may miss one, so each has to be read."""
    for rule in (rule for rule in lines if rule["status"] == "contradicted"):
        print(f"{name}/{rule['file']}:{rule['line']}  {rule['text']}", file=sys.stderr)
        for one in [one for one in rule["evidence"] if one["stance"] == "deny"][:3]:
            print(f"    {one['file']}:{one['line']}  {one['quote']}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("keys", type=Path, help="the folder of keys")
    parser.add_argument("--clones", type=Path, required=True)
    parser.add_argument("--cmd", default="neon-soul")
    parser.add_argument("--keep", type=Path, help="leave the workspaces in this folder, as rounds of `agent` need")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each workspace, and every contradiction")
    args = parser.parse_args()
    total, waiting = Counter[str](), []
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted(args.keys.glob("*.json")):
            key, root = json.loads(path.read_text(encoding="utf-8")), (args.keep or Path(scratch)).resolve() / path.stem
            if not key["covered"] and not key["conflicts"]:
                continue
            if not root.exists():
                unpack(key, args.clones, root)
            command = [*shlex.split(args.cmd), "check", "--json", "--workspace", str(root)]
            done = subprocess.run(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, check=False)
            if done.returncode == WAITING:
                waiting.append(path.stem)
                continue
            done.check_returncode()
            lines = json.loads(done.stdout)["lines"]
            total.update(counts := tally(key, lines))
            if args.verbose:
                print(path.stem, json.dumps(counts), file=sys.stderr)
                print_contradictions(path.stem, lines)
    if waiting:
        print(f"Waiting for replies in {', '.join(waiting)}. Answer them, then repeat this.", file=sys.stderr)
        sys.exit(WAITING)
    print(json.dumps({"covered_share": round(total["covered_backed"] / max(total["covered"], 1), 2), **total}))


if __name__ == "__main__":
    main()
