"""The closing review: the skipped pairs, and merges that look likely now that every cluster is whole.

The search for merges ranks every cluster, which in a large project takes a minute. So it runs beside the review: the
first few questions are the likeliest found so far, and the others are added when it has ended.
"""

import heapq
import threading
from collections.abc import Collection, Iterator
from copy import deepcopy

from cachetools import LRUCache

from ecr.v1.project_pb2 import QUEUE_REVIEW, LogEntry, Merge, ReviewExtension, Round
from ecr.v1.ranking_pb2 import Pruning
from ecr_server.annotation.coreference.topic_clusters import Pair
from ecr_server.annotation.history import Role
from ecr_server.annotation.open_projects import OpenProject
from ecr_server.annotation.ranker_link import RankerLink
from ecr_server.annotation.state import ProjectState
from ecr_server.rpc.cancellation import caller_gone, stop_if_cancelled

_RIVALS = Pruning(top_k=8)
_FIRST_WAIT_SECONDS = 0.8
_EARLY_SHARE = 0.2  # of a review's questions, the most that are chosen before the search has ended
_SEARCHES_HELD = 16


class _Search:
    """Takes each cluster out in turn, and ranks the others, later ones too, for its first mention."""

    def __init__(self, link: RankerLink, project: ProjectState, role: Role) -> None:
        self.ended = threading.Event()
        self.unwanted = threading.Event()
        self._link, self._ranker = link, deepcopy(project.settings.ranker)
        self._views = project.of_coreference().clusters_of(role).in_all_topics()
        self._passed_over = [view.apart.union(view.skips) for view in self._views]
        self._best: dict[tuple[int, Pair], tuple[float, str, str]] = {}  # by topic and pair of clusters
        self._failure: Exception | None = None
        threading.Thread(target=self._run, name="review", daemon=True).start()

    def likeliest(self, count: int, asked: Collection[Merge], may_be_early: bool) -> tuple[list[Merge], bool]:
        """Up to `count` merges once the search has ended, or else the best one so far. Also tells if it has ended."""
        known = {frozenset((merge.first_id, merge.second_id)) for merge in asked}
        while True:
            ended = self.ended.is_set()
            if self._failure:
                raise self._failure
            if ended or may_be_early:
                found = heapq.nlargest(count + len(known), list(self._best.values()), key=lambda merge: merge[0])
                new = [Merge(first_id=a, second_id=b) for _, a, b in found if frozenset((a, b)) not in known]
                if ended or new:
                    return new[: count if ended else 1], ended
            self.ended.wait(0.05)
            stop_if_cancelled()

    def is_usable(self) -> bool:
        return not self._failure and not self.unwanted.is_set()

    def _run(self) -> None:
        caller_gone.set(self.unwanted)
        try:
            for key, proposal in self._proposals():
                self._best[key] = max(self._best.get(key, proposal), proposal, key=lambda merge: merge[0])
        except Exception as error:  # whoever waits for the result reports it
            self._failure = error
        self.ended.set()

    def _proposals(self) -> Iterator[tuple[tuple[int, Pair], tuple[float, str, str]]]:
        for number, view in enumerate(self._views):
            ids = view.topic.ids
            for starter in view.starters.tolist():
                stop_if_cancelled()
                labels = view.labels_without(starter)
                ranked = self._link.rank(self._ranker, view.topic, starter, labels, _RIVALS, quick=True)
                for mention, score in zip(ranked.mentions[0].tolist(), ranked.scores[0].tolist(), strict=True):
                    if (pair := view.pair(starter, mention)) and pair not in self._passed_over[number]:
                        yield (number, pair), (score, ids[starter], ids[mention])


class Reviews:
    """Begins and extends reviews. A replica that lacks a review's search makes its own."""

    def __init__(self, link: RankerLink) -> None:
        self._link = link
        self._searches: LRUCache[tuple[str, int], _Search] = LRUCache(_SEARCHES_HELD)  # by project and review
        self._lock = threading.Lock()

    def start(self, opened: OpenProject, role: Role, size: int, request_id: str) -> None:
        with opened.current() as project:
            if earlier := _latest_review(project, role):
                self._drop(opened, earlier.sequence)
            search, questions = _Search(self._link, project, role), _skipped_pairs(project, role)[:size]
        try:
            search.ended.wait(_FIRST_WAIT_SECONDS)
            found, ended = search.likeliest(size - len(questions), (), True) if len(questions) < size else ([], True)
            to_follow = 0 if ended else size - len(questions) - len(found)
            review = Round(queue=QUEUE_REVIEW, questions=[*questions, *found], to_follow=to_follow)
            stored = opened.write_once(role, request_id, LogEntry(round=review), lambda project: None)
        except BaseException:
            search.unwanted.set()
            raise
        if not to_follow:
            search.unwanted.set()
            return
        with self._lock:
            self._searches[opened.key, stored.sequence] = search

    def extend(self, opened: OpenProject, role: Role) -> None:
        """For a review whose questions have run out, and which has more to follow."""
        with opened.current() as project, self._lock:
            if not (review := _latest_review(project, role)) or not (wanted := review.round.to_follow):
                return
            asked, search = list(review.round.questions), self._searches.get((opened.key, review.sequence))
            if not (search and search.is_usable()):
                search = self._searches[opened.key, review.sequence] = _Search(self._link, project, role)
        found, ended = search.likeliest(wanted, asked, len(asked) < _EARLY_SHARE * (len(asked) + wanted))
        extension = ReviewExtension(review=review.sequence, questions=found, to_follow=0 if ended else wanted - 1)

        def append(project: ProjectState) -> None:
            now = _latest_review(project, role)
            if now and (now.sequence, now.round.to_follow) == (review.sequence, wanted):  # or a colleague was quicker
                opened.append(role, [LogEntry(review_extension=extension)])

        opened.change(append)
        if not extension.to_follow:
            self._drop(opened, review.sequence)

    def _drop(self, opened: OpenProject, sequence: int) -> None:
        with self._lock:
            if search := self._searches.pop((opened.key, sequence), None):
                search.unwanted.set()


def questions_to_follow(project: ProjectState, role: Role) -> int:
    review = _latest_review(project, role)
    return review.round.to_follow if review else 0


def _latest_review(project: ProjectState, role: Role) -> LogEntry | None:
    return next(reversed(project.of_coreference().rounds_of(role).reviews), None)


def _skipped_pairs(project: ProjectState, role: Role) -> list[Merge]:
    return [
        Merge(first_id=view.topic.ids[skips[-1].target], second_id=view.topic.ids[skips[-1].candidate])
        for view in project.of_coreference().clusters_of(role).in_all_topics()
        for skips in view.skips.values()
    ]
