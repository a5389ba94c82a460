"""Coreference metrics, as the CoNLL reference scorer defines them, and LEA (Moosavi and Strube 2016)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

METRIC_NAMES = "MUC", "B-cubed", "CEAF-e", "LEA"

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
    """The largest sum of similarities that a one-to-one matching of the clusters reaches."""
    rows, columns = gold.cluster, system.cluster
    similarity = 2 * overlaps / (gold.sizes[rows] + system.sizes[columns])
    if len(np.unique(columns)) == len(overlaps):
        # No system cluster mixes gold ones, so gold clusters do not compete, and SciPy need not load.
        best = np.zeros(len(gold.sizes))
        np.maximum.at(best, rows, similarity)
        return float(best.sum())
    # A pair that outweighs the best rivals of both its clusters together is in a best matching. That settles
    # nearly all pairs, which matters since the matching's time grows with the square of their number.
    total, weights = 0.0, similarity + np.linspace(0, 1e-9, len(similarity))  # which breaks ties
    while (sure := weights > _best_rival(rows, weights) + _best_rival(columns, weights)).any():
        total += similarity[sure].sum()
        left = ~(np.isin(rows, rows[sure]) | np.isin(columns, columns[sure]))
        rows, columns, similarity, weights = rows[left], columns[left], similarity[left], weights[left]
    return float(total + (_matching(rows, columns, similarity) if len(rows) else 0))


def _best_rival(clusters: _Counts, similarity: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each pair, the highest similarity among the other pairs of its cluster, or 0."""
    best, second = np.zeros((2, int(clusters.max(initial=0)) + 1))
    np.maximum.at(best, clusters, similarity)
    is_best = similarity == best[clusters]
    is_only_best = is_best & (np.bincount(clusters[is_best], minlength=len(best))[clusters] == 1)
    np.maximum.at(second, clusters[~is_only_best], similarity[~is_only_best])
    return np.where(is_only_best, second[clusters], best[clusters])


def _matching(rows: _Counts, columns: _Counts, similarity: NDArray[np.float64]) -> float:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # The matching must be full, so each gold cluster gets a spare partner of its own. Costs must not be 0.
    rows, columns = (np.unique(clusters, return_inverse=True)[1] for clusters in (rows, columns))
    spares = np.arange(rows.max() + 1)
    cost = np.concatenate([2 - similarity, np.full(len(spares), 2.0)])
    all_rows = np.concatenate([rows, spares]).astype(np.int32)
    all_columns = np.concatenate([columns, columns.max() + 1 + spares]).astype(np.int32)
    graph = csr_array((cost, (all_rows, all_columns)))
    return float((2 - graph[min_weight_full_bipartite_matching(graph)]).sum())
