"""The choices of a training run. The defaults made the shipped model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ecr_server.inference.learned_encoders import Encoders

_RATE_FROM_A_MODEL = 4e-4


@dataclass(frozen=True)
class Tuning:
    encoder: str = Encoders.tuned
    rank: int = 8
    passes: float = 2.0
    tokens_per_corpus: int = 60_000  # in each half, so that a large corpus does not drown the others
    learning_rate: float = 1e-3
    seed: int = 0


@dataclass(frozen=True)
class Recipe:
    tuning: Tuning = field(default_factory=Tuning)
    context_encoder: str = Encoders.context
    context_layer: int = Encoders.context_layer
    text_encoder: str = Encoders.texts
    language: str = "en"
    splits: Sequence[str] = ()  # none: all but test
    without: str | None = None  # a pattern of the features to leave out
    start: Path | None = None  # the folder of a model to go on from
    second_opinion: bool = True
    compare: bool = True  # with `start`, or else with the shipped model

    def continuing(self, encoders: Encoders) -> "Recipe":
        """For going on from a model with these encoders."""
        tuning = replace(self.tuning, encoder=encoders.tuned, learning_rate=_RATE_FROM_A_MODEL)
        return replace(
            self,
            tuning=tuning,
            context_encoder=encoders.context,
            context_layer=encoders.context_layer,
            text_encoder=encoders.texts,
        )

    @property
    def encoders(self) -> Encoders:
        return Encoders(self.tuning.encoder, self.context_encoder, self.context_layer, self.text_encoder)
