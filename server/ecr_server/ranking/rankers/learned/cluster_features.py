"""Features of a target with each cluster, from its pairs. Training and serving both use this code."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ecr_server.inference.arrays import Doubles, Floats, Ints, Labels
from ecr_server.ranking.rankers.learned.network import sigmoid

_AVERAGED = (
    "trigger vector",
    "context vector, centred",
    "trigger lemmas",
    "words vector, centred",
    "surroundings vector, centred",
    "sentence vector, centred",
    "sentence names",
    "document lemmas",
    "same document",
    "same sentence",
    "ahead: blended vector",
)
_OF_THE_CLUSTER = (
    "best logit",
    "mean logit",
    "mean chance",
    "log mass",
    "log size",
    "is single",
    "rival's best logit",
    "rival's mean logit",
    "rivals' log mass",
    "rivals' mean chances",
    "log clusters",
    "ahead: log mass to come",
)
# What the answers so far have shown: which of the mentions that look alike were linked, and which were ruled out.
_OF_THE_ANSWERS = (
    "answers: linked share of look-alikes",
    "answers: linked share of the likely",
    "answers: linked share of all",
    "answers: log look-alikes",
    "answers: cohesion",
    "answers: log look-alikes ruled out",
    "answers: share of the documents",
    "answers: has target's document",
)
_NONE = -12.0  # stands for the logit of a rival that does not exist


class Among(NamedTuple):
    """The mentions of a neighbourhood among themselves."""

    affinity: Floats  # [mention, mention]: near 1 for two whose triggers look alike, and 0 for one with itself
    document: Ints


class ScoredPairs(NamedTuple):
    """A target against each mention of its neighbourhood."""

    mentions: Ints
    among: Among
    names: Sequence[str]
    features: Floats  # [mention, feature]
    logits: Floats


class Candidates(NamedTuple):
    """A row for each cluster in each state."""

    mentions: Ints  # the known mentions of the neighbourhood, by column
    in_pairs: Ints  # where each of them stands among the pairs
    labels: Labels  # [state, column]
    state: Ints
    column: Ints  # of the cluster's best mention
    place: Ints  # among its state's clusters
    most_clusters: int  # in any state
    members: Floats  # [row, column]: 1 for the cluster's mentions
    names: list[str]
    features: Floats  # [row, feature]

    def by_state(self, values: Floats, filler: float) -> Floats:
        """From [row, ...] to [state, place, ...]."""
        shape = len(self.labels), self.most_clusters, *values.shape[1:]
        if len(values) == shape[0] * shape[1]:
            return values.reshape(shape)
        table = np.full(shape, filler, np.float32)
        table[self.state, self.place] = values
        return table


def candidates_of(pairs: ScoredPairs, target: int, clusters: Labels, wanted: Sequence[str] = ()) -> Candidates:
    """`wanted` are a trained model's features. This runs for every target, so it makes few calls into NumPy."""
    with_answers = not wanted or wanted[-1] in _OF_THE_ANSWERS  # a model of format 1 has none of them
    states, (names, averaged) = len(clusters), _layout(tuple(pairs.names), with_answers)
    given = int(pairs.mentions.searchsorted(clusters.shape[1]))
    labels = clusters.take(pairs.mentions[:given], axis=1)
    is_placed = labels >= 0
    known = np.logical_or.reduce(is_placed).nonzero()[0]
    known = known[(-pairs.logits[known]).argsort(kind="stable")]
    labels = labels.take(known, axis=1)
    state, column = _leaders(labels).nonzero()
    counts = np.bincount(state, minlength=states)
    place = np.arange(len(state)) - state.searchsorted(state)
    members = (labels[state] == labels[state, column][:, None]).astype(np.float32)

    chances, features = sigmoid(pairs.logits), pairs.features[known]
    values = np.empty((3 + len(averaged), len(known)), np.float32)
    values[0], values[1], values[2], values[3:] = 1, pairs.logits[known], chances[known], features.T[averaged]
    sums = values @ members.T
    means = sums / sums[0]
    table = np.empty((len(names), len(state)), np.float32)  # its first rows are those of _OF_THE_CLUSTER
    table[0], table[1:3], table[3], table[4], table[5] = (
        values[1, column],
        means[1:3],
        sums[2] + 1e-6,
        sums[0],
        sums[0] == 1,
    )
    most = int(np.maximum.reduce(counts))
    rivals = np.full((2, states, most + 2), _NONE, np.float32)
    rivals[:, state, place] = table[:2]
    rivals.sort(axis=2)
    second, best = rivals[:, state, -2], rivals[:, state, -1]
    table[6:8] = np.where(table[:2] >= best, second, best)
    for row, mass in ((8, sums[2]), (9, means[2])):
        table[row] = np.maximum(np.bincount(state, mass)[state] - mass, 0) + 1e-4
    chances[pairs.mentions == target] = 0
    to_come = ~is_placed @ chances[:given] + (np.add.reduce(chances[given:]) + 1e-2)
    table[10], table[11] = counts[state], to_come[state]
    for logarithms in (table[3:5], table[8:12]):
        np.log(logarithms, out=logarithms)
    end = len(names) - with_answers * len(_OF_THE_ANSWERS)
    table[len(_OF_THE_CLUSTER) : end - len(pairs.names)] = means[3:]
    table[end - len(pairs.names) : end] = features[column].T
    if with_answers:
        table[end:] = _of_the_answers(pairs, target, known, state, members, values[2])
    return Candidates(pairs.mentions[known], known, labels, state, column, place, most, members, names, table.T)


