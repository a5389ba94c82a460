"""The probabilities of all likely pairs of a pool, for clustering it at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from ecr_server.inference.arrays import Floats, Ints
from ecr_server.ranking.pools import Pool
from ecr_server.ranking.prediction.links import Links
from ecr_server.ranking.prediction.predict import predict
from ecr_server.ranking.rankers.learned.cluster_features import ScoredPairs
from ecr_server.ranking.rankers.learned.network import Network, sigmoid
from ecr_server.ranking.rankers.learned.pair_features import PairFeatures
from ecr_server.ranking.rankers.learned.second_opinion import Doubt, Opinions

_TARGETS_AT_ONCE = 64
_LEAST_LOGIT = -4.6  # a probability of 1%; a pair below it is left out
# These were chosen on the topics that the cross-encoder has not seen.
_DOUBT = Doubt(0.05, 0.95, 3)
_OPINION_WEIGHTS = -0.25, 0.3  # of the logit of a mention's mean probability with a cluster, and the opinion


class _Pairs(NamedTuple):
    """Each pair once, with its later mention first."""

    ends: Ints  # [2, pair]
    logits: Floats

    def links(self, size: int) -> Links:
        both_ways = np.hstack([self.ends, self.ends[::-1]])
        return Links(coo_array((np.tile(sigmoid(self.logits), 2), (both_ways[0], both_ways[1])), (size, size)).tocsr())


class _Doubted(NamedTuple):
    """Mentions, each with a cluster that it may or may not be of."""

    pairs: Ints  # [doubt, 2]: the mention, and the cluster's that is most like it
    logits: Floats
    of_pair: Ints  # [2, pair]: the doubt that each of a pair's mentions has about the other's cluster, or -1


def links_in(pool: Pool, features: PairFeatures, network: Network, opinions: Opinions | None) -> Links:
    pairs = _likely_pairs(features, network, len(pool))
    if not opinions or not len(pairs.logits):
        return pairs.links(len(pool))
    doubted = _doubted(pairs, predict(pairs.links(len(pool)), ()).labels)
    of_logit, of_opinion = _OPINION_WEIGHTS
    changes = of_logit * doubted.logits + of_opinion * opinions(pool, doubted.pairs)
    mean_changes = np.append(changes, 0)[doubted.of_pair].sum(axis=0) / np.maximum(
        (doubted.of_pair >= 0).sum(axis=0), 1
    )
    return _Pairs(pairs.ends, (pairs.logits + mean_changes).astype(np.float32)).links(len(pool))


def _scored(features: PairFeatures, network: Network, size: int) -> Iterator[ScoredPairs]:
    step = _TARGETS_AT_ONCE if features.is_whole else 1
    for start in range(0, size, step):
        yield from features.scored(network, range(start, min(start + step, size)), np.arange(start))


def _likely_pairs(features: PairFeatures, network: Network, size: int) -> _Pairs:
    """A pair's logit is the mean of those that it gets with either mention as the target."""
    codes, logits = [np.zeros(0, np.intp)], [np.zeros(0, np.float32)]
    for target, scored in enumerate(_scored(features, network, size)):
        kept = (scored.logits > _LEAST_LOGIT) & (scored.mentions != target)
        codes.append(np.maximum(scored.mentions[kept], target) * size + np.minimum(scored.mentions[kept], target))
        logits.append(scored.logits[kept])
    different, pair = np.unique(np.concatenate(codes), return_inverse=True)
    means = np.bincount(pair, np.concatenate(logits)) / np.bincount(pair)
    return _Pairs(np.array(np.divmod(different, max(size, 1))), means.astype(np.float32))


def _doubted(pairs: _Pairs, labels: Ints) -> _Doubted:
    mention, other = np.hstack([pairs.ends, pairs.ends[::-1]])
    chances = np.tile(sigmoid(pairs.logits), 2)
    best_first = np.argsort(-chances, kind="stable")
    _, best, group = np.unique(
        (mention * len(labels) + labels[other])[best_first], return_index=True, return_inverse=True
    )
    best, group = best_first[best], group[np.argsort(best_first)]
    others_in_cluster = np.bincount(labels)[labels[other[best]]] - (labels[other[best]] == labels[mention[best]])
    means = np.bincount(group, chances) / others_in_cluster
    open_ones = np.flatnonzero((means > _DOUBT.least) & (means < _DOUBT.most))
    open_ones = open_ones[np.lexsort((-means[open_ones], mention[best[open_ones]]))]
    owners = mention[best[open_ones]]
    asked = open_ones[np.arange(len(owners)) - owners.searchsorted(owners) < _DOUBT.candidates]
    numbers = np.full(len(means), -1)
    numbers[asked] = np.arange(len(asked))
    logits = np.log(means[asked] / (1 - means[asked])).astype(np.float32)
    return _Doubted(np.column_stack([mention[best[asked]], other[best[asked]]]), logits, numbers[group].reshape(2, -1))
