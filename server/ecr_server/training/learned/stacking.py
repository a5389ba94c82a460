"""From examples to the networks and their calibration."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ecr_server.inference.arrays import Doubles, Floats
from ecr_server.inference.learned_encoders import Encoders
from ecr_server.ranking.rankers.learned.adaptation import chances_of
from ecr_server.ranking.rankers.learned.cluster_features import Candidates, ScoredPairs, candidates_of
from ecr_server.ranking.rankers.learned.model import Model
from ecr_server.ranking.rankers.learned.network import Network
from ecr_server.ranking.recall import expected_misses
from ecr_server.training.learned.examples import TrainingExample
from ecr_server.training.learned.fitting import ClusterRows, PairRows, fit_clusters, fit_pairs
from ecr_server.training.learned.recipe import Recipe

_PAIRS_PER_TARGET = 60
_EASY_SHARE = 0.2  # of the plainly wrong rows are kept, and weigh for the others
_EASY_SIMILARITY = 0.4
_EASY_LOGIT = -5.5
_MOST_STEPS = 2000
_COMPONENTS = 32


class FittedModel(NamedTuple):
    pairs: Network
    clusters: Network
    summary: Floats
    miss_rates: Doubles
    predicted_links: float  # on the topics as they are
    true_links: int

    def model(self, encoders: Encoders, opinion_weights: Floats | None = None) -> Model:
        return Model(encoders, self.pairs, self.clusters, self.summary, self.miss_rates, opinion_weights)


def fit_stack(examples: Sequence[TrainingExample], recipe: Recipe, start: Model | None) -> FittedModel:
    """With `start`, its networks are moved a little, and keep their features."""
    generator = np.random.default_rng(seed := recipe.tuning.seed)
    names = [name for name in examples[0].names if not (recipe.without and re.search(recipe.without, name))]
    names = list(start.pairs.inputs) if start else names
    used = [examples[0].names.index(name) for name in names]
    steps = min(_MOST_STEPS, 100 + len(examples) // 5)
    pairs = fit_pairs(_pair_rows(examples, names, used, generator), steps, seed, start.pairs if start else None)
    candidates = [candidates_for(example, pairs, start.clusters.inputs if start else ()) for example in examples]
    cluster_rows = _cluster_rows(examples, candidates, generator)
    clusters = fit_clusters(cluster_rows, steps, seed, start.clusters if start else None)

    misses, links, true_links = [], [], 0
    for example, offered in zip(examples, candidates, strict=True):
        if example.topic:
            chances = chances_of(clusters(offered.features[offered.state == 0]).astype(np.float64))
            misses.append(expected_misses(np.sort(chances)[::-1]))
            links.append(chances.sum())
            true_links += bool(example.coreferent[example.clusters[0] >= 0].any())
    miss_rates = np.sum(misses, axis=0) / np.sum(links)
    summary = start.summary if start else _summary(cluster_rows, clusters)
    return FittedModel(pairs, clusters, summary, miss_rates, float(np.sum(links)), true_links)


def candidates_for(example: TrainingExample, pairs: Network, wanted: Sequence[str] = ()) -> Candidates:
    rows = example.features[:, [example.names.index(name) for name in pairs.inputs]]
    scored = ScoredPairs(np.arange(len(rows)), example.among, pairs.inputs, rows, pairs(rows))
    return candidates_of(scored, example.target, example.clusters, wanted)


def _pair_rows(
    examples: Sequence[TrainingExample], names: list[str], used: list[int], generator: np.random.Generator
) -> PairRows:
    similarity = examples[0].names.index("trigger vector")
    features, labels, weights = [], [], []
    for example in examples:
        share = np.where(example.coreferent | (example.features[:, similarity] > _EASY_SIMILARITY), 1, _EASY_SHARE)
        kept = generator.random(len(share)) < share * min(1, _PAIRS_PER_TARGET / len(share))
        kept[example.target] = False
        features.append(example.features[kept][:, used])
        labels.append(example.coreferent[kept])
        weights.append(example.weight / share[kept])
    weight = np.concatenate(weights).astype(np.float32)
    return PairRows(names, np.concatenate(features), np.concatenate(labels), weight / weight.mean())


def _cluster_rows(
    examples: Sequence[TrainingExample], candidates: Sequence[Candidates], generator: np.random.Generator
) -> ClusterRows:
    best_logit = candidates[0].names.index("best logit")
    features, labels, stands_for, sizes, weights = [], [], [], [0], []
    for example, offered in zip(examples, candidates, strict=True):
        correct = example.coreferent[offered.mentions[offered.column]]
        share = np.where(correct | (offered.features[:, best_logit] > _EASY_LOGIT), 1, _EASY_SHARE)
        kept = generator.random(len(share)) < share
        features.append(offered.features[kept])
        labels.append(correct[kept])
        stands_for.append(1 / share[kept])
        sizes += np.bincount(offered.state[kept], minlength=len(example.clusters)).tolist()
        weights += [example.weight / len(example.clusters)] * len(example.clusters)
    return ClusterRows(
        candidates[0].names,
        np.concatenate(features),
        np.concatenate(labels),
        np.concatenate(stands_for).astype(np.float32),
        np.cumsum(sizes),
        np.array(weights, np.float32),
    )


def _summary(rows: ClusterRows, network: Network) -> Floats:
    """The principal components of the standardised features of the plausible candidates, as one affine map."""
    sample = rows.features[:: 1 + len(rows.features) // 100_000]
    logits = network(sample)
    sample = sample[logits >= min(-4, float(np.median(logits)))].astype(np.float64)
    mean, deviation = sample.mean(axis=0), sample.std(axis=0) + 0.02
    axes = np.linalg.eigh(np.cov(((sample - mean) / deviation).T))[1][:, -_COMPONENTS:] / deviation[:, None]
    return np.vstack([axes, -mean @ axes]).astype(np.float32)
