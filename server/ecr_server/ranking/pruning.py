"""Decides how many of the ranked candidates are worth a question."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ecr import limits
from ecr.v1.ranking_pb2 import Pruning
from ecr_server.errors import InvalidRequestError
from ecr_server.inference.arrays import Floats, Ints
from ecr_server.ranking.recall import RecallController

_LOWEST_SCORE = float(np.finfo(np.float32).min)


class Pruner:
    """The pruning of each state of a call."""

    def __init__(self, prunings: Sequence[Pruning]) -> None:
        if not 1 <= len(prunings) <= limits.STATES_PER_CALL:
            raise InvalidRequestError(f"a call takes 1 to {limits.STATES_PER_CALL} prunings, not {len(prunings)}")
        for pruning in prunings:
            if pruning.HasField("budget"):
                raise InvalidRequestError("a budget is for a project; without one, Predict gives the best questions")
            if not pruning.top_k >= 0:
                raise InvalidRequestError(f"top_k must be 0 or more, not {pruning.top_k}")
            if not math.isfinite(pruning.min_score):
                raise InvalidRequestError(f"min_score must be a finite number, not {pruning.min_score}")
            if pruning.HasField("recall") and not 0 < pruning.recall <= 1:
                raise InvalidRequestError(f"recall must be above 0 and at most 1, not {pruning.recall}")
        self.states = len(prunings)
        self._top_k = np.array([p.top_k if p.HasField("top_k") else math.inf for p in prunings])
        self._min_score = np.array([[p.min_score if p.HasField("min_score") else _LOWEST_SCORE] for p in prunings])
        self._recalls = np.array([p.recall if p.HasField("recall") else 1 for p in prunings], np.float64)
        self._needs_probabilities = any(p.HasField("recall") for p in prunings)
        self._is_fractional = bool((self._top_k != np.floor(self._top_k)).any())
        # Pruning by recall reads the chances of the candidates that it leaves out, too.
        reads_all = self._needs_probabilities or self._top_k.max() > limits.POOL_MENTIONS
        self.most = None if reads_all else math.ceil(self._top_k.max())

    def counts(self, sorted_scores: Floats, draw: Callable[[], float], controller: RecallController | None) -> Ints:
        """How many candidates each state keeps. `draw`, uniform in [0, 1), rounds a fractional k and picks probes."""
        passing = np.add.reduce(sorted_scores >= self._min_score, axis=1)
        top_k = np.ceil(self._top_k - draw()) if self._is_fractional else self._top_k
        counts: Ints = np.minimum(passing, top_k).astype(np.intp)
        if not self._needs_probabilities:
            return counts
        if controller is None:
            raise InvalidRequestError("pruning by recall needs probabilities, which only the ranker `learned` gives")
        questions = controller.questions(np.maximum(sorted_scores, 0, dtype=np.float64), self._recalls, draw())
        return np.minimum(counts, questions, out=counts, where=self._recalls < 1)
