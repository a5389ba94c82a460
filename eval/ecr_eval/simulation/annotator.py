"""The simulated annotators, and what a run of one leaves. Mentions are numbered in the corpus's order."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ecr_eval.corpus import Corpus


class Outcome(NamedTuple):
    """One row for each state."""

    clusters: NDArray[np.intp]  # [state, mention]
    comparisons: NDArray[np.intp]
    links_found: NDArray[np.intp]

    @classmethod
    def empty(cls, states: int, mentions: int) -> "Outcome":
        return cls(np.zeros((states, mentions), np.intp), np.zeros(states, np.intp), np.zeros(states, np.intp))


class Answers(NamedTuple):
    """For [state, place] of a ranking."""

    said: NDArray[np.bool_]
    true: NDArray[np.bool_]


class Annotator(Protocol):
    def answers(self, target: int, shown: NDArray[np.intp], scores: NDArray[np.float32]) -> Answers: ...


class GoldAnnotator:
    """Says yes if the mention shown for a cluster is of the target's gold cluster, and errs at the given rate."""

    def __init__(self, corpus: Corpus, error_rate: float = 0.0, seed: int = 0) -> None:
        self.gold = np.array(corpus.gold_numbers(), np.intp)
        self._error_rate = error_rate
        self._seed = seed

    def answers(self, target: int, shown: NDArray[np.intp], scores: NDArray[np.float32]) -> Answers:
        true = self.gold[shown] == self.gold[target]
        if not self._error_rate:
            return Answers(true, true)
        # A slip depends on the target and the place, so the states share it.
        slips = np.random.default_rng([self._seed, target]).random(shown.shape[1]) < self._error_rate
        return Answers(true ^ slips, true)


class ModelAnnotator:
    """Says yes to each candidate with the ranker's probability. States `draws` apart share their luck."""

    def __init__(self, draws: int) -> None:
        self._draws = draws

    def answers(self, target: int, shown: NDArray[np.intp], scores: NDArray[np.float32]) -> Answers:
        luck = np.resize(np.random.default_rng(target).random(self._draws), len(scores))
        yes = scores.cumsum(axis=1) > luck[:, None]
        return Answers(yes, yes)
