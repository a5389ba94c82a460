"""Tunes low-rank changes to an encoder's upper layers. The lower ones stay as they are, so they run only once."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ecr.files import staged
from ecr_server.errors import InvalidRequestError, NotReadyError
from ecr_server.inference import hub
from ecr_server.inference.building import can_be_built, read_checkpoint
from ecr_server.inference.checkpoint import Tensors
from ecr_server.ranking.passages import Passage, passages_of
from ecr_server.ranking.rankers.cdlm.low_rank.folder import LowRankDesign, LowRankModel
from ecr_server.ranking.rankers.cdlm.low_rank.lower_layers import LowerLayers
from ecr_server.ranking.rankers.cdlm.low_rank.scorer import PROBE_PAIRS, LowRankScorer
from ecr_server.ranking.rankers.cdlm.low_rank.sides import pair_inputs
from ecr_server.settings import Settings
from ecr_server.training.cdlm.card import low_rank_card
from ecr_server.training.cdlm.examples import Example
from ecr_server.training.cdlm.low_rank_network import LowRankNetwork
from ecr_server.training.cdlm.recipe import CdlmRecipe
from ecr_server.training.cdlm.trainee import Trainee
from ecr_server.training.corpora import TrainingCorpus
from ecr_server.training.low_rank import has_fast_bfloat16
from ecr_server.training.output import CARD_FILE

_KEPT_BYTES = 4 << 30
_BATCHES_ENCODED_TOGETHER = 100
_STANDARDISING_PAIRS = 96
_RATE_FACTORS = {"bias_across": 30.0, "_shift": 6.0, "roles": 3.0, "likeness": 10.0}  # few weights, with far to go
_TOLERANCE = 0.05  # of a logit; the weights are stored in float16


class LowRankTrainee(Trainee):
    model: LowRankNetwork

    def __init__(self, recipe: CdlmRecipe, corpora: Sequence[TrainingCorpus], settings: Settings, device: str) -> None:
        if not can_be_built(source := hub.local_folder(recipe.base)):
            raise InvalidRequestError(
                f"--low-rank needs a BERT or a RoBERTa in safetensors, which {recipe.base} is not"
            )
        self._recipe, self._corpora, self._settings, self._device = recipe, corpora, settings, device
        checkpoint = read_checkpoint(source)
        lower = checkpoint.layers // 2  # the very last layer serves the pretraining task most, and is left out
        self._design = LowRankDesign(
            hub.pinned(recipe.base), lower, max(1, checkpoint.layers - lower - 1), recipe.language
        )
        self._architecture = checkpoint.architecture
        self._lower = LowerLayers(self._design, settings, _KEPT_BYTES)
        self.model = LowRankNetwork(checkpoint, self._design.upper).to(device).eval()
        passages = [p for one in corpora for entry in one.corpus for p in passages_of(entry.document, recipe.language)]
        if pairs := list(pairwise(passages[:: 1 + len(passages) // _STANDARDISING_PAIRS])):
            self.model.standardise(**self._inputs(pairs))

    def parameter_groups(self) -> Sequence[tuple[list[nn.Parameter], float]]:
        groups: dict[float, list[nn.Parameter]] = {}
        for name, parameter in self.model.named_parameters():
            if parameter.requires_grad:
                factor = next((factor for ending, factor in _RATE_FACTORS.items() if name.endswith(ending)), 1.0)
                groups.setdefault(factor, []).append(parameter)
        return [(parameters, factor) for factor, parameters in groups.items()]

    def batches(self, examples: Iterator[Example]) -> Iterator[Sequence[Example]]:
        size = self._recipe.batch_size
        while True:
            many = list(islice(examples, size * _BATCHES_ENCODED_TOGETHER))
            self._lower.states(self._lower.sides(_pairs(many)))
            yield from (many[start : start + size] for start in range(0, len(many), size))

    def accumulate_gradients(self, batch: Sequence[Example]) -> float:
        with torch.autocast(self._device, torch.bfloat16, enabled=has_fast_bfloat16(self._device)):
            logits = self.model(**self._inputs(_pairs(batch))).float()
        labels = torch.tensor([example.coreferent for example in batch], dtype=torch.float32, device=self._device)
        loss = functional.binary_cross_entropy_with_logits(logits, labels)
        torch.autograd.backward(loss)
        return loss.item()

    def write(self, out: Path) -> float:
        model = LowRankModel(self._design, self._trained_weights())
        with torch.no_grad():
            expected = self.model.eval()(**self._inputs(PROBE_PAIRS)).cpu().numpy()
        error = float(np.abs(LowRankScorer(model, self._settings).logits(PROBE_PAIRS) - expected).max())
        if not error <= _TOLERANCE:
            raise NotReadyError(f"the graph's logits are {error:.2g} away from PyTorch's, so nothing was written")
        with staged(out) as folder:
            folder.mkdir()
            model.save(folder)
            (folder / CARD_FILE).write_text(low_rank_card(self._corpora, self._recipe, model), encoding="utf-8")
        return error

    def _inputs(self, pairs: Sequence[tuple[Passage, Passage]]) -> dict[str, torch.Tensor]:
        sides = self._lower.sides(pairs)
        arrays = pair_inputs(sides, self._lower.states(sides))
        return {name: torch.from_numpy(array).to(self._device) for name, array in arrays.items()}

    def _trained_weights(self) -> Tensors:
        """The adapter's weights are named after the modules of the base that they change."""
        trained = {name: values for name, values in self.model.named_parameters() if values.requires_grad}
        weights = {}
        for name, values in (trained | dict(self.model.named_buffers())).items():
            if name.endswith((".down", ".up")):
                _, layer, _, role, part = name.split(".")
                name = f"{self._architecture.layers}.{layer}.{self._architecture.parts[role]}.{part}"
            weights[name] = values.detach().cpu().numpy().astype(np.float16)
        return weights


def _pairs(examples: Sequence[Example]) -> list[tuple[Passage, Passage]]:
    return [(first.passage(), second.passage()) for first, second, _ in examples]
