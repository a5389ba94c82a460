"""Spends a budget of questions on predicted clusters, through the ranking service."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecr.expected_quality import expected_conll_f1
from ecr.v1.ranking_pb2 import Judgement, RankerSettings
from ecr_eval.corpus import Corpus
from ecr_eval.prediction import PredictionBackend, pools_of, predict_pools
from ecr_eval.simulation.annotator import GoldAnnotator
from ecr_eval.simulation.through_ranking import Progress


class Stage(NamedTuple):
    """The work when one of the budgets is spent, or no question is left."""

    questions: int
    clusters: NDArray[np.intp]  # for each mention of the corpus
    expected_conll_f1: float


def spend_through_ranking(
    backend: PredictionBackend,
    corpus: Corpus,
    annotator: GoldAnnotator,
    ranker: RankerSettings,
    budgets: Sequence[int],
    progress: Progress,
) -> list[Stage]:
    """`budgets` rise, and each goes on from the one before."""
    pools, numbers = pools_of(corpus), corpus.mention_numbers()
    in_corpus = [np.array([numbers[name] for name in pool.mention_ids()]) for pool in pools]
    latest = predict_pools(backend, pools, ranker, progress)
    gains = np.array([one.questions[0].gain if one.questions else -1 for one in latest])
    judgements: list[list[Judgement]] = [[] for _ in pools]
    stages, asked = [], 0
    for budget in budgets:
        while asked < budget and gains[best := int(gains.argmax())] >= 0:
            pair, asked = latest[best].questions[0].pair, asked + 1
            same = annotator.says_same(numbers[pair.first_id], numbers[pair.second_id])
            judgements[best].append(Judgement(pair=pair, same=same))
            latest[best] = response = backend.predict(pools[best], judgements[best], ranker=ranker)
            gains[best] = response.questions[0].gain if response.questions else -1
            progress(f"question {asked:,} of {budgets[-1]:,}", 0)
        clusters = np.empty(len(numbers), np.intp)
        for mentions, response in zip(in_corpus, latest, strict=True):
            clusters[mentions] = mentions[response.clusters[:]]
        stages.append(Stage(asked, clusters, expected_conll_f1(one.errors for one in latest)))
    return stages
