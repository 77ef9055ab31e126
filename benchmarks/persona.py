"""Score persona memory: `python -m benchmarks.persona SESSIONS WORK [--model M]`.

Each file of SESSIONS is one developer, whose conversations are consolidated in order. With `--model agent`, answer the
requests under WORK and run it again.

- Captured: marked decisions and preferences whose sentence was stored, or merged into an item.
- Worth storing: stored items that come from any marked sentence.
- Relevant at start: items in a conversation's opening context whose sentence is marked, has not been replaced or closed
  by then, and is global or of that project.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.command import run
from benchmarks.marked import Mark, Talk, read_talks, share
from neonsoul.core.clock import now
from neonsoul.memory.context import CAP, chosen
from neonsoul.memory.persona import HookRecord, PersonaStore, conversation_of, leave_record
from neonsoul.memory.persona.projects import project_of


def play(talks: list[Talk], folder: Path, flags: list[str]) -> list[str]:
    """As far as it can go. Returns the requests that wait."""
    store = PersonaStore(folder / "store")
    for number, talk in enumerate(talks):
        if not (start := folder / f"start-{number}.json").exists():
            project, transcript = project_of(folder / talk.project), talk.write(folder / f"{number}.jsonl")
            start.write_text(
                json.dumps([item.id for items in chosen(store, project, "", CAP)[0].values() for item in items])
            )
            leave_record(store, conversation_of(str(number)), "end", HookRecord(now(), project.keys, str(transcript)))
        if not (done := folder / f"done-{number}").exists():
            if requests := run(store.root, folder, "consolidate", *flags).result["requests"]:
                return list(requests)
            done.touch()
    return []


def relevant(quote: str, earlier: list[Talk], project: str) -> bool:
    over = {mark.earlier for talk in earlier for mark in talk.marks if mark.link in ("replaces", "closes")}

    def holds(mark: Mark, talk: Talk) -> bool:
        return mark.id not in over and mark.link != "closes" and (mark.scope == "global" or talk.project == project)

    return any(mark.covers(quote) and holds(mark, talk) for talk in earlier for mark in talk.marks)


def main() -> None:
    sessions, work, *flags = sys.argv[1:]
    scores: dict[str, list[bool]] = defaultdict(list)
    waiting = []
    for path in sorted(Path(sessions).glob("*.txt")):
        talks, folder = read_talks(path), Path(work, path.stem).resolve()
        if requests := play(talks, folder, flags):
            waiting += requests
            continue
        events, marks = list(PersonaStore(folder / "store").events()), [mark for talk in talks for mark in talk.marks]
        stored = {event.id: event.quote for event in events if event.type == "stored"}
        heard = [event.quote for event in events if event.type in ("stored", "merged")]
        gone = [stored[event.id] for event in events if event.type in ("replaced", "closed")]
        over = {mark.earlier for mark in marks if mark.link in ("replaces", "closes")}
        scores["captured"] += [any(map(mark.covers, heard)) for mark in marks if mark.id[0] in "pd"]
        scores["worth storing"] += [any(mark.covers(quote) for mark in marks) for quote in stored.values()]
        scores["reversals and closings"] += [any(map(mark.covers, gone)) for mark in marks if mark.id in over]
        scores["removals that were right"].extend(any(m.covers(q) for m in marks if m.id in over) for q in gone)
        for number, talk in enumerate(talks):
            shown = json.loads((folder / f"start-{number}.json").read_text())
            others = [m for t in talks if t.project != talk.project for m in t.marks if m.scope == "project"]
            scores["another project's at start"] += [any(m.covers(stored[name]) for m in others) for name in shown]
            scores["relevant at start"] += [relevant(stored[name], talks[:number], talk.project) for name in shown]
    if waiting:
        sys.exit("\n".join(["Waiting for replies to:", *waiting]))
    print("\n".join(f"{name}: {share(sum(found), len(found))}" for name, found in scores.items()))


if __name__ == "__main__":
    main()
