"""The ecr SDK."""

from ecr.pool import PackedTarget, Pool
from ecr.v1.document_pb2 import Document, Mention, Span
from ecr.v1.ranking_pb2 import POOLING_MAX, POOLING_MEAN, Candidate, Pruning, RankerSettings
from ecr_client.client import AsyncClient, Client
from ecr_client.errors import (
    DeadlineError,
    EcrError,
    InvalidRequestError,
    NotFoundError,
    NotReadyError,
    TooLargeError,
    UnavailableError,
)
from ecr_client.local import LocalServer

__all__ = [
    "POOLING_MAX",
    "POOLING_MEAN",
    "AsyncClient",
    "Candidate",
    "Client",
    "DeadlineError",
    "Document",
    "EcrError",
    "InvalidRequestError",
    "LocalServer",
    "Mention",
    "NotFoundError",
    "NotReadyError",
    "PackedTarget",
    "Pool",
    "Pruning",
    "RankerSettings",
    "Span",
    "TooLargeError",
    "UnavailableError",
]
