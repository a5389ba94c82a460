"""The people's side of a project: their guidelines, each person's history, and who has done what."""

from itertools import islice

import numpy as np

from ecr import limits
from ecr.v1 import annotation_pb2 as pb
from ecr.v1.project_pb2 import LogEntry
from ecr_server.annotation import paging
from ecr_server.annotation.context import Calls, admin_role
from ecr_server.annotation.coreference.record import Record
from ecr_server.annotation.history import Role
from ecr_server.annotation.progress import audits_of, progress_of
from ecr_server.annotation.state import ProjectState
from ecr_server.annotation.steps import latest_steps
from ecr_server.rpc.access import Access
from ecr_server.rpc.checks import check_count
from ecr_server.rpc.dispatcher import rpc
from ecr_server.rpc.workers import Workload

_STEPS_PER_PAGE = 40


class TeamCalls(Calls):
    @rpc(Workload.ANNOTATE, Access.SEAT_OR_ADMIN)
    def GetGuidelines(self, request: pb.GetGuidelinesRequest) -> pb.GetGuidelinesResponse:
        opened, _ = self._context.seat(request.seat)
        with opened.current() as project:
            return pb.GetGuidelinesResponse(text=project.guidelines)

    @rpc(Workload.BULK, Access.ADMIN)
    def SetGuidelines(self, request: pb.SetGuidelinesRequest) -> pb.SetGuidelinesResponse:
        check_count(len(request.text), limits.DOCUMENT_CHARACTERS, "characters of the guidelines")
        opened, entry = self._context.open(request.project), LogEntry(guidelines=request.text)
        opened.write_once(admin_role(), request.request_id, entry, lambda project: None)
        return pb.SetGuidelinesResponse()

    @rpc(Workload.ANNOTATE, Access.SEAT_OR_ADMIN)
    def ListSteps(self, request: pb.ListStepsRequest) -> pb.ListStepsResponse:
        opened, role = self._context.seat(request.seat)
        with opened.current() as project:
            found = latest_steps(project, role, before=paging.offset(request.page_token))
            steps = list(islice(found, _STEPS_PER_PAGE))
            token = str(steps[-1].entry.sequence) if next(found, None) else ""
            return pb.ListStepsResponse(steps=steps, next_page_token=token, progress=progress_of(project, role))

    @rpc(Workload.BULK, Access.ADMIN)
    def GetTeam(self, request: pb.GetTeamRequest) -> pb.GetTeamResponse:
        with self._context.open(request.project).current() as project:
            team = pb.GetTeamResponse(
                members=sorted(project.members.names), ranker_revisions=project.activity.ranker_revisions
            )
            roles = {*project.history.roles()}
            roles.update(
                role for role in project.activity.latest if project.history.count(role, "correction", "confirmed")
            )
            if isinstance(record := project.work, Record):
                roles.update(map(Role, record.annotators()))
                team.topic_sizes.extend(map(len, record.documents.topics.values()))
            team.contributions.extend(_contribution(project, role) for role in sorted(roles))
            return team


def _contribution(project: ProjectState, role: Role) -> pb.Contribution:
    latest = project.activity.latest.get(role)
    contribution = pb.Contribution(
        annotator=role.annotator,
        adjudicating=role.adjudicating,
        progress=progress_of(project, role),
        edits=project.history.count(role, "move", "merge"),
        corrections=project.history.count(role, "correction"),
        seconds=project.activity.seconds.get(role, 0),
        last_active=latest.time if latest else None,
    )
    record = project.work
    if isinstance(record, Record) and record.independent and not role.adjudicating:
        contribution.audits.extend(audits_of(record, role))
        views = record.clusters_of(role).in_all_topics()
        if views and role.annotator in record.annotators():
            labels, sizes = np.concatenate([view.labels for view in views]), [len(view.labels) for view in views]
            topic_starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
            contribution.clusters = np.where(labels < 0, -1, labels + topic_starts).astype("<i4").tobytes()
    return contribution
