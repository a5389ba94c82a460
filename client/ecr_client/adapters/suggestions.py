"""Ranks the events that a tool's user has named, for the spans that have no name yet."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ecr.language import language_of_texts
from ecr.pool import Pool
from ecr.v1.document_pb2 import Document
from ecr.v1.ranking_pb2 import Candidate, RankerSettings
from ecr_client.client import Client
from ecr_client.packed import PackedClusters


class Annotated(NamedTuple):
    document: Document
    clusters: Mapping[str, str]  # by mention id


def settings_for(documents: Sequence[Annotated], ranker: RankerSettings) -> RankerSettings:
    """With the text's language, unless one was given."""
    settings = RankerSettings()
    settings.CopyFrom(ranker)
    settings.language = ranker.language or language_of_texts([each.document.text for each in documents])
    return settings


def quick_settings(ranker: str, language: str) -> RankerSettings:
    """A tool asks about a whole document at once and soon gives up, which leaves no time for a second opinion."""
    options = {"second_opinion": "false"} if ranker.lower() in ("", "learned") else {}
    return RankerSettings(name=ranker, language=language, options=options)


class Suggester:
    def __init__(self, client: Client, ranker: RankerSettings, documents: Sequence[Annotated]) -> None:
        self._client = client
        self._pool = Pool(annotated.document for annotated in documents)
        self._ranker = settings_for(documents, ranker)
        self.clusters = PackedClusters(self._pool)
        for annotated in documents:
            for mention_id, cluster in annotated.clusters.items():
                self.clusters.add(cluster, mention_id)

    def best(self, mention_id: str, count: int) -> Sequence[Candidate]:
        return self._client.rank(self._pool, mention_id, self.clusters, ranker=self._ranker, k=count)
