"""Reading whole documents, with their mentions and clusters."""

import numpy as np

from ecr.v1 import annotation_pb2 as pb
from ecr.v1.project_pb2 import ProjectDocument
from ecr_server.annotation import paging
from ecr_server.annotation.context import Calls
from ecr_server.annotation.coreference.documents import Documents
from ecr_server.annotation.coreference.folded_texts import FoldedTexts
from ecr_server.annotation.coreference.record import Record
from ecr_server.annotation.history import Role
from ecr_server.annotation.searching import words_of
from ecr_server.errors import InvalidRequestError
from ecr_server.rpc.access import Access
from ecr_server.rpc.dispatcher import rpc
from ecr_server.rpc.workers import Workload

_DOCUMENTS_PER_PAGE = 40
_OPENING_CHARACTERS = 120


class DocumentCalls(Calls):
    @rpc(Workload.ANNOTATE, Access.SEAT_OR_ADMIN)
    def ListDocuments(self, request: pb.ListDocumentsRequest) -> pb.ListDocumentsResponse:
        opened, _ = self._context.seat(request.seat)
        words = words_of(request.query)
        with opened.current() as project:
            documents = project.of_coreference().documents
            found, texts = iter(_in_order(documents)), FoldedTexts(documents)
            if words:
                found = (name for name in found if all(map(texts[name].__contains__, words)))
            page, token = paging.page(found, request.page_token, _DOCUMENTS_PER_PAGE)
            summaries = [_summary(documents.by_id[name]) for name in page]
            return pb.ListDocumentsResponse(documents=summaries, next_page_token=token)

    @rpc(Workload.ANNOTATE, Access.SEAT_OR_ADMIN)
    def GetDocument(self, request: pb.GetDocumentRequest) -> pb.GetDocumentResponse:
        opened, role = self._context.seat(request.seat)
        with opened.current() as project:
            record = project.of_coreference()
            order = _in_order(record.documents)
            document_id = request.document_id or next(iter(order), "")
            if document_id not in record.documents.by_id:
                raise InvalidRequestError(f"the project has no document {document_id!r}")
            source, place = record.documents.by_id[document_id], order.index(document_id)
            return pb.GetDocumentResponse(
                id=document_id,
                topic=source.topic,
                text=source.document.text,
                fields=source.fields,
                mentions=_placed_mentions(record, role, source),
                previous_id=order[place - 1] if place else "",
                next_id=order[place + 1] if place + 1 < len(order) else "",
                unconfirmed=document_id in record.confirmations.waiting(),
            )


def _in_order(documents: Documents) -> list[str]:
    return sorted(documents.by_id, key=documents.ranks.__getitem__)


def _summary(source: ProjectDocument) -> pb.DocumentSummary:
    opening = source.document.text[:_OPENING_CHARACTERS]
    return pb.DocumentSummary(id=source.document.id, topic=source.topic, opening=opening)


def _placed_mentions(record: Record, role: Role, source: ProjectDocument) -> list[pb.PlacedMention]:
    clusters, places = record.clusters_of(role), record.documents.places
    topics = [record.documents.topics[name] for name in {places[m.id].topic for m in source.document.mentions}]
    views = {topic.name: clusters.in_topic(topic) for topic in topics}
    provenances = {topic.name: clusters.provenance(topic) for topic in topics}
    sizes = {name: np.bincount(view.labels + 1)[1:] for name, view in views.items()}
    placed = []
    for mention in sorted(source.document.mentions, key=lambda mention: (mention.start, mention.end)):
        view = views[name := places[mention.id].topic]
        number = view.topic.numbers[mention.id]
        placed.append(item := pb.PlacedMention(mention=mention, topic=name))
        item.fields = source.mention_fields.get(mention.id, "")
        item.placement.origin, item.placement.support = (column[number].item() for column in provenances[name])
        item.placement.notes.update(record.notes_on(mention.id, role))
        if (label := view.labels[number]) >= 0:
            item.cluster_id, item.cluster_size = view.topic.ids[label], int(sizes[name][label])
    return placed
