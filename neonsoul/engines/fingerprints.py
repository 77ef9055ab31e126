"""Recognises a forgotten thing. This runs on this machine whatever the engine, so the thing is sent nowhere."""

import re
from collections.abc import Sequence

import numpy as np

from neonsoul.core.progress import Progress
from neonsoul.core.sentences import sentences_in
from neonsoul.engines.local.rows import Floats
from neonsoul.engines.models import MINILM
from neonsoul.store.fingerprints import Fingerprint, hashed_stems

_FRAME = re.compile(r"^(?:User(?:'s aim:| dislikes:| responds well to:)? |says |(?:Fact|Decided|Open|Closed): )+|[“”]")


def fingerprint_of(text: str, reach: float, progress: Progress) -> Fingerprint:
    vector = _vectors([text], progress)[0].astype("<f2").tobytes()
    return Fingerprint(vector, sorted(hashed_stems(_FRAME.sub("", text))), reach)


def recognised(prints: Sequence[Fingerprint], texts: Sequence[str], progress: Progress) -> set[str]:
    """The texts in which any sentence is about a forgotten thing."""
    pairs = [(text, sentence) for text in dict.fromkeys(texts) for sentence in sentences_in(text.replace("” ", "”. "))]
    if not prints or not pairs:
        return set()
    known = np.array([np.frombuffer(one.vector, "<f2") for one in prints], np.float32)
    reaches = np.array([one.reach for one in prints])
    near = np.flatnonzero((_vectors([sentence for _, sentence in pairs], progress) @ known.T >= reaches).any(1))
    hashed = {text: hashed_stems(text) for text in texts}
    same_words = {text for text in texts if any(t.stems and hashed[text].issuperset(t.stems) for t in prints)}
    return same_words | {pairs[number][0] for number in near}


def _vectors(texts: Sequence[str], progress: Progress) -> Floats:
    from neonsoul.engines.local.embedder import sentence_vectors

    return sentence_vectors(MINILM, [_FRAME.sub("", text) for text in texts], progress)[1]
