"""The folder of a low-rank model: JSON and safetensors, with only what training changed."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from ecr_server.errors import NotReadyError
from ecr_server.inference.checkpoint import Tensors

SHIPPED = Path(__file__).with_name("shipped")

_FORMAT = 1
_DESIGN_FILE = "low_rank.json"
_WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True)
class LowRankDesign:
    base: str  # a hub name or a folder
    lower_layers: int  # which read each sentence alone, as they are
    upper_layers: int  # which follow them, read the pair, and are adapted
    language: str

    @property
    def upper(self) -> range:
        return range(self.lower_layers, self.lower_layers + self.upper_layers)


@dataclass(frozen=True)
class LowRankModel:
    design: LowRankDesign
    weights: Tensors  # those whose names end in .down and .up are the adapter

    def save(self, folder: Path) -> None:
        (folder / _DESIGN_FILE).write_text(json.dumps({"format": _FORMAT, **asdict(self.design)}, indent=1) + "\n")
        (folder / _WEIGHTS_FILE).write_bytes(save(dict(self.weights)))

    @classmethod
    def load(cls, folder: Path) -> "LowRankModel":
        try:
            values = json.loads((folder / _DESIGN_FILE).read_text())
            if values.pop("format") != _FORMAT:
                raise ValueError("it is from a later release")
            return cls(LowRankDesign(**values), load_file(folder / _WEIGHTS_FILE))
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise NotReadyError(f"{folder} holds no model from `ecr-server cdlm train --low-rank`: {error}") from None

    def revision(self) -> str:
        return hashlib.sha256(repr(self.design).encode() + save(dict(self.weights))).hexdigest()[:16]


def is_low_rank(folder: Path) -> bool:
    return (folder / _DESIGN_FILE).exists()
