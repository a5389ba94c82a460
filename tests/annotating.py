"""Helpers for the tests of the annotation service."""

import uuid

from ecr_client import QUEUE_MAIN, TEAMWORK_INDEPENDENT, ProjectSettings, Pruning, RankerSettings, Seat
from ecr_client.projects import add_corpus


def new_project(client, corpus, *annotators, k=1000, ranker="lemma", independent=False):
    """A seat for each annotator."""
    name = uuid.uuid4().hex
    settings = ProjectSettings(ranker=RankerSettings(name=ranker), pruning=Pruning(top_k=k))
    if independent:
        settings.teamwork = TEAMWORK_INDEPENDENT
    client.create_project(name, settings)
    add_corpus(client, name, corpus)
    return [Seat(project=name, annotator=annotator) for annotator in annotators]


def gold_of(corpus):
    return {mention: cluster for entry in corpus for mention, cluster in entry.clusters.items()}


def truth(question, gold):
    return "yes" if gold[question.target.id] == gold[question.shown.id] else "no"


def work(client, seat, gold, queue=QUEUE_MAIN, most=10**9):
    """Answers as the labels say, and returns the questions."""
    turn, asked = client.next_question(seat, queue), []
    while turn.HasField("question") and len(asked) < most:
        asked.append(turn.question)
        turn = client.answer(seat, turn.question, truth(turn.question, gold))
    return asked


def partition(clusters):
    groups = {}
    for mention, cluster in clusters.items():
        groups.setdefault(cluster, set()).add(mention)
    return set(map(frozenset, groups.values()))


def clusters_of(client, seat):
    return partition(client.export_page(seat).clusters)


def replay(log, annotator=None):
    """The clusters by the rules in docs/annotation.md, written without any of the server's code."""
    counting = []
    for entry in log:
        if entry.undo:
            counting = [e for e in counting if e.sequence < entry.undo or e.annotator != entry.annotator]
        elif annotator in (None, entry.annotator):
            counting.append(entry)
    clusters = set()

    def cluster(mention):
        return next((own for own in clusters if mention in own), frozenset([mention]))

    def put(mentions):
        return {own - mentions for own in clusters if own - mentions} | {frozenset(mentions)}

    for entry in counting:
        if entry.started:
            clusters = put(cluster(entry.started))
        elif entry.answer.verdict == 1:
            clusters = put(cluster(entry.answer.target_id) | cluster(entry.answer.candidate_id))
        elif entry.HasField("merge"):
            clusters = put(cluster(entry.merge.first_id) | cluster(entry.merge.second_id))
        elif entry.HasField("move"):
            clusters = put(set(entry.move.mention_ids) | (cluster(entry.move.into_id) if entry.move.into_id else set()))
    return clusters
