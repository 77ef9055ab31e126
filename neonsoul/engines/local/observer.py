"""What a user's sentences show, and how their claims bear on each other, for the ledger and persona memory."""

import re
from collections.abc import Sequence

import numpy as np

from neonsoul.core.progress import Progress
from neonsoul.core.text import clip, stems, terms, word_count, words
from neonsoul.engines.cues import OF_THE_USER, detail_of, feeling_of, holds_everywhere, tone_of, without_filler
from neonsoul.engines.local.lexicon import VERBS, is_common, word_list
from neonsoul.engines.local.rows import Floats, batches, load_arrays
from neonsoul.engines.local.screen import value_features
from neonsoul.engines.models import E5, MINILM, WEIGHTS
from neonsoul.engines.observer import Claim, Observed, Relation, Remark, RemarkKind, Sentence

REMARK_MODEL = WEIGHTS / "remarks.safetensors"
REMARK_BUCKETS = 2048
_BATCH = 4096
_NOTHING, _NOTHING_IF_SETTLED = 0.65, 0.15  # the weight of "nothing lasting", and where the words say otherwise
_KEPT, _KEPT_IF_CHANGE = 0.6, 0.3  # a weak remark may still turn out to reverse or close something
_DOUBT = 0.2  # the probability that it is about the project rather than the person
_MARKED_FEELING = 0.45  # a valence
_FAMILIES = (
    OF_THE_USER,
    (RemarkKind.DECISION, RemarkKind.FACT, RemarkKind.PERSON),
    (RemarkKind.THREAD,),
    (RemarkKind.DONE,),
)  # easily confused
_LONGEST = 300  # characters of a statement
_SETTLED = re.compile(
    r"\b(?:(?:we|i)(?:'ve| have)? (?:decided|chose|agreed|settled)|decision:|from now on|going forward|change of plan"
    r"|(?:scrap|scratch) that\b.*\binstead)|决定",
    re.IGNORECASE,
)
_RULE = re.compile(
    r"(?:in this \w+,? )?(?:please )?(?:always|never) (?!mind|been|seen|heard|had|\w+ed\b)\w+ .*[^?]$", re.I
)
_FIRST_PERSON = re.compile(
    r"i((?: (?:always|usually|never|often|only|really|generally|just|still|much))*) ([a-z']+) (.*)", re.IGNORECASE
)
_IRREGULAR = {"am": "is", "have": "has", "do": "does", "don't": "doesn't", "go": "goes"}
_MODALS = {"can", "can't", "cannot", "will", "won't", "would"}
_THEY = {
    "i": "they",
    "me": "them",
    "my": "their",
    "mine": "theirs",
    "myself": "themself",
    "i'm": "they're",
    "i've": "they've",
}
_HARD_TO_TURN = re.compile(r"\b(?:and|but|then|or|you|your|we|our|am|was|i'[dl]\w*)\b|[.?;]", re.IGNORECASE)

_SAME, _OPPOSED = 0.72, 0.5  # cosines between two claims
_CLOSES, _CHANGES = 0.5, 0.55  # nearness: the cosine, and more for each word in common
_PER_WORD, _MOST_WORDS = 0.12, 3
_ACROSS_KINDS = 0.15  # further nearness that a change needs between claims of two kinds
_CHANGE = re.compile(
    r"\b(?:instead|any ?more|no longer|after all|used to|these days|changed? (?:my|our|of) (?:mind|plan|heart)s?"
    r"|switch\w*|dropp?\w*|ditch\w*|scrap\w*|scratch|replac\w*|revert\w*|revers\w*|abandon\w*|retir\w*"
    r"|back to|take (?:it |that )?back|mov\w+ (?:off|away|from|to)|(?:is|are|'s) (?:out|dead|off|gone|over)"
    r"|was (?:too|a mistake|wrong)|from \S+ to|now|forget|too \w+, so)\b"
    r"|改[成为用回]|换[成回]|不再|不用.{0,12}了|放弃|作废|取消",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"(?:\b(?:no|not|never|stop|quit|without|hates?|dislikes?|dont|cant)\b|n't|别|不要|不喜欢|讨厌)([^,;.，。；]*)",
    re.IGNORECASE,
)
_FRAME = re.compile(r"^says |[“”]")
_EMPTY_STEMS = stems(
    "use using uses want wants like likes prefer please always never now make get go keep every one say all"
)


