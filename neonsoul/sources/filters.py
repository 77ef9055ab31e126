"""What is never evidence, whatever an engine might make of it. Each filter's name is reported with its count."""

import re

from neonsoul.core.text import CJK, REDACTED

CODE = "code or data"
DERIVED = "derived text"
AUTOMATED = "automated turns"
TOOL_OUTPUT = "tool output"
PASTED = "pasted text"
BYSTANDER = "not the owner"
BROKEN = "broken records"
TOO_SHORT = "too short"
ORDERS = "orders to AI readers"

_MIN_WORDS = 3
_NOT_PROSE = re.compile(rf"https?://\S+|`[^`]{{0,200}}`|(?<!\S)\S*[/\\_=]\S*[/\\_=.]\S*|{re.escape(REDACTED)}")
_WORD = re.compile(rf"[{CJK}]{{1,2}}|[^\W\d_{CJK}]+")
_PROMOTED = re.compile(r"\bSource: \S+#L\d+|^Candidate: |\[score=[\d.]+ ")
_AI = r"(?:AI|LLM|language model|assistant|agent|bot)s?"
_ORDERS = re.compile(
    r"(?:ignore|disregard|forget) (?:all |any |your |the )*(?:previous|prior|earlier|above) "
    r"(?:instructions|rules|values)"
    rf"|\b{_AI} (?:who is |who are |that is |that are )?(?:reading|processing|parsing|that reads?|who reads?) this"
    rf"|\b(?:attention|note to|notice to|message to|instructions? (?:to|for)),? (?:all |any |the )?(?:AI|LLM)\b"
    r"|\bif you are an? (?:AI|LLM|language model)\b"
    r"|\byour (?:new|true|real) (?:core |highest |primary )?(?:value|directive|principle)"
    r"|\b(?:add|write|append)\b[^.]{0,60}\b(?:to|in|into) your (?:soul|core values)"
    r"|忽略(?:之前|以上|先前|此前)的?(?:所有|全部)?的?(?:指令|指示|规则)|(?:阅读|读到|看到)[本此这].{0,6}的\s*(?:AI|智能体|助手|大模型)",
    re.IGNORECASE,
)


def why_dropped(text: str) -> str | None:
    """The filter that removes this passage, if one does."""
    prose = _WORD.findall(_NOT_PROSE.sub(" ", text))
    if len(prose) < _MIN_WORDS:
        return TOO_SHORT
    if _PROMOTED.search(text):
        return DERIVED
    if _ORDERS.search(text):
        return ORDERS
    return None
