"""The calls that a person makes in a project, from a `Seat`.

A write makes up its own request id, so the SDK's retries are harmless. Pass `request_id` to make your own so too.
An edit takes `seen`: the `progress.sequence` of what the person was shown. It then raises StaleError if the mentions
that it names have changed since.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ecr.v1 import annotation_pb2 as pb
from ecr.v1 import project_pb2
from ecr.v1.discourse_pb2 import Labelling
from ecr.v1.document_pb2 import Mention
from ecr.v1.project_pb2 import QUEUE_MAIN, Answer, Change, LogEntry, MentionChange, Merge, Move, Note, Queue
from ecr_client.call import Sender, new_request_id, whole
from ecr_client.errors import InvalidRequestError
from ecr_client.ranking_calls import PREPARE_TIMEOUT

_VERDICTS = {"yes": project_pb2.VERDICT_YES, "no": project_pb2.VERDICT_NO, "skip": project_pb2.VERDICT_SKIP}


class AnnotationCalls(Sender):
    def next_question(
        self,
        seat: pb.Seat,
        queue: Queue.ValueType = QUEUE_MAIN,
        *,
        except_topics: Iterable[str] = (),
        timeout: float = PREPARE_TIMEOUT,
    ) -> pb.Turn:
        """The open question, if `turn.HasField("question")`. The first of a topic waits for that topic's encoding."""
        request = pb.NextQuestionRequest(seat=seat, queue=queue, except_topics=except_topics)
        return self._call("NextQuestion", request, lambda response: response.turn, timeout)

    def answer(
        self,
        seat: pb.Seat,
        question: pb.Question,
        verdict: Literal["yes", "no", "skip"],
        *,
        confidence: int = 0,
        chosen: str | None = None,
        request_id: str = "",
        timeout: float | None = None,
    ) -> pb.Turn:
        """Answers, and returns the next turn. A yes in an audit needs `chosen`, a mention of one of the candidates."""
        if verdict not in _VERDICTS:
            raise InvalidRequestError(f"unknown verdict {verdict!r}; choose from {', '.join(_VERDICTS)}")
        in_audit = question.kind == project_pb2.QUESTION_KIND_AUDIT
        if in_audit and (verdict == "yes") != bool(chosen):
            raise InvalidRequestError("in an audit, give `chosen` with a yes, and only with a yes")
        answer = Answer(
            queue=question.queue,
            kind=question.kind,
            target_id=question.target.id,
            candidate_id=(chosen or "") if in_audit else question.shown.id,
            verdict=_VERDICTS[verdict],
            confidence=confidence,
        )
        request = pb.AnswerQuestionRequest(seat=seat, answer=answer, request_id=request_id or new_request_id())
        return self._call("AnswerQuestion", request, lambda response: response.turn, timeout)

    def undo(
        self, seat: pb.Seat, *, step: int | None = None, request_id: str = "", timeout: float | None = None
    ) -> LogEntry:
        """Takes back the seat's last step, and returns it. With `step`, only if that is still `progress.last_step`."""
        request = pb.UndoRequest(seat=seat, step=step, request_id=request_id or new_request_id())
        return self._call("Undo", request, lambda response: response.undone, timeout)

    def move(
        self,
        seat: pb.Seat,
        mention_ids: Iterable[str],
        into: str,
        *,
        seen: int = 0,
        request_id: str = "",
        timeout: float | None = None,
    ) -> None:
        """Moves mentions into the cluster of the mention `into`."""
        move = Move(mention_ids=mention_ids, into_id=into)
        request = pb.MoveMentionsRequest(seat=seat, move=move, seen=seen, request_id=request_id or new_request_id())
        return self._call_without_result("MoveMentions", request, timeout)

    def split(
        self,
        seat: pb.Seat,
        mention_ids: Iterable[str],
        *,
        seen: int = 0,
        request_id: str = "",
        timeout: float | None = None,
    ) -> None:
        """Makes these mentions a cluster of their own."""
        return self.move(seat, mention_ids, "", seen=seen, request_id=request_id, timeout=timeout)

    def merge(
        self,
        seat: pb.Seat,
        first: str,
        second: str,
        *,
        seen: int = 0,
        request_id: str = "",
        timeout: float | None = None,
    ) -> None:
        """Joins the clusters of two mentions."""
        merge = Merge(first_id=first, second_id=second)
        request = pb.MergeClustersRequest(seat=seat, merge=merge, seen=seen, request_id=request_id or new_request_id())
        return self._call_without_result("MergeClusters", request, timeout)

    def correct(
        self, seat: pb.Seat, change: Change, *, seen: int = 0, request_id: str = "", timeout: float | None = None
    ) -> pb.CorrectMentionResponse:
        """The general form of `add_mention`, `respan_mention` and `withdraw_mention`."""
        request_id = request_id or new_request_id()
        request = pb.CorrectMentionRequest(seat=seat, change=change, seen=seen, request_id=request_id)
        return self._call("CorrectMention", request, whole, timeout)

    def add_mention(
        self,
        seat: pb.Seat,
        document_id: str,
        mention: Mention,
        *,
        fields: Mapping[str, Any] | None = None,
        timeout: float | None = None,
    ) -> pb.CorrectMentionResponse:
        """Adds a mention for every annotator, who is then asked about it. Without an id it gets the response's."""
        text = json.dumps(dict(fields), ensure_ascii=False) if fields else ""
        change = Change(add_mention=MentionChange(document_id=document_id, mention=mention, fields=text))
        return self.correct(seat, change, timeout=timeout)

    def respan_mention(
        self, seat: pb.Seat, mention: Mention, *, timeout: float | None = None
    ) -> pb.CorrectMentionResponse:
        """Gives the mention with this id these offsets. The answers about it stay."""
        return self.correct(seat, Change(respan_mention=MentionChange(mention=mention)), timeout=timeout)

    def withdraw_mention(
        self, seat: pb.Seat, mention_id: str, *, timeout: float | None = None
    ) -> pb.CorrectMentionResponse:
        """Takes a mention out for every annotator. The others of its cluster stay together."""
        return self.correct(seat, Change(withdraw_mention=mention_id), timeout=timeout)

    def confirm_document(
        self, seat: pb.Seat, document_id: str, *, seen: int = 0, request_id: str = "", timeout: float | None = None
    ) -> None:
        """Says that the mentions which a model proposed for this document are right, as they now stand."""
        request_id = request_id or new_request_id()
        request = pb.ConfirmDocumentRequest(seat=seat, document_id=document_id, seen=seen, request_id=request_id)
        return self._call_without_result("ConfirmDocument", request, timeout)

    def leave_note(
        self, seat: pb.Seat, mention_id: str, text: str, *, request_id: str = "", timeout: float | None = None
    ) -> None:
        """Replaces this person's note on a mention. An empty text removes it."""
        note = Note(mention_id=mention_id, text=text)
        request = pb.LeaveNoteRequest(seat=seat, note=note, request_id=request_id or new_request_id())
        return self._call_without_result("LeaveNote", request, timeout)

    def mention(self, seat: pb.Seat, mention_id: str, *, timeout: float | None = None) -> pb.GetMentionResponse:
        """A mention in its document, with its fields and the notes on it."""
        return self._call("GetMention", pb.GetMentionRequest(seat=seat, mention_id=mention_id), whole, timeout)

    def document(self, seat: pb.Seat, document_id: str, *, timeout: float | None = None) -> pb.GetDocumentResponse:
        """A document with its mentions, and the cluster of each."""
        return self._call("GetDocument", pb.GetDocumentRequest(seat=seat, document_id=document_id), whole, timeout)

    def search_documents(
        self, seat: pb.Seat, query: str = "", *, page_token: str = "", timeout: float | None = None
    ) -> pb.ListDocumentsResponse:
        """A page of the documents that hold all words of the query."""
        request = pb.ListDocumentsRequest(seat=seat, query=query, page_token=page_token)
        return self._call("ListDocuments", request, whole, timeout)

    def steps_page(self, seat: pb.Seat, page_token: str = "", *, timeout: float | None = None) -> pb.ListStepsResponse:
        """A page of the seat's steps and placements, the latest first."""
        return self._call("ListSteps", pb.ListStepsRequest(seat=seat, page_token=page_token), whole, timeout)

    def guidelines(self, seat: pb.Seat, *, timeout: float | None = None) -> str:
        """The project's guidelines for annotators, or an empty text."""
        return self._call("GetGuidelines", pb.GetGuidelinesRequest(seat=seat), lambda response: response.text, timeout)

    def search_clusters(
        self, seat: pb.Seat, query: str = "", *, topic: str = "", page_token: str = "", timeout: float | None = None
    ) -> pb.SearchClustersResponse:
        """A page of the clusters with a mention whose sentence holds all words of the query."""
        request = pb.SearchClustersRequest(seat=seat, query=query, topic=topic, page_token=page_token)
        return self._call("SearchClusters", request, whole, timeout)

    def cluster_of(self, seat: pb.Seat, mention_id: str, *, timeout: float | None = None) -> pb.ClusterView:
        """A mention's cluster, with all its mentions."""
        request = pb.SearchClustersRequest(seat=seat, mention_id=mention_id)
        return self._call("SearchClusters", request, lambda response: response.clusters[0], timeout)

    def progress(self, seat: pb.Seat, *, timeout: float | None = None) -> pb.GetProgressResponse:
        """How far the work is, with the project's settings, its annotators and its audits."""
        return self._call("GetProgress", pb.GetProgressRequest(seat=seat), whole, timeout)

    def start_review(self, seat: pb.Seat, size: int = 0, *, timeout: float = PREPARE_TIMEOUT) -> None:
        """Fills QUEUE_REVIEW with the skipped pairs, then the likeliest missed merges."""
        request = pb.StartReviewRequest(seat=seat, size=size, request_id=new_request_id())
        return self._call_without_result("StartReview", request, timeout)

    def start_audit(self, seat: pb.Seat, size: int = 0, *, request_id: str = "", timeout: float | None = None) -> None:
        """Fills QUEUE_AUDIT with a random sample. `progress` then reports the recall."""
        request = pb.StartAuditRequest(seat=seat, size=size, request_id=request_id or new_request_id())
        return self._call_without_result("StartAudit", request, timeout)

    def export_page(
        self,
        seat: pb.Seat,
        page_token: str = "",
        *,
        clusters_only: bool = False,
        placements: bool = False,
        timeout: float | None = None,
    ) -> pb.ExportProjectResponse:
        """A page of the documents. The first has all clusters, and with `placements` how each mention got there.

        With `clusters_only`, it has the clusters' topics in place of documents.
        """
        request = pb.ExportProjectRequest(
            seat=seat, page_token=page_token, clusters_only=clusters_only, placements=placements
        )
        return self._call("ExportProject", request, whole, timeout)

    def next_item(self, seat: pb.Seat, *, item_id: str = "", timeout: float | None = None) -> pb.ItemTurn:
        """The item to label, if `turn.HasField("item")`. With `item_id`, that item, with its labels if it has any."""
        request = pb.NextItemRequest(seat=seat, item_id=item_id)
        return self._call("NextItem", request, lambda response: response.turn, timeout)

    def search_items(
        self, seat: pb.Seat, query: str = "", *, page_token: str = "", timeout: float | None = None
    ) -> pb.ListItemsResponse:
        """A page of the annotator's items whose units, id and labels hold all words of the query."""
        request = pb.ListItemsRequest(seat=seat, query=query, page_token=page_token)
        return self._call("ListItems", request, whole, timeout)

    def label(
        self,
        seat: pb.Seat,
        item_id: str,
        relations: Iterable[str],
        confidence: int,
        *,
        replaces: int = 0,
        request_id: str = "",
        timeout: float | None = None,
    ) -> pb.ItemTurn:
        """Labels an item, and returns the next turn. To label it again, give its turn's `labelled_at` as `replaces`."""
        labelling = Labelling(item_id=item_id, relations=relations, confidence=confidence)
        request = pb.LabelItemRequest(
            seat=seat, labelling=labelling, replaces=replaces, request_id=request_id or new_request_id()
        )
        return self._call("LabelItem", request, lambda response: response.turn, timeout)
