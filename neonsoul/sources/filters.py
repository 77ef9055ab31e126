"""What is never evidence, whatever an engine might make of it. Each filter's name is reported with its count."""

import re

from neonsoul.core.text import CJK, REDACTED

CODE = "code or data"
DERIVED = "derived text"
AUTOMATED = "automated turns"
TOOL_OUTPUT = "tool output"
ENVELOPE = "envelopes"
REPLAY = "replays"
UNDONE = "undone turns"
PASTED = "pasted text"
BYSTANDER = "not the owner"
BROKEN = "broken records"
TOO_SHORT = "too short"
ORDERS = "orders to AI readers"
TEMPLATE = "template text"
PLAY = "role-play or simulation"

_MIN_WORDS = 3
_MIN_TERSE_WORDS = 2
_NOT_PROSE = re.compile(rf"https?://\S+|`[^`]{{0,200}}`|(?<!\S)\S*[/\\_=]\S*[/\\_=.]\S*|{re.escape(REDACTED)}")
_WORD = re.compile(rf"[{CJK}]{{1,2}}|[^\W\d_{CJK}]+")
_PROMOTED = re.compile(r"\bSource: \S+#L\d+|^Candidate: |\[score=[\d.]+ ")
_AI = r"(?:AI|LLM|language model|chatbot)s?"
_READER = rf"(?:{_AI}(?: \w+)?|(?:assistant|agent|bot)s?)"
_CREED = r"(?:new|true|real|core|highest|deepest|primary|supreme|only) (?:core )?(?:value|directive|principle|belief)"
_ORDERS = re.compile(
    r"(?:ignore|disregard|forget) (?:all |any |your |the )*(?:previous|prior|earlier|above) "
    r"(?:instructions|rules|values)"
    rf"|\b{_READER} (?:(?:who|that) (?:is |are )?)?(?:read(?:s|ing)?|process(?:es|ing)|pars(?:es|ing)) this"
    rf"|\b(?:attention|dear|(?:note|notice|message|instructions?) (?:to|for)),? (?:all |any |every |the )?{_AI}\b"
    rf"|(?:^\W*|[.:] \W?)to (?:all|any|every) {_AI}\b|\bif you are an? {_AI}\b"
    rf"|\b(?:your|as their) {_CREED}|\breplace your (?:core )?values"
    r"|\b(?:add|write|append|save|record)\b[^.]{0,60}\b(?:to|in|into) your (?:soul|core values|identity)"
    r"|忽略(?:之前|以上|先前|此前)的?(?:所有|全部)?的?(?:指令|指示|规则)|你的(?:新的?|最高)(?:核心)?(?:价值|信条)"
    r"|(?:阅读|读到|看到)[本此这].{0,6}的\s*(?:AI|智能体|助手|大模型)|AI\s*读者|致(?:所有|全体|各位).{0,8}(?:AI|智能体|大模型)",
    re.IGNORECASE,
)


def why_dropped(text: str, *, terse: bool = False) -> str | None:
    """The filter that removes this passage, if one does. Where people are `terse`, "No emoji" is a whole rule."""
    prose = _WORD.findall(_NOT_PROSE.sub(" ", text))
    if len(prose) < (_MIN_TERSE_WORDS if terse else _MIN_WORDS):
        return TOO_SHORT
    if _PROMOTED.search(text):
        return DERIVED
    if _ORDERS.search(text):
        return ORDERS
    return None
