"""Finding a day in a file name, a heading or a line."""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from functools import cache

from neonsoul.core.settings import DateOrder

# English, with German, French, Spanish, Portuguese, Italian and Dutch.
_MONTHS = (
    "jan(?:uary?|vier|eiro|uari)?|enero|gennaio",
    "feb(?:ruary?|rero|braio|ruari)?|février|fevereiro",
    "mar(?:ch|s|zo|ço)?|märz|maart",
    "apr(?:ile?)?|avril|abril",
    "mayo?|maio?|maggio|mei",
    "june?|junio?|juin|junho|giugno",
    "july?|julio?|juillet|julho|luglio",
    "aug(?:ust(?:us)?)?|août|agosto",
    "sep(?:t|tember|tembre|tiembre)?|sett?embr[oe]",
    "oct(?:ober|obre|ubre)?|oktober|outubro|ottobre",
    "nov(?:ember|embr[eo]|iembre)?",
    "dec(?:ember)?|dezember|décembre|diciembre|dezembro|dicembre",
)
_MONTH = rf"(?<![^\W\d_])(?P<m>{'|'.join(_MONTHS)})\.?"
_YEAR = r"(?P<y>(?:19|20)\d\d)"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|er)?"
_PLAIN = re.compile(rf"(?<!\d){_YEAR} ?[-_./年년] ?(?P<m>\d\d?) ?[-_./月월] ?(?P<d>\d\d?)(?!\d)")
_OTHERS = (
    rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)(?:\d{{4}}|\d{{6}})?",
    rf"{_DAY}[-_ ./]*(?:of |de )?{_MONTH}[-_ ,/]*(?:de )?{_YEAR}",
    rf"{_MONTH}[-_ ]*{_DAY}[-_ ,]+{_YEAR}",
    rf"{_YEAR}[-_ ./]+{_MONTH}[-_ /]+{_DAY}",
    rf"{_DAY}-{_MONTH}-(?P<y>[2-4]\d)",
    r"令和(?P<era>\d\d?)年(?P<m>\d\d?)月(?P<d>\d\d?)",
)
_YEAR_LAST = re.compile(
    r"(?<![\d.])(?P<a>\d\d?)(?P<gap>[-_./])(?P<b>\d\d?)(?P=gap)(?P<y>(?:19|20)\d\d|(?<=/)[2-4]\d)(?![\d/])"
)
_MAY_HOLD_ONE = re.compile(r"(?:19|20)\d\d|[-/][2-4]\d\b|年")
_NUMERALS = str.maketrans("〇零一二三四五六七八九", "00123456789")
_REIWA = 2018


def find_day(text: str, *, within: int | None = None, order: DateOrder | None = None) -> date | None:
    """The first unambiguous day in the text; with `within`, only if it starts in the first so many characters."""
    if not _MAY_HOLD_ONE.search(text := text if text.isascii() else _in_digits(text)):
        return None
    matches = list(_PLAIN.finditer(text))
    if not matches or any(c.isdigit() for c in text[: matches[0].start()]):
        matches += [match for spelling in (*_other_spellings(), _YEAR_LAST) for match in spelling.finditer(text)]
    for match in sorted(matches, key=lambda match: match.start()):
        if within is not None and match.start() >= within:
            break
        if len(days := _possible_days(match, order)) == 1:
            return days.pop()
    return None


def ambiguous_day(text: str, within: int | None = None) -> str | None:
    """A date such as 01/02/2026, which is another day in another country."""
    match = _YEAR_LAST.search(text)
    return (
        match[0] if match and match.start() < (within or len(text)) and len(_possible_days(match, None)) > 1 else None
    )


def _possible_days(match: re.Match[str], order: DateOrder | None) -> set[date]:
    parts = match.groupdict()
    year = int(parts["era"]) + _REIWA if "era" in parts else int(parts["y"])
    if year < 100:
        year += 2000
    if "a" in parts:
        orders = {"dmy": (parts["b"], parts["a"]), "mdy": (parts["a"], parts["b"])}
    else:
        named = (
            str(number) for number, names in enumerate(_MONTHS, 1) if re.fullmatch(names, parts["m"], re.IGNORECASE)
        )
        orders = {"": (parts["m"] if parts["m"].isdigit() else next(named), parts["d"])}
    days = {}
    for name, (month, day) in orders.items():
        with suppress(ValueError):
            days[name] = date(year, int(month), int(day))
    return {days[order]} if order in days else set(days.values())


def _in_digits(text: str) -> str:
    """With full-width digits, and a date in Chinese numerals, as ASCII digits."""

    def number(match: re.Match[str]) -> str:
        tens, ten, ones = match[0].translate(_NUMERALS).partition("十")
        return f"{tens or 1}{ones or 0}" if ten else tens

    return re.sub("[〇零一二三四五六七八九十]{1,4}(?=[年月日号])", number, unicodedata.normalize("NFKC", text))


@cache
def _other_spellings() -> list[re.Pattern[str]]:
    return [re.compile(rf"(?<!\d){pattern}(?!\d)", re.IGNORECASE) for pattern in _OTHERS]
