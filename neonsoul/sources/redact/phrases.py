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
_CLOSES_A_VALUE = re.compile(r"です|だ|に変|にし|のまま|입니다|이다|이?에요|예요|이?야|으?로 ?(?:변경|바)|了")
_ENDS_AS_A_VERB = re.compile(r"[다요함음됨るたくういす]$")
_PREDICATE = re.compile(r"は.*[\u4e00-\u9fff]|[是为為](?![零一二三四五六七八九]+$).{6,}")
_POLITE_ENDING = re.compile(r"(?:です|だよ?|입니다|이에요|예요|이야|이다|임)$")


def may_be_plain(line: str, label: Label, between: Sequence[Token], place: Place) -> bool:
    """Whether the sentence is built so that even an ordinary word, after the tokens `between`, is the secret."""
    if label.kind not in _LONGEST_QUALIFIER or len(between) > _LONGEST_QUALIFIER[label.kind]:
        return label.kind is Kind.SEED
    clause = _SAME_CLAUSE.search(line[max(0, label.start - 80) : label.start])
    opening, said = clause[0] if clause else "", " ".join(token.text for token in between)
    if place is Place.CHANGED:
        return not words.mentions(f"{opening} {said}", "rule") and not any(token.text == "," for token in between)
    if place is Place.BESIDE:
        return not words.mentions(opening, "rule")
    if words.mentions(opening, "rule") and (len(between) != 1 or between[0].type == "link"):
        return False
    if label.kind is Kind.PHRASE:
        return True
    if _takes_it_up_again(between):
        return True
    qualifier = list(takewhile(lambda token: not token.links, between))
    if not all(token.links or token.is_a("filler") for token in between[len(qualifier) :]):
        return False
    return not qualifier or _says_whose(qualifier, label, between[len(qualifier) :])


def _takes_it_up_again(between: Sequence[Token]) -> bool:
    """Whether they end in a new clause such as ", it's now" or ". The new one is"."""
    clause = list(takewhile(lambda token: token.type not in ("pause", "stop"), reversed(between)))
    if not 0 < len(clause) < len(between) or not any(token.is_a("again") or token.is_a("it") for token in clause):
        return False
    return all(token.links or any(map(token.is_a, ("again", "it", "filler", "definite"))) for token in clause)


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
        return _unspaced_end(tokens, first, label) if place is Place.LINKED else None
    said = [token.text for token in takewhile(lambda token: token.type == "word", tokens[first:])]
    after = tokens[first + len(said)] if first + len(said) < len(tokens) else None
    if (
        not said
        or look_of(said[0]) is Look.HARMLESS
        or (tokens[first].is_a("filler") and not tokens[first].is_a("definite"))
    ):
        return None
    if after and after.type == "unspaced" and _names_a_place(said[-1], after.text):
        return None
    last = tokens[first - 1] if first else None
    if place is not Place.BESIDE:
        count = _words_of_value(said, label, after_mark=not last or last.type == "link")
    elif last and last.type == "pause":  # set off by commas, as in "the old password, sunflower, still works"
        set_off = last.text == "," and after and after.text == "," and len(said) == 1
        count = 1 if set_off and said[0].islower() and not describes(said[0]) else 0
    else:
        count = _words_that_stand_out(said, label, after)
    if not count or (count == len(said) and after and after.text in (":", "=")):
        return None
    return first + count - 1


def _names_a_place(word: str, following: str) -> bool:
    """As in "Keeperに保存", where a particle makes the word a place or a means."""
    if look_of(word) is not Look.WORD or _CLOSES_A_VALUE.match(following):
        return False
    return word.istitle() or bool(_MAKES_A_PLACE.match(following))


