"""The part of an audit that measures the precision of the links which the model made and no person confirmed."""

import random
from collections.abc import Collection

import numpy as np

from ecr.v1.annotation_pb2 import ORIGIN_MODEL_LABELLED, Interval
from ecr.v1.project_pb2 import QUESTION_KIND_LINK_AUDIT, VERDICT_SKIP, VERDICT_YES, LogEntry, Merge, Round
from ecr_server.annotation.coreference.annotation_set import AnnotationSet
from ecr_server.annotation.coreference.documents import Documents
from ecr_server.annotation.coreference.sampling import exact_interval


def draw_model_links(clusters: AnnotationSet, size: int, seed: str) -> Round:
    """A link is a mention with the first of its cluster."""
    links = []
    for view in clusters.in_all_topics():
        by_model = clusters.provenance(view.topic).origins == ORIGIN_MODEL_LABELLED
        linked = np.flatnonzero(by_model & (view.labels < np.arange(len(view.labels)))).tolist()
        links += [(view.topic.ids[number], view.topic.ids[view.labels[number]]) for number in linked]
    sample = random.Random(seed).sample(links, min(size, len(links)))
    return Round(model_links=len(links), model_link_sample=[Merge(first_id=a, second_id=b) for a, b in sample])


class ModelLinkAudit:
    def __init__(self, drawn: Round, documents: Documents) -> None:
        self._population = drawn.model_links
        self._sample = [(link.first_id, link.second_id) for link in drawn.model_link_sample]
        self._documents = documents
        self._answers: dict[str, LogEntry] = {}  # by target

    def follow(self, entry: LogEntry) -> None:
        if entry.answer.kind == QUESTION_KIND_LINK_AUDIT:
            self._answers[entry.answer.target_id] = entry

    def remove(self, sequences: Collection[int]) -> None:
        self._answers = {name: entry for name, entry in self._answers.items() if entry.sequence not in sequences}

    def left(self) -> list[tuple[str, str]]:
        """Without those whose mentions are no longer in one topic."""
        places = self._documents.places
        unanswered = (link for link in self._sample if link[0] not in self._answers)
        return [(a, b) for a, b in unanswered if a in places and b in places and places[a].topic == places[b].topic]

    def verdicts(self) -> list[bool]:
        given = (entry.answer.verdict for entry in self._answers.values())
        return [verdict == VERDICT_YES for verdict in given if verdict != VERDICT_SKIP]

    def precision(self) -> Interval | None:
        if not (verdicts := self.verdicts()):
            return None
        low, high = (
            count / self._population for count in exact_interval(self._population, len(verdicts), sum(verdicts))
        )
        return Interval(value=sum(verdicts) / len(verdicts), low=low, high=high)
