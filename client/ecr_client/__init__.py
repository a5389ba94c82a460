"""The ecr SDK."""

from ecr.pool import PackedTarget, Pool
from ecr.v1.annotation_pb2 import Question, Seat, Turn
from ecr.v1.document_pb2 import Document, Mention, Span
from ecr.v1.project_pb2 import (
    QUEUE_AUDIT,
    QUEUE_MAIN,
    QUEUE_REVIEW,
    TEAMWORK_INDEPENDENT,
    TEAMWORK_SHARED,
    Change,
    MentionChange,
    ProjectDocument,
    ProjectSettings,
)
from ecr.v1.ranking_pb2 import (
    POOLING_MAX,
    POOLING_MEAN,
    Candidate,
    CdlmSettings,
    Judgement,
    MentionPair,
    Pruning,
    RankerSettings,
)
from ecr_client.channel import Tls
from ecr_client.client import AsyncClient, Client
from ecr_client.errors import (
    AlreadyExistsError,
    DeadlineError,
    EcrError,
    ExhaustedError,
    InvalidRequestError,
    NotFoundError,
    NotReadyError,
    OverloadedError,
    PermissionDeniedError,
    StaleError,
    UnauthenticatedError,
    UnavailableError,
)
from ecr_client.local import LocalServer
from ecr_client.packed import PackedClusters
from ecr_client.ranking import Adaptation, Ranking

__all__ = [
    "POOLING_MAX",
    "POOLING_MEAN",
    "QUEUE_AUDIT",
    "QUEUE_MAIN",
    "QUEUE_REVIEW",
    "TEAMWORK_INDEPENDENT",
    "TEAMWORK_SHARED",
    "Adaptation",
    "AlreadyExistsError",
    "AsyncClient",
    "Candidate",
    "CdlmSettings",
    "Change",
    "Client",
    "DeadlineError",
    "Document",
    "EcrError",
    "ExhaustedError",
    "InvalidRequestError",
    "Judgement",
    "LocalServer",
    "Mention",
    "MentionChange",
    "MentionPair",
    "NotFoundError",
    "NotReadyError",
    "OverloadedError",
    "PackedClusters",
    "PackedTarget",
    "PermissionDeniedError",
    "Pool",
    "ProjectDocument",
    "ProjectSettings",
    "Pruning",
    "Question",
    "RankerSettings",
    "Ranking",
    "Seat",
    "Span",
    "StaleError",
    "Tls",
    "Turn",
    "UnauthenticatedError",
    "UnavailableError",
]
