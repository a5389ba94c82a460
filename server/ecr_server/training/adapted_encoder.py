"""An encoder in PyTorch, frozen but for low-rank changes to its linear layers."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import nn

from ecr_server.errors import InvalidRequestError
from ecr_server.inference.arrays import Floats
from ecr_server.inference.batcher import Tokens, padded_rows
from ecr_server.inference.hub import local_folder
from ecr_server.training.low_rank import LowRank, has_fast_bfloat16

Adapter = dict[str, Floats]  # "<layer>.down" and "<layer>.up", whose product is added to that layer's weights


class AdaptedEncoder:
    def __init__(
        self, name: str, rank: int, seed: int, layers: range | None = None, start: Adapter | None = None
    ) -> None:
        """With `layers`, only those are adapted, and the ones above dropped. `start` joins the frozen weights."""
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        wrapper: Any = transformers.AutoTokenizer.from_pretrained(folder := local_folder(name))
        self._padding: int = wrapper.pad_token_id
        self.tokenizer = wrapper.backend_tokenizer
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        config = transformers.AutoConfig.from_pretrained(folder)
        if layers and layers.stop > config.num_hidden_layers:
            raise InvalidRequestError(f"{name} has no layer {layers.stop}; the last is {config.num_hidden_layers}")
        layers = layers or range(config.num_hidden_layers)
        config.num_hidden_layers = layers.stop
        dtype = torch.bfloat16 if has_fast_bfloat16("cpu") else torch.float32
        self.model = transformers.AutoModel.from_pretrained(folder, config=config, dtype=dtype)
        self.model.eval().requires_grad_(False)
        torch.manual_seed(seed)
        self._adapted = {
            path: LowRank(module, rank)
            for path, module in self.model.named_modules()
            if isinstance(module, nn.Linear) and any(f".{number}." in path for number in layers)
        }
        for path, module in self._adapted.items():
            if start:
                module.frozen.weight += (
                    torch.from_numpy(start[f"{path}.up"]).float() @ torch.from_numpy(start[f"{path}.down"]).float()
                )
            self.model.set_submodule(path, module)

    def trained_weights(self) -> list[nn.Parameter]:
        return [weight for weight in self.model.parameters() if weight.requires_grad]

    def states(self, sequences: Sequence[Tokens]) -> torch.Tensor:
        """[sequence, token, width]."""
        ids = torch.from_numpy(padded_rows(sequences, max(map(len, sequences)), self._padding))
        states: torch.Tensor = self.model(input_ids=ids, attention_mask=(ids != self._padding).long()).last_hidden_state
        return states.float()

    def adapter(self) -> Adapter:
        return {
            f"{path}.{part}": getattr(module, part).detach().numpy()
            for path, module in self._adapted.items()
            for part in ("down", "up")
        }
