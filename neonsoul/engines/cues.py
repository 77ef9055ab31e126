"""What the words of a user's sentence tell: its scope, its feeling, and the detail and tone that it asks for.

Hooks import this module, so it uses no model and no word list.
"""

import re

from neonsoul.engines.observer import Detail, RemarkKind

OF_THE_USER = (RemarkKind.DISLIKE, RemarkKind.LIKE, RemarkKind.TASTE, RemarkKind.HABIT, RemarkKind.DRIVE)
_LESS = (
    r"short(?:er)?|brief(?:er|ly)?|brevity|concise|terse|succinct|tl;?dr|one[- ]liners?|to the point"
    r"|简短|简洁|短一?点|精简"
)
_MORE = (
    r"long(?:er)? (?:answers|replies|explanations|messages|responses|version)|lengthy|verbose|wordy|essays?"
    r"|walls? of text|(?:more|full|all the|much|every) details?|detailed|thorough|in[- ]depth|reasoning"
    r"|step[- ]by[- ]step|详细|啰嗦|长篇|展开"
)
_AMOUNT = re.compile(rf"(?<![a-z])(?:(?P<low>{_LESS})|{_MORE})(?![a-z])", re.IGNORECASE)
_OF_REPLIES = re.compile(r"answer|repl(?:y|ies)|respons|explan|回答|回复|解释", re.IGNORECASE)
_TONES = {
    "direct": r"direct|blunt(?:ly)?|straight (?:with|answer)|frank(?:ly)?|sugar-?coat\w*|直接|直说",
    "formal": r"formal(?:ly)?|正式",
    "casual": r"casual(?:ly)?|informal|随意|口语",
    "gentle": r"gentle|gently|warm(?:er)?|encouraging|温和|温柔",
    "socratic": r"socratic|hints?|quiz me|启发",
    "playful": r"playful|jokes?|humou?r|banter|幽默|玩笑",
}
_AGAINST = re.compile(
    r"\b(?:no|not|never|stop|quit|skip|drop|without|less|too|hate|spare|enough)\b|n't|dont|别|不|太|少", re.I
)
_TURN = re.compile(r"\bbut (?:now|these days|lately|from now|actually)|但现在|不过现在", re.IGNORECASE)
_SLIGHT_FEELING = 0.25  # a valence
_FEELINGS = {
    "anxious": r"anxi|nervous|worr|scared|afraid|panic|dread|stress|terrif|焦虑|担心|害怕|紧张",
    "frustrated": r"frustrat|annoy|ugh\b|sick of|fed up|furious|angry|again\b|烦|气死",
    "sad": r"\bsad|\bmiss\b|grie[fv]|lonely|cried|crying|难过|伤心",
    "grateful": r"thank|grateful|appreciate|lifesaver|谢",
}
_FILLER = re.compile(
    r"(?:(?:and|also|oh|ok(?:ay)?|so|but|btw|by the way|fyi|honestly|look|plus)[,:]? )+|(?:另外|对了|还有)[，,]?", re.I
)
_HERE = re.compile(
    r"\b(?:(?:this|that|our|my) (?:repo\w*|project|code ?base|service|app|package|module|team|client)|here)\b"
    r"|\bthe (?:(?-i:[A-Z][a-z]+ [a-z]{3})|(?!whole|entire|full|same)\w+ (?:service|module|repo|endpoint|cluster)\b)"
    r"|[这本]个?(?:项目|仓库)",
    re.IGNORECASE,
)
_ANYWHERE = re.compile(
    r"\b(?:(?:any|every|all(?: of)?(?: my)?|whatever|whichever|which) (?:repo|project|code ?base)\w*"
    r"|not (?:just|only))\b|(?:所有|任何|每个|哪个)的?项目",
    re.IGNORECASE,
)
_PERMITS = re.compile(
    r"\b(?:(?:never|don'?t|do not|stop|needn't|not? (?:have|need) to) (?:\w+ )?(?:ask|confirm|check with|wait)"
    r"|without (?:asking|checking|confirm|my |approval|permission)"
    r"|you (?:can|may|are (?:allowed|free))\b(?!'t| not)"
    r"|feel free|go ahead)|不[用必要]再?[问确]|可以直接|无需确认",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\b(?:never|don'?t|do not|no)\b.*\bwithout\b", re.IGNORECASE)
_USER_WORDS = re.compile(r"\b(?:user|owner|boss|my human)\b|用户|主人|老板|ユーザー|사용자|пользовател|usu[aá]ri", re.I)
_SELF = re.compile(r".{0,22}?(?:\b(?:i|i'?m|i'?ve|my|me)\b|我(?!们))", re.IGNORECASE)


def holds_everywhere(text: str, kind: RemarkKind) -> bool:
    """By its words alone. In doubt it does not, so that one project's affairs stay out of another."""
    if kind in (RemarkKind.THREAD, RemarkKind.DONE, RemarkKind.PERSON):
        return False
    personal = kind in OF_THE_USER or (kind is RemarkKind.FACT and bool(_SELF.match(text)))
    return names_every_project(text) or (personal and not names_the_project(text) and not permits(text))


def mentions_user(text: str) -> bool:
    return bool(_USER_WORDS.search(text))


def names_every_project(text: str) -> bool:
    return bool(_ANYWHERE.search(text))


def names_the_project(text: str) -> bool:
    return bool(_HERE.search(text))


def permits(text: str) -> bool:
    """Whether it plainly lets the agent act without asking."""
    text = text.replace("’", "'")
    return bool(_PERMITS.search(text)) and not _FORBIDS.search(text)


def detail_of(text: str, kind: RemarkKind) -> Detail:
    text = _TURN.split(text)[-1]
    of_replies = kind in (RemarkKind.LIKE, RemarkKind.DISLIKE) or (
        kind is RemarkKind.TASTE and _OF_REPLIES.search(text)
    )
    if not of_replies or not (match := _AMOUNT.search(text)):
        return ""
    return "low" if bool(match["low"]) != _unwanted(text, match.start(), kind) else "high"


def tone_of(text: str, kind: RemarkKind) -> str:
    for tone, pattern in _TONES.items() if kind in (RemarkKind.LIKE, RemarkKind.DISLIKE) else ():
        match = re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", text, re.IGNORECASE)
        if match and _unwanted(text, match.start(), kind) == match[0].lower().startswith("sugar"):
            return tone
    return ""


def feeling_of(text: str, valence: float) -> str:
    fitting = ["grateful"] if valence > 0 else ["anxious", "frustrated", "sad"]
    if abs(valence) < _SLIGHT_FEELING:
        return "neutral"
    named = (feeling for feeling in fitting if re.search(_FEELINGS[feeling], text, re.IGNORECASE))
    return next(named, "pleased" if valence > 0 else "displeased")


def without_filler(text: str) -> str:
    return (text[match.end() :] if (match := _FILLER.match(text)) else text) or text


def _unwanted(text: str, position: int, kind: RemarkKind) -> bool:
    """Whether the word at the position names what the user is against."""
    *earlier, clause = re.split(r"[,;，；—]", text[:position])
    return bool(_AGAINST.search(clause)) or (kind is RemarkKind.DISLIKE and not any(map(_AGAINST.search, earlier)))
