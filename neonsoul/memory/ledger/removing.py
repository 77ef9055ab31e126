"""Taking words out of a ledger and its corrupt copies, and keeping them out of what other programs read and write."""

import json
import re
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from neonsoul.core.clock import milliseconds_of, now, stamp
from neonsoul.core.errors import WorkspaceError
from neonsoul.core.progress import Progress, silent
from neonsoul.core.redact import redact_json
from neonsoul.core.text import clip, stems, words
from neonsoul.core.vocabulary import UNKNOWN_USER
from neonsoul.engines.fingerprints import fingerprint_of, recognised
from neonsoul.memory.ledger import (
    CORRUPT_COPY,
    FORGETTING_NOTE,
    HISTORY,
    LISTS,
    NOTES,
    Ledger,
    LedgerFile,
    files,
    merging,
)
from neonsoul.memory.ledger.revise import FOLDED, sum_up_folded, trim
from neonsoul.memory.values import CitedLine, memory_lock, strings_in
from neonsoul.store.atomic import write_atomically
from neonsoul.store.fingerprints import Fingerprint
from neonsoul.store.workspace import Workspace

_THING, _ENTRY = 0.45, 0.65  # cosines with what the user named, and with an entry that was removed for it
_WITHHELD = "An interaction about something that the user asked to have forgotten."
_BETWEEN_TEXTS = re.compile(r'((?<!\\)"|\n)')


def read_ledger(workspace: Workspace, user: str | None) -> LedgerFile:
    """For another program, which may write it back later. It is without its secrets."""
    file = files.open_ledger(workspace, user)
    file.ledger = file.ledger.redacted()
    merging.note_read(workspace, file.ledger)
    return file


def write_ledger(workspace: Workspace, value: object, user: str | None, meant: Callable[[str], str | None]) -> bool:
    """Merge in a ledger that another program gives us, without its secrets and without what was forgotten.

    `meant` gives the user whom an id means.
    """
    try:
        given = Ledger.from_json(value)
        fields = redact_json(msgspec.json.decode(msgspec.json.encode(value)))
    except (ValueError, RecursionError) as error:
        raise WorkspaceError(f"that is no ledger ({error}); nothing was written") from None
    if HISTORY in fields:
        fields[HISTORY] = [interaction.to_json() for interaction in Ledger.from_json(fields).interaction_history]
    with memory_lock(workspace):
        named = meant(given.user_id) if given.user_id not in (UNKNOWN_USER, "") else None
        user = None if user is None else meant(user)
        if user and named and user != named:
            raise WorkspaceError(f"that is the ledger of {named!r}, not of {user!r}; users are never merged")
        file = files.load(workspace, user)
        if named and file.user != named and (file.user != UNKNOWN_USER or file.path.name != files.PLAIN):
            file = files.load(workspace, named)
        stored = file.ledger.redacted()
        merged = merging.merge(fields, stored, merging.what_was_read(workspace, stored, given.last_updated))
        file.ledger = replace(merged, user_id=named or file.user)
        remove_recognised(file, file.record.forgotten, silent)
        trim(file)
        return files.save(file)


def forget(file: LedgerFile, thing: str, progress: Progress, when: int) -> tuple[int, list[Fingerprint]]:
    """Returns how many entries went, and the fingerprints by which the thing is known from now on."""
    fingerprints = [fingerprint_of(thing, _THING, progress)]
    wordings = {text: [text] for name in LISTS for text in file.ledger.texts(name)}
    for entry in (entry for entry in file.record.entries if entry.field in LISTS and entry.text in wordings):
        wordings[entry.text] += [line.quote for line in entry.evidence]
    hits = recognised(fingerprints, [text for texts in wordings.values() for text in texts], progress)
    for texts in (texts for texts in wordings.values() if not hits.isdisjoint(texts)):
        fingerprints += [fingerprint_of(text, _ENTRY, progress) for text in dict.fromkeys(texts[:2])]
    file.record.forgotten += [replace(fingerprint, asked=when) for fingerprint in fingerprints]
    removed = remove_recognised(file, fingerprints, progress)
    if (note := f"{stamp(when or now())[:10]}: {FORGETTING_NOTE}") not in file.ledger.growth_notes:
        file.ledger.growth_notes.append(note)
    return removed, fingerprints


def remove_recognised(file: LedgerFile, fingerprints: Sequence[Fingerprint], progress: Progress) -> int:
    """Remove whatever is about these things, whoever wrote it. Returns the number of entries."""
    if not fingerprints:
        return 0
    files.set_aside(file)
    ledger, record, ours = file.ledger, file.record, _our_own(file)
    texts = [text for name in (*LISTS, NOTES) for text in ledger.texts(name) if FORGETTING_NOTE not in text]
    texts += strings_in([[one.summary, one.delta] for one in (*ledger.interaction_history, *record.folded)])
    texts += strings_in([part.unknown_keys for part in (*ledger.parts, *record.folded)])
    texts += sorted(line.quote for line in record.lines())
    pieces = (_unescaped(piece) for path in files.corrupt_copies(file) for piece in _pieces(path.read_bytes()))
    texts += [text for text in pieces if " " in text or not text.isascii()]
    return _remove(file, recognised(fingerprints, [text for text in texts if text not in ours], progress))


