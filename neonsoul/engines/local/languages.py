"""Whether a passage is in a language that the trained parts know: English or Chinese."""

import re

from neonsoul.core.text import is_cjk, words
from neonsoul.engines.local.masking import common_words

_KANA = re.compile("[\u3040-\u30ff]")
_OTHER_SCRIPT = re.compile("[\u0400-\u1dff\uac00-\ud7af]")
# Small words of Spanish, Portuguese, French, Italian, German, Dutch, Polish, Turkish and Indonesian.
_SMALL_WORDS = frozenset(
    re.findall(
        r"\w+",
        """el la los las que de del una por para con es lo se não uma com os ao le les des je est pas une du il che
        di non per gli della der das und ich nicht ist zu mit den ein eine het een ik niet dat nie się że jest
        bir ve bu için yang dan tidak saya""",
    )
)


def is_english(text: str) -> bool:
    return not is_cjk(text) and is_known_language(text)


def is_known_language(text: str) -> bool:
    if len(_KANA.findall(text)) >= 3 or 4 * len(_OTHER_SCRIPT.findall(text)) > len(text):
        return False
    found = words(text)
    small = len(_SMALL_WORDS.intersection(found))
    return small < 2 or 8 * small < len(found) or 2 * sum(word in common_words() for word in found) > len(found)
