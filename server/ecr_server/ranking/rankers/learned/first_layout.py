"""Upgrades the values of an adaptation that release 0.1.0 gave out. `state_codec.py` has today's layout.

That release had no tallies of long shots, and no feature for the second opinion. If the model has changed too, only the
counts of links carry over, since a correction of one network does not fit another.
"""

import numpy as np

from ecr_server.inference.arrays import Floats
from ecr_server.ranking.recall import THRESHOLDS

FIRST_SHIPPED_REVISION = "34206146b00b2d46"

_COUNTS = 3  # links, found and missed
_NEW_TALLIES = 2
_NEW_FEATURE = 2  # its place


def upgraded_state(values: Floats, initial: Floats, size: int, is_same_model: bool) -> Floats:
    """`initial` are the values of a state that has learned nothing, with `size` features."""
    upgraded = initial.copy()
    upgraded[1:_COUNTS] = values[1:_COUNTS]
    if not is_same_model:
        return upgraded
    rows, columns = np.triu_indices(size)
    is_old = np.concatenate(
        [
            np.arange(_COUNTS + _NEW_TALLIES) < _COUNTS,
            np.ones(1 + len(THRESHOLDS), bool),
            np.arange(size) != _NEW_FEATURE,
            (rows != _NEW_FEATURE) & (columns != _NEW_FEATURE),
        ]
    )
    upgraded[is_old] = values[: is_old.sum()]
    return np.concatenate([upgraded, values[is_old.sum() :]])


def upgraded_evidence(values: Floats, size: int, is_same_model: bool) -> Floats:
    count = int(values[0])
    start, end = 1 + 2 * count, 1 + count * (size + 1)
    features = np.insert(values[start:end].reshape(count, size - 1), _NEW_FEATURE, 0, axis=1)
    return np.concatenate(
        [values[:start], features.ravel() * is_same_model, values[end:] if is_same_model else values[:0]]
    )
