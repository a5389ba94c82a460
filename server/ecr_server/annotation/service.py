"""ecr.v1.AnnotationService: checks requests, and hands them to the project."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from ecr import limits
from ecr.v1 import annotation_pb2 as pb
from ecr.v1 import project_pb2
from ecr.v1.project_pb2 import DocumentBatch, LogEntry, ProjectSettings, Round
from ecr.v1.ranking_pb2 import Pruning
from ecr_server.annotation import views
from ecr_server.annotation.asking import Asker
from ecr_server.annotation.audit import draw_audit
from ecr_server.annotation.consensus import board_for, boards_for
from ecr_server.annotation.discourse import complete_taxonomy
from ecr_server.annotation.progress import overview, progress_of
from ecr_server.annotation.project import Project, Role
from ecr_server.annotation.projects import OpenProject, Projects
from ecr_server.annotation.queues import QUEUES
from ecr_server.annotation.ranker_link import RankerLink
from ecr_server.annotation.review import draw_review
from ecr_server.calls.access import Access, current_caller
from ecr_server.calls.lanes import Lane
from ecr_server.calls.rpc import rpc
from ecr_server.checks import checked_name
from ecr_server.errors import AlreadyExistsError, ExhaustedError, InvalidRequestError, NotReadyError
from ecr_server.rankers.base import Options
from ecr_server.rankers.registry import Rankers
from ecr_server.settings import Settings

Item = TypeVar("Item")

_NOBODY = Role("", False)
_DEFAULT_RECALL, _DEFAULT_K = 0.97, 5
_DEFAULT_REVIEW, _DEFAULT_AUDIT = 50, 100
_CLUSTERS_PER_PAGE, _DOCUMENTS_PER_PAGE, _ROWS_PER_PAGE = 40, 50, 2000


class AnnotationService:
    def __init__(self, rankers: Rankers, settings: Settings) -> None:
        """The database is opened on first use: a server that only ranks needs none."""
        self._link = RankerLink(rankers, settings.pool_cache_mb << 20)
        self._database = settings.database
        self._opened: Projects | None = None
        self._lock = threading.Lock()

    @property
    def _projects(self) -> Projects:
        with self._lock:
            if not self._opened:
                from ecr_server.store.database import Database
                from ecr_server.store.log import Logs

                self._opened = Projects(Logs(Database(self._database)))
            return self._opened

    @rpc(Lane.BULK, Access.ADMIN)
    def CreateProject(self, request: pb.CreateProjectRequest) -> pb.CreateProjectResponse:
        name, settings = checked_name(request.project, "project"), self._completed(request.settings)
        entry = LogEntry(sequence=1, created=settings, request_id=request.request_id)
        entry.time.GetCurrentTime()
        try:
            self._projects.logs.create(name, [entry])
        except AlreadyExistsError:
            with self._projects.open(name).current() as project:
                if request.request_id not in project.requests or project.settings != settings:
                    raise
        return pb.CreateProjectResponse(settings=settings)

    @rpc(Lane.ANNOTATE, Access.ANYONE)
    def ListProjects(self, request: pb.ListProjectsRequest) -> pb.ListProjectsResponse:
        names = self._projects.logs.names(
            request.page_token and checked_name(request.page_token, "page_token"), _ROWS_PER_PAGE
        )
        return pb.ListProjectsResponse(
            projects=names, next_page_token=names[-1] if len(names) == _ROWS_PER_PAGE else ""
        )

    @rpc(Lane.BULK, Access.ADMIN)
    def DeleteProject(self, request: pb.DeleteProjectRequest) -> pb.DeleteProjectResponse:
        self._projects.logs.delete(checked_name(request.project, "project"))
        return pb.DeleteProjectResponse()

    @rpc(Lane.BULK, Access.ADMIN)
    def AddDocuments(self, request: pb.AddDocumentsRequest) -> pb.AddDocumentsResponse:
        opened = self._projects.open(checked_name(request.project, "project"))

        def add(project: Project) -> int:
            project.require_coreference()
            if new := project.topics.unseen(request.documents):
                opened.append(_NOBODY, [LogEntry(added=DocumentBatch(documents=new))])
                self._link.encode_later(project.settings, [own.document for own in new])
            return len(new)

        return pb.AddDocumentsResponse(added=opened.change(add))

    @rpc(Lane.ANNOTATE, Access.OWN_SEAT)
    def NextQuestion(self, request: pb.NextQuestionRequest) -> pb.NextQuestionResponse:
        asker = Asker(self._link, *self._seat(request.seat))
        return pb.NextQuestionResponse(turn=asker.turn(_queue(request.queue), set(request.except_topics)))

    @rpc(Lane.ANNOTATE, Access.OWN_SEAT)
    def AnswerQuestion(self, request: pb.AnswerQuestionRequest) -> pb.AnswerQuestionResponse:
        answer = request.answer
        answer.queue = _queue(answer.queue)
        if not answer.verdict or answer.verdict not in project_pb2.Verdict.values():
            raise InvalidRequestError("the verdict must be VERDICT_YES, VERDICT_NO or VERDICT_SKIP")
        if not 0 <= answer.confidence <= 5:
            raise InvalidRequestError(f"the confidence must be from 1 to 5, or 0 for none, not {answer.confidence}")
        opened, role = self._seat(request.seat)
        asker = Asker(self._link, opened, role)
        opened.write_once(role, request.request_id, LogEntry(answer=answer), lambda state: asker.check(state, answer))
        # The answer is stored. A failure from here on must not read as its loss; NextQuestion will report it.
        with suppress(ExhaustedError, NotReadyError):
            return pb.AnswerQuestionResponse(turn=asker.turn(answer.queue))
        return pb.AnswerQuestionResponse()

    @rpc(Lane.ANNOTATE, Access.OWN_SEAT)
    def Undo(self, request: pb.UndoRequest) -> pb.UndoResponse:
        opened, role = self._seat(request.seat)
        entry = LogEntry(undo=0)

        def find_step(project: Project) -> None:
            if not (last := project.last_undoable(role)):
                raise NotReadyError("there is nothing to undo")
            entry.undo = last.sequence

        stored = opened.write_once(role, request.request_id, entry, find_step)
        with opened.current() as project:
            return pb.UndoResponse(undone=project.undone[stored.undo])

    @rpc(Lane.ANNOTATE, Access.OWN_SEAT)
    def MoveMentions(self, request: pb.MoveMentionsRequest) -> pb.MoveMentionsResponse:
        move = request.move
        if not move.mention_ids or move.into_id in move.mention_ids:
            raise InvalidRequestError("a move needs mentions, and into_id must not be one of them")
        self._edit(request, LogEntry(move=move), [*move.mention_ids, *filter(None, [move.into_id])])
        return pb.MoveMentionsResponse()

    @rpc(Lane.ANNOTATE, Access.OWN_SEAT)
    def MergeClusters(self, request: pb.MergeClustersRequest) -> pb.MergeClustersResponse:
        self._edit(request, LogEntry(merge=request.merge), [request.merge.first_id, request.merge.second_id])
        return pb.MergeClustersResponse()

    @rpc(Lane.ANNOTATE, Access.SEAT_OR_ADMIN)
    def SearchClusters(self, request: pb.SearchClustersRequest) -> pb.SearchClustersResponse:
        opened, role = self._seat(request.seat)
        if len(request.query) > limits.TRIGGER_CHARACTERS:
            raise InvalidRequestError(f"the query is over the limit of {limits.TRIGGER_CHARACTERS:,} characters")
        with opened.current() as project:
            if request.mention_id:
                board = board_for(project, role, project.topics.of(request.mention_id))
                whole = views.cluster(board, [board.topic.numbers[request.mention_id]], most=None)
                return pb.SearchClustersResponse(clusters=[whole])
            boards = [board for board in boards_for(project, role) if request.topic in ("", board.topic.name)]
            found = ((board, mentions) for board in boards for mentions in views.matches(board, request.query))
            page, token = _page(found, request.page_token, _CLUSTERS_PER_PAGE)
            return pb.SearchClustersResponse(clusters=[views.cluster(*own, 5) for own in page], next_page_token=token)

    @rpc(Lane.ANNOTATE, Access.SEAT_OR_ADMIN)
    def GetMention(self, request: pb.GetMentionRequest) -> pb.GetMentionResponse:
        with self._seat(request.seat)[0].current() as project:
            topic = project.topics.of(request.mention_id)
            return pb.GetMentionResponse(mention=views.in_document(topic, topic.numbers[request.mention_id]))

    @rpc(Lane.ANNOTATE, Access.SEAT_OR_ADMIN)
    def GetProgress(self, request: pb.GetProgressRequest) -> pb.GetProgressResponse:
        opened, role = self._seat(request.seat)
        with opened.current() as project:
            return overview(project, role, with_colleagues=current_caller.get().admin)

    @rpc(Lane.BULK, Access.OWN_SEAT)
    def StartReview(self, request: pb.StartReviewRequest) -> pb.StartReviewResponse:
        opened, role = self._seat(request.seat)
        review = draw_review(self._link, opened, role, _size(request.size, _DEFAULT_REVIEW))
        opened.write_once(role, request.request_id, LogEntry(round=review), lambda project: None)
        return pb.StartReviewResponse()

    @rpc(Lane.ANNOTATE, Access.OWN_SEAT)
    def StartAudit(self, request: pb.StartAuditRequest) -> pb.StartAuditResponse:
        opened, role = self._seat(request.seat)
        entry, size = LogEntry(round=Round()), _size(request.size, _DEFAULT_AUDIT)

        def draw(project: Project) -> None:
            entry.round.CopyFrom(draw_audit(project, role, size, seed=request.request_id))

        opened.write_once(role, request.request_id, entry, draw)
        return pb.StartAuditResponse()

    @rpc(Lane.BULK, Access.SEAT_OR_ADMIN)
    def ExportProject(self, request: pb.ExportProjectRequest) -> pb.ExportProjectResponse:
        opened, role = self._seat(request.seat)
        with opened.current() as project:
            response = pb.ExportProjectResponse()
            for board in [] if request.page_token else boards_for(project, role):
                ids, labels = board.topic.ids, board.labels.tolist()
                response.clusters.update({ids[own]: ids[label] for own, label in enumerate(labels) if label >= 0})
                if request.clusters_only:
                    response.topics.update({ids[label]: board.topic.name for label in set(labels) - {-1}})
            if not request.clusters_only:
                held = project.topics.documents.values()
                page, response.next_page_token = _page(held, request.page_token, _DOCUMENTS_PER_PAGE)
                response.documents.extend(page)
            return response

    @rpc(Lane.BULK, Access.ADMIN)
    def ListLog(self, request: pb.ListLogRequest) -> pb.ListLogResponse:
        logs = self._projects.logs
        log = logs.read(logs.key_of(checked_name(request.project, "project")), after=_offset(request.page_token))
        entries = list(islice(log, _ROWS_PER_PAGE))
        for entry in entries:
            if entry.HasField("added"):
                entry.added.Clear()
        token = str(entries[-1].sequence) if len(entries) == _ROWS_PER_PAGE else ""
        return pb.ListLogResponse(entries=entries, next_page_token=token)

    @rpc(Lane.BULK, Access.ADMIN)
    def AddConversations(self, request: pb.AddConversationsRequest) -> pb.AddConversationsResponse:
        opened = self._projects.open(checked_name(request.project, "project"))

        def add(project: Project) -> None:
            if changed := project.of_discourse().changed(request.conversations):
                opened.append(_NOBODY, [LogEntry(added=DocumentBatch(conversations=changed))])

        opened.change(add)
        return pb.AddConversationsResponse()

    @rpc(Lane.ANNOTATE, Access.OWN_SEAT)
    def NextItem(self, request: pb.NextItemRequest) -> pb.NextItemResponse:
        return pb.NextItemResponse(turn=_item_turn(*self._seat(request.seat)))

    @rpc(Lane.ANNOTATE, Access.OWN_SEAT)
    def LabelItem(self, request: pb.LabelItemRequest) -> pb.LabelItemResponse:
        opened, role = self._seat(request.seat)

        def check(project: Project) -> None:
            project.of_discourse().check(role.annotator, request.labelling, project.settings.discourse.taxonomy)

        opened.write_once(role, request.request_id, LogEntry(labelling=request.labelling), check)
        return pb.LabelItemResponse(turn=_item_turn(opened, role))

    @rpc(Lane.BULK, Access.ADMIN)
    def ExportLabels(self, request: pb.ExportLabelsRequest) -> pb.ExportLabelsResponse:
        with self._projects.open(checked_name(request.project, "project")).current() as project:
            dialogues = project.of_discourse()
            page, token = _page(dialogues.conversations.values(), request.page_token, _DOCUMENTS_PER_PAGE)
            items = [item.id for conversation in page for item in conversation.items]
            labellings = [own[item] for item in items for own in dialogues.labelled.values() if item in own]
            taxonomy = project.settings.discourse.taxonomy
            return pb.ExportLabelsResponse(
                conversations=page, labellings=labellings, taxonomy=taxonomy, next_page_token=token
            )

    def _completed(self, settings: ProjectSettings) -> ProjectSettings:
        if settings.HasField("discourse"):
            complete_taxonomy(settings.discourse)
            return ProjectSettings(discourse=settings.discourse)
        rankers = self._link.rankers
        settings.ranker.name = rankers.name_of(settings.ranker.name)
        settings.ranker.language = Options.of(settings.ranker).language
        calibrated = rankers.is_calibrated(settings.ranker.name)
        if not settings.pruning.ListFields():
            settings.pruning.CopyFrom(Pruning(recall=_DEFAULT_RECALL) if calibrated else Pruning(top_k=_DEFAULT_K))
        if settings.teamwork not in project_pb2.Teamwork.values():
            raise InvalidRequestError(f"unknown teamwork; choose from {', '.join(project_pb2.Teamwork.keys())}")
        settings.teamwork = settings.teamwork or project_pb2.TEAMWORK_SHARED
        # Settings cannot be changed later, so those that could never rank are refused now.
        self._link.try_out(settings)
        return settings

    def _seat(self, seat: pb.Seat) -> tuple[OpenProject, Role]:
        role = Role(checked_name(seat.annotator, "annotator"), seat.adjudicating)
        opened = self._projects.open(checked_name(seat.project, "project"))
        if role.adjudicating:
            with opened.current() as project:
                if not project.independent:
                    raise InvalidRequestError("only an independent project has anything to adjudicate")
        return opened, role

    def _edit(
        self, request: pb.MoveMentionsRequest | pb.MergeClustersRequest, entry: LogEntry, mention_ids: list[str]
    ) -> None:
        def check(project: Project) -> None:
            project.topics.of(*mention_ids)

        opened, role = self._seat(request.seat)
        opened.write_once(role, request.request_id, entry, check)


def _item_turn(opened: OpenProject, role: Role) -> pb.ItemTurn:
    with opened.current() as project:
        progress = progress_of(project, role)
        for conversation, item in project.of_discourse().waiting_for(role.annotator):
            return pb.ItemTurn(item=item, conversation_id=conversation.id, turns=conversation.turns, progress=progress)
        return pb.ItemTurn(progress=progress)


def _queue(queue: project_pb2.Queue.ValueType) -> project_pb2.Queue.ValueType:
    if queue and queue not in QUEUES:
        raise InvalidRequestError(f"unknown queue; choose from {', '.join(project_pb2.Queue.keys())}")
    return queue or project_pb2.QUEUE_MAIN


def _size(size: int, default: int) -> int:
    if not 0 <= size <= limits.ROUND_QUESTIONS:
        raise InvalidRequestError(f"the size must be from 1 to {limits.ROUND_QUESTIONS:,}, not {size}")
    return size or default


def _offset(token: str) -> int:
    if token and not (token.isascii() and token.isdigit() and len(token) < 10):
        raise InvalidRequestError("the page_token is not from an earlier page")
    return int(token or 0)


def _page(items: Iterable[Item], token: str, size: int) -> tuple[list[Item], str]:
    start = _offset(token)
    page = list(islice(items, start, start + size + 1))
    return page[:size], str(start + size) if len(page) > size else ""
