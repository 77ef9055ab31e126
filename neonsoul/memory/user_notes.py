"""The lines of the agent's notes that may say something about its user. Most workspaces have no transcripts."""

from collections.abc import Iterator
from typing import NamedTuple

from neonsoul.core.decisions import hidden_passages
from neonsoul.core.errors import UnreadableError
from neonsoul.core.evidence import Passage, People
from neonsoul.core.vocabulary import FileRole, Speaker
from neonsoul.engines.cues import mentions_user
from neonsoul.engines.observer import OWNER
from neonsoul.memory.recall.entries import start_of
from neonsoul.memory.values import CitedLine
from neonsoul.soul.snapshot import Snapshot
from neonsoul.sources.hand_written import find_people, with_stand_in
from neonsoul.sources.layout import role_of
from neonsoul.sources.read import passages_of
from neonsoul.sources.source import SourceKind


class UserNote(NamedTuple):
    occasion: str
    line: CitedLine
    place: str  # the file's name and what stands over the line


def user_notes(snapshot: Snapshot) -> tuple[list[UserNote], People]:
    """Oldest first: the profile, what stands under a heading about the user, and each line that names them."""
    people, hidden = find_people(snapshot.workspace, snapshot.config.settings), hidden_passages(snapshot.decisions)
    notes = {}
    for passage in _passages(snapshot):
        at, setting = passage.place, passage.setting
        over = with_stand_in(" > ".join(filter(None, (setting.headings, setting.lead))), people.owners, OWNER)
        if passage.key not in hidden and _may_be_about_the_user(passage, over, people):
            line = CitedLine(at.file, at.line, at.end_line, passage.text, start_of(at.day) or 0)
            place = " > ".join(filter(None, (at.file.rpartition("/")[2], over)))
            notes[passage.key] = UserNote(at.occasion, line, place)
    return sorted(notes.values(), key=lambda note: (note.line.time, note.line.file, note.line.line)), people


def _passages(snapshot: Snapshot) -> Iterator[Passage]:
    for source in (source for source in snapshot.listing.sources if source.kind is SourceKind.NOTE):
        try:
            yield from passages_of(source, snapshot.config.settings)
        except UnreadableError:  # the index has warned of it
            continue


def _may_be_about_the_user(passage: Passage, over: str, people: People) -> bool:
    setting, text = passage.setting, with_stand_in(passage.text, people.owners, OWNER)
    if passage.speaker is Speaker.USER or setting.quoted or setting.title or setting.reply:
        return False
    if setting.role is FileRole.PROFILE or OWNER in text or mentions_user(text):
        return True
    nearest = " ".join(over.split(" > ")[-2:])
    if role_of(nearest.replace("/", " "), "") is FileRole.PROFILE:  # such as "Preferences"
        return True
    return not passage.place.day and (OWNER in nearest or mentions_user(nearest))