def withdraw(file: LedgerFile, withdrawn: Set[CitedLine]) -> None:
    """Remove what came from these lines. An entry stays if its other lines say all of it."""
    files.set_aside(file)
    ledger, record, gone = file.ledger, file.record, set()
    touched = [entry for entry in record.entries if not withdrawn.isdisjoint(entry.evidence)]
    _clean_copies(file, {entry.text for entry in touched})
    record.entries = [e for e in record.entries if e.field != CORRUPT_COPY or withdrawn.isdisjoint(e.evidence)]
    for entry in (entry for entry in touched if entry.field != CORRUPT_COPY):
        lost = stems(" ".join(line.quote for line in entry.evidence if line in withdrawn))
        entry.evidence = [line for line in entry.evidence if line not in withdrawn]
        lost -= stems(" ".join(line.quote for line in entry.evidence))
        if not entry.evidence or entry.field == HISTORY or lost & stems(entry.text):
            gone.add(entry.text)
    for interaction in (*ledger.interaction_history, *record.folded):
        if any(clip(text, 60) in (interaction.delta or "") for text in gone):
            interaction.delta = None
    ledger.interaction_history = [one for one in ledger.interaction_history if one.summary not in gone]
    _remove(file, gone)


def withdraw_said(file: LedgerFile, said: Mapping[tuple[str, ...], int]) -> None:
    """Remove what rests on these words, or is them, if it is no newer than their time. It saves any change."""

    def is_hit(text: str, time: int) -> bool:
        return time <= said.get(tuple(words(text)), -1)

    lines = {line for line in file.record.lines() if is_hit(line.quote, line.time)}
    written = milliseconds_of(file.ledger.last_updated)
    texts = {text for name in LISTS for text in file.ledger.texts(name) if is_hit(text, written)}
    if lines or texts:
        withdraw(file, lines)
        _remove(file, texts)
        files.save(file)


def _our_own(file: LedgerFile) -> set[str]:
    return {_WITHHELD, *(entry.text for entry in file.record.entries if entry.conversation == FOLDED)}


def _remove(file: LedgerFile, hits: set[str]) -> int:
    """Remove these texts, and each entry that quotes one."""
    ledger, record, ours, count = file.ledger, file.record, _our_own(file), 0
    quoting = {(e.field, e.text) for e in record.entries if any(line.quote in hits for line in e.evidence)}
    _clean_copies(file, copied := hits | {text for _, text in quoting})
    record.entries = [entry for entry in record.entries if entry.field != CORRUPT_COPY or entry.text not in copied]
    for name in (*LISTS, NOTES, "preferred_tone", "detail_level"):
        for text in list(ledger.texts(name)):
            if text not in ours and (text in hits or (name, text) in quoting):
                ledger.remove(name, text)
                count += 1
    for part in (*ledger.parts, *record.folded):
        count += len(hits.intersection(strings_in(part.unknown_keys)))
        part.unknown_keys = {key: _without(value, hits) for key, value in part.unknown_keys.items()}
    for interaction in (*ledger.interaction_history, *record.folded):
        if hits & {interaction.summary, interaction.delta} or (HISTORY, interaction.summary) in quoting:
            interaction.summary, interaction.delta = _WITHHELD, None
    for entry in record.entries:
        entry.evidence = [line for line in entry.evidence if line.quote not in hits]
    record.folded = [interaction for interaction in record.folded if interaction.summary != _WITHHELD]
    sum_up_folded(file, [])
    return count


def _without(value: object, hits: set[str]) -> object:
    if isinstance(value, dict):
        return {name: _without(part, hits) for name, part in value.items()}
    if isinstance(value, list):
        return [_without(part, hits) for part in value if not (isinstance(part, str) and part in hits)]
    return "" if value in hits else value


def _clean_copies(file: LedgerFile, texts: set[str]) -> None:
    """Blank each of these texts, each delta that names one, and a start of one at which the file was cut short."""
    for path in files.corrupt_copies(file) if texts else ():
        pieces, deltas = _pieces(path.read_bytes()), [f"replaced {clip(text, 60)}" for text in texts]
        kept = ["" if (said := _unescaped(p)) in texts or any(d in said for d in deltas) else p for p in pieces]
        if any(text.startswith(_unescaped(kept[-1])) for text in texts):
            kept[-1] = ""
        if kept != pieces:
            write_atomically(path, "".join(kept).encode(), private=True)


def _pieces(data: bytes) -> list[str]:
    """A corrupt copy can't be parsed, so it is cut at every quotation mark and line break."""
    return _BETWEEN_TEXTS.split(data.decode(json.detect_encoding(data), "replace"))


def _unescaped(piece: str) -> str:
    piece = piece.strip(" ,\r")
    with suppress(ValueError):
        return str(json.loads(f'"{piece}"')).encode(errors="replace").decode()
    return piece
