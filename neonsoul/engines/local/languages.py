"""Whether a passage is in a language that the trained parts know: English or Chinese."""

import re

from neonsoul.core.text import is_cjk
from neonsoul.engines.local.masking import is_common

_KANA = re.compile("[\u3040-\u30ff]")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\uac00-\ud7af]")
_LOWER_CASE_WORD = re.compile(r"(?<!\S)[a-zß-ɏḀ-ỿ]{3,}(?=[.,;:!?]?(?!\S))")
_PHRASE = re.compile(r"(?<!\S)(?:[a-zß-ɏḀ-ỿ]+ ){2}[a-zß-ɏḀ-ỿ]")
_ENGLISH = re.compile(r"\b(?:the|and|of|with|that|not|was|from|this|you|it|are|vs)\b|\w(?:ing|tions?|ed)\b|[=→`]")


def is_english(text: str) -> bool:
    return not is_cjk(text) and is_known_language(text)


def is_known_language(text: str) -> bool:
    """In Latin script, a text is foreign if it runs as a phrase, with few English words and no English grammar."""
    if len(_KANA.findall(text)) >= 3 or 4 * len(_OTHER_SCRIPT.findall(text)) > len(text):
        return False
    if is_cjk(text) or not _PHRASE.search(text) or _ENGLISH.search(text):
        return True
    found = _LOWER_CASE_WORD.findall(text)
    return len(found) < 3 or 3 * sum(map(is_common, found)) >= len(found)
