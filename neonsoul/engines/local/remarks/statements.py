"""A sentence as the ledger puts it: "prefers tea", "being called boss". Only its frame and its pronouns are changed.

That takes English grammar. Any other sentence of the user's is quoted, and a line of a note stands as it is.
"""

import re

from neonsoul.core.text import CJK
from neonsoul.core.vocabulary import FileRole
from neonsoul.engines.cues import OF_THE_USER, mentions_user, without_filler
from neonsoul.engines.local.lexicon import VERBS, is_common, word_list
from neonsoul.engines.observer import OWNER, RemarkKind
from neonsoul.sources.layout import role_of

_ADVERBS = r"((?:(?:always|usually|never|often|only|really|generally|just|still|much|strongly|also|absolutely) )*)"
_FIRST_PERSON = re.compile(rf"i {_ADVERBS}([a-z']+) (.+)", re.IGNORECASE)
_SUBJECT = re.compile(
    rf"(?:{OWNER}|(?:the )?(?:user|owner)|s?he|they) (?=[a-z])|(?:{OWNER}|用户|主人) ?(?=(?!的)[{CJK}])", re.IGNORECASE
)
_LASTING = r"(?:please|pls|always|just|from now on|going forward|in (?:the )?future|as a rule|every time|ever)"
_AROUND_AN_ORDER = re.compile(rf"^(?:{_LASTING},? )+|(?:,? {_LASTING})+$", re.IGNORECASE)
_OBJECT_OF = {  # what is left names the thing itself
    RemarkKind.LIKE: r"(?:prefers?|likes?|loves?|wants?|appreciates?|values?|expects?) (?!to |you |it )",
    RemarkKind.DISLIKE: r"(?:hates?|dislikes?|can(?:'t|not) stand|do(?:es)?(?:n't| not) (?:like|want)"
    r"|never wants?|no(?: more)?|stop) (?!to |you |it |need )",
    RemarkKind.DRIVE: r"(?:my )?(?:long[- ]term )?(?:goal|aim|dream)s?(?: is|:) (?!to )",
}
_BEFORE_A_VERB = {
    RemarkKind.LIKE: r"(?:(?:want|need|would like) you to )?",
    RemarkKind.DISLIKE: r"(?:never|don'?t|do not)(?: ever)? ",
    RemarkKind.DRIVE: r"(?:wants?|hopes?|aims?|(?:am|is) trying|(?:my )?(?:goal|aim|dream)(?: is|:)) to ",
}
_A_FEELING = re.compile(r"(?:\w+ly )?(?:does|is|has|gets|[a-z]+(?:s|ed))\b(?!:)|不?喜欢|讨厌|反感", re.IGNORECASE)
_A_RULE = re.compile(r"(?:always|never) [a-z]+(?<!s)(?<!ed)(?<!ing) ", re.IGNORECASE)  # a habit is "always waters"
_AN_AIM = re.compile(r"goal|\baim|dream|priorit|目标|目標|цел[ьи]|ziel|objeti|objectif|목표", re.IGNORECASE)
_POINTS_BACK = re.compile(r"\b(?:wants?|hates?|update) (?:that|this|those) (?:to|in|as|done)\b", re.IGNORECASE)
_IRREGULAR = {"am": "is", "have": "has", "do": "does", "don't": "doesn't", "go": "goes"}
_MODALS = {"can", "can't", "cannot", "will", "won't", "would"}
_MORE_VERBS = {"hate", "love", "like", "want", "tend", "prefer", "be", "do", "have"}
_THEY = {"i": "they", "me": "them", "my": "their", "mine": "theirs", "myself": "themself", "i'm": "they're"}
_THEY |= {"i've": "they've", "i'd": "they'd", "i'll": "they'll", "your": "its"}
_PRONOUN = re.compile(r"\b(?:i(?:'[a-z]+)?|me|my|mine|myself|your)\b(?![./-]\w)", re.IGNORECASE)
_HARD_TO_TURN = re.compile(r"\b(?:but|then|you|we|our|am|was|please)\b|[?;\"“”`]|[.!] ", re.IGNORECASE)
_NEXT_CLAUSE = re.compile(r"(?:,|\band|\bor) (?:just |always |never |don'?t )?([a-z']+)", re.IGNORECASE)
_OWN_VERB = re.compile(r"(?: \S+){0,3} (?:is|are|go|goes|should|must|stays?|needs?|belongs?|comes?|gets?|ha(?:s|ve))\b")
_DOUBLES = re.compile(r"(?:^[^aeiou]*[aeiou]|(?:comm|subm|om|adm)i|(?:pre|re)fe|forge|begi|forma)[^aeiouwxy]$")


def points_back(text: str) -> bool:
    """Whether what is wanted is only "that"."""
    return bool(_POINTS_BACK.search(text))


