"""Brings a queue to its next question: the one accept-or-next loop of the service."""

from collections.abc import Collection
from copy import deepcopy
from itertools import islice
from typing import NamedTuple

import numpy as np

from ecr.v1 import ranking_pb2
from ecr.v1.annotation_pb2 import Turn
from ecr.v1.project_pb2 import (
    QUESTION_KIND_AUDIT,
    QUESTION_KIND_PLACEMENT,
    QUEUE_MAIN,
    VERDICT_NO,
    VERDICT_YES,
    LogEntry,
    Offer,
    ProjectSettings,
)
from ecr.v1.ranking_pb2 import Adaptation, Feedback, Pruning
from ecr_server.annotation.coreference import views
from ecr_server.annotation.coreference.queues import (
    Ask,
    Step,
    Unmatched,
    Unranked,
    links_in_turn,
    next_step,
    placement_step,
    targets_in_turn,
)
from ecr_server.annotation.coreference.record import Record
from ecr_server.annotation.coreference.topic_clusters import TopicClusters
from ecr_server.annotation.history import Role
from ecr_server.annotation.open_projects import OpenProject
from ecr_server.annotation.progress import progress_of
from ecr_server.annotation.ranker_link import TARGETS_AHEAD, RankerLink
from ecr_server.annotation.state import ProjectState
from ecr_server.ranking.shortlist import Ranked
from ecr_server.rpc.cancellation import stop_if_cancelled
from ecr_server.store.records import Learned

_KEPT_BELIEFS = 24  # for each annotator; after an undo further back than that, learning starts anew
_TOPICS_AHEAD = 3
_LINKS_TO_CHOOSE_FROM = 50  # more than a team has annotators


class _Job(NamedTuple):
    """A ranking to make. It runs outside the project's lock, and counts only if its topic has not changed."""

    step: Unranked | Ask
    settings: ProjectSettings
    offers: list[int]  # the annotator's latest first
    answers: dict[int, Feedback]  # to those that the ranker has not learned from yet


