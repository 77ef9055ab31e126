"""Score persona memory: `python -m benchmarks.persona SESSIONS WORK [--model M]`.

Each file of SESSIONS is one user, whose conversations are consolidated in order. With `--model agent`, answer the
requests under WORK and run it again. The clock stands at each conversation's day, so that threads expire as they would.
An item is scored by the sentences that it came from. docs/quality.md explains the figures.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.marked import Mark, Talk, read_talks, share
from neonsoul import api
from neonsoul.core.clock import DAY, milliseconds_of
from neonsoul.memory.context import CAP
from neonsoul.memory.persona import HookRecord, PersonaStore, conversation_of, leave_record
from neonsoul.memory.persona.blocks import Blocks
from neonsoul.memory.persona.projects import project_of
from neonsoul.memory.persona.telling import Telling


def play(talks: list[Talk], folder: Path, model: str | None) -> list[str]:
    """As far as it can go. Returns the requests that wait."""
    store = PersonaStore(folder / "store")
    for number, talk in enumerate(talks):
        evening = milliseconds_of(talk.day) + DAY - 1
        with patch("neonsoul.core.clock.time") as clock:
            clock.time_ns.return_value = evening * 10**6
            if not (start := folder / f"start-{number}.json").exists():
                project, transcript = project_of(folder / talk.project), talk.write(folder / f"{number}.jsonl")
                shown = Telling(store, project).choose(CAP).shown
                start.write_text(json.dumps([item.id for items in shown.values() for item in items]))
                record = HookRecord(evening, project.keys, str(transcript))
                leave_record(store, conversation_of(str(number)), "end", record)
            if not (end := folder / f"end-{number}.json").exists():
                if requests := api.consolidate(store.root, model=model).requests:
                    return requests
                items = Blocks(store.root).items.values()
                end.write_text(json.dumps({item.id: [item.text, item.also, item.conflict] for item in items}))
    return []


def scores(talks: list[Talk], folder: Path) -> Iterator[tuple[str, bool, str]]:
    """Each figure's name, with one outcome and the sentence that it is about."""
    events = [event for event in PersonaStore(folder / "store").events() if event.type in ("stored", "merged")]
    quotes: dict[str, dict[str, str]] = defaultdict(dict)  # by item, and by the words in which it was said
    for event in events:
        if event.type == "stored" and event.reason:  # it moved out of its project
            quotes[event.id] |= quotes[event.reason]
        else:
            quotes[event.reason or event.id][event.text] = event.quote
    marks = {mark.id: (mark, talk) for talk in talks for mark in talk.marks if mark.id}

    def holding(mark: Mark, items: dict[str, list[str]]) -> set[str]:
        """The items that show this sentence's own words."""
        return {name for name, texts in items.items() if any(mark.covers(quotes[name].get(t, "")) for t in texts[:2])}

    def from_mark(name: str, mark: Mark) -> bool:
        return any(map(mark.covers, quotes[name].values()))

    before: dict[str, list[str]] = {}
    for number, talk in enumerate(talks):
        after = json.loads((folder / f"end-{number}.json").read_text())
        for mark in talk.marks:
            new = holding(mark, after)
            old = {name for name in before if mark.earlier and from_mark(name, marks[mark.earlier][0])}
            marked = any(after[name][2] in old for name in new)
            if mark.framed:
                yield "remarks in play or for one occasion, kept", bool(new), mark.text
            elif mark.link == "replaces":
                yield "reversals whose new statement is lost", not new, mark.text
                yield "reversals whose old statement is retired or marked", marked or not old & after.keys(), mark.text
                yield "  of which it had never been kept", not old, mark.text
            elif mark.link == "beside":
                yield (
                    "pairs that can both hold, with one retired or merged",
                    bool(old - after.keys() or old & new),
                    mark.text,
                )
                yield "pairs that can both hold, marked as in conflict", marked, mark.text
            elif mark.link in ("repeats", "closes") and old:
                done = bool(old & new) if mark.link == "repeats" else not old & after.keys()
                yield (
                    "repeats that are counted" if mark.link == "repeats" else "threads that are closed",
                    done,
                    mark.text,
                )
            if mark.id[:1] in ("p", "d") and mark.link != "repeats":
                yield "preferences kept" if mark.id[0] == "p" else "decisions kept", bool(new), mark.text
            if mark.scope == "global" and new:
                later = (n for n in range(number + 1, len(talks)) if talks[n].project != talk.project)
                if (other := next(later, None)) is not None:
                    shown = json.loads((folder / f"start-{other}.json").read_text())
                    yield "personal items told in the other project", any(from_mark(n, mark) for n in shown), mark.text
        for name in after.keys() - before.keys():
            worth = any(from_mark(name, mark) for one in talks for mark in one.marks if not mark.framed)
            yield "stored items that are worth storing", worth, after[name][0]
        gone = {mark.earlier for mark in talk.marks if mark.link in ("replaces", "closes")}
        retired = {e.id for e in PersonaStore(folder / "store").events() if e.type in ("replaced", "closed")}
        for name in (before.keys() - after.keys()) & retired:
            yield (
                "retired items that were right to retire",
                any(from_mark(name, marks[n][0]) for n in gone),
                before[name][0],
            )
        for name in json.loads((folder / f"start-{number}.json").read_text()):
            sources = [(mark, said) for mark, said in marks.values() if from_mark(name, mark)]
            foreign = bool(sources) and all(m.scope == "project" and t.project != talk.project for m, t in sources)
            yield "opening items that are another project's", foreign, sources[0][0].text if sources else ""
        before = after


def main() -> None:
    sessions, work, *flags = sys.argv[1:]
    model = flags[flags.index("--model") + 1] if "--model" in flags else None
    outcomes: dict[str, list[bool]] = defaultdict(list)
    waiting = []
    for path in sorted(Path(sessions).glob("*.txt")):
        talks, folder = read_talks(path), Path(work, path.stem).resolve()
        if requests := play(talks, folder, model):
            waiting += requests
            continue
        for name, outcome, _ in scores(talks, folder):
            outcomes[name].append(outcome)
    if waiting:
        sys.exit("\n".join(["Waiting for replies to:", *waiting]))
    print("\n".join(f"{name}: {share(sum(found), len(found))}" for name, found in sorted(outcomes.items())))


if __name__ == "__main__":
    main()