def _of_the_answers(
    pairs: ScoredPairs, target: int, known: Ints, state: Ints, members: Floats, chances: Floats
) -> list[NDArray[np.floating]]:
    def of_state(values: Floats) -> Doubles:
        return np.asarray(np.bincount(state, values)[state], np.float64)

    affinity, documents = pairs.among.affinity.take(known, 0).take(known, 1), pairs.among.document[known]
    sizes, mass, squares, alike = (
        np.stack([np.ones_like(chances), chances, chances**2, np.add.reduce(affinity)]) @ members.T
    )
    inside = np.vecdot(members @ affinity, members)
    different = np.unique(documents)
    in_document = (documents[:, None] == different).astype(np.float32)
    has_document = members @ in_document > 0
    all_alike, all_squares, all_sizes = of_state(alike), of_state(squares), of_state(sizes)
    return [
        (of_state(inside) + 1) / (all_alike + 2),
        (of_state(mass**2) - all_squares + 0.05) / (of_state(mass) ** 2 - all_squares + 0.1),
        (of_state(sizes - 1) + 2) / (all_sizes + 5),
        np.log1p(all_alike / all_sizes),
        (inside + 0.5) / (sizes * (sizes - 1) + 1),
        np.log1p(np.maximum(alike - inside, 0) / sizes),
        np.add.reduce(has_document, axis=1) / (len(different) + 1),
        has_document @ (different == pairs.among.document[pairs.mentions.searchsorted(target)]),
    ]


@cache
def _layout(pair_names: tuple[str, ...], with_answers: bool) -> tuple[list[str], Ints]:
    """The names of a candidate's features, and which pair features are averaged over its cluster."""
    averaged = [name for name in _AVERAGED if name in pair_names]
    names = [*_OF_THE_CLUSTER, *(f"mean {name}" for name in averaged), *pair_names, *_OF_THE_ANSWERS * with_answers]
    return names, np.array(list(map(pair_names.index, averaged)), np.intp)


def _leaders(labels: Labels) -> NDArray[np.bool_]:
    """[state, column]: whether it is the first column of its cluster."""
    rows, order = np.arange(len(labels))[:, None], labels.argsort(axis=1, kind="stable")
    ordered = np.full((len(labels), labels.shape[1] + 1), -1, np.int32)
    ordered[:, 1:] = labels[rows, order]
    leads = np.empty(labels.shape, bool)
    leads[rows, order] = ordered[:, 1:] != ordered[:, :-1]
    return leads
