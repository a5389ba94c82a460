"""How far the work is, and how long the rest will take."""

import math
from collections.abc import Sequence
from itertools import islice, pairwise

from ecr.expected_quality import expected_conll_f1
from ecr.v1.annotation_pb2 import Audit, GetProgressResponse, Interval, Progress
from ecr.v1.project_pb2 import LogEntry
from ecr_server.annotation.activity import BREAK_SECONDS
from ecr_server.annotation.coreference.queues import questions_left
from ecr_server.annotation.coreference.record import Record
from ecr_server.annotation.history import Role, action_of
from ecr_server.annotation.state import ProjectState

_RECENT_ENTRIES = 240
_LEAST_TARGETS = 5
_LEAST_LINKS = 20
_NORMAL_95 = 1.96
_ROOT_OFFSET = 3 / 8  # Anscombe's


def progress_of(project: ProjectState, role: Role) -> Progress:
    history, work = project.history, project.work
    last_step = history.last_step(role)
    progress = Progress(
        answers=history.answers(role), sequence=project.sequence, last_step=last_step.sequence if last_step else 0
    )
    if isinstance(work, Record):
        counts = (view.counts for view in work.clusters_of(role).in_all_topics())
        progress.placed, progress.clusters = map(sum, zip((0, 0), *counts, strict=True))
        progress.mentions = len(work.documents.places)
        progress.unconfirmed_documents = len(work.confirmations.waiting())
        if work.has_budget:
            _add_budget(progress, work, role)
        elif recall := _estimated_recall(work, role):
            progress.recall.CopyFrom(recall)
    else:
        progress.mentions = sum(len(conversation.items) for conversation in work.share_of(role.annotator))
        progress.placed = progress.mentions - sum(1 for _ in work.waiting_for(role.annotator))
    recent = history.of(role)[-_RECENT_ENTRIES:]
    if (targets := sum(action_of(entry) in ("offer", "labelling") for entry in recent)) >= _LEAST_TARGETS:
        progress.seconds_left = (progress.mentions - progress.placed) * _seconds_worked(recent) / targets
    return progress


def _seconds_worked(entries: Sequence[LogEntry]) -> int:
    times = [entry.time.seconds for entry in entries]
    return sum(gap for before, after in pairwise(times) if 0 < (gap := after - before) <= BREAK_SECONDS)


def _add_budget(progress: Progress, record: Record, role: Role) -> None:
    progress.questions_left = questions_left(record)
    if latest := list(filter(None, map(record.predictions.latest, record.documents.topics.values()))):
        progress.expected_conll_f1 = expected_conll_f1(prediction.errors for prediction in latest)
    if len(recent := record.history.of(role)[-_RECENT_ENTRIES:]) > _LEAST_TARGETS:
        progress.seconds_left = progress.questions_left * _seconds_worked(recent) / (len(recent) - 1)


def _estimated_recall(record: Record, role: Role) -> Interval | None:
    """From the latest tally of each person who builds these clusters."""
    tallies = []
    for person in [role] if record.independent else record.history.roles():
        offers = (entry.offer for entry in reversed(record.history.of(person)) if entry.HasField("offer"))
        tallies += [offer.tally for offer in islice(offers, 1)]
    found, missed = sum(tally.found for tally in tallies), sum(tally.missed for tally in tallies)
    if found < _LEAST_LINKS:
        return None
    # The misses are few and never below 0, so the interval is one of their square root.
    root = math.sqrt(missed + _ROOT_OFFSET)
    margin = _NORMAL_95 * math.sqrt(sum(tally.missed_variance for tally in tallies) + _ROOT_OFFSET) / (2 * root)
    fewest = math.floor(max(max(root - margin, 0) ** 2 - _ROOT_OFFSET, 0))  # a count, which may well be 0
    most = (root + margin) ** 2
    return Interval(value=found / (found + missed), low=found / (found + most), high=found / (found + fewest))


def audits_of(record: Record, role: Role) -> list[Audit]:
    audits = record.rounds_of(role).audits
    return [audit.result(is_latest=audit is audits[-1]) for audit in audits]


def overview(project: ProjectState, role: Role, with_colleagues: bool) -> GetProgressResponse:
    response = GetProgressResponse(progress=progress_of(project, role), settings=project.settings)
    annotators = [colleague.annotator for colleague in project.history.roles()]
    if isinstance(record := project.work, Record):
        annotators = record.annotators()
        # An independent colleague's number of clusters says something of their answers.
        if record.independent and not with_colleagues:
            annotators = [name for name in annotators if name == role.annotator]
        views = record.clusters_of(role).in_all_topics()
        response.topics.extend(record.documents.topics)
        response.disagreements = sum(len(view.disagreements) for view in views)
        response.skipped = sum(len(view.skips) for view in views)
        response.audits.extend(audits_of(record, role))
        if response.audits:
            response.audit.CopyFrom(response.audits[-1])
    for name in annotators:
        response.annotators[name].CopyFrom(progress_of(project, Role(name)))
    return response
