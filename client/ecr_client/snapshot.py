"""A coreference project's documents and clusters, as they were at one moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ecr.v1.annotation_pb2 import Placement, Seat
from ecr.v1.project_pb2 import TEAMWORK_INDEPENDENT, ProjectDocument
from ecr_client.client import Client
from ecr_client.paging import pages

# The fields that an export adds to each mention. In a file that comes back, they are not the user's.
EXPORTED_FIELDS = ORIGIN_FIELD, STATUS_FIELD, NOTES_FIELD = "cluster_origin", "cluster_status", "annotator_notes"


@dataclass(frozen=True)
class Snapshot:
    documents: Sequence[ProjectDocument] = ()
    clusters: Mapping[str, str] = field(default_factory=dict)  # by mention id
    placements: Mapping[str, Placement] = field(default_factory=dict)
    withdrawn: Mapping[str, str] = field(default_factory=dict)  # the words of each such mention
    corpus_revision: int = 0
    confirmed: frozenset[str] = frozenset()  # the documents whose proposed mentions a person has confirmed

    @property
    def mention_ids(self) -> list[str]:
        return [mention.id for source in self.documents for mention in source.document.mentions]


def snapshot_of(client: Client, seat: Seat, placements: bool = False) -> Snapshot:
    first, *_ = exported = list(pages(lambda token: client.export_page(seat, token, placements=placements)))
    documents = [source for page in exported for source in page.documents]
    clusters, withdrawn, confirmed = dict(first.clusters), dict(first.withdrawn), frozenset(first.confirmed_documents)
    return Snapshot(documents, clusters, first.placements, withdrawn, first.corpus_revision, confirmed)


def reading_seat(client: Client, project: str) -> Seat:
    return Seat(project=project, annotator=client.info().caller.name or "export")


def final_seat(client: Client, project: str) -> Seat:
    """The seat whose clusters are the project's result: in an independent project, the adjudicator's."""
    seat = reading_seat(client, project)
    seat.adjudicating = client.progress(seat).settings.teamwork == TEAMWORK_INDEPENDENT
    return seat
