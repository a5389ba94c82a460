"""Keeps the predictions of a project with a budget up to date."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from ecr.v1.annotation_pb2 import ORIGIN_MODEL_LABELLED
from ecr.v1.project_pb2 import LogEntry, MentionIds, Prediction
from ecr.v1.ranking_pb2 import RankerSettings
from ecr_server.annotation.coreference.documents import Topic
from ecr_server.annotation.coreference.record import Record
from ecr_server.annotation.history import Role
from ecr_server.annotation.open_projects import OpenProject
from ecr_server.annotation.ranker_link import RankerLink
from ecr_server.annotation.state import ProjectState
from ecr_server.ranking.prediction.decisions import Decision
from ecr_server.ranking.prediction.predict import Predicted
from ecr_server.rpc.cancellation import stop_if_cancelled

_THE_MODEL = Role("")


class _Job(NamedTuple):
    """It runs outside the project's lock, and counts only if its topic has not changed."""

    ranker: RankerSettings
    topic: Topic
    decided_at: int
    decisions: list[Decision]


def predict_outdated(link: RankerLink, opened: OpenProject) -> None:
    """Does nothing in a project without a budget."""
    with opened.current(just_read=True) as project:  # whether it has a budget never changes
        if not (isinstance(project.work, Record) and project.work.has_budget):
            return
    done: tuple[_Job, Predicted] | None = None

    def advance(project: ProjectState) -> _Job | None:
        record = project.of_coreference()
        predictions, waiting = record.predictions, record.confirmations.waiting_topics()
        for topic in predictions.outdated():
            if topic.name in waiting:
                continue
            if not (done and (done[0].topic, done[0].decided_at) == (topic, predictions.decided_at(topic))):
                ranker = deepcopy(record.settings.ranker)
                return _Job(ranker, topic, predictions.decided_at(topic), predictions.decisions_in(topic))
            prediction = _as_change(record, topic, done[1])
            prediction.ranker_revision = link.rankers.get(record.settings.ranker.name).revision
            opened.append(_THE_MODEL, [LogEntry(prediction=prediction)])
        return None

    while job := opened.change(advance):
        stop_if_cancelled()
        done = job, link.predict(job.ranker, job.topic, job.decisions)


def _as_change(record: Record, topic: Topic, predicted: Predicted) -> Prediction:
    clusters, labels = record.clusters_of(_THE_MODEL), predicted.labels
    before, origins = clusters.in_topic(topic).labels, clusters.provenance(topic).origins
    differs = (before != labels) | ((origins == ORIGIN_MODEL_LABELLED) != predicted.model_labelled)
    # A cluster that has only lost a mention keeps its number, so it need not be named.
    changed = np.flatnonzero(np.isin(labels, labels[differs])).tolist()
    members: dict[int, list[str]] = {}
    for number in changed:
        members.setdefault(int(labels[number]), []).append(topic.ids[number])
    return Prediction(
        topic=topic.name,
        clusters=[MentionIds(ids=ids) for ids in members.values()],
        model_labelled=[topic.ids[number] for number in changed if predicted.model_labelled[number]],
        questions=predicted.link_questions(topic.ids),
        errors=predicted.errors,
    )
