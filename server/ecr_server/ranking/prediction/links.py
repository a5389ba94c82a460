"""What a ranker gives for clustering a whole pool."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Links:
    def __init__(self, probabilities: "csr_array[Any, tuple[int, int]]") -> None:
        """`probabilities` is symmetric, and has each pair of mentions that may well be of one event."""
        self.probabilities = probabilities
        self.clustered: dict[Hashable, Any] = {}  # the blocks of the latest prediction; one answer changes few of them
