"""How far the work is, and how long the rest will take."""

from itertools import pairwise

from ecr.v1.annotation_pb2 import GetProgressResponse, Progress
from ecr_server.annotation.audit import audit_result
from ecr_server.annotation.board import counts
from ecr_server.annotation.consensus import boards_for, disagreements
from ecr_server.annotation.project import Project, Role

_RECENT_ENTRIES = 240
_BREAK_SECONDS = 120  # a longer pause is not work
_LEAST_TARGETS = 5


def progress_of(project: Project, role: Role) -> Progress:
    boards = boards_for(project, role)
    placed, clusters = map(sum, zip((0, 0), *(board.derived(counts) for board in boards), strict=True))
    progress = Progress(
        mentions=len(project.topics.by_mention), placed=placed, clusters=clusters, answers=project.answer_counts[role]
    )
    if project.is_discourse:
        progress.mentions = sum(len(own.items) for own in project.dialogues.share_of(role.annotator))
        progress.placed = placed = progress.mentions - sum(1 for _ in project.dialogues.waiting_for(role.annotator))
    recent = project.histories.get(role, [])[-_RECENT_ENTRIES:]
    if (targets := sum(entry.WhichOneof("action") in ("offer", "labelling") for entry in recent)) >= _LEAST_TARGETS:
        times = [entry.time.seconds for entry in recent]
        worked = sum(gap for before, after in pairwise(times) if 0 < (gap := after - before) <= _BREAK_SECONDS)
        progress.seconds_left = (progress.mentions - placed) * worked / targets
    return progress


def overview(project: Project, role: Role, with_colleagues: bool) -> GetProgressResponse:
    """An independent colleague's number of clusters says something of their answers, so not everyone gets it."""
    sees_all = with_colleagues or not project.independent
    return GetProgressResponse(
        progress=progress_of(project, role),
        settings=project.settings,
        annotators={
            own.annotator: progress_of(project, own)
            for own, history in project.histories.items()
            if history and not own.adjudicating and (sees_all or own == role)
        },
        disagreements=sum(len(b.derived(disagreements)) for b in boards_for(project, role)) if role.adjudicating else 0,
        audit=audit_result(project, role),
        topics=project.topics.by_name,
    )
