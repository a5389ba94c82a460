"""A coreference project's documents and clusters, page by page."""

from copy import deepcopy

from ecr.v1 import annotation_pb2 as pb
from ecr.v1.project_pb2 import ProjectDocument
from ecr_server.annotation import paging
from ecr_server.annotation.context import Calls
from ecr_server.annotation.coreference.record import Record
from ecr_server.annotation.history import Role
from ecr_server.annotation.predicting import predict_outdated
from ecr_server.errors import StaleError
from ecr_server.rpc.access import Access
from ecr_server.rpc.dispatcher import rpc
from ecr_server.rpc.workers import Workload


class ExportCalls(Calls):
    @rpc(Workload.BULK, Access.SEAT_OR_ADMIN)
    def ExportProject(self, request: pb.ExportProjectRequest) -> pb.ExportProjectResponse:
        opened, role = self._context.seat(request.seat)
        revision, _, token = request.page_token.rpartition(".")
        if not request.page_token and (request.placements or request.clusters_only):
            predict_outdated(self._context.link, opened)
        with opened.current() as project:
            record = project.of_coreference()
            response = pb.ExportProjectResponse(corpus_revision=record.corpus.revision)
            if not request.page_token:
                _add_clusters(response, record, role, request)
            if not request.clusters_only:
                documents = record.documents.in_order()
                page, more = paging.page(documents, token, paging.DOCUMENTS_PER_PAGE, ProjectDocument.ByteSize)
                if token and record.corpus.corrected_at > paging.offset(revision):
                    raise StaleError("the documents were corrected during the export; start it again")
                response.documents.extend(_as_seen_by(source, role) for source in page)
                response.next_page_token = more and f"{revision or record.corpus.revision}.{more}"
            return response


def _add_clusters(
    response: pb.ExportProjectResponse, record: Record, role: Role, request: pb.ExportProjectRequest
) -> None:
    clusters = record.clusters_of(role)
    response.withdrawn.update(record.documents.withdrawn)
    response.confirmed_documents.extend(sorted(record.confirmations.confirmed()))
    for view in clusters.in_all_topics():
        ids, labels = view.topic.ids, view.labels.tolist()
        response.clusters.update({ids[number]: ids[label] for number, label in enumerate(labels) if label >= 0})
        if request.clusters_only:
            response.topics.update({ids[starter]: view.topic.name for starter in view.starters.tolist()})
        if request.placements:
            origins, supports = (column.tolist() for column in clusters.provenance(view.topic))
            for mention_id, origin, support in zip(ids, origins, supports, strict=True):
                placement = response.placements[mention_id]
                placement.origin, placement.support = origin, support
                if notes := record.notes_on(mention_id, role):
                    placement.notes.update(notes)


def _as_seen_by(source: ProjectDocument, role: Role) -> ProjectDocument:
    """An independent annotator does not see the clusters that came with the file for their colleagues."""
    if role.adjudicating or not source.annotator_clusters:
        return source
    shown = deepcopy(source)
    for annotator in set(shown.annotator_clusters) - {role.annotator}:
        del shown.annotator_clusters[annotator]
    return shown
