"""The lemmas and function words of a language."""

from functools import cache

import simplemma
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from ecr.language import MIXED, OTHER
from ecr.tfidf import WORD
from ecr_server.errors import InvalidRequestError

# The long published lists also drop words such as "fire" and "four", and rank no better than no list at all.
_ENGLISH_FUNCTION_WORDS = frozenset(
    WORD.findall(
        "a an the of in on at to for from by with and or but be have do it its he she they we i you his her their "
        "that this which who as not s will would"
    )
)
# A mistyped code, such as eng, must not pass for a language without lemmas.
_ISO_639_1 = frozenset(
    WORD.findall(
        "aa ab ae af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz ee el "
        "en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig ii ik io is it "
        "iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml mn mr ms mt "
        "my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg si sk sl "
        "sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo "
        "za zh zu"
    )
)
_CACHED_WORDS = 16_384  # simplemma's default grows to 20 MB, over a hundred thousand calls with new names and numbers
_IN_SIMPLEMMA = {"bs": "hbs", "hr": "hbs", "no": "nb", "sr": "hbs"}


class Language:
    """Without a dictionary of lemmas, as for Chinese, a word in lower case is its own lemma."""

    def __init__(self, code: str) -> None:
        self._code = _IN_SIMPLEMMA.get(code, code)
        self._lemmatizer = simplemma.Lemmatizer(_CACHED_WORDS) if self._code in SUPPORTED_LANGUAGES else None
        self.stop_words = _ENGLISH_FUNCTION_WORDS if code == "en" else frozenset()

    def lemma(self, word: str) -> str:
        if not self._lemmatizer:
            return word.lower()
        return self._lemmatizer.lemmatize(word if self._code == "de" else word.lower(), self._code).lower()

    def lemmas(self, text: str) -> list[str]:
        return [self.lemma(word) for word in WORD.findall(text)]

    def content_lemmas(self, text: str) -> list[str]:
        return [lemma for lemma in self.lemmas(text) if lemma not in self.stop_words]


@cache
def language_of(code: str) -> Language:
    if code not in {*_ISO_639_1, *SUPPORTED_LANGUAGES, MIXED, OTHER}:
        raise InvalidRequestError(
            f"unknown language {code!r}; give its two-letter ISO 639-1 code, such as en, de or zh, "
            f"{MIXED} for several, or {OTHER} if it has none"
        )
    return Language(code)