class LocalObserver:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def observe(self, talks: Sequence[tuple[Sequence[Sentence], Sequence[str]]]) -> list[Observed]:
        said = [sentence for sentences, _ in talks for sentence in sentences if word_count(sentence.text) > 2]
        remarks: dict[str, Remark | None] = {}
        for batch in batches(said, _BATCH):
            model = load_arrays(REMARK_MODEL)
            weights = model["weights"] * model["rows"][:, None] * model["columns"]
            scores = remark_features([sentence.text for sentence in batch], self._progress) @ weights.T + model["bias"]
            remarks |= {sentence.key: _remark(sentence, row) for sentence, row in zip(batch, scores, strict=True)}
        return [Observed(tuple(r for s in sentences if (r := remarks.get(s.key)))) for sentences, _ in talks]

    def relate(self, lists: Sequence[tuple[Sequence[Claim], int]]) -> list[list[Relation]]:
        return [_relations(claims, first, self._progress) for claims, first in lists]


def remark_features(texts: Sequence[str], progress: Progress) -> Floats:
    """The input of the linear remark model: two sentence vectors, and hashed words."""
    from neonsoul.engines.local.embedder import sentence_vectors

    hashed = np.zeros((len(texts), REMARK_BUCKETS), np.float32)
    for row, features in zip(hashed, map(value_features, texts), strict=True):
        row[np.array(list(features)) % REMARK_BUCKETS] = list(features.values())
    return np.hstack([*sentence_vectors(E5, texts, progress), hashed])


def _remark(sentence: Sentence, scores: Floats) -> Remark | None:
    """`scores` holds a logit for each kind, and then the valence."""
    text, valence, raised = sentence.text, float(scores[-1].clip(-1, 1)), np.exp(scores[:-1] - scores[:-1].max())
    chance = dict(zip(RemarkKind, (raised / raised.sum()).tolist(), strict=True))
    family = max(_FAMILIES, key=lambda kinds: sum(chance[kind] for kind in kinds))
    kind, lasting, asks = max(family, key=chance.__getitem__), 1 - chance[RemarkKind.NONE], text.endswith(("?", "？"))
    weight = _NOTHING_IF_SETTLED if (_SETTLED.search(text) or _RULE.match(text)) and not asks else _NOTHING
    confidence = lasting / (lasting + weight * chance[RemarkKind.NONE])
    if _RULE.match(text) and kind not in (RemarkKind.THREAD, RemarkKind.DONE):
        confidence = max(confidence, _KEPT)
    if confidence < (_KEPT_IF_CHANGE if (kind is RemarkKind.DONE or _CHANGE.search(text)) and not asks else _KEPT):
        if abs(valence) < _MARKED_FEELING:
            return None
        kind = RemarkKind.NONE
    doubtful = chance[RemarkKind.DECISION] + chance[RemarkKind.THREAD] > _DOUBT * lasting
    return Remark(
        sentence.key,
        kind,
        clip(_statement(text, kind), _LONGEST),
        round(valence, 2),
        feeling_of(text, valence),
        _topic(text),
        detail_of(text, kind),
        tone_of(text, kind),
        confidence=round(confidence, 2),
        everywhere=holds_everywhere(text, kind, doubtful=doubtful),
    )


def _topic(text: str) -> str:
    """The text's most particular word: one outside the everyday ones, or else the longest."""

    def rank(term: str) -> tuple[bool, bool, int]:
        return len(term) > 3 and not is_common(term), not term.endswith(("ly", "ing", "ed")), len(term)

    return max((term for term in terms(text) if not term.isdigit()), key=rank, default="")


def _statement(text: str, kind: RemarkKind) -> str:
    """In the third person where that takes only a verb's ending and the pronouns. Otherwise the user's own words."""
    text = without_filler(text).replace("’", "'")
    own = _FIRST_PERSON.fullmatch(text.rstrip(".!"))
    if kind not in (*OF_THE_USER, RemarkKind.NONE):
        return text
    if kind in (RemarkKind.LIKE, RemarkKind.DISLIKE):
        return f"“{text}”"
    if not own or _HARD_TO_TURN.search(own[3]) or not (verb := _third_person(own[2].lower())):
        return f"says “{text}”"
    return f"{own[1].lower()} {verb} {' '.join(_THEY.get(word.lower(), word) for word in own[3].split())}".strip()


