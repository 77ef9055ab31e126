"""How a signal bears on the value that it is about."""

import re

from neonsoul.core.evidence import Signal
from neonsoul.core.vocabulary import Provenance, Stance
from neonsoul.engines.local.senses import Floats
from neonsoul.engines.local.sentences import verbs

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


def stance_of(signal: Signal, odds: Floats, *, disputed: bool = False) -> Stance:
    """The reader alone takes many a refusal for a denial, so it needs a cue: words that call a thing off, words that
    retract, or a principle that another signal has already `disputed`.
    """
    asserts, questions, denies = odds.tolist()
    cues = sum(bool(cue.search(signal.text)) for cue in (_CALLS_OFF, _RETRACTS))
    unaided = 0.02 if "now on" in signal.text else 0.25  # the corpus has that phrase almost only in denials
    denied = denies * (unaided, 15, 150)[max(cues, disputed)] > asserts + questions and not _WITHOUT.search(signal.text)
    if denied and signal.provenance is Provenance.EXTERNAL:
        return Stance.DENY
    return Stance.QUESTION if questions > 1.5 * asserts else Stance.ASSERT


def asked_instead(denial: str) -> str | None:
    """What a denial asks for, as a habit: "No more essays, keep it short" gives "I always keep it short"."""
    clauses = (match for match in _CLAUSE.finditer(denial.lower()) if match[2] in verbs())
    asked = next((match[1] for match in clauses if not _CALLS_OFF.search(match[1])), None)
    return f"I always {asked}." if asked and not _RETRACTS.search(denial) else None
