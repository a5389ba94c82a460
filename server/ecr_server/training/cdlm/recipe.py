"""The choices of `ecr-server cdlm train`."""

from collections.abc import Sequence
from dataclasses import dataclass

from ecr_server.training.cdlm.families import BASE


@dataclass(frozen=True)
class CdlmRecipe:
    base: str = BASE
    splits: Sequence[str] = ()  # none: all but test
    context: str = "document"
    max_tokens: int = 4096
    steps: int = 3000
    batch_size: int = 16
    learning_rate: float = 3e-5
    negatives_from: str = "bert"
    language: str = "en"
    seed: int = 0
