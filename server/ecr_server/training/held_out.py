"""Sets topics aside, on which a model can be judged as on new text."""

from typing import NamedTuple

from ecr_eval.corpus import Corpus

_EVERY = 4


class Division(NamedTuple):
    training: Corpus
    held_out: Corpus


def divided(corpus: Corpus) -> Division:
    """The dev split is held out if there is another one too, and otherwise every fourth topic."""
    if "dev" in corpus.splits and any(entry.split != "dev" for entry in corpus):
        is_held = [entry.split == "dev" for entry in corpus]
    else:
        topics = set(list(corpus.topics())[_EVERY - 1 :: _EVERY])
        is_held = [entry.topic in topics for entry in corpus]
    entries = list(zip(corpus, is_held, strict=True))
    return Division(*(Corpus(tuple(entry for entry, held in entries if held == wanted)) for wanted in (False, True)))
