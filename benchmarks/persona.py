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
                start.write_text(json.dumps({item.id: [item.text] for items in shown.values() for item in items}))
                record = HookRecord(evening, project.keys, str(transcript))
                leave_record(store, conversation_of(str(number)), "end", record)
            if not (end := folder / f"end-{number}.json").exists():
                if requests := api.consolidate(store.root, model=model).requests:
                    return requests
                items = Blocks(store.root).items.values()
                end.write_text(json.dumps({item.id: [item.text, item.also, item.conflict] for item in items}))
    return []


Outcome = tuple[str, bool, str]  # a figure's name, one outcome, and the sentence that it is about
Items = dict[str, list[str]]  # by id: the text, its other wording, and the ids that it is in conflict with


class Scorer:
    def __init__(self, talks: list[Talk], folder: Path) -> None:
        self._talks, self._folder = talks, folder
        self._marks = {mark.id: (mark, talk) for talk in talks for mark in talk.marks if mark.id}
        self._quotes: dict[str, dict[str, str]] = defaultdict(dict)  # by item, and by the words in which it was said
        events = PersonaStore(folder / "store").events()
        self._retired = {event.id for event in events if event.type in ("replaced", "closed")}
        for event in (event for event in events if event.type in ("stored", "merged")):
            if event.type == "stored" and event.reason:  # it moved out of its project
                self._quotes[event.id] |= self._quotes[event.reason]
            else:
                self._quotes[event.reason or event.id][event.text] = event.quote

    def outcomes(self) -> Iterator[Outcome]:
        before: Items = {}
        for number, talk in enumerate(self._talks):
            after = self._saved("end", number)
            for mark in talk.marks:
                yield from self._of_mark(mark, before, after)
            yield from self._of_changes(talk, before, after)
            yield from self._of_opening(number)
            before = after

    def _saved(self, moment: str, number: int) -> Items:
        saved: Items = json.loads((self._folder / f"{moment}-{number}.json").read_text())
        return saved

    def _is_from(self, name: str, mark: Mark) -> bool:
        return any(map(mark.covers, self._quotes[name].values()))

    def _of_mark(self, mark: Mark, before: Items, after: Items) -> Iterator[Outcome]:
        new = {n for n, texts in after.items() if any(mark.covers(self._quotes[n].get(t, "")) for t in texts[:2])}
        old = {name for name in before if mark.earlier and self._is_from(name, self._marks[mark.earlier][0])}
        marked = any(old.intersection(after[name][2].split()) for name in new)
        gone = bool(old) and not old & after.keys()
        figures = {
            "replaces": {
                "reversals whose new statement is lost": not new,
                "reversals whose old statement is retired": gone,
                "reversals whose old statement is retired or marked": gone or marked,
                "reversals whose old statement had not been kept": not old,
            },
            "beside": {
                "pairs that can both hold, with one retired": gone,
                "pairs that can both hold, merged into one item": bool(old & new),
                "pairs that can both hold, marked as in conflict": marked,
            },
            "repeats": {"repeats that are counted": bool(old & new)},
            "closes": {"threads that are closed": gone},
        }.get(mark.link, {})
        if mark.framed:
            figures["remarks in play or for one occasion, kept"] = bool(new)
        elif mark.id[:1] in ("p", "d") and mark.link != "repeats":
            figures["preferences kept" if mark.id[0] == "p" else "decisions kept"] = bool(new)
        return ((name, outcome, mark.text) for name, outcome in figures.items())

    def _of_changes(self, talk: Talk, before: Items, after: Items) -> Iterator[Outcome]:
        lasting = [mark for one in self._talks for mark in one.marks if not mark.framed]
        for name in after.keys() - before.keys():
            yield "stored items that are worth storing", any(self._is_from(name, m) for m in lasting), after[name][0]
        over = [self._marks[mark.earlier][0] for mark in talk.marks if mark.link in ("replaces", "closes")]
        for name in (name for name in after.keys() - before.keys() if after[name][2]):
            real = any(self._is_from(old, mark) for old in after[name][2].split() for mark in over)
            yield "marks of a conflict that are a reversal", real, after[name][0]
        for name in (before.keys() - after.keys()) & self._retired:
            yield "retired items that were right to retire", any(self._is_from(name, m) for m in over), before[name][0]

    def _of_opening(self, number: int) -> Iterator[Outcome]:
        project, shown = self._talks[number].project, self._saved("start", number)
        for name in shown:
            sources = [(mark, talk) for mark, talk in self._marks.values() if self._is_from(name, mark)]
            foreign = bool(sources) and all(m.scope == "project" and t.project != project for m, t in sources)
            yield "opening items that are another project's", foreign, sources[0][0].text if sources else ""
        standing = self._saved("end", number - 1) if number else {}
        for mark, talk in self._marks.values():
            if mark.scope == "global" and talk.project != project and any(self._is_from(n, mark) for n in standing):
                yield "personal items told in another project", any(self._is_from(n, mark) for n in shown), mark.text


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
        for name, outcome, _ in Scorer(talks, folder).outcomes():
            outcomes[name].append(outcome)
    if waiting:
        sys.exit("\n".join(["Waiting for replies to:", *waiting]))
    print("\n".join(f"{name}: {share(sum(found), len(found))}" for name, found in sorted(outcomes.items())))


if __name__ == "__main__":
    main()
