"""Which claims repeat or reverse earlier ones. The model's word alone sends nothing to history unless it is sure."""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from neonsoul.core.markup import plain
from neonsoul.core.progress import Progress
from neonsoul.core.text import is_cjk, stems, word_count, words
from neonsoul.engines.cues import detail_of
from neonsoul.engines.observer import Claim, Relation, RelationKind, RemarkKind

# Probabilities, chosen on `tune/`.
_SAME, _REVERSES, _REVERSES_IF_ANNOUNCED, _CONFLICT, _CONFLICT_IN_A_PART, _CLOSES = 0.55, 0.95, 0.6, 0.2, 0.75, 0.5
_ONE_CLAIM, _PART = 12, 6  # words
_MOST_PARTS, _MOST_OPPOSED = 8, 2
_ANNOUNCES_A_CHANGE = re.compile(
    r"\b(?:instead|any ?more|no longer|after all|changed?|switch(?:ed|ing)?|dropping|flip|other way|reverse|moved"
    r"|statt|nicht mehr|umgekehrt|andersherum|ab jetzt|inzwischen|ya no|al revés|en vez|a partir de ahora|désormais"
    r"|au lieu|l'inverse|больше не|вместо|наоборот|теперь)\b|改[成为用到]|换[成回]|不再|反过来|変わ|変え|逆に|やめて"
    r"|바[꾸꿔꿨뀌]|말고|거꾸로|이제",
    re.IGNORECASE,
)


class _Chances(NamedTuple):
    same: float = 0.0
    replaces: float = 0.0
    replaces_a_part: float = 0.0


def relations_among(claims: Sequence[Claim], first: int, progress: Progress) -> list[Relation]:
    """Each claim from `first` on repeats at most one earlier claim, and replaces at most one."""
    relations, gone = [], set[int]()
    for later, compared in _compared(claims, first, progress).items():
        verdicts = (
            (_verdict(claims[n], claims[later], chances), n) for n, chances in compared.items() if n not in gone
        )
        found = sorted(((*verdict, earlier) for verdict, earlier in verdicts if verdict), reverse=True)
        relations += [Relation(later, earlier, kind) for _, kind, earlier in found if kind == "same"][:1]
        opposed = [Relation(later, earlier, kind) for _, kind, earlier in found if kind != "same"][:_MOST_OPPOSED]
        if opposed and opposed[0].kind == "reverses":
            relations.append(opposed[0])
            gone.add(opposed[0].earlier)
        else:
            relations += [Relation(later, relation.earlier, "conflict") for relation in opposed]
    return relations


def _compared(claims: Sequence[Claim], first: int, progress: Progress) -> dict[int, dict[int, _Chances]]:
    """By the later claim's index, and then the earlier one's."""
    if len(claims) <= max(first, 1):
        return {}
    from neonsoul.engines.local.remarks.network import compare_claims

    texts = [plain(claim.quote or claim.text) for claim in claims]
    parts = [(index, part) for index, text in enumerate(texts) for part in _parts(text)]
    starts = {index: number for number, (index, _) in reversed(list(enumerate(parts)))}
    rivals = {number: range(starts[index]) for number, (index, _) in enumerate(parts) if index >= max(first, 1)}
    compared: dict[int, dict[int, _Chances]] = defaultdict(dict)
    for (a, b), row in compare_claims([part for _, part in parts], rivals, progress).items():
        (earlier, _), (later, _), (_, same, replaces) = parts[a], parts[b], row.tolist()
        known = compared[later].get(earlier, _Chances())
        if (a, b) == (starts[earlier], starts[later]):
            compared[later][earlier] = known._replace(same=same, replaces=replaces)
        else:
            compared[later][earlier] = known._replace(replaces_a_part=max(known.replaces_a_part, replaces))
    return compared


def _parts(text: str) -> list[str]:
    """The whole, and then stretches of it, since hurried people run several things together."""
    if word_count(text) <= _ONE_CLAIM:
        return [text]
    if is_cjk(text):
        return [text, *(part for part in re.split(r"[，、；,\s]+", text) if word_count(part) > 2)][:_MOST_PARTS]
    each = text.split()
    stretches = (" ".join(each[max(end - _PART - 1, 0) : end]) for end in range(len(each), _PART // 2, -_PART // 2 - 1))
    return [text, *stretches][:_MOST_PARTS]


def _verdict(earlier: Claim, later: Claim, chances: _Chances) -> tuple[float, RelationKind] | None:
    was, now = (claim.quote or claim.text for claim in (earlier, later))
    same, replaces, in_a_part = chances
    if words(was) == words(now):
        return 1.0, "same"
    if earlier.kind is RemarkKind.THREAD and later.kind is not RemarkKind.THREAD:
        chance = same + replaces if later.kind is RemarkKind.DONE else replaces
        if chance >= _CLOSES:
            return chance, "reverses"
    announced, other_value = bool(_ANNOUNCES_A_CHANGE.search(now)), _other_value(words(was), words(now))
    if same >= _SAME and replaces < _CONFLICT and not announced and not other_value:
        return same, "same"
    chance = same + replaces if other_value else replaces
    if {detail_of(text, RemarkKind.TASTE) for text in (was, now)} == {"low", "high"}:
        chance = max(chance, _REVERSES)
    if chance >= (_REVERSES_IF_ANNOUNCED if announced else _REVERSES) and word_count(was) <= _ONE_CLAIM:
        return chance, "reverses"
    chance = max(chance, same + replaces if announced else 0, in_a_part if in_a_part >= _CONFLICT_IN_A_PART else 0)
    return (chance, "conflict") if chance >= _CONFLICT else None


def _other_value(was: list[str], now: list[str]) -> bool:
    """Whether they have other numbers, or are one sentence but for one thing or the order. That is never the same."""
    numbers = [{word for word in said if any(map(str.isdigit, word))} for said in (was, now)]
    if (all(numbers) and numbers[0] != numbers[1]) or sorted(was) == sorted(now):
        return True
    changes = SequenceMatcher(None, was, now).get_opcodes()
    swapped = [
        (stems(" ".join(was[a:b])), stems(" ".join(now[c:d]))) for tag, a, b, c, d in changes if tag == "replace"
    ]
    kept = sum(b - a for tag, a, b, _, _ in changes if tag == "equal")
    return (
        2 * kept >= max(len(was), len(now))
        and len(swapped) == 1
        and all(swapped[0])
        and swapped[0][0].isdisjoint(swapped[0][1])
    )
