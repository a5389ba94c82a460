"""A trained model, and its folder: JSON and safetensors, no pickle."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from ecr.language import ENGLISH
from ecr_server.errors import NotReadyError
from ecr_server.inference.arrays import Doubles, Floats
from ecr_server.inference.learned_encoders import Encoders
from ecr_server.ranking.rankers.learned.network import Network

SHIPPED = Path(__file__).with_name("shipped")
SHIPPED_MULTILINGUAL = Path(__file__).with_name("shipped_multilingual")
ADAPTER_FILE = "adapter.safetensors"

_FORMAT = 2  # format 1 has fewer features, and no weights for the second opinion
_DESCRIPTION_FILE = "model.json"
_NETWORKS_FILE = "networks.safetensors"


def shipped_for(language: str) -> Path:
    return SHIPPED if language == ENGLISH else SHIPPED_MULTILINGUAL


@dataclass(frozen=True)
class Model:
    encoders: Encoders
    pairs: Network
    clusters: Network
    summary: Floats  # [cluster feature + 1, component]: an affine map to the features that adaptation reweighs
    miss_rates: Doubles  # the share of links that each threshold loses on the training data
    opinion_weights: Floats | None = None  # of the second opinion's terms. None: the model does without.

    def save(self, folder: Path) -> None:
        networks = {"pairs": self.pairs, "clusters": self.clusters}
        tensors = {
            f"{name}.{depth}.{part}": np.ascontiguousarray(values)
            for name, network in networks.items()
            for depth, layer in enumerate(network.layers)
            for part, values in zip(("weights", "biases"), layer, strict=True)
        }
        tensors |= {"summary": np.ascontiguousarray(self.summary), "miss_rates": self.miss_rates.astype(np.float32)}
        if self.opinion_weights is not None:
            tensors["opinion_weights"] = self.opinion_weights
        (folder / _NETWORKS_FILE).write_bytes(save(tensors))
        description = {
            "format": _FORMAT,
            "encoders": asdict(self.encoders),
            **{
                name: {"layers": len(network.layers), "inputs": list(network.inputs)}
                for name, network in networks.items()
            },
        }
        (folder / _DESCRIPTION_FILE).write_text(json.dumps(description, indent=1) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Model":
        def network(name: str) -> Network:
            depths = range(description[name]["layers"])
            layers = [(tensors[f"{name}.{depth}.weights"], tensors[f"{name}.{depth}.biases"]) for depth in depths]
            return Network(description[name]["inputs"], layers)

        try:
            description = json.loads((folder / _DESCRIPTION_FILE).read_text())
            if description["format"] not in (1, _FORMAT):
                raise ValueError(f"format {description['format']} is from a later release")
            tensors = load_file(folder / _NETWORKS_FILE)
            (folder / ADAPTER_FILE).stat()
            encoders = Encoders(**description["encoders"])
            miss_rates = tensors["miss_rates"].astype(np.float64)
            networks = network("pairs"), network("clusters")
            return cls(encoders, *networks, tensors["summary"], miss_rates, tensors.get("opinion_weights"))
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise _no_model(folder, error) from None


def revision_of(folder: Path) -> str:
    try:
        content = b"".join((folder / name).read_bytes() for name in (_DESCRIPTION_FILE, _NETWORKS_FILE, ADAPTER_FILE))
    except OSError as error:
        raise _no_model(folder, error) from None
    return hashlib.sha256(content).hexdigest()[:16]


def _no_model(folder: Path, error: Exception) -> NotReadyError:
    return NotReadyError(f"{folder} holds no model from `ecr-server train`: {error}")
