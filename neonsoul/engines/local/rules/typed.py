"""Instructions that the owner typed. The soul reads them with the same model as persona memory, each with its turn."""

from collections import defaultdict
from collections.abc import Iterable

from neonsoul.core.evidence import Passage
from neonsoul.core.progress import Progress
from neonsoul.core.sentences import sentences_in
from neonsoul.core.vocabulary import Speaker
from neonsoul.engines.cues import without_filler
from neonsoul.engines.local.remarks.observer import LocalObserver
from neonsoul.engines.observer import RemarkKind, Sentence

_SURE = 0.85


def typed_wishes(passages: Iterable[Passage], progress: Progress) -> dict[Passage, str | None]:
    """For each passage of a user's turn: the sentences that surely give the agent a standing wish, if there are any.

    None if nothing in it is meant to last, as in a role-play or for one occasion.
    """
    talks: dict[str, list[Sentence]] = defaultdict(list)
    origin: dict[str, tuple[Passage, str]] = {}
    for passage in sorted(passages, key=lambda passage: passage.place.order):
        if passage.speaker is Speaker.USER and passage.place.occasion.startswith("conversation"):
            for text in sentences_in(passage.text):
                origin[key := str(len(origin))] = passage, text
                talks[passage.place.occasion].append(Sentence(key, text, turn=passage.place.line))
    wishes: dict[Passage, str | None] = {passage: None for passage, _ in origin.values()}
    for observed in LocalObserver(progress).observe([(talk, ()) for talk in talks.values()]) if talks else ():
        for remark in (remark for remark in observed.remarks if remark.kind is not RemarkKind.NONE):
            passage, text = origin[remark.sentence]
            sure = remark.kind in (RemarkKind.LIKE, RemarkKind.DISLIKE) and remark.confidence >= _SURE
            found = without_filler(text) if sure and not remark.leans else ""
            wishes[passage] = f"{wishes[passage] or ''} {found}".strip()
    return wishes
