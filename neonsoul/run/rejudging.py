"""Which passages have to be judged again although their keys are known."""

from collections.abc import Sequence

from neonsoul.core.aliases import alias_of
from neonsoul.core.evidence import Passage, People, Signal
from neonsoul.core.state import State
from neonsoul.core.text import digest
from neonsoul.core.vocabulary import FileRole, Provenance, Speaker, Stance
from neonsoul.run.survey import Survey
from neonsoul.sources.people import NAMING_FILES
from neonsoul.synthesis.extract import newness

_PROFILES = {*NAMING_FILES, *map(alias_of, NAMING_FILES)}


def owners_now(survey: Survey, people: People) -> tuple[str, ...] | None:
    """The stored ones stay if this run can't act on a change, or this machine lacks the profile that named them."""
    state, present = survey.state, {source.name for source in survey.listing.sources}
    profiles = (record.file for record in state.sources if record.private and record.file in _PROFILES)
    elsewhere = any(name not in present and name not in survey.stored.read_here for name in profiles)
    if not survey.may_rejudge or (elsewhere and state.owners is not None):
        return state.owners
    return tuple(sorted(map(_name_digest, people.owners)))


def of_other_owners(state: State, people: People, passages: Sequence[Passage]) -> set[str]:
    """Those that name a new owner, and all reported feedback if someone is an owner no longer."""
    before = set(state.owners or ())
    added = [name.split()[0].casefold() for name in people.owners if name.split() and _name_digest(name) not in before]
    reported = set()
    if before - set(map(_name_digest, people.owners)):
        reported = {signal.key for signal in state.signals if signal.provenance is Provenance.EXTERNAL}

    def affected(passage: Passage) -> bool:
        around = f"{passage.text} {passage.setting.headings} {passage.setting.lead} {passage.setting.item}".casefold()
        return passage.key in reported or any(name in around for name in added)

    return {passage.key for passage in passages if passage.speaker is Speaker.AGENT and affected(passage)}


def restated(before: State, signals: Sequence[Signal]) -> dict[str, str]:
    """The owner's words that now have other numbers, or are said again after a withdrawal. With the newest's file."""
    denied = {link.principle for signal in signals for link in signal.links if link.stance is Stance.DENY}
    placed = (signal for signal in before.signals if signal.force and signal.places)  # another body's may have none yet
    days = {signal.key: max(map(newness, signal.places))[0] for signal in placed}
    found = {}
    for signal in (signal for signal in signals if signal.key in days and not signal.act):
        newest = max(signal.places, key=newness)
        again = newness(newest)[0] > days[signal.key] and any(link.principle in denied for link in signal.links)
        if again or signal.differs_at(newest):
            found[signal.key] = newest.file
    return found


def refiled(state: State, passages: Sequence[Passage]) -> set[str]:
    """Those that have newly entered a file for the owner's rules, and were no instruction where they stood before."""
    records = {record.file: set(record.passages.split()) for record in state.sources}
    entered = {
        p.key for p in passages if p.setting.role is not FileRole.OTHER and p.key not in records.get(p.place.file, ())
    }
    judged_here = {key for keys in records.values() for key in keys}
    return (entered & judged_here) - {signal.key for signal in state.signals if signal.force}


def _name_digest(name: str) -> str:
    """Short, because the state is committed and a name may be private."""
    return digest(name.casefold(), size=4)
