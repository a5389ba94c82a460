"""Fits the pair network and the cluster network."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ecr_server.inference.arrays import Floats, Ints
from ecr_server.ranking.rankers.learned.network import Network

_MEMBERS = 6
_HIDDEN = (64, 32)
_LEARNING_RATE = 4e-3
_RATE_FROM_A_MODEL = 3e-4  # so that a small corpus adds to what the networks know, and does not replace it
_WEIGHT_DECAY = 0.5
_INPUT_NOISE = 0.4  # in standard deviations: another corpus will not have these exact distributions

Forward = Callable[[torch.Tensor], torch.Tensor]  # [row, feature] to [member, row]


class PairRows(NamedTuple):
    names: list[str]
    features: Floats
    coreferent: NDArray[np.bool_]
    weights: Floats


class ClusterRows(NamedTuple):
    """The rows of one target are adjacent."""

    names: list[str]
    features: Floats
    correct: NDArray[np.bool_]
    stands_for: Floats  # how many unlikely clusters a sampled one stands for
    starts: Ints  # of each target's rows, and the end
    weights: Floats  # of each target


def fit_pairs(rows: PairRows, steps: int, seed: int, start: Network | None) -> Network:
    features, labels, weights = (torch.from_numpy(part) for part in rows[1:])

    def loss(forward: Forward) -> torch.Tensor:
        batch = torch.randint(len(features), (1024,))
        logits = forward(features[batch])
        return functional.binary_cross_entropy_with_logits(
            logits, labels[batch].float().expand_as(logits), weights[batch]
        )

    return _fit(rows.names, rows.features, loss, steps, seed, start)


def fit_clusters(rows: ClusterRows, steps: int, seed: int, start: Network | None) -> Network:
    """Listwise: a softmax over a target's clusters and "a new event", whose logit is 0."""
    features, correct, stands_for, starts, weights = (torch.from_numpy(part) for part in rows[1:])

    def loss(forward: Forward) -> torch.Tensor:
        targets = torch.multinomial(weights, 128, replacement=True)
        sizes = starts[targets + 1] - starts[targets]
        owner = torch.repeat_interleave(sizes)
        batch = torch.arange(len(owner)) + (starts[targets] - sizes.cumsum(0) + sizes)[owner]
        logits = forward(features[batch]).clamp(max=40)
        totals = torch.ones(len(logits), len(targets)).index_add(1, owner, logits.exp() * stands_for[batch])
        return (totals.log().sum() - (logits * correct[batch]).sum()) / totals.numel()

    return _fit(rows.names, rows.features, loss, steps, seed, start)


def _fit(
    names: Sequence[str],
    features: Floats,
    loss: Callable[[Forward], torch.Tensor],
    steps: int,
    seed: int,
    start: Network | None,
) -> Network:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # as quick on matrices this small, and the same result on any number of cores
    sample = torch.from_numpy(features[:: 1 + len(features) // 100_000])
    mean, deviation = sample.mean(0), sample.std(0, correction=0).clamp(min=0.02)
    layers = list(_initial_layers(len(names)))
    if start:
        layers = [(torch.tensor(weights), torch.tensor(biases)) for weights, biases in start.layers]
        layers[0] = layers[0][0] * deviation[:, None], layers[0][1] + mean[None] @ layers[0][0]

    def forward(rows: torch.Tensor) -> torch.Tensor:
        rows = (rows - mean) / deviation + _INPUT_NOISE * torch.randn_like(rows)
        for weights, biases in layers[:-1]:
            rows = (rows @ weights + biases).relu()
        return (rows @ layers[-1][0] + layers[-1][1])[..., 0]

    rate, decay = (_RATE_FROM_A_MODEL, 0.0) if start else (_LEARNING_RATE, _WEIGHT_DECAY)
    parts = [part.requires_grad_() for layer in layers for part in layer]
    optimizer = torch.optim.AdamW(parts, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        optimizer.zero_grad()
        torch.autograd.backward(loss(forward))
        optimizer.step()
        schedule.step()
    scaled = layers[0][0] / deviation[:, None]  # the first layer takes the standardisation in
    layers[0] = scaled, layers[0][1] - mean[None] @ scaled
    return Network(names, [(weights.detach().numpy(), biases.detach().numpy()) for weights, biases in layers])


def _initial_layers(inputs: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    for before, after in pairwise((inputs, *_HIDDEN, 1)):
        weights = torch.randn(_MEMBERS, before, after) / before**0.5
        yield weights, torch.zeros(_MEMBERS, 1, after)
