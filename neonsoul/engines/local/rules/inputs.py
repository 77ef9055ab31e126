"""What the rule reader is given of a passage, and the labels that it gives back. Training shares both."""

import re
from enum import IntEnum
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from neonsoul.core.evidence import Passage, People
from neonsoul.core.markup import plain
from neonsoul.core.text import CJK
from neonsoul.core.vocabulary import FileRole, Speaker
from neonsoul.engines.cues import mentions_user
from neonsoul.engines.local.rules.wording import clauses_in

OWNER, AGENT = "User", "Agent"  # what stands in for their names
FLAGS = ("major", "widens", "needs_lead", "replaces")
CONTEXTS, FACTS = 4, 13  # the lengths of an input's `context` and `facts`
_NOISE = re.compile(r"https?://\S+|[\W\d_]*\d[\W\d_]*")
_LONGEST_CONTEXT = 90  # characters


class RuleKind(IntEnum):
    NONE = 0
    INSTRUCTION = 1
    WITHDRAWAL = 2
    TASK = 3  # the owner's word for one occasion
    LESSON = 4  # the agent's own
    FEEDBACK = 5  # from a known person who is not the owner
    OUTSIDER = 6


class RuleRelation(IntEnum):
    OTHER = 0
    SAME = 1
    REPLACES = 2


class RuleInput(NamedTuple):
    clauses: tuple[str, ...]
    context: tuple[str, ...]  # the file's name, the two nearest headings, and the lead-in
    facts: tuple[bool, ...]

    @property
    def text(self) -> str:
        return "".join(self.clauses)


def rule_input(passage: Passage, people: People) -> RuleInput:
    setting, place = passage.setting, passage.place
    clauses = tuple(with_roles(clause.text, people) for clause in clauses_in(passage.text))
    *_, outer, heading = ["", "", *setting.headings.split(" > ")]
    file = PurePosixPath(place.file).stem.replace("_", " ").replace("-", " ").lower()
    if place.occasion.startswith("conversation"):  # a transcript's name says nothing
        file = "chat"
    context = tuple(_context_text(text, people) for text in (file, outer, heading, setting.lead))
    facts = (
        setting.role is FileRole.PROFILE,
        setting.role is FileRole.FEEDBACK,
        setting.role is FileRole.LONG_TERM,
        setting.summary,
        setting.summary and setting.role is FileRole.FEEDBACK,
        bool(setting.front_matter),
        setting.quoted,
        passage.speaker is Speaker.USER,
        place.day is not None,
        *map(mentions_user, ("".join(clauses), *context[1:])),
    )
    return RuleInput(clauses, context, facts)


def with_roles(text: str, people: People) -> str:
    """The text with "User" and "Agent" for their names, since the encoder can't know whose name is the owner's."""
    for names, role in ((people.owners, OWNER), ((people.agent,), AGENT)):
        if pattern := _name_pattern(names):
            text = pattern.sub(role, text)
    return text


def _context_text(text: str, people: People) -> str:
    return " ".join(_NOISE.sub(" ", with_roles(plain(text), people)).split())[-_LONGEST_CONTEXT:]


@cache
def _name_pattern(names: tuple[str, ...]) -> re.Pattern[str] | None:
    """A whole name or its first word. Cyrillic names take endings, and East Asian ones have no space around them."""
    forms = {form for name in names for form in (name, *name.split()[:1]) if len(form) > 1}
    patterns = []
    for form in sorted(forms, key=lambda form: (-len(form), form)):
        if re.search(f"[{CJK}\uac00-\ud7af\u0e00-\u0e7f]", form):
            patterns.append(re.escape(form))
        elif re.search("[а-я]$", form):
            patterns.append(rf"\b{re.escape(form.rstrip('аяйь'))}[а-я]{{0,2}}\b")
        else:
            patterns.append(rf"(?<![a-zA-Z])(?:{re.escape(form)}|{re.escape(form.upper())})(?![a-zA-Z])")
    return re.compile("|".join(patterns)) if patterns else None