def _third_person(verb: str) -> str | None:
    if verb in _IRREGULAR or verb in _MODALS:
        return _IRREGULAR.get(verb, verb)
    if verb not in {"hate", "love", "like", "want", "tend", *word_list(VERBS)}:
        return None
    return re.sub(r"(?<=[^aeiou])y$", "ie", verb) + ("es" if verb.endswith(("s", "sh", "ch", "x")) else "s")


def _relations(claims: Sequence[Claim], first: int, progress: Progress) -> list[Relation]:
    """Which claims, from `first` on, repeat, reverse or close earlier ones."""
    if first >= len(claims) or len(claims) < 2:
        return []
    from neonsoul.engines.local.embedder import sentence_vectors

    texts = [_FRAME.sub("", claim.text) for claim in claims]
    _, vectors = sentence_vectors(MINILM, texts, progress)
    about = [stems(text) - _EMPTY_STEMS for text in texts]
    relations: list[Relation] = []
    for later in range(first, len(claims)):
        gone, cosines = {r.earlier for r in relations if r.reverses}, (vectors[:later] @ vectors[later]).tolist()
        rivals = [n for n in range(later) if n not in gone and _comparable(claims[n].kind, claims[later])]
        if detail := claims[later].detail:
            relations += [Relation(later, n, True) for n in rivals if claims[n].detail not in ("", detail)]
            rivals = [n for n in rivals if claims[n].detail in ("", detail)]
        if rivals:
            shared = {n: min(len(about[n] & about[later]), _MOST_WORDS) for n in rivals}
            near, best = max((cosines[n] + _PER_WORD * shared[n], n) for n in rivals)
            if (verdict := _reverses(claims[best], claims[later], cosines[best], near)) is not None:
                relations.append(Relation(later, best, verdict))
    return relations


def _comparable(earlier: RemarkKind, claim: Claim) -> bool:
    if earlier is RemarkKind.DECISION and claim.kind is not RemarkKind.DONE and _CHANGE.search(claim.text):
        return True  # the kind of a reversal is often misjudged
    later = claim.kind
    if RemarkKind.THREAD in (earlier, later) or RemarkKind.DONE in (earlier, later):
        return earlier is RemarkKind.THREAD and later in (RemarkKind.THREAD, RemarkKind.DONE)
    return (earlier in OF_THE_USER) == (later in OF_THE_USER) or RemarkKind.TASTE in (earlier, later)


def _reverses(earlier: Claim, later: Claim, cosine: float, near: float) -> bool | None:
    """True if the later claim reverses or closes the earlier, False if it says the same, and otherwise None."""
    if later.kind is RemarkKind.DONE:
        return True if near >= _CLOSES else None
    if words(earlier.text) == words(later.text):
        return False
    (was_for, was_against), (is_for, is_against) = _sides(earlier.text), _sides(later.text)
    if cosine >= _OPPOSED and (_most_of(was_against, is_for) or _most_of(is_against, was_for)):
        return True
    if cosine >= _SAME and (is_for <= was_for or was_for <= is_for or later.kind in OF_THE_USER):
        numbers = [{word for word in words(claim.text) if word.isdigit()} for claim in (earlier, later)]
        return all(numbers) and numbers[0] != numbers[1]
    needed = _CHANGES if later.kind in (earlier.kind, RemarkKind.DECISION) else _CHANGES + _ACROSS_KINDS
    return True if near >= needed and earlier.kind is not RemarkKind.THREAD and _CHANGE.search(later.text) else None


def _sides(text: str) -> tuple[set[str], set[str]]:
    """The stems that it is for, and those that it is against."""
    against = stems(" ".join(_DENIED.findall(text))) - _EMPTY_STEMS
    return stems(_DENIED.sub(" ", text)) - _EMPTY_STEMS, against


def _most_of(some: set[str], others: set[str]) -> bool:
    return 2 * len(some & others) > len(some)