class QuestionService:
    def __init__(self, link: RankerLink, project: OpenProject, role: Role) -> None:
        self._link = link
        self._project = project
        self._role = role

    def turn(self, queue: int, except_topics: Collection[str] = (), just_read: bool = False) -> Turn:
        done: tuple[_Job, Ranked] | None = None

        def advance(project: ProjectState) -> Turn | _Job:
            record = project.of_coreference()
            if record.has_budget and queue == QUEUE_MAIN:
                return self._turn_of(project, queue, self._link_to_ask(record, except_topics))
            while step := next_step(record, self._role, queue, except_topics):
                if isinstance(step, Unranked) and not (done and step == done[0].step):
                    step = self._without_waiting(record, step)
                ranked = done[1] if done and step == done[0].step else None
                if isinstance(step, Unmatched):
                    self._project.append(self._role, [LogEntry(started=step.view.topic.ids[step.target])])
                elif isinstance(step, Unranked) and done and ranked:
                    self._offer(record, done[0], ranked)
                elif isinstance(step, Unranked) or (step.kind == QUESTION_KIND_AUDIT and not ranked):
                    return self._job(record, step)
                else:
                    if done and step.kind == QUESTION_KIND_PLACEMENT:
                        self._work_ahead(record, step.view)
                    return self._turn_of(project, queue, _likeliest_first(step, ranked))
            return self._turn_of(project, queue, None)

        while isinstance(outcome := self._project.change(advance, just_read or done is not None), _Job):
            stop_if_cancelled()
            done = outcome, self._rank(outcome)
        return outcome

    def _turn_of(self, project: ProjectState, queue: int, step: Ask | None) -> Turn:
        record, turn = project.of_coreference(), Turn(progress=progress_of(project, self._role))
        if step:
            turn.question.CopyFrom(views.question(record.documents, step, queue))
        elif queue == QUEUE_MAIN and not self._role.adjudicating:
            turn.document_to_confirm = self._project.hand_out(self._role, record.confirmations.waiting()) or ""
        return turn

    def _link_to_ask(self, record: Record, except_topics: Collection[str]) -> Ask | None:
        steps = {
            (step.view.topic.ids[step.target], step.view.topic.ids[step.candidates[0]]): step
            for step in islice(links_in_turn(record, except_topics), _LINKS_TO_CHOOSE_FROM)
        }
        return steps[pair] if (pair := self._project.hand_out(self._role, steps)) else None

    def _without_waiting(self, record: Record, step: Unranked) -> Step:
        """A mention that is new to a large topic comes a little later, when the topic's pool has it."""
        view, stand_in = step.view, self._link.pools.stand_in(step.view)
        if stand_in and not stand_in.has(step.target):
            for other in np.flatnonzero(view.waiting & (stand_in.earlier_numbers >= 0))[:1].tolist():
                if not record.documents.places[view.topic.ids[other]].leader:
                    return placement_step(record, self._role.annotator, view, other)
        return step

    def _job(self, record: Record, step: Unranked | Ask) -> _Job:
        recent = (entry for entry in reversed(record.history.of(self._role)) if entry.HasField("offer"))
        offers = list(islice(recent, _KEPT_BELIEFS + 1))
        learned = {sequence for entry in offers for sequence in entry.offer.learned_from}
        answers = {
            entry.sequence: feedback
            for entry in reversed(offers[:_KEPT_BELIEFS])
            if entry.sequence not in learned and (feedback := _feedback(record, entry)) is not None
        }
        return _Job(step, deepcopy(record.settings), [entry.sequence for entry in offers], answers)

    def _rank(self, job: _Job) -> Ranked:
        settings, view, target = job.settings, job.step.view, job.step.target
        if isinstance(job.step, Ask):
            labels = view.labels_without(target)
            return self._link.rank(settings.ranker, view.topic, target, labels, Pruning(), quick=True)
        adapts = self._link.rankers.is_calibrated(settings.ranker.name) and not settings.no_adaptation
        adaptation = self._adaptation(job) if adapts else None
        return self._link.rank_at_once(settings.ranker, view, target, settings.pruning, adaptation)

    def _adaptation(self, job: _Job) -> Adaptation:
        ranker = self._link.rankers.get(job.settings.ranker.name)
        revisions = ranker.revision, *ranker.earlier_revisions
        beliefs = self._project.logs.beliefs(self._project.key, {*job.offers[:1], *job.answers}, revisions)
        adaptation = Adaptation(state=beliefs[max(beliefs)].state if beliefs else b"")
        for sequence, feedback in job.answers.items():
            if sequence in beliefs:
                feedback.evidence = beliefs[sequence].evidence
                adaptation.feedback.append(feedback)
        return adaptation

    def _offer(self, record: Record, job: _Job, ranked: Ranked) -> None:
        topic = job.step.view.topic
        target_id, candidate_ids = topic.ids[job.step.target], [topic.ids[n] for n in ranked.mentions[0].tolist()]
        revision = self._link.rankers.get(job.settings.ranker.name).revision
        entries = [LogEntry(offer=Offer(target_id=target_id, candidate_ids=candidate_ids, ranker_revision=revision))]
        if not candidate_ids:
            entries.append(LogEntry(started=target_id))  # in the same transaction, which saves a sync
        learned = None
        if ranked.beliefs and (belief := ranked.beliefs[0]).state:
            entries[0].offer.learned_from.extend(job.answers)
            if belief.tally:
                entries[0].offer.tally.CopyFrom(belief.tally)
            stored = ranking_pb2.Belief(state=belief.state, evidence=belief.evidence)
            learned = Learned(revision, stored, job.offers[_KEPT_BELIEFS:])
        self._project.append(self._role, entries, learned)

    def _work_ahead(self, record: Record, at_hand: TopicClusters) -> None:
        """While the annotator thinks about a question of this topic."""
        ranker, annotator = deepcopy(record.settings.ranker), self._role.annotator
        is_new = self._project.topic_at_hand.get(self._role) != at_hand.topic.name
        coming = []
        if is_new or np.count_nonzero(at_hand.waiting) < TARGETS_AHEAD:
            others = (view for view, _ in targets_in_turn(record, annotator) if view.topic is not at_hand.topic)
            coming = list(islice(others, _TOPICS_AHEAD))
        if is_new:
            self._project.topic_at_hand[self._role] = at_hand.topic.name
            self._link.prepare_soon(ranker, [view.topic for view in coming])
        self._link.anticipate(ranker, [at_hand, *coming], annotator)


def _feedback(record: Record, entry: LogEntry) -> Feedback | None:
    """None while the offer's target is still open."""
    clustering, offer = record.clustering_of(entry.annotator), entry.offer
    if not clustering.is_placed(offer.target_id):
        return None
    verdicts = [clustering.verdict(offer.target_id, candidate_id) for candidate_id in offer.candidate_ids]
    return Feedback(
        rejected=[place for place, verdict in enumerate(verdicts) if verdict == VERDICT_NO],
        accepted=verdicts.index(VERDICT_YES) if VERDICT_YES in verdicts else None,
    )


def _likeliest_first(step: Ask, ranked: Ranked | None) -> Ask:
    """Orders an audit's clusters, and shows each by its best-matching mention. None is left out."""
    if not ranked:
        return step
    best = {int(step.view.labels[mention]): mention for mention in ranked.mentions[0].tolist()}
    wanted = set(step.candidates)
    ordered = [mention for label, mention in best.items() if label in wanted]
    return step._replace(candidates=ordered + [label for label in step.candidates if label not in best])
