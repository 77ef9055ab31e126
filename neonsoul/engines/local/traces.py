"""Knowing a forgotten thing again. Whatever the engine, this runs on this machine, so the thing is sent nowhere."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neonsoul.core.progress import Progress
from neonsoul.core.sentences import sentences_in
from neonsoul.store.fingerprints import Fingerprint, hashed_stems

_FRAME = re.compile(r"^(?:User(?:'s aim:| dislikes:| responds well to:)? |says |(?:Fact|Decided|Open|Closed): )+|[“”]")


def trace_of(text: str, reach: float, progress: Progress) -> Fingerprint:
    vector = _vectors([text], progress)[0].astype("<f2").tobytes()
    return Fingerprint(vector, sorted(hashed_stems(_FRAME.sub("", text))), reach)


def recognised(traces: Sequence[Fingerprint], texts: Sequence[str], progress: Progress) -> set[str]:
    """The texts in which any sentence is about a forgotten thing."""
    parts = [(text, part) for text in dict.fromkeys(texts) for part in sentences_in(text.replace("” ", "”. "))]
    if not traces or not parts:
        return set()
    known = np.array([np.frombuffer(trace.vector, "<f2") for trace in traces], np.float32)
    reaches = np.array([trace.reach for trace in traces])
    near = np.flatnonzero((_vectors([part for _, part in parts], progress) @ known.T >= reaches).any(1))
    found = {parts[number][0] for number in near}
    hashed = {text: hashed_stems(text) for text in texts}
    return found | {text for text in texts if any(t.stems and hashed[text].issuperset(t.stems) for t in traces)}


def _vectors(texts: Sequence[str], progress: Progress) -> NDArray[np.float32]:
    from neonsoul.engines.local.parts import MULTILINGUAL
    from neonsoul.engines.local.plain import plain_vectors

    return plain_vectors(MULTILINGUAL, [_FRAME.sub("", text) for text in texts], progress)[:, 1]
