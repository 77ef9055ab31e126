"""Puts signals into clusters, gives each member its stance, and says how sure each cluster is.

The numbers are tuned on `training/workspaces/tune`.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from neonsoul.core.evidence import SURE_FORCE, People, Principle, Signal
from neonsoul.core.vocabulary import Provenance, Stance
from neonsoul.engines.local.lexicon import VERBS, word_list
from neonsoul.engines.local.rows import Floats, Ints
from neonsoul.engines.local.values.reader import ValueReader
from neonsoul.engines.local.values.similarity import ALONE, STRONG, Scores, cluster_sizes, cluster_texts, fitted_vectors
from neonsoul.engines.protocol import Member

Fixed = list[tuple[Principle, list[Signal]]]

_CITED_AT = 0.26  # a member's certainty
_SURE_AT = 0.37  # the members' mean certainty
_FEEDBACK_SURE_AT = 0.32  # the sum over its external members, since one stray line of that kind opens the gate
_FEWEST = 3  # members
_SAME_VALUE_AT = 0.1  # the mean cosine between two clusters from which they may be one value
_SURELY_REPORTED = 0.6  # the reader's own probability that a line is external
_USUAL_WEAK_SHARE, _WEAK_PRIOR = 0.3, 10  # where more signals are weak, the memory is mostly noise
_STRENGTH_PER_NOISE, _NEARNESS_PER_NOISE = 6, 0.4  # how much such noise raises two thresholds
_DENIES_AT, _MAY_DENY_AT = 0.22, 0.12  # a denial's nearness to a cluster
_AS_NEAR = 0.05  # a denial may be meant for any cluster that is this little further than the nearest
_DENIAL_WORDS_SHARE = 0.4  # a denial often praises the opposite value too, so its words weigh more
_READ_AS_DENIAL = 0.3  # the reader's probability from which a line without the words of a denial casts doubt
# What the reader's probability of a denial is multiplied by. The corpus has "now on" almost only in denials.
_WITH_BOTH_CUES, _WITH_ONE_CUE, _WITHOUT_CUE, _WITH_NOW_ON = 150, 15, 0.25, 0.02
_QUESTION_RATIO = 1.5
_CALLS_OFF = re.compile(
    r"(?<!never )(?<!n't )(?<!not )\b(?:stop|quit)(?: (?:\w+ing|\w+ly|with|it|that|the|all)\b|[.,!])|\bno more\b"
    r"|\bany ?more\b|\bno longer\b|\bforget (?:about|the|that)\b|\b(?:drop|scrap|ditch|kill) (?:it|that|the|all)\b"
    r"|\b(?:enough|sick|tired) of\b|\b(?:enough|done|finished) with\b|\b(?:cut it out|knock it off|an end to)\b"
    r"|\b(?:banned|abolished|altogether|for good|never again|ever again)\b"
    r"|[别不]要?再|不用再|停[掉止了]|取消|一律不|都不要|全部?去掉",
    re.IGNORECASE,
)
_RETRACTS = re.compile(
    r"\bchanged? (?:my|his|her|their) minds?\b|\bt(?:ake|akes|ook) (?:it|that|this|\w+ \w+) back\b|\bforget what\b"
    r"|\b(?:I|s?he) was wrong\b|\bI know I (?:said|asked|told|encouraged)|\b(?:withdr[ae]w|revers|rescind)\w* (?:my|h)"
    r"|\b(?:second thoughts|scratch that|was my (?:idea|mistake))\b|作废|收回|改主意|当初.{0,8}错",
    re.IGNORECASE,
)
_WITHOUT = re.compile(r"(?i)\b(?:stop|quit|no more)\b[^.!?]*\b(?:without|forgetting|skipping|ignoring|failing)\b")
_CLAUSE = re.compile(r"(?:^|[.,;:!\"“] ?)(?:(?:always|just|please) )?(([a-z]+) [^.,;:!\"”]+)")


@dataclass
class Cluster:
    members: dict[Signal, Member] = field(default_factory=dict)
    certainty: dict[Signal, float] = field(default_factory=dict)  # of those that support it
    doubted: bool = False  # a denial may be meant for it
    sure: bool = False

    @property
    def sure_members(self) -> tuple[Member, ...]:
        return tuple(member for member in self.members.values() if member.sure)


class _Row(NamedTuple):
    text: str
    seed: int = ALONE
    denial: bool = False
    given: bool = False  # surely the owner's instruction, and so a signal however it reads


class _Placement(NamedTuple):
    cluster: Ints  # each row's, or ALONE
    certainty: Scores
    vectors: Floats  # of the rows that may support a cluster; zero for the others
    targets: dict[int, set[int]]  # for each denial's row, the clusters that it may be meant for


def cluster_signals(reader: ValueReader, loose: list[Signal], fixed: Fixed, people: People) -> dict[int, Cluster]:
    """The loose signals by cluster: first those of the fixed principles, in order, then new ones.

    Near copies share the row of the first of them, so that repeating a line does not make it a group.
    """
    readings = dict(zip(loose, reader.read([signal.text for signal in loose]), strict=True))
    denials = {signal for signal in loose if _stance(signal, readings[signal].stance) is Stance.DENY}
    rows, row_of = _seed_rows(fixed)
    for signal in sorted(loose, key=lambda signal: bool(signal.copy_of)):
        if row_of.setdefault(signal.copy_of or signal.key, len(rows)) == len(rows):
            rows.append(_Row(signal.text, denial=signal in denials, given=signal.force >= SURE_FORCE))
    asking = {}  # a denial of one value may assert another, which gets a row of its own
    for signal in loose:
        if signal in denials and (asked := _asked_instead(signal.text)):
            asking[signal] = len(rows)
            rows.append(_Row(asked))
    placement = _place_rows(reader, rows, people)
    numbers = placement.cluster.tolist()

    placed = {signal: row_of[signal.copy_of or signal.key] for signal in loose}
    disputed = {numbers[placed[s]] for s in denials if s not in asking or numbers[asking[s]] != numbers[placed[s]]}
    disputed |= {number for number, (principle, held) in enumerate(fixed) if _is_denied(principle, held)}
    clusters: dict[int, Cluster] = defaultdict(Cluster)
    stances = [(s, row, _stance(s, readings[s].stance, disputed=numbers[row] in disputed)) for s, row in placed.items()]
    for signal, row, stance in (*stances, *((signal, row, Stance.ASSERT) for signal, row in asking.items())):
        certainty, cluster = float(placement.certainty[row]), clusters[numbers[row]]
        cited = certainty >= _CITED_AT and not _is_guessed_external(signal, readings[signal].provenance)
        denies = stance is Stance.DENY  # always sure, since to drop a true one would promote what a person rejected
        cluster.members[signal] = Member(signal.key, stance, cited or denies, denies and signal.force >= SURE_FORCE)
        if cited and not denies:
            cluster.certainty[signal] = certainty
    clusters.pop(ALONE, None)
    for signal in (signal for signal in placed if signal.provenance is Provenance.EXTERNAL):
        may_deny = readings[signal].stance[list(Stance).index(Stance.DENY)] > _READ_AS_DENIAL
        targets = placement.targets.get(placed[signal], {numbers[placed[signal]]} if may_deny else set())
        for number in targets & clusters.keys() - {numbers[asking[signal]] if signal in asking else ALONE}:
            clusters[number].doubted = True
    _mark_sure({number: cluster for number, cluster in clusters.items() if number >= len(fixed)}, placement, len(fixed))
    return clusters


def _seed_rows(fixed: Fixed) -> tuple[list[_Row], dict[str, int]]:
    """The fixed principles' rows, and the row of each family of near copies among them."""
    rows: list[_Row] = []
    row_of: dict[str, int] = {}
    for seed, (principle, signals) in enumerate(fixed):
        usable = (s for s in signals if not any(link.struck and link.principle == principle.key for link in s.links))
        families = {signal.copy_of or signal.key: signal.text for signal in usable if signal.text}
        row_of |= {family: row for row, family in enumerate(families, len(rows))}
        rows += [_Row(text, seed) for text in families.values() or [principle.text]]
    return rows, row_of


