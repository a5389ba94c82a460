"""Fits how much the cross-encoder's opinion counts, on topics that neither it nor the networks have seen."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ecr_server.inference.arrays import Doubles, Floats
from ecr_server.ranking.rankers.learned import second_opinion
from ecr_server.ranking.rankers.learned.cluster_features import Candidates
from ecr_server.ranking.rankers.learned.second_opinion import Opinions
from ecr_server.training.learned.examples import EncodedTopic, TrainingExample
from ecr_server.training.learned.stacking import FittedModel, candidates_for

_LEAST_TARGETS = 300  # with fewer, a model does without the second opinion, or keeps the weights that it started from
_PRIOR_PRECISION = 10.0


class Choice(NamedTuple):
    """One target's candidates."""

    logits: Floats
    terms: Floats
    correct: NDArray[np.bool_]


def choices_of(examples: Iterable[TrainingExample], stack: FittedModel, opinions: Opinions) -> list[Choice]:
    """Of the examples from held-out topics, in the corpus's own order."""
    by_topic: dict[int, tuple[EncodedTopic, list[TrainingExample]]] = {}
    for example in examples:
        if example.topic and example.topic.is_held_out:
            in_order = example._replace(clusters=example.clusters[:1])
            by_topic.setdefault(id(example.topic), (example.topic, []))[1].append(in_order)
    return [choice for topic, its in by_topic.values() for choice in _choices_in(topic, its, stack, opinions)]


def _choices_in(
    topic: EncodedTopic, examples: Sequence[TrainingExample], stack: FittedModel, opinions: Opinions
) -> Iterable[Choice]:
    offers: list[tuple[Candidates, Floats, NDArray[np.bool_]]] = []
    pairs = []
    for example in examples:
        candidates = candidates_for(example, stack.pairs, stack.clusters.inputs)
        asked = second_opinion.in_doubt(candidates, logits := stack.clusters(candidates.features))
        offers.append((candidates, logits, asked))
        others = example.mentions[candidates.mentions[candidates.column[asked]]]
        pairs.append(np.column_stack([np.full(len(others), example.mentions[example.target]), others]))
    answers = np.split(opinions(topic.pool, np.concatenate(pairs)), np.cumsum(list(map(len, pairs))))
    for example, (candidates, logits, asked), given in zip(examples, offers, answers, strict=False):
        of_rows = np.zeros(len(asked), np.float32)
        of_rows[asked] = given
        correct = example.coreferent[candidates.mentions[candidates.column]]
        yield Choice(logits, second_opinion.terms(logits, asked, of_rows), correct)


def fit_opinion_weights(choices: Sequence[Choice], start: Floats | None) -> Floats | None:
    """By the likelihood of the right candidate, or of "a new event", under one softmax."""
    if len(choices) < _LEAST_TARGETS:
        return start
    logits, terms, correct = map(np.concatenate, zip(*choices, strict=True))
    target = np.repeat(np.arange(len(choices)), [len(choice.logits) for choice in choices])
    prior = np.zeros(terms.shape[1]) if start is None else start.astype(np.float64)

    def loss_and_gradient(weights: Doubles) -> tuple[float, Doubles]:
        changed = np.minimum(logits + terms @ weights, 40)
        totals = 1 + np.bincount(target, odds := np.exp(changed), len(choices))
        loss = np.log(totals).sum() - changed[correct].sum() + _PRIOR_PRECISION * ((weights - prior) ** 2).sum() / 2
        return loss, (odds / totals[target] - correct) @ terms + _PRIOR_PRECISION * (weights - prior)

    return minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B").x.astype(np.float32)
