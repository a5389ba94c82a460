"""Corpora as training reads them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ecr_eval.corpus import Corpus, read_corpus
from ecr_eval.corpus.model import split_name
from ecr_server.errors import InvalidRequestError


def read_for_training(paths: Sequence[Path], splits: Sequence[str] = ()) -> Iterator[Corpus]:
    """Each corpus without its test split, which is for reporting only."""
    for path in paths:
        corpus = read_corpus(path)
        entries = tuple(entry for entry in (corpus.split(*splits) if splits else corpus) if entry.split != "test")
        if not entries or "test" in map(split_name, splits):
            raise InvalidRequestError(f"{path}: a test split is never trained on")
        yield Corpus(entries)
