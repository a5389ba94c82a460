"""Runs a simulation through the annotation service: one passing project for each point, one question at a time."""

import os
from collections.abc import Sequence

import numpy as np

from ecr.v1.annotation_pb2 import Seat
from ecr.v1.project_pb2 import ProjectSettings
from ecr.v1.ranking_pb2 import Adaptation, Pruning, RankerSettings
from ecr_client.client import Client
from ecr_client.projects import add_corpus
from ecr_eval.corpus import Corpus
from ecr_eval.simulation.annotator import Annotator, Outcome
from ecr_eval.simulation.through_ranking import Progress


def annotate_through_annotation(
    client: Client,
    corpus: Corpus,
    annotator: Annotator,
    ranker: RankerSettings,
    prunings: Sequence[Pruning],
    start: Adaptation | None,
    progress: Progress,
) -> Outcome:
    numbers = corpus.mention_numbers()
    outcome = Outcome.empty(len(prunings), len(numbers))
    reported = 0
    for state, pruning in enumerate(prunings):
        seat = Seat(project=f"simulation-{os.urandom(8).hex()}", annotator=client.info().caller.name or "gold labels")
        settings = ProjectSettings(ranker=ranker, pruning=pruning, document_order=True, no_adaptation=start is None)
        client.create_project(seat.project, settings)
        try:
            add_corpus(client, seat.project, corpus)
            turn, shown, last_target = client.next_question(seat), [], None
            while turn.HasField("question"):
                target = numbers[turn.question.target.id]
                shown = [*(shown if target == last_target else []), numbers[turn.question.shown.id]]
                said, true = annotator.answers(target, np.array([shown]), np.zeros((1, len(shown)), np.float32))
                outcome.comparisons[state] += 1
                outcome.links_found[state] += said[0, -1] and true[0, -1]
                turn, last_target = client.answer(seat, turn.question, "yes" if said[0, -1] else "no"), target
                done = (state * len(numbers) + turn.progress.placed) // len(prunings)
                progress(f"{ranker.name}: annotating", done - reported)
                reported = done
            clusters = client.export_page(seat).clusters
            outcome.clusters[state] = [numbers[clusters[mention_id]] for mention_id in numbers]
        finally:
            client.delete_project(seat.project)
    return outcome
