"""The choices of a training run. The defaults made the shipped model."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Tuning:
    encoder: str = "sentence-transformers/all-mpnet-base-v2"
    rank: int = 8
    passes: float = 2.0
    tokens_per_corpus: int = 60_000  # in each half, so that a large corpus does not drown the others
    learning_rate: float = 1e-3
    seed: int = 0


@dataclass(frozen=True)
class Recipe:
    tuning: Tuning = field(default_factory=Tuning)
    frozen_encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    language: str = "en"
    splits: Sequence[str] = ()  # none: all but test
    without: str | None = None  # a pattern of the features to leave out