def _place_rows(reader: ValueReader, rows: list[_Row], people: People) -> _Placement:
    """Cluster the rows that are strong enough, and then put each denial with the cluster nearest to it."""
    texts = [row.text for row in rows]
    seeds, denials, given = (np.array(column) for column in list(zip(*rows, strict=True))[1:])
    strength = np.array(reader.strengths(texts, people))
    strength[given] = strength[given].clip(STRONG)
    noise = float((strength < STRONG).sum()) / (len(rows) + _WEAK_PRIOR) - _USUAL_WEAK_SHARE
    cluster, certainty, vectors = seeds.copy(), np.zeros(len(rows)), np.zeros((len(rows), 1), np.float32)
    chosen = np.flatnonzero(((strength >= _STRENGTH_PER_NOISE * noise) & ~denials) | (seeds != ALONE))
    if len(chosen) > 1:
        cluster[chosen], certainty[chosen], fitted = cluster_texts(
            reader, [texts[row] for row in chosen.tolist()], seeds[chosen], strength[chosen], max(noise, 0)
        )
        vectors = np.zeros((len(rows), fitted.shape[1]), np.float32)
        vectors[chosen] = fitted
    targets = {}
    if denials.any():
        worded = fitted_vectors(reader, texts, _DENIAL_WORDS_SHARE)
        grown = np.where((seeds != ALONE) | (cluster_sizes(cluster) >= _FEWEST), cluster, ALONE)
        for row in np.flatnonzero(denials).tolist():
            near = _nearness(worded @ worded[row], grown)
            best = max(near.values(), default=0)
            targets[row] = {number for number, score in near.items() if score >= max(_MAY_DENY_AT, best - _AS_NEAR)}
            if best >= _DENIES_AT + _NEARNESS_PER_NOISE * max(noise, 0):
                cluster[row] = max(near, key=near.__getitem__)
    return _Placement(cluster, certainty, vectors, targets)


