"""A cdlm model folder.

Format 2 has fused graphs, which read `fused_inputs`. Format 1 has graphs that torch traced, which read `graph_inputs`.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from ecr_server.errors import NotReadyError
from ecr_server.ranking.rankers.cdlm.pairs import Layout

_FORMAT = 2
_SETTINGS_FILE = "cdlm.json"


@dataclass(frozen=True)
class Design:
    """What the weights do not tell."""

    reaches: list[int]  # of each layer's local attention, to each side
    first_position: int
    global_attention: bool
    pools_first_vector: bool
    activation: str  # of the head, as an ONNX operator
    padding_of_halves: int | None = None  # this token pads each half of an input, in which the positions start anew


@dataclass(frozen=True)
class Description:
    family: str
    revision: str
    context: str  # "document" or "sentence"
    max_tokens: int
    reach: int  # the largest of any layer
    probes: list[tuple[list[int], float]]  # inputs with PyTorch's scores, to check a device or a precision against
    design: Design | None = None  # None in format 1
    layout: Layout | None = None  # None in a folder that does not record it

    def save(self, folder: Path) -> None:
        (folder / _SETTINGS_FILE).write_text(json.dumps({"format": _FORMAT, **asdict(self)}) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Description":
        try:
            values = json.loads((folder / _SETTINGS_FILE).read_text())
            if (version := values.pop("format")) not in (1, _FORMAT):
                raise ValueError("it is from a later release")
            description = cls(**values) if version == 1 else cls(**values | {"design": Design(**values["design"])})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise NotReadyError(f"{folder} holds no model from `ecr-server cdlm import` or `train`: {error}") from None
        if description.family == "ahmeshaf" and not description.layout:
            raise NotReadyError(
                f"{folder} was imported with another input than it was trained on, and would score wrongly. "
                "Import it again: ecr-server cdlm import CHECKPOINT --out NEW_FOLDER"
            )
        return description
