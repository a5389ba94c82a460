"""What the store and its callers exchange. Apart from the store itself, so that importing it loads no SQLAlchemy."""

from collections.abc import Sequence
from typing import NamedTuple

from ecr.v1.ranking_pb2 import Belief


class OvertakenError(Exception):
    """Another replica has added to the log since it was read."""


class Learned(NamedTuple):
    """The belief behind an offer, and the older beliefs that can go."""

    revision: str
    belief: Belief
    outdated: Sequence[int]
