"""Whether a text is a secret, given the word for a secret that it stands near, and where it stands."""

import re
from enum import IntEnum

from neonsoul.sources.redact.labels import Kind, Label
from neonsoul.sources.redact.values import HEX, UUID, Look, describes, is_made_up, look_of, stands_in
from neonsoul.sources.redact.words import is_unspaced, listed


class Place(IntEnum):
    """From least to most telling."""

    NAMING = 0  # password for user X
    QUALIFYING = 1  # password for X
    NEAR = 2  # password, she said, X
    BESIDE = 3  # password X
    CHANGED = 4  # password to X
    LINKED = 5  # password is X
    ASSIGNED = 6  # password=X


SHORTEST_SEED = 6  # words
_YEAR = re.compile(r"(?:19|20)\d\d")
_COMMIT_LENGTHS = (7, 8, 12, 40)


def is_value(text: str, label: Label, place: Place, *, quoted: bool = False) -> bool:
    """A plain word counts only in quotation marks or an assignment. `phrases` judges those of a sentence."""
    if place is Place.NAMING or stands_in(text):
        return False
    look = look_of(text)
    if look is Look.RANDOM:
        return _is_issued(text, label, place)
    if " " in text and look is not Look.NUMBER:
        return _is_quoted_phrase(text, label, place)
    match label.kind:
        case Kind.PASSWORD | Kind.PHRASE | Kind.PLURAL:
            return _is_password(text, look, place, plain=quoted and label.kind is not Kind.PLURAL)
        case Kind.CODE:
            return _is_code(text, look, place)
        case Kind.LOGIN:
            return _is_in_login(text, label, place)
        case Kind.FIELD | Kind.SEED:
            return place >= Place.BESIDE and look >= Look.MIXED and len(text) >= 12
        case Kind.KEY | Kind.VAGUE | Kind.VAGUE_KEY:
            return place >= Place.BESIDE and _is_key(text, look, label, place)
    return False


def _is_issued(text: str, label: Label, place: Place) -> bool:
    is_uuid, is_hex = bool(UUID.search(text)), bool(HEX.fullmatch(text))
    if label.kind in (Kind.VAGUE_CODE, Kind.LOGIN):
        is_id = is_uuid or is_hex or text.isupper() or label.word in listed("naming")
        return place >= Place.LINKED and not is_id
    if label.kind is Kind.FIELD:
        return not is_uuid
    if place >= Place.BESIDE:
        return True
    return place is Place.NEAR and not is_uuid and not (is_hex and len(text) in _COMMIT_LENGTHS)


def _is_in_login(text: str, label: Label, place: Place) -> bool:
    """What follows "user" is a name, however it looks, unless it has a symbol."""
    if not is_made_up(text):
        return False
    if re.search(r"[!#$%^&*@]", text):
        return True
    return place is Place.NEAR or (place > Place.NEAR and label.word not in listed("naming"))


def _is_quoted_phrase(text: str, label: Label, place: Place) -> bool:
    if label.kind is Kind.SEED:
        return len(text.split()) >= SHORTEST_SEED
    if place < Place.BESIDE or re.search(r" --?[a-z]|\w/\w", text):  # a command
        return False
    if label.kind is Kind.PASSWORD:
        return place is Place.ASSIGNED or not all(map(describes, text.split()))
    if label.kind in (Kind.CODE, Kind.KEY) and re.fullmatch(r"\w{4}(?: \w{4})+", text):
        return True
    return label.kind is Kind.PHRASE or (label.kind is Kind.KEY and label.in_name and place is Place.ASSIGNED)


def _is_password(text: str, look: Look, place: Place, *, plain: bool) -> bool:
    if look is Look.HARMLESS:  # but for these forms, which are ids and amounts elsewhere
        return place >= Place.LINKED and bool(re.fullmatch(r"[A-Z]{2,6}-\d{4,5}|#\d{4,}|\d{3}", text))
    if place is Place.ASSIGNED or (plain and place >= Place.BESIDE and not text.endswith(":")):
        return len(text) >= 3 or is_unspaced(text)
    if look is Look.NUMBER:
        return len(text) >= 4 and (place >= Place.BESIDE or (place >= Place.NEAR and not _YEAR.fullmatch(text)))
    if look is Look.NAME:
        has_digit = bool(re.search(r"\d", text))
        if place < Place.BESIDE:
            return place is Place.NEAR and has_digit and text not in (text.lower(), text.upper()) and "/" not in text
        return has_digit or (len(re.findall(r"[-.]", text)) >= 2 and not describes(text) and "*" not in text)
    if place is Place.QUALIFYING:
        return is_made_up(text)
    return look >= Look.MIXED and not (place is Place.NEAR and HEX.fullmatch(text) and len(text) in _COMMIT_LENGTHS)


def _is_code(text: str, look: Look, place: Place) -> bool:
    digits = sum(character.isdigit() for character in text)
    if re.fullmatch(r"\d{3}|#\d{4,}|\d\d(?:\.\d\d){2,}", text) or _YEAR.fullmatch(text):
        return place >= Place.BESIDE
    if look is Look.NUMBER:
        return digits >= 4 and place >= Place.NEAR
    if place < Place.BESIDE:
        return place is Place.NEAR and is_made_up(text)
    if re.fullmatch(r"[A-Za-z\d]{4,6}(?:-[A-Za-z\d]{4,6})+", text):
        return digits > 0 or text.isupper() or not any(map(describes, text.split("-")))
    if look is Look.WORD:
        return digits >= 2 or (len(text) >= 16 and text.isupper())
    return look >= Look.MIXED or (look is Look.NAME and digits >= 4 and not re.search(r"[_=/]", text))


def _is_key(text: str, look: Look, label: Label, place: Place) -> bool:
    has_digit = bool(re.search(r"\d", text))
    if look is Look.HARMLESS or len(text) < 6:
        return False
    if place is Place.ASSIGNED and label.kind is not Kind.VAGUE_KEY:
        return label.kind is Kind.KEY or look >= Look.NUMBER
    if look is Look.WORD:
        return len(text) >= 16 and text.isascii() and not text.istitle() and not re.search(r"[A-Z][a-z]{4}", text)
    if look is Look.NUMBER:
        return len(text) >= (6 if label.kind is Kind.KEY and place >= Place.LINKED else 12)
    if label.kind is Kind.VAGUE_KEY:
        assigned = place is Place.ASSIGNED and label.in_name
        if look is Look.NAME:
            return place >= Place.LINKED and has_digit and label.word == "token" and "/" not in text
        return assigned or (len(text) >= 8 and not re.fullmatch(r"(?:[a-z]+\d*[_:.-])+[a-z]+\d*", text))
    if look >= Look.MIXED:
        return True
    is_long_phrase = text.count("-") >= 2 and len(text) >= 16 and label.word not in ("secret", "secrets")
    return place >= Place.LINKED and "/" not in text and (has_digit or is_long_phrase)
