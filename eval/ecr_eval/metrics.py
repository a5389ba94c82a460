"""Coreference metrics, as the CoNLL reference scorer defines them, and LEA (Moosavi and Strube 2016)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Counts = NDArray[np.intp]


class Score(NamedTuple):
    recall: float
    precision: float

    @property
    def f1(self) -> float:
        return _ratio(2 * self.recall * self.precision, self.recall + self.precision)


class CoreferenceScores(NamedTuple):
    muc: Score
    b_cubed: Score
    ceaf_e: Score
    lea: Score

    @property
    def conll_f1(self) -> float:
        return (self.muc.f1 + self.b_cubed.f1 + self.ceaf_e.f1) / 3


class _Side(NamedTuple):
    sizes: _Counts  # of its clusters
    cluster: _Counts  # which of them each overlap lies in


def coreference_scores(key: ArrayLike, response: ArrayLike) -> CoreferenceScores:
    """Both give each mention's cluster number, or -1 for a mention that is missing on that side."""
    key_labels, response_labels = np.asarray(key, np.intp), np.asarray(response, np.intp)
    shared = (key_labels >= 0) & (response_labels >= 0)
    width = int(response_labels.max(initial=0)) + 1
    cells, overlaps = np.unique(key_labels[shared] * width + response_labels[shared], return_counts=True)
    gold = _Side(np.bincount(key_labels[key_labels >= 0]), cells // width)
    system = _Side(np.bincount(response_labels[response_labels >= 0]), cells % width)

    def both_ways(recall: Callable[[_Side, _Side, _Counts], float]) -> Score:
        return Score(recall(gold, system, overlaps), recall(system, gold, overlaps))

    aligned = _best_alignment(gold, system, overlaps)
    ceaf_e = Score(*(_ratio(aligned, np.count_nonzero(side.sizes)) for side in (gold, system)))
    return CoreferenceScores(both_ways(_muc), both_ways(_b_cubed), ceaf_e, both_ways(_lea))


def _ratio(part: float | np.number, whole: float | np.number) -> float:
    return float(part / whole) if whole else 0.0


def _muc(side: _Side, other: _Side, overlaps: _Counts) -> float:
    return _ratio((overlaps - 1).sum(), side.sizes.sum() - np.count_nonzero(side.sizes))


def _b_cubed(side: _Side, other: _Side, overlaps: _Counts) -> float:
    return _ratio((overlaps**2 / side.sizes[side.cluster]).sum(), side.sizes.sum())


def _lea(side: _Side, other: _Side, overlaps: _Counts) -> float:
    sizes = side.sizes[side.cluster]
    # A singleton's one link is to itself, and is found only if the other side has it as a singleton too.
    found = np.where(sizes > 1, overlaps * (overlaps - 1) / np.maximum(sizes - 1, 1), other.sizes[other.cluster] == 1)
    return _ratio(found.sum(), side.sizes.sum())


def _best_alignment(gold: _Side, system: _Side, overlaps: _Counts) -> float:
    similarity = 2 * overlaps / (gold.sizes[gold.cluster] + system.sizes[system.cluster])
    if len(np.unique(system.cluster)) == len(overlaps):
        # No system cluster mixes gold ones, so gold clusters do not compete, and SciPy need not load.
        best = np.zeros(len(gold.sizes))
        np.maximum.at(best, gold.cluster, similarity)
        return float(best.sum())

    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # The matching must be full, so each gold cluster gets a spare partner of its own. Costs must not be 0.
    spares = np.arange(len(gold.sizes))
    cost = np.concatenate([2 - similarity, np.full(len(spares), 2.0)])
    rows = np.concatenate([gold.cluster, spares]).astype(np.int32)
    columns = np.concatenate([system.cluster, len(system.sizes) + spares]).astype(np.int32)
    graph = csr_array((cost, (rows, columns)))
    return float((2 - graph[min_weight_full_bipartite_matching(graph)]).sum())
