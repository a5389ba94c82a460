"""Splits the training data in two, and tunes an adapter on each half.

Each half is then encoded by the other half's adapter, so the networks learn from vectors that are as uncertain as
those of new text. The shipped adapter is the mean of the two.
"""

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from safetensors.numpy import load_file, save_file

from ecr.files import staged
from ecr_eval.corpus import Corpus, Entry
from ecr_server.errors import InvalidRequestError
from ecr_server.inference.arrays import digest
from ecr_server.ranking.passages import passages_of
from ecr_server.ranking.rankers.learned.model import ADAPTER_FILE, revision_of
from ecr_server.training.learned.recipe import Recipe
from ecr_server.training.learned.tuning import Examples, tune

Fold = list[list[Corpus]]  # for each corpus, some of its topics


def two_folds(corpora: Sequence[Corpus]) -> list[Fold]:
    folds: list[Fold] = [[], []]
    for corpus in corpora:
        topics = [topic for topic in corpus.topics().values() if topic.mention_count > 1]
        if len(topics) < 2:
            topics = [Corpus(half) for topic in topics for half in _halves(topic)]
        # Neighbours stay together where they can: in ECB+ they are twins, and one would give the other away.
        run = 2 if len(topics) >= 4 else 1
        for number, fold in enumerate(folds):
            fold.append([topic for index, topic in enumerate(topics) if index // run % 2 == number])
    for fold in folds:
        if not any(len(set(topic.gold())) < topic.mention_count for topics in fold for topic in topics):
            raise InvalidRequestError("too little to train on: each half of the topics needs at least one link")
    return folds


def _halves(topic: Corpus) -> list[tuple[Entry, ...]]:
    entries = tuple(entry for entry in topic if entry.document.mentions)
    return [half for half in (entries[: len(entries) // 2], entries[len(entries) // 2 :]) if half]


def tune_folds(folds: Sequence[Fold], recipe: Recipe, work: Path) -> list[Path]:
    """An adapter file for each fold. One that `work` already holds is not tuned again."""
    examples = [
        [_examples(corpus, topic, recipe.language) for corpus, topics in enumerate(fold) for topic in topics]
        for fold in folds
    ]
    start = load_file(recipe.start / ADAPTER_FILE) if recipe.start else None
    identity = recipe.tuning, recipe.start and revision_of(recipe.start)
    files = [work / f"adapter-{digest(*identity, of_fold).hex()[:16]}.safetensors" for of_fold in examples]
    threads = max(1, (os.cpu_count() or 1) // len(folds))
    with ProcessPoolExecutor(len(folds), multiprocessing.get_context("spawn")) as processes:
        jobs = {
            file: processes.submit(tune, fold_examples, recipe.tuning, threads, start)
            for file, fold_examples in zip(files, examples, strict=True)
            if not file.exists()
        }
        for file, job in jobs.items():
            with staged(file) as partial:
                save_file(job.result(), partial)
    return files


def _examples(corpus: int, topic: Corpus, language: str) -> Examples:
    return Examples(corpus, [p for entry in topic for p in passages_of(entry.document, language)], topic.gold_numbers())
