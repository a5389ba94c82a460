from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from annotating import clusters_of, gold_of, new_project, partition, truth, work
from ecr.v1.project_pb2 import LogEntry
from ecr_client import QUEUE_AUDIT, QUEUE_REVIEW, NotReadyError, StaleError
from ecr_client.projects import agreement, final_seat
from ecr_eval.agreement import agreement_of
from ecr_server.annotation.coreference.leases import LEASE_SECONDS, Leases
from ecr_server.annotation.coreference.sampling import exact_interval


def test_the_adjudicator_is_asked_about_just_the_disagreements(service, sample):
    gold = gold_of(sample)
    ann, bob = new_project(service, sample, "ann", "bob", independent=True)
    judge = final_seat(service, ann.project)
    work(service, ann, gold)
    work(service, bob, gold, most=20)
    assert service.progress(judge).disagreements == 0, "being behind is no disagreement"
    work(service, bob, gold)
    assert agreement(service, ann.project)["ann", "bob"] == (123, 1, 1, 1)

    service.split(ann, ["flood1.2"])
    service.merge(bob, "heist3.1", "heist4.4")
    assert clusters_of(service, ann) != clusters_of(service, bob)
    assert 0.8 < agreement(service, ann.project)["ann", "bob"].kappa < 1
    assert service.progress(judge).disagreements == 2
    asked = work(service, judge, gold)
    assert [truth(question, gold) for question in asked] == ["yes", "no"]
    assert clusters_of(service, judge) == partition(gold)
    service.undo(judge)
    assert service.next_question(judge).question.target == asked[1].target

    service.undo(bob)
    assert service.progress(judge).disagreements == 0
    assert clusters_of(service, judge) == partition(gold), "a ruling outlasts a change by an annotator"


@given(st.lists(st.tuples(st.sampled_from("st"), st.integers(0, 2), st.integers(0, 2)), max_size=10))
def test_kappa_is_cohens_over_the_pairs_within_topics(rows):
    pairs = [(a[1] == b[1], a[2] == b[2]) for a, b in combinations(rows, 2) if a[0] == b[0]]
    topics = np.array([row[0] == "t" for row in rows], int)
    first, second = (3 * topics + np.array([row[side] for row in rows], int) for side in (1, 2))
    kappa = agreement_of(first, second, topics).kappa
    if len({said for pair in pairs for said in pair}) < 2:
        assert kappa is None
    else:
        observed = sum(a == b for a, b in pairs) / len(pairs)
        p, q = (sum(pair[side] for pair in pairs) / len(pairs) for side in (0, 1))
        by_chance = p * q + (1 - p) * (1 - q)
        assert kappa == pytest.approx((observed - by_chance) / (1 - by_chance))


def test_a_topic_is_held_until_its_lease_runs_out():
    leases = Leases()
    leases.renew("flood", LogEntry(annotator="ann", time={"seconds": 1000}), is_firm=True)
    assert leases.preference("flood", "ann", 1000 + LEASE_SECONDS + 60) == 0
    assert leases.preference("flood", "bob", 1000 + LEASE_SECONDS - 60) is None
    assert leases.preference("flood", "bob", 1000 + LEASE_SECONDS + 60) > leases.preference("heist", "bob", 0)


def test_the_review_finds_missed_merges_and_repeats_no_refused_one(client, sample):
    gold = gold_of(sample)
    [seat] = new_project(client, sample, "ann", ranker="learned", k=0.7)
    refused = [q for q in work(client, seat, gold) if truth(q, gold) == "no"]
    before = len(clusters_of(client, seat))
    client.start_review(seat, 30)
    first = client.next_question(seat, QUEUE_REVIEW).question
    assert first.remaining == 30
    asked = work(client, seat, gold, QUEUE_REVIEW)
    assert not {(q.target.id, q.shown.id) for q in refused} & {(q.target.id, q.shown.id) for q in asked}
    assert before - len(clusters_of(client, seat)) >= (before - 55) / 2
    with pytest.raises(StaleError):
        client.answer(seat, first, "no")


@pytest.mark.parametrize("size", [30, 1000])
def test_the_audit_reports_the_real_recall(service, sample, size):
    gold = gold_of(sample)
    [seat] = new_project(service, sample, "ann", k=3)
    with pytest.raises(NotReadyError, match="finish the annotation first"):
        service.start_audit(seat)
    work(service, seat, gold)
    service.start_audit(seat, size, request_id="seed")
    turn = service.next_question(seat, QUEUE_AUDIT)
    while turn.HasField("question"):
        shown = [cluster.mentions[0].id for cluster in turn.question.candidates]
        chosen = next((mention for mention in shown if gold[mention] == gold[turn.question.target.id]), None)
        turn = service.answer(seat, turn.question, "yes" if chosen else "no", chosen=chosen)
    audit, real = service.progress(seat).audit, (123 - len(clusters_of(service, seat))) / 68
    assert audit.missed > 0
    assert audit.recall_low <= real <= audit.recall_high
    if size == 1000:
        assert (audit.recall_low, audit.recall, audit.recall_high, real) == (1, 1, 1, 1)
    else:
        assert audit.recall_low < audit.recall < audit.recall_high < 1


@pytest.mark.parametrize("misses", [0, 3, 30, 400])
def test_the_audits_interval_covers_95_percent(misses):
    intervals = [exact_interval(800, 100, found) for found in range(min(misses, 100) + 1)]
    chances = hypergeom(800, misses, 100).pmf(range(len(intervals)))
    assert sum(p for p, (low, high) in zip(chances, intervals, strict=True) if low <= misses <= high) >= 0.95


def test_the_audits_interval_is_no_wider_than_it_must_be():
    low, high = exact_interval(800, 100, 4)
    assert hypergeom.sf(3, 800, low - 1, 100) <= 0.025 < hypergeom.sf(3, 800, low, 100)
    assert hypergeom.cdf(4, 800, high + 1, 100) <= 0.025 < hypergeom.cdf(4, 800, high, 100)
