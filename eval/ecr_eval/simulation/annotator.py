"""The simulated annotator, and what a run of it leaves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecr_eval.corpus import Corpus


class Outcome(NamedTuple):
    """One row for each state. Mentions are numbered in the corpus's order."""

    clusters: NDArray[np.intp]  # [state, mention]
    comparisons: NDArray[np.intp]
    links_found: NDArray[np.intp]


class Annotator:
    """Says yes if the mention shown for a cluster is of the target's gold cluster, and errs at the given rate."""

    def __init__(self, corpus: Corpus, error_rate: float = 0.0, seed: int = 0) -> None:
        numbers: dict[str, int] = {}
        self.gold = np.array([numbers.setdefault(cluster, len(numbers)) for cluster in corpus.gold()], np.intp)
        self._error_rate = error_rate
        self._seed = seed

    def answers(self, target: int, shown: NDArray[np.intp]) -> NDArray[np.bool_]:
        """For [state, place] of mentions. A slip depends on the target and the place, so the states share it."""
        yes: NDArray[np.bool_] = self.gold[shown] == self.gold[target]
        if self._error_rate:
            yes ^= np.random.default_rng([self._seed, target]).random(shown.shape[1]) < self._error_rate
        return yes
