"""Corpora as training reads them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ecr_eval.corpus import Corpus, CorpusError, read_corpus
from ecr_server.errors import InvalidRequestError


def read_for_training(paths: Sequence[Path]) -> Iterator[Corpus]:
    """Each corpus without its test split, which is for reporting only."""
    for path in paths:
        try:
            entries = tuple(entry for entry in read_corpus(path) if entry.split != "test")
        except CorpusError as error:
            raise InvalidRequestError(str(error)) from None
        if not entries:
            raise InvalidRequestError(f"{path}: it has only a test split, and that is never trained on")
        yield Corpus(entries)
