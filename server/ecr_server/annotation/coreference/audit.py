"""Measures the real recall.

A missed link is a mention that started a cluster although an earlier one was of its event. The audit draws such
starters uniformly, and a person checks each against every earlier cluster. So the result assumes nothing about the
ranker.
"""

import random
from collections.abc import Collection
from enum import Enum, auto

import numpy as np

from ecr.v1 import annotation_pb2 as pb
from ecr.v1.project_pb2 import QUESTION_KIND_AUDIT, QUEUE_AUDIT, VERDICT_NO, VERDICT_YES, LogEntry, Merge, Round
from ecr_server.annotation.coreference.annotation_set import AnnotationSet
from ecr_server.annotation.coreference.model_link_audit import ModelLinkAudit, draw_model_links
from ecr_server.annotation.coreference.sampling import exact_interval
from ecr_server.annotation.coreference.topic_clusters import TopicClusters
from ecr_server.errors import NotReadyError


class _Finding(Enum):
    MISSED = auto()
    NOT_MISSED = auto()
    UNKNOWN = auto()  # skipped, or withdrawn


def draw_audit(clusters: AnnotationSet, size: int, seed: str) -> Round:
    views = clusters.in_all_topics()
    if any(view.first_waiting is not None for view in views):
        raise NotReadyError("an audit needs every mention in a cluster; finish the annotation first")
    population = []
    for view in views:
        ruled_out = np.bincount([later for _, later in view.apart], minlength=len(view.topic))
        starters = enumerate(view.starters.tolist())
        population += [view.topic.ids[starter] for earlier, starter in starters if earlier > ruled_out[starter]]
    sample = random.Random(seed).sample(population, min(size, len(population)))
    questions = [Merge(first_id=mention_id) for mention_id in sample]
    links = sum(placed - count for placed, count in (view.counts for view in views))
    drawn = Round(queue=QUEUE_AUDIT, questions=questions, population=len(population), links=links)
    drawn.MergeFrom(draw_model_links(clusters, size, seed))
    return drawn


def audit_candidates(view: TopicClusters, target: int) -> list[int]:
    """The first mention of each earlier cluster that has had no no."""
    return [starter for starter in view.starters.tolist() if starter < target and view.undecided(starter, target)]


class Audit:
    """One audit, with the clusters that it measures. A finding stays, whatever is done to them later."""

    def __init__(self, entry: LogEntry, clusters: AnnotationSet) -> None:
        self.entry = entry
        self._sample = [question.first_id for question in entry.round.questions]
        self.model_links = ModelLinkAudit(entry.round, clusters.documents)
        self._clusters = clusters
        self._measured = [(view.topic.slots, view.labels) for view in clusters.in_all_topics()]
        self._answers: dict[str, LogEntry] = {}  # by target
        self._findings: list[tuple[_Finding, int]] = []  # each with the entry after which it was clear

    def follow(self, entry: LogEntry) -> None:
        self.model_links.follow(entry)
        if entry.answer.kind == QUESTION_KIND_AUDIT:
            self._answers[entry.answer.target_id] = entry
            del self._findings[self._sample.index(entry.answer.target_id) :]  # an answer outweighs what was inferred
        self._findings += [(finding, entry.sequence) for finding in self._new_findings()]

    def remove(self, sequences: Collection[int]) -> None:
        self._answers = {name: entry for name, entry in self._answers.items() if entry.sequence not in sequences}
        self.model_links.remove(sequences)
        gone = (place for place, (_, sequence) in enumerate(self._findings) if sequence in sequences)
        del self._findings[next(gone, len(self._findings)) :]

    def targets_left(self) -> list[str]:
        return self._sample[len(self._findings) + len(self._new_findings()) :]

    def is_turn_of_links(self) -> bool:
        """The two kinds of question take turns, so that an audit which is stopped early measures both."""
        return len(self.model_links.verdicts()) <= len(self._answers)

    def result(self, is_latest: bool) -> pb.Audit:
        """From the start of the sample up to its first open target, which is a fair sample too."""
        findings = [finding for finding, _ in self._findings] + (self._new_findings() if is_latest else [])
        drawn, missed = self.entry.round, findings.count(_Finding.MISSED)
        checked = missed + findings.count(_Finding.NOT_MISSED)
        fewest, most = exact_interval(drawn.population, checked, missed)
        likely = drawn.population * missed / checked if checked else most
        precision = self.model_links.precision()
        shares = (precision.value, precision.low, precision.high) if precision else (1, 1, 1)
        right_links = [drawn.links - (1 - share) * drawn.model_links for share in shares]
        recall, low, high = (
            (links + missed) / (links + misses) if links + misses else 1.0
            for links, misses in zip(right_links, (likely, most, fewest), strict=True)
        )
        mentions = sum(len(slots) for slots, _ in self._measured)
        return pb.Audit(
            sampled=len(self._sample),
            checked=checked,
            missed=missed,
            recall=recall,
            recall_low=low,
            recall_high=high,
            sequence=self.entry.sequence,
            time=self.entry.time,
            annotator=self.entry.annotator,
            mentions=mentions,
            clusters=mentions - drawn.links,
            finished=len(findings) == len(self._sample) and not self.model_links.left(),
            out_of_date=not self._has_only_merged(mentions - drawn.links - missed),
            model_links=drawn.model_links,
            model_links_checked=len(self.model_links.verdicts()),
            precision=precision,
        )

    def _new_findings(self) -> list[_Finding]:
        findings = []
        for place in range(len(self._findings), len(self._sample)):
            if (finding := self._finding(self._sample[place])) is None:
                break
            findings.append(finding)
        return findings

    def _finding(self, target_id: str) -> _Finding | None:
        if (entry := self._answers.get(target_id)) is not None:
            by_verdict = {VERDICT_YES: _Finding.MISSED, VERDICT_NO: _Finding.NOT_MISSED}
            return by_verdict.get(entry.answer.verdict, _Finding.UNKNOWN)
        if target_id not in self._clusters.documents.places:
            return _Finding.UNKNOWN
        view = self._clusters.around(target_id)
        if view.labels[target := view.topic.numbers[target_id]] < 0:
            return _Finding.UNKNOWN
        if view.labels[target] < target:  # linked by hand since the draw
            by_model = self._clusters.provenance(view.topic).origins[target] == pb.ORIGIN_MODEL_LABELLED
            return _Finding.UNKNOWN if by_model else _Finding.MISSED
        return None if audit_candidates(view, target) else _Finding.NOT_MISSED

    def _has_only_merged(self, down_to: int) -> bool:
        views = self._clusters.in_all_topics()
        return (
            len(views) == len(self._measured)
            and sum(view.counts[1] for view in views) == down_to
            and all(
                np.array_equal(view.topic.slots, slots) and np.array_equal(view.labels[labels], view.labels)
                for view, (slots, labels) in zip(views, self._measured, strict=True)
            )
        )
