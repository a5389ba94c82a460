"""The calls that make, change and read whole projects. All but `list_projects` need an admin."""

from collections.abc import Iterable, Iterator

from ecr.v1 import annotation_pb2 as pb
from ecr.v1.discourse_pb2 import Conversation
from ecr.v1.project_pb2 import Change, LogEntry, MemberChange, ProjectDocument, ProjectSettings, TopicChange
from ecr.v1.ranking_pb2 import Pruning
from ecr_client.call import Call, Sender, new_request_id, whole

_BYTES_PER_MESSAGE = 4 << 20


class ProjectCalls(Sender):
    def create_project(
        self, project: str, settings: ProjectSettings | None = None, *, timeout: float | None = None
    ) -> ProjectSettings:
        """Makes an empty project, and returns its settings with the defaults filled in."""
        request = pb.CreateProjectRequest(project=project, settings=settings, request_id=new_request_id())
        return self._call("CreateProject", request, lambda response: response.settings, timeout)

    def list_projects(self, page_token: str = "", *, timeout: float | None = None) -> pb.ListProjectsResponse:
        """A page of the names of the projects that the caller may open."""
        return self._call("ListProjects", pb.ListProjectsRequest(page_token=page_token), whole, timeout)

    def delete_project(self, project: str, *, timeout: float | None = None) -> list[str]:
        """Deletes a project with all its answers. Returns the backups that still hold its text."""
        request = pb.DeleteProjectRequest(project=project)
        return self._call("DeleteProject", request, lambda response: response.backups[:], timeout)

    def members(
        self, project: str, *, add: Iterable[str] = (), remove: Iterable[str] = (), timeout: float | None = None
    ) -> list[str]:
        """Who may open the project apart from the admins, after adding and removing these people."""
        request = pb.ChangeMembersRequest(project=project, change=MemberChange(added=add, removed=remove))
        return self._call("ChangeMembers", request, lambda response: response.members[:], timeout)

    def team(self, project: str, *, timeout: float | None = None) -> pb.GetTeamResponse:
        """The members, and what each person has done in how much time."""
        return self._call("GetTeam", pb.GetTeamRequest(project=project), whole, timeout)

    def set_guidelines(self, project: str, text: str, *, timeout: float | None = None) -> None:
        """Replaces the guidelines that the page shows to annotators."""
        request = pb.SetGuidelinesRequest(project=project, text=text, request_id=new_request_id())
        return self._call_without_result("SetGuidelines", request, timeout)

    def add_documents(self, project: str, documents: Iterable[ProjectDocument], *, timeout: float | None = None) -> int:
        """Adds all the documents or none, and returns how many were new."""
        request = pb.AddDocumentsRequest(project=project, documents=documents)
        return self._call("AddDocuments", request, lambda response: response.added, timeout)

    def add_conversations(
        self, project: str, conversations: Iterable[Conversation], *, timeout: float | None = None
    ) -> None:
        """Adds conversations to a discourse project. One that is already there can only get another team."""
        request = pb.AddConversationsRequest(project=project, conversations=conversations)
        return self._call_without_result("AddConversations", request, timeout)

    def update_project(
        self,
        project: str,
        changes: Iterable[Change] = (),
        *,
        conversations: Iterable[Conversation] = (),
        members: Iterable[str] = (),
        make_with: ProjectSettings | None = None,
        corpus_revision: int | None = None,
        request_id: str = "",
        timeout: float | None = None,
    ) -> pb.UpdateProjectResponse:
        """Applies all the changes or none. `take_back` undoes them, given the response's `sequence`.

        With `make_with`, a missing project is made in the same step. With `corpus_revision`, from `export_page`, the
        update is refused if the documents have changed since.
        """
        # The request id comes last, so a stream that is cut short is refused.
        last = pb.UpdateProjectRequest(
            project=project,
            request_id=request_id or new_request_id(),
            members=members,
            make_with=make_with,
            corpus_revision=corpus_revision,
        )
        items: list[Change | Conversation] = [*changes, *conversations]
        call = Call[pb.UpdateProjectResponse](
            "UpdateProject", lambda _: _stream(items, last), whole, timeout, names_pools=False
        )
        return self.send(call)

    def replace_document(
        self, project: str, document: ProjectDocument, *, timeout: float | None = None
    ) -> pb.UpdateProjectResponse:
        """Replaces the document with this id. The answers about mentions that keep their ids stay."""
        return self.update_project(project, [Change(replace_document=document)], timeout=timeout)

    def withdraw_document(
        self, project: str, document_id: str, *, timeout: float | None = None
    ) -> pb.UpdateProjectResponse:
        """Takes a document out. The other mentions of its events stay together."""
        return self.update_project(project, [Change(withdraw_document=document_id)], timeout=timeout)

    def set_topic(
        self, project: str, document_id: str, topic: str, *, timeout: float | None = None
    ) -> pb.UpdateProjectResponse:
        """Moves a document to another topic, where its events are asked about again."""
        change = Change(set_topic=TopicChange(document_id=document_id, topic=topic))
        return self.update_project(project, [change], timeout=timeout)

    def set_recall(self, project: str, recall: float, *, timeout: float | None = None) -> pb.UpdateProjectResponse:
        """Sets the share of links to find, for the mentions that have not been asked about yet."""
        return self.update_project(project, [Change(set_pruning=Pruning(recall=recall))], timeout=timeout)

    def set_budget(self, project: str, questions: int, *, timeout: float | None = None) -> pb.UpdateProjectResponse:
        """Sets the questions in all, also those already answered, of a project that was made with a budget."""
        return self.update_project(project, [Change(set_pruning=Pruning(budget=questions))], timeout=timeout)

    def take_back(self, project: str, sequence: int, *, request_id: str = "", timeout: float | None = None) -> LogEntry:
        """Undoes the log entry with this sequence number, whoever made it, and returns it. Later entries stay."""
        request = pb.TakeBackRequest(project=project, sequence=sequence, request_id=request_id or new_request_id())
        return self._call("TakeBack", request, lambda response: response.undone, timeout)

    def log_page(self, project: str, page_token: str = "", *, timeout: float | None = None) -> pb.ListLogResponse:
        """A page of the project's log, without the documents' content."""
        return self._call("ListLog", pb.ListLogRequest(project=project, page_token=page_token), whole, timeout)

    def labels_page(
        self, project: str, page_token: str = "", *, timeout: float | None = None
    ) -> pb.ExportLabelsResponse:
        """A page of a discourse project's conversations, with the labels that count."""
        request = pb.ExportLabelsRequest(project=project, page_token=page_token)
        return self._call("ExportLabels", request, whole, timeout)


def _stream(items: Iterable[Change | Conversation], last: pb.UpdateProjectRequest) -> Iterator[pb.UpdateProjectRequest]:
    message, size = pb.UpdateProjectRequest(), 0
    for item in items:
        if isinstance(item, Change):
            message.changes.append(item)
        else:
            message.conversations.append(item)
        if (size := size + item.ByteSize()) > _BYTES_PER_MESSAGE:
            yield message
            message, size = pb.UpdateProjectRequest(), 0
    message.MergeFrom(last)
    yield message
