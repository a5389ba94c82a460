"""The cross-encoder, for training and as the standard that the served graph is held to.

Its forward pass borrows the layers of a transformers model, and replaces the attention with a faster one.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ecr_server.inference.batcher import Tokens
from ecr_server.ranking.rankers.cdlm.folder import Design
from ecr_server.training.cdlm.families import Family

MAX_TOKENS = 4096

_BLOCKED = -1e4  # fits fp16, and its exponential is 0


def new_head(width: int, family: Family) -> nn.Sequential:
    activation = getattr(nn, family.activation)
    return nn.Sequential(
        nn.Linear(4 * width, width), activation(), nn.Linear(width, 128), activation(), nn.Linear(128, 1)
    )


class CrossEncoder(nn.Module):
    def __init__(self, encoder: Any, head: nn.Sequential, family: Family) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head
        self.family = family
        config = encoder.config
        windows = getattr(config, "attention_window", 2 * MAX_TOKENS)  # a RoBERTa sees everything
        per_layer = [windows] * config.num_hidden_layers if isinstance(windows, int) else windows
        self.reaches: list[int] = [window // 2 for window in per_layer]
        self._heads: int = config.num_attention_heads
        self._padding_of_halves: int | None = config.pad_token_id if family.layout == "ahmeshaf" else None
        self._first_position: int = 0 if family.layout == "ahmeshaf" else config.pad_token_id + 1
        self.max_tokens: int = min(MAX_TOKENS, config.max_position_embeddings - config.pad_token_id - 1)

    def design(self) -> Design:
        family = self.family
        activation = family.activation.capitalize()
        return Design(
            self.reaches,
            self._first_position,
            family.global_attention,
            family.pools_first_vector,
            activation,
            self._padding_of_halves,
        )

    def forward(self, tokens: Tensor, lengths: Tensor, keys: Tensor, focus: Tensor, readout: Tensor) -> Tensor:
        """A logit for each pair. rankers/cdlm/inputs.py describes the arguments."""
        pairs, blocks, size = tokens.shape
        places = torch.arange(blocks * size, device=tokens.device)
        real, positions = places < lengths[:, None], places + self._first_position
        if self._padding_of_halves is not None:
            real, positions = real & (tokens.flatten(1) != self._padding_of_halves), _in_halves(places, lengths)
        hidden = self.encoder.embeddings(
            input_ids=tokens.flatten(1),
            position_ids=positions * real,
            token_type_ids=torch.zeros_like(tokens.flatten(1)),
        )
        slots = (focus[:, :, None] == places).to(hidden.dtype)  # [pair, slot, place]
        in_focus = slots.sum(1)

        def bias(allowed: Tensor) -> Tensor:
            return (~allowed).to(hidden.dtype) * _BLOCKED

        # A block of queries reads its stretch of keys, and then the global tokens, wherever those stand.
        seen, open_keys = keys.expand(pairs, -1, -1), real[:, keys]
        distances = (places.reshape(blocks, size, 1) - keys[:, None]).abs()
        if self.family.global_attention:
            open_keys = open_keys & (in_focus[:, keys] == 0)
        biases = {reach: bias(open_keys[:, :, None] & (distances <= reach)) for reach in set(self.reaches)}
        if self.family.global_attention:
            seen = torch.cat([seen, focus.clamp(min=0)[:, None].expand(-1, blocks, -1)], dim=2)
            of_globals = bias(focus >= 0)[:, None, None].expand(-1, blocks, size, -1)
            biases = {reach: torch.cat([local, of_globals], dim=3) for reach, local in biases.items()}
        seen = (seen + torch.arange(pairs, device=tokens.device)[:, None, None] * (blocks * size)).flatten(0, 1)

        *layers, last = self.encoder.encoder.layer
        for layer, reach in zip(layers, self.reaches, strict=False):
            attended = self._blockwise(layer.attention.self, hidden, seen, biases[reach].flatten(0, 1))
            if self.family.global_attention:
                rows = self._few_rows(layer.attention.self, slots @ hidden, hidden, bias(real)[:, None])
                attended = attended * (1 - in_focus)[:, :, None] + slots.transpose(1, 2) @ rows
            hidden = _rest_of_layer(layer, attended, hidden)

        # Only the rows in focus are read, so the last layer computes no others.
        near = ((focus[:, :, None] - places).abs() <= self.reaches[-1]) | self.family.global_attention
        rows = slots @ hidden
        rows = _rest_of_layer(last, self._few_rows(last.attention.self, rows, hidden, bias(real[:, None] & near)), rows)
        return self._logits(*(readout @ rows.to(readout.dtype)).unbind(1))

    @torch.no_grad()
    def original_scores(self, sequences: Sequence[Tokens], opens: int, closes: int) -> Tensor:
        """By the forward pass of transformers itself: the standard that the graph is held to."""
        device, padding = self.encoder.device, self.encoder.config.pad_token_id
        ids = nn.utils.rnn.pad_sequence(list(map(torch.tensor, sequences)), True, padding).to(device)
        begun, ended = (ids == opens).cumsum(1), (ids == closes).cumsum(1)
        inside = (begun > ended) & (ids != opens)
        arguments = {"input_ids": ids, "attention_mask": (ids != padding).long()}
        if self._padding_of_halves is not None:
            lengths = torch.tensor(list(map(len, sequences)), device=device)
            arguments["position_ids"] = _in_halves(torch.arange(ids.shape[1], device=device), lengths)
        if self.family.global_attention:
            arguments["global_attention_mask"] = (inside | (ids == opens) | (ids == closes)).long()
            arguments["global_attention_mask"][:, 0] = 1
        hidden = self.encoder(**arguments).last_hidden_state
        first, second = ((hidden * (inside & (begun == number))[:, :, None]).sum(1) for number in (1, 2))
        return self._logits(hidden[:, 0], first, second).sigmoid()

    def _logits(self, first: Tensor, one: Tensor, other: Tensor) -> Tensor:
        if self.family.pools_first_vector:
            first = self.encoder.pooler(first[:, None].to(self.encoder.dtype)).to(first.dtype)
        logits: Tensor = self.head(torch.cat([first, one, other, one * other], dim=1))[:, 0]
        return logits

    def _blockwise(self, attention: Any, hidden: Tensor, seen: Tensor, bias: Tensor) -> Tensor:
        def by_head(projected: Any) -> Any:
            return projected.flatten(0, 1).unflatten(1, (self._heads, -1)).transpose(0, 1)

        queries = by_head(attention.query(hidden))
        queries = (queries * queries.shape[-1] ** -0.5).unflatten(1, (bias.shape[0], bias.shape[1]))
        keys, values = (by_head(project(hidden))[:, seen] for project in (attention.key, attention.value))
        weights = (queries @ keys.transpose(2, 3) + bias).softmax(-1)
        attended: Tensor = (weights @ values).flatten(1, 2).transpose(0, 1).reshape(hidden.shape)
        return attended

    def _few_rows(self, attention: Any, rows: Tensor, hidden: Tensor, bias: Tensor) -> Tensor:
        """Attention for a few rows. Moving the key and value weights to their side saves projecting every token."""
        suffix = "_global" if self.family.global_attention else ""
        query, key, value = (getattr(attention, name + suffix) for name in ("query", "key", "value"))
        pairs, count, width = rows.shape
        queries = query(rows).flatten(0, 1).unflatten(1, (self._heads, -1)).transpose(0, 1)
        # The key's bias adds the same to all of a row's scores, so the softmax drops it.
        probes = (queries * queries.shape[-1] ** -0.5) @ key.weight.unflatten(0, (self._heads, -1))
        probes = probes.unflatten(1, (pairs, count)).transpose(0, 1).flatten(1, 2)
        weights = ((probes @ hidden.transpose(1, 2)).unflatten(1, (self._heads, count)) + bias[:, None]).softmax(-1)
        mixed = (weights.flatten(1, 2) @ hidden).unflatten(1, (self._heads, count)).transpose(0, 1).flatten(1, 2)
        values = mixed @ value.weight.unflatten(0, (self._heads, -1)).transpose(1, 2)
        attended: Tensor = values.transpose(0, 1).reshape(pairs, count, width) + value.bias
        return attended


def _in_halves(places: Tensor, lengths: Tensor) -> Tensor:
    return places % ((lengths[:, None] + 1) // 2)


def _rest_of_layer(layer: Any, attended: Tensor, inputs: Tensor) -> Tensor:
    mixed = layer.attention.output(attended, inputs)
    outputs: Tensor = layer.output(layer.intermediate(mixed), mixed)
    return outputs
