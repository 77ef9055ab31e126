"""Telling a secret of ordinary words ("is sunflower") from talk about a secret ("is stored in the vault")."""

import re
from collections.abc import Sequence
from itertools import takewhile

from neonsoul.sources.redact import words
from neonsoul.sources.redact.judging import SHORTEST_SEED, Place
from neonsoul.sources.redact.labels import Kind, Label
from neonsoul.sources.redact.tokens import Token
from neonsoul.sources.redact.values import Look, describes, look_of, stands_in

_LONGEST_QUALIFIER = {Kind.PASSWORD: 9, Kind.PHRASE: 14}  # tokens before the value, as in "for the guest network is"
_LONGEST_UNSPACED = 12  # characters
_SAME_CLAUSE = re.compile(r"[^.,;!?。，；！？]*$")
_MAKES_A_PLACE = re.compile(r"[里裡中上的]|に(?!変|し|設)|で(?!す)|の|から|에(?!요)|加密|管理|生成|模式")
_POLITE_ENDING = re.compile(r"(?:です|だよ?|입니다|이에요|예요|이야|이다|임)$")


def may_be_plain(line: str, label: Label, between: Sequence[Token], place: Place) -> bool:
    """Whether the sentence is built so that even an ordinary word, after the tokens `between`, is the secret."""
    if label.kind not in _LONGEST_QUALIFIER or len(between) > _LONGEST_QUALIFIER[label.kind]:
        return label.kind is Kind.SEED
    clause = _SAME_CLAUSE.search(line[max(0, label.start - 80) : label.start])
    opening, said = clause[0] if clause else "", " ".join(token.text for token in between)
    if place is Place.CHANGED:
        changes = words.mentions(f"{opening} {said}", "change") or words.mentions(
            line[label.end : label.end + 80], "changed"
        )
        return changes and not words.mentions(f"{opening} {said}", "rule")
    if place is Place.BESIDE:
        return not between and not words.mentions(opening, "rule")
    if words.mentions(opening, "rule") and (len(between) != 1 or between[0].type == "link"):
        return False
    if label.kind is Kind.PHRASE:
        return True
    qualifier = list(takewhile(lambda token: not token.links, between))
    if not all(token.links or token.is_a("filler") for token in between[len(qualifier) :]):
        return False
    return not qualifier or _says_whose(qualifier, label, between[len(qualifier) :])


def _says_whose(tokens: Sequence[Token], label: Label, link: Sequence[Token]) -> bool:
    """As "for the guest network" and "(new)" do. In "the password dialog is slow", the subject is the dialog."""
    if tokens[0].text in "(（" and tokens[-1].text in ")）":
        return True
    if any(token.type == "stop" or token.text in ",;，；" for token in tokens[:-1]):
        return False
    if words.mentions(" ".join(token.text for token in tokens), "rule"):
        return False
    first = tokens[0]
    if first.is_a("of") or first.is_a("whose") or first.is_a("filler"):
        return True
    if label.word == "password" and first.text.islower() and link and link[0].type == "word":
        return False
    return len(tokens) <= 2 or any(token.is_a("of") for token in tokens[:4])


def phrase_end(tokens: Sequence[Token], first: int, label: Label, place: Place) -> int | None:
    """The last token of a value of ordinary words that starts at `first`. None if they only talk about the secret."""
    if label.kind is Kind.SEED:
        return _seed_end(tokens, first)
    if tokens[first].type == "unspaced":
        return _unspaced_end(tokens, first) if place is Place.LINKED else None
    said = [token.text for token in takewhile(lambda token: token.type == "word", tokens[first:])]
    after = tokens[first + len(said)] if first + len(said) < len(tokens) else None
    if not said or look_of(said[0]) is Look.HARMLESS or tokens[first].is_a("filler"):
        return None
    if after and len(said) == 1 and _MAKES_A_PLACE.match(after.text) and look_of(said[0]) is Look.WORD:
        return None
    if len(said) == 1 and first and tokens[first - 1].text == "set":
        return None
    count = _words_that_stand_out(said, label, after) if place is Place.BESIDE else _words_of_value(said, label)
    if not count or (count == len(said) and after and after.text in (":", "=")):
        return None
    return first + count - 1


def _words_that_stand_out(said: Sequence[str], label: Label, after: Token | None) -> int:
    """With no link, words are the value if they are in another script than the sentence, or one ends the clause."""
    if len(said[0]) < 4 or describes(said[0]) or (after and after.links):
        return 0
    if said[0].isascii() and not re.search("[a-z]", label.word):
        return len(list(takewhile(str.isascii, said)))
    closes = len(said) == 1 or said[1] in words.listed("and")
    if closes and said[0].islower() and (label.introduced or label.word in ("pw", "pwd", "mdp")):
        return 1
    return 0


def _words_of_value(said: Sequence[str], label: Label) -> int:
    if label.kind is Kind.PHRASE and len(said) >= 3 and _is_a_saying(said):
        return len(said)
    ends = (describes(word) or stands_in(word) or word.lower() in words.listed("and") for word in said)
    plain = next((number for number, end in enumerate(ends) if end), len(said))
    if len("".join(said[:plain])) < 3:
        return 0
    if plain == len(said) or said[plain].lower() in words.listed("and"):
        return plain
    if plain >= 2 and not any(map(describes, said[plain + 1 :])):
        return len(said)
    return 0


def _is_a_saying(said: Sequence[str]) -> bool:
    """Whether it may be a passphrase, though common words are in it."""
    if not describes(said[0]) or said[0].lower() == "i":
        return not describes(said[1]) or len(said) >= 4
    opens = said[0].lower() in words.listed("definite") or said[0].lower() not in words.listed("of") | words.listed(
        "rule"
    )
    return opens and not any(map(describes, said[1:3]))


def _unspaced_end(tokens: Sequence[Token], first: int) -> int | None:
    text = _POLITE_ENDING.sub("", tokens[first].text)
    if not 2 <= len(text) <= _LONGEST_UNSPACED or words.mentions(text, "common") or words.mentions(text, "rule"):
        return None
    following = tokens[first + 1] if first + 1 < len(tokens) else None
    if not following or following.type in ("pause", "stop"):
        return first
    if following.type == "word" and following.start == tokens[first].end and look_of(following.text) is not Look.WORD:
        closes = first + 2 == len(tokens) or tokens[first + 2].type in ("pause", "stop")
        return first + 1 if closes and re.search(r"\d\d", following.text) else None
    return None


def _seed_end(tokens: Sequence[Token], first: int) -> int | None:
    end, said = first, []
    for number, token in enumerate(tokens[first:], first):
        if token.text.isalpha() and (not said or not token.text.istitle()):
            end = number
            said.append(token.text.lower())
        elif not said or not (token.text in ",，、.)" or token.text.isdigit()):
            break
    common = sum(word in words.listed("common") or len(word) < 3 and word.isascii() for word in said)
    is_prose = any(re.search(r"[\u4e00-\u9fff].", word) for word in said) or common > len(said) // 5
    return end if len(said) >= SHORTEST_SEED and not is_prose else None
