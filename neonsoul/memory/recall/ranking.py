"""Scoring every passage for a query. The weights are fitted on the first three conversations of LoCoMo."""

import calendar
import re
from collections.abc import Callable
from datetime import date

import numpy as np
from numpy.typing import NDArray

from neonsoul.core.dates import find_day
from neonsoul.core.stemming import query_terms
from neonsoul.core.text import words
from neonsoul.memory.recall.index import ASKS, DAY, GROUP, IMPORTANCE, LEAD, LIVE, Floats, Index, code_of
from neonsoul.memory.recall.keys import query_keys

Ids = NDArray[np.intp]
_WORDS, _MEANING = 3.2, 1.3
_NEIGHBOURS = {-2: 0.45, -1: 0.37, 1: 0.2, 2: 0.68}  # what a match lends to the passage so many further on
_ANSWER = 1.25  # and more to the next, if the match is a question
_SAME_CONVERSATION = 1.7
_NAMED_SPEAKER, _NAMED_TIME, _IMPORTANT = 2.9, 4.0, 3.5
_CONNECTED, _RECENT = 1.0, 0.3  # set by hand: LoCoMo has no graph, and does not favour what is recent
_HALF_LIFE = 90  # days
_MATCHES = 400
_MOST_TERMS = 32
_COMMON = 4000  # passages. Ranking all that hold a commoner term costs more than it tells
_NEAR = 0.42  # a cosine that makes a match with no word in common
_EPOCH = date(1970, 1, 1)
_MONTH = re.compile(rf"\b({'|'.join(calendar.month_name[1:])}),? ((?:19|20)\d\d)\b", re.IGNORECASE)


def rank(index: Index, query: str, allowed: NDArray[np.bool_], connected: Callable[[Ids], Ids]) -> tuple[Ids, Floats]:
    """Rows, best first, and their scores. `connected` gives the memories that are linked to any among some rows."""
    facts, wanted = index.matrix("facts"), list(dict.fromkeys(query_terms(query)))[:_MOST_TERMS]
    allowed = allowed & (facts[:, LIVE] > 0)
    named = np.isin(facts[:, LEAD], [code_of(term) for term in wanted])
    speakers = set(facts[named, LEAD].tolist())
    about = [term for term in wanted if code_of(term) not in speakers] or wanted
    by_words, cosines = _by_words(index, about or words(query)[:_MOST_TERMS], allowed), _cosines(index, about)
    if about != wanted and not by_words.any():  # what looked like a speaker may be a label, as in "City: Porto"
        by_words = _by_words(index, wanted, allowed)
    by_meaning = ((cosines - cosines.mean()) / (4 * cosines.std() + 1e-6)).clip(0)
    period = _period(query)
    timely = (facts[:, DAY] >= period[0]) & (facts[:, DAY] <= period[1]) if period else np.zeros(len(facts), bool)
    match = (by_words + by_meaning) * allowed
    seeds = np.flatnonzero(((by_words > 0) | (cosines >= _NEAR) | timely) & allowed)
    seeds = seeds[np.argsort(-(match + timely)[seeds], kind="stable")[:_MATCHES]]

    linked = connected(seeds[:10])
    rows = np.unique(np.concatenate([seeds, linked, *(_beside(seeds, step, facts) for step in _NEIGHBOURS)]))
    rows = rows[allowed[rows]]
    score = _WORDS * by_words[rows] + _MEANING * by_meaning[rows] + _CONNECTED * np.isin(rows, linked)
    for step, share in _NEIGHBOURS.items():
        other = (rows - step).clip(0, len(facts) - 1)
        beside = (facts[other, GROUP] == facts[rows, GROUP]) & (other != rows)
        answer = _ANSWER * facts[other, ASKS] if step == 1 else 0
        score += np.where(beside, (share + answer) * match[other], 0)
    groups = np.unique(facts[rows, GROUP], return_inverse=True)[1]
    best = np.zeros(len(rows), np.float32)
    np.maximum.at(best, groups, match[rows])
    score += _SAME_CONVERSATION * best[groups] + _NAMED_SPEAKER * named[rows] + _NAMED_TIME * timely[rows]
    age = facts[:, DAY].max() - facts[rows, DAY]
    score += _IMPORTANT * facts[rows, IMPORTANCE] + _RECENT * 0.5 ** (age / _HALF_LIFE)
    order = np.argsort(-score, kind="stable")
    return rows[order], score[order]


def _by_words(index: Index, wanted: list[str], allowed: NDArray[np.bool_]) -> Floats:
    """The best is 1. A query's language is unknown, so a passage is scored in the one that suits it best."""
    each = [_bm25(index, query_keys(wanted, language), len(allowed)) for language in index.languages]
    scores: Floats = np.max(each, axis=0) * allowed
    return scores / max(float(scores.max()), 1e-12)


def _bm25(index: Index, keys: list[str], size: int) -> Floats:
    """A key holds no quotation mark, so quoting it keeps it out of the query syntax."""
    scores, phrases = np.zeros(size, np.float32), [f'"{key}"' for key in keys]
    count = f"SELECT count(*) FROM (SELECT 1 FROM terms WHERE terms MATCH ? LIMIT {_COMMON})"
    telling = [phrase for phrase in phrases if 0 < index.sql.execute(count, (phrase,)).fetchone()[0] < _COMMON]
    if phrases:
        most = _COMMON * (3 if telling else 1)
        query = f"SELECT rowid, -rank FROM terms WHERE terms MATCH ? ORDER BY rowid DESC LIMIT {most}"
        matches = index.sql.execute(query, (" OR ".join(telling or phrases),)).fetchall()
        if matches := [pair for pair in matches if pair[0] < len(scores)]:
            rows, values = zip(*matches, strict=True)
            scores[list(rows)] = values
    return scores


def _cosines(index: Index, wanted: list[str]) -> Floats:
    return index.matrix("vectors") @ index.embed(wanted) if index.embed else np.zeros(index.size, np.float32)


def _beside(rows: Ids, step: int, facts: Floats) -> Ids:
    other: Ids = (rows + step).clip(0, len(facts) - 1)
    same: Ids = other[facts[other, GROUP] == facts[rows, GROUP]]
    return same


def _period(query: str) -> tuple[int, int] | None:
    """The days that the query names. What happened on a day is often told of in the week after."""
    if day := find_day(query):
        return (day - _EPOCH).days - 1, (day - _EPOCH).days + 7
    if month := _MONTH.search(query):
        first = (date(int(month[2]), list(calendar.month_name).index(month[1].title()), 1) - _EPOCH).days
        return first, first + 35
    return None
