"""A trigger model, and its folder: JSON and safetensors, no pickle."""

import json
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from ecr_server.errors import NotReadyError
from ecr_server.inference.arrays import Floats

SHIPPED = Path(__file__).with_name("shipped")
ADAPTER_FILE = "adapter.safetensors"

_FORMAT = 1
_DESCRIPTION_FILE = "triggers.json"
_HEAD_FILE = "head.safetensors"


@dataclass(frozen=True)
class TriggerModel:
    encoder: str  # a hub name or a folder, which the adapter changes
    layer: int
    language: str
    weights: Floats  # [tag, width]
    biases: Floats

    def save(self, folder: Path) -> None:
        description = {"format": _FORMAT, "encoder": self.encoder, "layer": self.layer, "language": self.language}
        (folder / _DESCRIPTION_FILE).write_text(json.dumps(description, indent=1) + "\n")
        (folder / _HEAD_FILE).write_bytes(save({"weights": self.weights, "biases": self.biases}))

    @classmethod
    def load(cls, folder: Path) -> "TriggerModel":
        try:
            description = json.loads((folder / _DESCRIPTION_FILE).read_text())
            if description.pop("format") != _FORMAT:
                raise ValueError("it is from a later release")
            (folder / ADAPTER_FILE).stat()
            head = load_file(folder / _HEAD_FILE)
            return cls(**description, weights=head["weights"], biases=head["biases"])
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise NotReadyError(f"{folder} holds no model from `ecr-server triggers train`: {error}") from None
