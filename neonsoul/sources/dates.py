"""Finding a day in a file name, a heading or a line."""

import re
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_YEAR = r"(?P<y>(?:19|20)\d\d)"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_SPELLINGS = [
    re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE)
    for pattern in (
        rf"{_YEAR} ?[-_./年] ?(?P<m>\d\d?) ?[-_./月] ?(?P<d>\d\d?)",
        rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)",
        rf"{_DAY}[-_ .]*(?:of )?{_MONTH}[-_ ,]*{_YEAR}",
        rf"{_MONTH}[-_ ]*{_DAY}[-_ ,]+{_YEAR}",
        # With the year last, only a number above 12 tells the day from the month.
        rf"(?P<d>1[3-9]|[23]\d)[-_./](?P<m>\d\d?)[-_./]{_YEAR}",
        rf"(?P<m>\d\d?)[-_./](?P<d>1[3-9]|[23]\d)[-_./]{_YEAR}",
    )
]
_ANY_YEAR = re.compile(r"(?:19|20)\d\d")


def find_day(text: str, *, within: int | None = None) -> date | None:
    """The first unambiguous day in the text; with `within`, only if it starts in the first so many characters."""
    if not _ANY_YEAR.search(text):
        return None
    matches = (match for spelling in _SPELLINGS for match in spelling.finditer(text))
    for match in sorted(matches, key=lambda match: match.start()):
        if within is not None and match.start() >= within:
            break
        month = int(match["m"]) if match["m"].isdigit() else _MONTHS.index(match["m"][:3].casefold()) + 1
        try:
            return date(int(match["y"]), month, int(match["d"]))
        except ValueError:
            continue
    return None
