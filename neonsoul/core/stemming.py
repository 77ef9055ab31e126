"""The terms of a search, and the stems by which their other forms are found. The stemmers are Snowball's.

A word's script often tells its language. In Latin letters it doesn't, so there every word has its English stem, and a
text that looks like another language is stemmed in that one too.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

import Stemmer

from neonsoul.core.text import CJK, terms

ENGLISH = "english"
VERSION = Stemmer.version()  # another release may give other stems
_HANGUL, _UNSPACED = "\uac00-\ud7a3", f"{CJK}\u0e01-\u0e4e"  # Thai has no spaces either
_MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # with the scripts of India, whose vowels are marks
_RUNS = rf"([{_UNSPACED}]+)|[{_HANGUL}]+|(?:[^\W_{_UNSPACED}{_HANGUL}]+|[{_MARKS}])+"
_ACCENTS = re.compile("[\u0300-\u036f]")
_ASKING = re.compile(
    "[为為]?什[么麼]|怎[么麼][样樣]?|如何|哪[些里裡个個儿]?|是否|是不是|有[没沒]有|多少|[我你他][们們]"
)
_PARTICLES = frozenset("的了是吗嗎呢吧")
_KOREAN_ENDING = re.compile(
    "들?(?:(?:에서|에게|한테|으로|부터|까지|[에로와과만])[는도의]?|이랑|처럼|보다|[이가은는을를의도랑])$|들$"
    "|(?:[았었였했겠]|[하한합입됩])?(?:습니다|니다|어요|아요|해요|세요|[다요고])$"
)
_BY_SCRIPT = {
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}
# What gives a language away: its commonest words, and then its own letters.
_SIGNS = {
    ENGLISH: ("the and of with that this it you are not from have has be is was to for in on a i at an my we do", ""),
    "german": (
        "der die das den dem des und ist sind nicht ein eine einen einem einer mit für von auf zu zum zur im am vom "
        "ich wir sie es wird werden wurde wurden hat haben war bitte immer nach bei aus alle noch in an was",
        "äöüß",
    ),
    "french": (
        "le la les un une des du de et est sont pas pour dans que qui avec sur au aux je nous il elle ont en on a",
        "éèêàçùûîôœ",
    ),
    "spanish": (
        "el la los las un una de del y es son está están que en por para con se no al su sus lo siempre fue a",
        "ñáéíóú¿¡",
    ),
    "portuguese": (
        "o os as um uma de do da dos das e é são que em no na nos nas para por com não se ao foi foram a",
        "ãõçáéêíóú",
    ),
    "italian": (
        "il lo la gli le un una di del della delle dei e è sono che per con non nel nella da al alla ha ho i in a",
        "àèìòù",
    ),
    "dutch": ("de het een en van niet zijn voor met op dat ik wij je te naar wordt worden heeft ook is in was", ""),
    "swedish": ("och att det är en ett som på för med inte jag vi har till av den ska i", "åäö"),
    "danish": ("og det er en et som på med ikke jeg vi har til af den skal blev at for i", "æøå"),
    "norwegian": ("og det er en et som på med ikke jeg vi har til av den skal ble å at for i", "æøå"),
    "finnish": ("ja ei että se oli ovat kun mutta myös tai aina on", "äö"),
    "polish": ("w z na się nie jest są że dla od po przez oraz zawsze do to i", "ąćęłńśźż"),
    "czech": ("v z na se je jsou že pro od po byl byla vždy do to a", "ěščřžůý"),
    "hungarian": ("az és hogy nem egy van meg volt mindig is a", "őűáéöü"),
    "romanian": ("și în de la cu nu este sunt pe pentru un o din că", "ăâîșț"),
    "turkish": ("ve bir bu için ile değil her çok daha sonra önce", "çğışöü"),
    "indonesian": ("yang dan di ke dari untuk dengan tidak ini itu saya sudah akan", ""),
}
_WORDS = {language: frozenset(common.split()) for language, (common, _) in _SIGNS.items()}
_SURE = 3  # a word counts two and a letter one, so a stray "de" or "é" is not enough
_ANY_SIGN = frozenset[str]().union(*_WORDS.values())


def search_terms(text: str) -> list[str]:
    """As `terms`, but a word keeps its vowel signs, and a Korean particle is cut from a foreign word."""
    return terms(text) if text.isascii() else terms(text.replace("İ", "i"), re.compile(_RUNS))


def query_terms(query: str) -> list[str]:
    """Without Chinese question words and particles, which are rare enough in notes to outweigh the subject."""
    asked = search_terms(_ASKING.sub(" ", query))
    return [term for term in asked if not _PARTICLES & set(term)] or search_terms(query)


def languages_of(texts: Sequence[str]) -> list[str]:
    """The language of the Latin letters in each text of one file. Where a text leaves it open, the file decides."""
    each, whole = [_signs_in(text) for text in texts], Counter[str]()
    for signs in each:
        whole.update(signs)
    usual = max(whole, key=whole.__getitem__, default=ENGLISH)
    likeliest = (max([usual, *signs], key=signs.__getitem__) for signs in each)
    return [name if signs[name] >= _SURE else usual for name, signs in zip(likeliest, each, strict=True)]


def _signs_in(text: str) -> Counter[str]:
    text = text.lower()
    found, letters = _ANY_SIGN.intersection(text.split()), set("" if text.isascii() else text)
    counts = ((name, 2 * len(found & _WORDS[name]) + len(letters & set(own))) for name, (_, own) in _SIGNS.items())
    return Counter({name: count for name, count in counts if count})


@lru_cache(50_000)
def stems_of(term: str, language: str = ENGLISH) -> tuple[str, ...]:
    """One stem, but in Korean several. In any language but English, only a word in Latin letters has one."""
    script = unicodedata.name(term[0], "").partition(" ")[0]
    if language != ENGLISH:
        return (_unaccented(_stemmer(language).stemWord(term)),) if script == "LATIN" else ()
    if script == "HANGUL":
        return _korean(term)
    if script in _BY_SCRIPT:
        return (_stemmer(_BY_SCRIPT[script]).stemWord(term) or term,)
    return (_stemmer(ENGLISH).stemWord(_unaccented(term)) if script == "LATIN" else term,)


def _korean(word: str) -> tuple[str, ...]:
    """Snowball has no Korean. Pairs of syllables also find a noun in a compound, or before an unusual ending."""
    stem = _KOREAN_ENDING.sub("", word)
    if len(stem) > 1:
        return tuple(first + second for first, second in pairwise(stem))
    return tuple(dict.fromkeys([stem or word, word[:2]]))  # the ending may be part of the noun


def _unaccented(word: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFD", word))


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
