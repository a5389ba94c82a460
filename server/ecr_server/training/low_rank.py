"""A frozen linear layer with a low-rank change that is trained."""

import torch
from torch import nn
from torch.nn import functional


class LowRank(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.flatten(0, -2)
        narrow = functional.linear(rows, self.down.to(rows.dtype))
        outputs: torch.Tensor = self.frozen(rows).addmm_(narrow, self.up.to(narrow.dtype).T)
        return outputs.view(*inputs.shape[:-1], -1)


def has_fast_bfloat16(device: str) -> bool:
    return (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if device == "cuda"
        else torch.cpu._is_avx512_bf16_supported()
    )
