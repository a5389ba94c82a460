"""What an annotator can do to a mention itself: correct it, confirm it, and leave a note."""

import hashlib

from ecr import limits
from ecr.v1 import annotation_pb2 as pb
from ecr.v1.project_pb2 import LogEntry
from ecr_server.annotation.context import Calls
from ecr_server.annotation.coreference import intake
from ecr_server.annotation.coreference.changes import MENTION_CHANGES, Draft, mention_id_of
from ecr_server.annotation.state import ProjectState
from ecr_server.errors import InvalidRequestError, StaleError
from ecr_server.rpc.access import Access
from ecr_server.rpc.checks import check_count
from ecr_server.rpc.dispatcher import rpc
from ecr_server.rpc.workers import Workload


class CorrectionCalls(Calls):
    @rpc(Workload.ANNOTATE, Access.OWN_SEAT)
    def CorrectMention(self, request: pb.CorrectMentionRequest) -> pb.CorrectMentionResponse:
        entry, warnings = LogEntry(correction=request.change), list[str]()
        change = entry.correction
        if change.WhichOneof("change") not in MENTION_CHANGES:
            raise InvalidRequestError(f"an annotator's correction is one of {', '.join(MENTION_CHANGES)}")
        if change.HasField("add_mention") and not change.add_mention.mention.id:
            change.add_mention.mention.id = "added-" + hashlib.sha256(request.request_id.encode()).hexdigest()[:12]

        def check(project: ProjectState) -> None:
            record = project.of_coreference()
            draft = Draft(record.documents, [change], by_annotator=True)
            changed_at = [record.corpus.text_changed_at.get(document_id, 0) for document_id in draft.versions]
            if request.seen and max(*changed_at, record.corpus.moved_at.get(mention_id_of(change), 0)) > request.seen:
                raise StaleError("the document or the mention has been corrected since you saw it; look again")
            warnings[:] = intake.check(record.documents, draft, record.independent)
            intake.check_no_twin(record.documents, change)
            intake.drop_expected_texts([change])

        opened, role = self._context.seat(request.seat)
        stored = opened.write_once(role, request.request_id, entry, check)
        return pb.CorrectMentionResponse(mention_id=mention_id_of(stored.correction), warnings=warnings)

    @rpc(Workload.ANNOTATE, Access.OWN_SEAT)
    def ConfirmDocument(self, request: pb.ConfirmDocumentRequest) -> pb.ConfirmDocumentResponse:
        name = request.document_id

        def check(project: ProjectState) -> None:
            record = project.of_coreference()
            if name not in record.documents.proposed:
                raise InvalidRequestError(f"the project has no document {name[:100]!r} with proposed mentions")
            if name not in record.confirmations.waiting():
                raise StaleError(f"the mentions of {name!r} have been confirmed already")
            moved_at = (
                record.corpus.moved_at[mention.id] for mention in record.documents.by_id[name].document.mentions
            )
            if request.seen and max([record.corpus.text_changed_at.get(name, 0), *moved_at]) > request.seen:
                raise StaleError("the document has been corrected since you saw it; look again")

        opened, role = self._context.seat(request.seat)
        opened.write_once(role, request.request_id, LogEntry(confirmed=name), check)
        return pb.ConfirmDocumentResponse()

    @rpc(Workload.ANNOTATE, Access.OWN_SEAT)
    def LeaveNote(self, request: pb.LeaveNoteRequest) -> pb.LeaveNoteResponse:
        check_count(len(request.note.text), limits.NOTE_CHARACTERS, "characters of a note")

        def check(project: ProjectState) -> None:
            project.of_coreference().documents.place_of(request.note.mention_id)

        opened, role = self._context.seat(request.seat)
        opened.write_once(role, request.request_id, LogEntry(note=request.note), check)
        return pb.LeaveNoteResponse()
