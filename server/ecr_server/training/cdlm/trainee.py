"""What the training loop needs of either kind of cross-encoder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

from torch import nn

from ecr_server.training.cdlm.examples import Example


class Trainee(ABC):
    model: nn.Module

    @abstractmethod
    def parameter_groups(self) -> Sequence[tuple[list[nn.Parameter], float]]:
        """Each with its multiple of the learning rate."""

    @abstractmethod
    def batches(self, examples: Iterator[Example]) -> Iterator[Sequence[Example]]: ...

    @abstractmethod
    def accumulate_gradients(self, batch: Sequence[Example]) -> float:
        """Returns the loss."""

    @abstractmethod
    def write(self, out: Path) -> float:
        """Returns the graph's largest difference from PyTorch."""