def entry_of_note(text: str, kind: RemarkKind, place: str) -> tuple[RemarkKind, str] | None:
    """A note's line as its kind and its statement, or None if it is not surely about the user.

    It becomes a like, a dislike or an aim only if its own words say so. Otherwise it stands whole, and so stays true.
    """
    text = text.replace("’", "'").rstrip(".。")
    subject, parts = _SUBJECT.match(text), place.replace("/", " ").split(" > ")
    in_profile = OWNER in place or mentions_user(place) or any(role_of(part, "") is FileRole.PROFILE for part in parts)
    if not (subject or in_profile) or text.count('"') % 2:
        return None
    if text.startswith(("I ", "I'")) and role_of(parts[0], "") is not FileRole.PROFILE:  # the agent, of itself
        return None
    if kind not in OF_THE_USER:
        return kind, text
    line = text[subject.end() :] if subject else text
    is_wish = kind in (RemarkKind.LIKE, RemarkKind.DISLIKE)
    for shown in (RemarkKind.DISLIKE, RemarkKind.LIKE) if is_wish else (kind,):
        if thing := _thing_in(line, shown):
            return shown, thing
    if kind is RemarkKind.DRIVE and _AN_AIM.search(f"{line} {parts[-1]}"):
        return kind, _uncapitalised(line)
    is_order = _is_verb(line.partition(" ")[0]) or _A_RULE.match(line) or (is_wish and not _A_FEELING.match(line))
    if is_order and not subject:
        return RemarkKind.LIKE, line  # an order, which the user wants followed
    return RemarkKind.TASTE if is_wish or kind is RemarkKind.DRIVE else kind, _uncapitalised(line)


def statement_of(text: str, kind: RemarkKind) -> str:
    text = without_filler(text).replace("’", "'")
    if kind not in (*OF_THE_USER, RemarkKind.NONE):
        return text
    bare = _AROUND_AN_ORDER.sub("", text.rstrip(".!")) if kind in _OBJECT_OF else text.rstrip(".!")
    if not _HARD_TO_TURN.search(bare) and (turned := _thing_in(bare, kind) or _third_person(bare, kind)):
        return _PRONOUN.sub(lambda word: _THEY.get(word[0].lower(), word[0]), turned)
    return f"“{text}”" if kind in (RemarkKind.LIKE, RemarkKind.DISLIKE) else f"says “{text}”"


def _thing_in(text: str, kind: RemarkKind) -> str:
    """What is liked, disliked or aimed at, if the sentence names only that."""
    if (
        kind not in _OBJECT_OF
        or re.search("[:：—]", text.removeprefix("Goal:"))
        or any(map(_is_verb, _NEXT_CLAUSE.findall(text)))
    ):
        return ""
    if frame := re.match(rf"(?:i )?{_ADVERBS}{_OBJECT_OF[kind]}", text, re.IGNORECASE):
        rest = text[frame.end() :]
        is_one_sided = kind is not RemarkKind.DISLIKE or not re.search("[,:—–]| - ", rest)
        return rest if is_one_sided and "never" not in frame[1].lower() else ""
    order = re.match(rf"(?:i )?{_BEFORE_A_VERB[kind]}([a-z]+)( .+)", text, re.IGNORECASE)
    if (
        not order
        or not _is_verb(order[1])
        or (kind is RemarkKind.LIKE and text[:2].lower() == "i " and "you to" not in text)
    ):
        return ""
    if kind is RemarkKind.LIKE and (
        _OWN_VERB.match(order[2]) or order[2].lower().startswith(" not ")
    ):  # the first word was a noun, as in "Test files go here"
        return ""
    return "" if kind is RemarkKind.DISLIKE and "," in order[2] else _gerund(order[1].lower()) + order[2]


def _third_person(text: str, kind: RemarkKind) -> str:
    own = _FIRST_PERSON.fullmatch(re.sub(r"^i'm ", "i am ", text, flags=re.IGNORECASE))
    if not own or kind in (RemarkKind.LIKE, RemarkKind.DISLIKE) or any(map(_is_verb, _NEXT_CLAUSE.findall(own[3]))):
        return ""
    verb = own[2].lower()
    if verb in _IRREGULAR or verb in _MODALS:
        verb = _IRREGULAR.get(verb, verb)
    elif _is_verb(verb):
        verb = re.sub(r"(?<=[^aeiou])y$", "ie", verb) + ("es" if verb.endswith(("s", "sh", "ch", "x")) else "s")
    else:
        return ""
    return f"{own[1].lower()}{verb} {own[3]}"


def _is_verb(word: str) -> bool:
    return word.lower() in _MORE_VERBS or word.lower() in word_list(VERBS)


def _gerund(verb: str) -> str:
    if _DOUBLES.search(verb):
        return f"{verb}{verb[-1]}ing"
    return re.sub(r"(?<=\w[^e])e$", "", verb) + "ing"


def _uncapitalised(text: str) -> str:
    """Only an everyday first word, which is no name."""
    first = text.partition(" ")[0].lower()
    return text[0].lower() + text[1:] if is_common(first) and text[1:2].islower() else text
