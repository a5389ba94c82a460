"""The upper layers of the low-rank cross-encoder in PyTorch. The ranker's `low_rank/graph.py` computes the same."""

import torch
from torch import nn
from torch.nn import functional

from ecr_server.inference.arrays import Floats
from ecr_server.inference.checkpoint import Checkpoint
from ecr_server.ranking.rankers.cdlm.low_rank.sides import ROLES, SIDE_TOKENS
from ecr_server.training.low_rank import LowRank

_RANK = 16
_HEAD_WIDTH = 256
_ADAPTED = "query", "key", "value", "mix", "expand", "shrink"
_FIRST_BIAS_ACROSS = -1.0  # both sentences' positions start at 0, which at first misleads the heads that follow them
_TOKEN_DROPOUT = 0.08
_HEAD_DROPOUT = 0.1


class _Layer(nn.Module):
    """A side attends to its own tokens, and to the other's with shifted keys and values. So order plays no part."""

    def __init__(self, checkpoint: Checkpoint, number: int) -> None:
        super().__init__()
        self.heads, self.epsilon = checkpoint.heads, checkpoint.epsilon
        self.parts = nn.ModuleDict({role: LowRank(_linear(*checkpoint.part(number, role)), _RANK) for role in _ADAPTED})
        self.norms = nn.ModuleList(
            _norm(*checkpoint.part(number, role), self.epsilon) for role in ("mix_norm", "shrink_norm")
        )
        self.key_shift = nn.Parameter(torch.zeros(checkpoint.width))
        self.value_shift = nn.Parameter(torch.zeros(checkpoint.width))
        self.bias_across = nn.Parameter(torch.full((self.heads, 1, 1), _FIRST_BIAS_ACROSS))

    def forward(self, rows: torch.Tensor, hidden: torch.Tensor, blocked: torch.Tensor) -> torch.Tensor:
        def by_head(values: torch.Tensor) -> torch.Tensor:
            return values.view(*values.shape[:2], self.heads, -1).transpose(1, 2)

        queries = by_head(self.parts["query"](rows))
        keys = by_head(_with_partner(self.parts["key"](hidden), self.key_shift))
        values = by_head(_with_partner(self.parts["value"](hidden), self.value_shift))
        across = torch.arange(2 * SIDE_TOKENS, device=rows.device) >= SIDE_TOKENS
        scores = queries @ keys.mT * queries.shape[3] ** -0.5 + (blocked + self.bias_across * across)
        attended = (scores.softmax(3) @ values).transpose(1, 2).flatten(2)
        mixed = self.norms[0](rows + self.parts["mix"](attended))
        result: torch.Tensor = self.norms[1](mixed + self.parts["shrink"](functional.gelu(self.parts["expand"](mixed))))
        return result


class LowRankNetwork(nn.Module):
    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, checkpoint: Checkpoint, layers: range) -> None:
        super().__init__()
        width = checkpoint.width
        self.roles = nn.Parameter(0.1 * torch.randn(ROLES, width) * (torch.arange(ROLES) > 0)[:, None])
        self.layers = nn.ModuleDict({str(number): _Layer(checkpoint, number) for number in layers})
        self.register_buffer("mean", torch.zeros(2, width))
        self.register_buffer("deviation", torch.ones(2, width))
        self.hidden, self.last = nn.Linear(4 * width, _HEAD_WIDTH), nn.Linear(_HEAD_WIDTH, 1)
        # The triggers' likeness counts from the first step on, so the layers need not wait for the head to learn.
        self.likeness = nn.Parameter(torch.tensor(5.0))
        nn.init.constant_(self.last.bias, -2.0)

    def standardise(self, **inputs: torch.Tensor) -> None:
        """An untuned encoder has a few huge dimensions, which would decide every product."""
        with torch.no_grad():
            vectors = self._vectors(**inputs)
            self.mean, self.deviation = vectors.mean(0), vectors.std(0) + 0.05

    def forward(self, **inputs: torch.Tensor) -> torch.Tensor:
        vectors = ((self._vectors(**inputs) - self.mean) / self.deviation).view(-1, 2, *self.mean.shape)
        first, a, b = vectors[:, :, 0].mean(1), vectors[:, 0, 1], vectors[:, 1, 1]
        features = functional.dropout(
            torch.cat([first, (a + b) / 2, a * b, (a - b).abs()], 1), _HEAD_DROPOUT, self.training
        )
        logits: torch.Tensor = self.last(functional.gelu(self.hidden(features)))[:, 0]
        return logits + self.likeness * functional.cosine_similarity(a, b)

    def _vectors(
        self, states: torch.Tensor, roles: torch.Tensor, real: torch.Tensor, readout: torch.Tensor, **_: torch.Tensor
    ) -> torch.Tensor:
        """[side, first token or trigger, width]."""
        if self.training:
            real = real & ((torch.rand(real.shape, device=real.device) > _TOKEN_DROPOUT) | (readout.sum(1) > 0))
        blocked = _with_partner(torch.where(real, 0.0, -1e4), 0)[:, None, None]
        hidden = states + functional.embedding(roles, self.roles)
        *inner, last = self.layers.values()
        for layer in inner:
            hidden = layer(hidden, hidden, blocked)
        vectors: torch.Tensor = last(readout @ hidden, hidden, blocked)
        return vectors


def _with_partner(values: torch.Tensor, shift: torch.Tensor | int) -> torch.Tensor:
    return torch.cat([values, values.reshape(-1, 2, *values.shape[1:]).flip(1).flatten(0, 1) + shift], 1)


def _linear(weights: Floats, biases: Floats) -> nn.Linear:
    layer = nn.Linear(weights.shape[1], weights.shape[0], device="meta")
    layer.weight, layer.bias = _frozen(weights), _frozen(biases)
    return layer


def _norm(weights: Floats, biases: Floats, epsilon: float) -> nn.LayerNorm:
    layer = nn.LayerNorm(len(weights), epsilon)
    layer.weight, layer.bias = _frozen(weights), _frozen(biases)
    return layer


def _frozen(values: Floats) -> nn.Parameter:
    return nn.Parameter(torch.tensor(values), requires_grad=False)