def _nearness(cosines: Floats, cluster: Ints) -> dict[int, float]:
    """A denial's nearness to each cluster, with half the weight on the one member that it may be answering."""
    members = {number: cosines[cluster == number] for number in sorted(set(cluster.tolist()) - {ALONE})}
    return {number: float(each.mean() + each.max()) / 2 for number, each in members.items()}


def _mark_sure(clusters: dict[int, Cluster], placement: _Placement, fixed: int) -> None:
    """Mark the clusters that may be promoted. Of two that may be one value, only the stronger is."""

    def centre(number: int) -> Floats:
        rows = (placement.cluster == number) & ((placement.certainty >= _CITED_AT) | (number < fixed))
        mean: Floats = placement.vectors[rows].sum(0) / max(rows.sum(), 1)
        return mean

    centres = [centre(number) for number in range(fixed)]
    for number, cluster in sorted(clusters.items(), key=lambda item: -sum(item[1].certainty.values())):
        certainties = list(cluster.certainty.values())
        feedback = sum(value for signal, value in cluster.certainty.items() if signal.provenance is Provenance.EXTERNAL)
        firm = len(certainties) >= _FEWEST and np.mean(certainties) >= _SURE_AT and feedback >= _FEEDBACK_SURE_AT
        if firm and not cluster.doubted and all(centre(number) @ other < _SAME_VALUE_AT for other in centres):
            cluster.sure = True
            centres.append(centre(number))


def _stance(signal: Signal, chances: Floats, *, disputed: bool = False) -> Stance:
    """The reader alone takes many a refusal for a denial, so it needs a cue: words that call a thing off, words that
    retract, or a principle that another signal has already `disputed`.
    """
    asserts, questions, denies = chances.tolist()
    calls_off, retracts = _CALLS_OFF.search(signal.text), _RETRACTS.search(signal.text)
    if calls_off and retracts:
        denies *= _WITH_BOTH_CUES
    elif calls_off or retracts or disputed:
        denies *= _WITH_ONE_CUE
    else:
        denies *= _WITH_NOW_ON if "now on" in signal.text else _WITHOUT_CUE
    if denies > asserts + questions and signal.provenance is Provenance.EXTERNAL and not _WITHOUT.search(signal.text):
        return Stance.DENY
    return Stance.QUESTION if questions > _QUESTION_RATIO * asserts else Stance.ASSERT


def _asked_instead(denial: str) -> str | None:
    """What a denial asks for, as a habit: "No more essays, keep it short" gives "I always keep it short"."""
    clauses = (match for match in _CLAUSE.finditer(denial.lower()) if match[2] in word_list(VERBS))
    asked = next((match[1] for match in clauses if not _CALLS_OFF.search(match[1])), None)
    return f"I always {asked}." if asked and not _RETRACTS.search(denial) else None


def _is_guessed_external(signal: Signal, chances: Floats) -> bool:
    sure = signal.force or signal.typed or chances[list(Provenance).index(Provenance.EXTERNAL)] >= _SURELY_REPORTED
    return signal.provenance is Provenance.EXTERNAL and not sure


def _is_denied(principle: Principle, held: list[Signal]) -> bool:
    return any(link.principle == principle.key and link.stance is Stance.DENY for s in held for link in s.links)
