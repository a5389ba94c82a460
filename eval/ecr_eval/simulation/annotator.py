"""The simulated annotators, and what a run of one leaves. Mentions are numbered in the corpus's order."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ecr.v1.ranking_pb2 import Script
from ecr_eval.corpus import Corpus


class Outcome(NamedTuple):
    """One row for each state."""

    clusters: NDArray[np.intp]  # [state, mention]
    questions: NDArray[np.intp]  # [state, mention]
    links_found: NDArray[np.intp]

    @classmethod
    def empty(cls, states: int, mentions: int) -> "Outcome":
        return cls(
            np.zeros((states, mentions), np.intp), np.zeros((states, mentions), np.intp), np.zeros(states, np.intp)
        )


class Answers(NamedTuple):
    """For [state, place] of a ranking."""

    said: NDArray[np.bool_]
    true: NDArray[np.bool_]


class Annotator(Protocol):
    def answers(self, target: int, shown: NDArray[np.intp], scores: NDArray[np.float32]) -> Answers: ...


@runtime_checkable
class ScriptedAnnotator(Protocol):
    """One whose answers are known beforehand, so that a server can go on to the next target without waiting."""

    def script(self, target: int, known: NDArray[np.intp], states: int) -> Script:
        """`known` are the first mentions of the target's pool."""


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
        return Answers(true ^ self._slips(target, shown.shape[1]), true)

    def script(self, target: int, known: NDArray[np.intp], states: int) -> Script:
        same_event = np.flatnonzero(self.gold[known] == self.gold[target]).astype(np.int32)
        slips = self._slips(target, len(known)).tobytes() if self._error_rate else b""
        return Script(same_event=same_event.tobytes(), slips=slips)

    def says_same(self, first: int, second: int) -> bool:
        """To a question about two mentions."""
        slips = self._error_rate and np.random.default_rng([self._seed, first, second]).random() < self._error_rate
        return bool(self.gold[first] == self.gold[second]) != bool(slips)

    def _slips(self, target: int, places: int) -> NDArray[np.bool_]:
        """A slip depends on the target and the place, so the states share it."""
        return np.random.default_rng([self._seed, target]).random(places) < self._error_rate


class ModelAnnotator:
    """Says yes to each candidate with the ranker's probability. States `draws` apart share their luck."""

    def __init__(self, draws: int) -> None:
        self._draws = draws

    def answers(self, target: int, shown: NDArray[np.intp], scores: NDArray[np.float32]) -> Answers:
        yes = scores.cumsum(axis=1) > self._luck(target, len(scores))[:, None]
        return Answers(yes, yes)

    def script(self, target: int, known: NDArray[np.intp], states: int) -> Script:
        return Script(luck=self._luck(target, states).tobytes())

    def _luck(self, target: int, states: int) -> NDArray[np.float64]:
        return np.random.default_rng(target).random(self._draws).take(np.arange(states), mode="wrap")
