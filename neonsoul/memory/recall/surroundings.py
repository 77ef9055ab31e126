"""What a passage needs beside it to be understood. It is made only of passages, so a hidden one is never shown."""

import re
from collections.abc import Iterator, Sequence

from neonsoul.core.evidence import Passage
from neonsoul.core.text import one_line
from neonsoul.sources import filters

_INTRODUCES = re.compile(r"[:：][*_\s]*$|^\*\*[^*]+\*\*$")
_LONGEST = 600  # characters of what follows
_MOST = 30  # passages of it
_HEADING_START = 60  # a longer heading is cut short in a passage's setting


def introduces(text: str) -> bool:
    return bool(_INTRODUCES.search(text))


def above_each(passages: Sequence[Passage]) -> Iterator[tuple[str, str]]:
    """Each one's headings, and the line that introduces it."""
    titles, leads, before = set(), {}, ""
    for passage in passages:
        lead = one_line(passage.setting.lead)
        if lead and before and (before.endswith(lead) or lead.endswith(before)):
            leads[lead] = before
        elif "|" in lead and filters.why_dropped(lead) in (None, filters.TOO_SHORT):  # a table's header
            leads[lead] = lead
        headings = passage.setting.headings.split(" > ")
        yield " > ".join(one for one in headings if one[:_HEADING_START] in titles), leads.get(lead, "")
        before = one_line(passage.text)
        if passage.setting.title:
            titles |= {part[:_HEADING_START] for part in before.split(" > ")}


def introduced_by(passages: Sequence[Passage], number: int) -> list[Passage]:
    """The list, table, code or paragraph that follows a colon, or the text under a heading."""
    stub, following = passages[number].setting, list[Passage]()
    if not stub.title and not introduces(passages[number].text):
        return []
    for passage in passages[number + 1 : number + 2 + _MOST]:
        setting = passage.setting
        same_paragraph = setting.item and setting.item in (stub.item, *(p.setting.item for p in following[:1]))
        belongs = stub.title or not following or same_paragraph or setting.lead not in ("", stub.lead)
        next_label = setting.lead == stub.lead and passages[number].text[:2] == passage.text[:2] == "**"
        if setting.title or next_label or not belongs:
            break
        following.append(passage)
    return following


def shown_of(texts: Sequence[str]) -> tuple[str, int]:
    """As many as are worth showing, one a line, and how many that is. An ellipsis says that there are more."""
    count = min(len(texts), 1)
    while count < min(len(texts), _MOST) and sum(map(len, texts[: count + 1])) <= _LONGEST:
        count += 1
    return "\n".join([*texts[:count], *(["…"] if count < len(texts) else [])]), count
