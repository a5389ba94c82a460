"""The language of a corpus."""

from ecr.language import ENGLISH, MIXED, language_of_texts
from ecr_eval.corpus.model import Corpus


def detected_language(corpus: Corpus) -> str:
    return language_of_texts([entry.document.text for entry in corpus])


def language_remark(code: str) -> str:
    """For a language that was detected. Empty for English."""
    if code == ENGLISH:
        return ""
    found = "several languages" if code == MIXED else f"the language {code!r}"
    return (
        f"The text is in {found}, so sentences are split accordingly, and `learned` uses its multilingual model. "
        "--language overrides this."
    )
