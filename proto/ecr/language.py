"""Finds out the language of texts. It needs the extra `eval` or `server`."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

ENGLISH = "en"
MIXED = "mul"
OTHER = "und"  # one that has no two-letter code

_TEXTS_READ = 120
_CHARACTERS_READ = 1200
_LEAST_CHARACTERS = 25
_LEAST_CONFIDENCE = 0.6
_MAIN_SHARE = 0.9  # with fewer texts than this in one language, a corpus is mixed


def language_of_text(text: str) -> str | None:
    """None if the text is too short, or too unlike any language, to tell."""
    if len(text := text.strip()[:_CHARACTERS_READ]) < _LEAST_CHARACTERS:
        return None
    code, confidence = _identifier().classify(text)
    return None if confidence < _LEAST_CONFIDENCE else code if len(code) == 2 else OTHER


def language_of_texts(texts: Sequence[str]) -> str:
    """From some that are spread over the list. English, if they do not tell."""
    sample = texts[:: 1 + len(texts) // _TEXTS_READ]
    counts = Counter(filter(None, map(language_of_text, sample)))
    if 2 * counts.total() < len(sample):
        return language_of_text(" ".join(text[: _CHARACTERS_READ // 10] for text in sample)) or ENGLISH
    [(code, count)] = counts.most_common(1) or [(ENGLISH, 0)]
    return code if count >= _MAIN_SHARE * counts.total() else MIXED


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