def _words_that_stand_out(said: Sequence[str], label: Label, after: Token | None) -> int:
    """With no link, a value is a row of plain words, is in another script than the sentence, or ends the clause."""
    if len(said[0]) < 4 or describes(said[0]) or (after and after.links):
        return 0
    plain = list(takewhile(lambda word: word.isalpha() and not describes(word), said))
    if label.kind is Kind.PHRASE and len(plain) >= 4:
        return len(plain)
    if said[0].isascii() and not re.search("[a-z]", label.word):
        return len(list(takewhile(str.isascii, said)))
    closes = len(said) == 1 or said[1] in words.listed("and")
    is_a_noun_or_verb = said[0].endswith(("s", "ing", "tion", "ment", "up"))
    if (
        closes
        and said[0].islower()
        and not is_a_noun_or_verb
        and (label.introduced or label.word in ("pw", "pwd", "mdp"))
    ):
        return 1
    return 0


def _words_of_value(said: Sequence[str], label: Label, *, after_mark: bool) -> int:
    if ">" in said:  # a path through menus
        return 0
    if after_mark and len(said) >= 4 and _is_a_proverb(said):
        return len(said)
    if label.kind is Kind.PHRASE and len(said) >= 3 and _is_a_saying(said):
        return len(said)
    ends = (describes(word) or stands_in(word) or word.lower() in words.listed("and") for word in said)
    plain = next((number for number, end in enumerate(ends) if end), len(said))
    if len("".join(said[:plain])) < 3:
        return 0
    if plain == len(said):
        return plain
    if said[plain].lower() in words.listed("and"):
        is_a_part = len(said) - plain <= 3 and said[-1].isdigit() and said[plain] not in words.listed("of")
        return len(said) if is_a_part else plain
    if plain >= 2 and not any(map(describes, said[plain + 1 :])):
        return len(said)
    return 0


def _is_a_proverb(said: Sequence[str]) -> bool:
    """As "the cake is a lie" is, and "the one from the vault" is not."""
    if said[0] not in words.listed("definite") or describes(said[1]) or describes(said[-1]):
        return False
    return all(word.islower() and word not in words.listed("of") for word in said)


def _is_a_saying(said: Sequence[str]) -> bool:
    """Whether it may be a passphrase, though common words are in it."""
    if not describes(said[0]) or said[0].lower() == "i":
        return not describes(said[1]) or len(said) >= 4
    opens = said[0].lower() in words.listed("definite") or said[0].lower() not in words.listed("of") | words.listed(
        "rule"
    )
    return opens and not any(map(describes, said[1:3]))


def _unspaced_end(tokens: Sequence[Token], first: int, label: Label) -> int | None:
    text = _POLITE_ENDING.sub("", tokens[first].text)
    if (text == tokens[first].text and _ENDS_AS_A_VERB.search(text)) or (first and tokens[first - 1].text in "を을를"):
        return None
    if not 2 <= len(text) <= _LONGEST_UNSPACED or words.mentions(text, "common") or words.mentions(text, "rule"):
        return None
    following = tokens[first + 1] if first + 1 < len(tokens) else None
    if not following or following.type in ("pause", "stop"):
        verb = tokens[first - 1].text if first and label.kind is Kind.PASSWORD else ""
        says_what_it_is = _PREDICATE.fullmatch(verb + text)
        return None if says_what_it_is else first
    if following.type == "word" and following.start == tokens[first].end and look_of(following.text) is not Look.WORD:
        closes = first + 2 == len(tokens) or tokens[first + 2].type in ("pause", "stop")
        return first + 1 if closes and re.search(r"\d\d", following.text) else None
    return None


def _seed_end(tokens: Sequence[Token], first: int) -> int | None:
    end, said = first, list[str]()
    for number, token in enumerate(tokens[first:], first):
        if token.text.isalpha() and (not said or not token.text.istitle()):
            end = number
            said.append(token.text.lower())
        elif not said or not (token.text in ",，、.)" or token.text.isdigit()):
            break
    common = sum(word in words.listed("common") or (len(word) < 3 and word.isascii()) for word in said)
    is_prose = any(re.search(r"[\u4e00-\u9fff].", word) for word in said) or common > len(said) // 5
    return end if len(said) >= SHORTEST_SEED and not is_prose else None
