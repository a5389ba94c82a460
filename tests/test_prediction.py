"""Clustering without a question, and spending a budget, through the ranking service."""

from itertools import combinations
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from ecr_client import InvalidRequestError, Judgement, MentionPair, Pruning
from ecr_client.through_annotation import spend_through_annotation
from ecr_eval.corpus import SAMPLE, read_corpus
from ecr_eval.simulation import Plan, simulate
from ecr_server.ranking.prediction import predict as prediction
from ecr_server.ranking.prediction.decisions import Decision
from ecr_server.ranking.prediction.links import Links
from ecr_server.ranking.prediction.predict import predict
from support import client_json, run

SIZE = 14
MENTIONS = st.integers(0, SIZE - 1)
PAIRS = st.lists(MENTIONS, min_size=2, max_size=2, unique=True)
BLOCK_SIZES = st.sampled_from([3, 500])


def noisy_links(seed, noise=2.0):
    """Gold clusters, and probabilities that are often wrong about them."""
    generator = np.random.default_rng(seed)
    gold = generator.integers(0, 5, SIZE)
    logits = np.triu(np.where(gold[:, None] == gold, 2, -3) + generator.normal(0, noise, (SIZE, SIZE)), 1)
    return gold, Links(csr_array((1 - np.eye(SIZE)) / (1 + np.exp(-logits - logits.T))))


def same(labels):
    return labels[:, None] == labels


@given(st.integers(0, 99), st.lists(PAIRS, max_size=25), BLOCK_SIZES)
def test_true_answers_are_all_honoured_and_never_asked_again(seed, pairs, block_size):
    gold, links = noisy_links(seed)
    with mock.patch.object(prediction, "_LARGEST_BLOCK", block_size):
        predicted = predict(links, [Decision.of_answer(a, b, bool(gold[a] == gold[b])) for a, b in pairs])
    assert all(same(predicted.labels)[a, b] == same(gold)[a, b] for a, b in pairs)
    assert not {frozenset(question[1:]) for question in predicted.questions} & set(map(frozenset, pairs))
    assert (predicted.labels <= np.arange(SIZE)).all()
    assert ((predicted.probabilities > 0.4) & (predicted.probabilities <= 1)).all()


@given(st.integers(0, 99), st.lists(st.tuples(PAIRS, st.booleans()), min_size=1, max_size=25), BLOCK_SIZES)
def test_of_answers_that_contradict_each_other_the_last_holds_and_reuse_changes_nothing(seed, answers, block_size):
    links, decisions = noisy_links(seed)[1], []
    with mock.patch.object(prediction, "_LARGEST_BLOCK", block_size):
        for (a, b), said in answers:
            decisions.append(Decision.of_answer(a, b, said))
            assert same((predicted := predict(links, decisions)).labels)[a, b] == said
        afresh = predict(noisy_links(seed)[1], decisions)
    assert (afresh.labels.tolist(), afresh.questions) == (predicted.labels.tolist(), predicted.questions)


def test_its_own_questions_mend_the_clusters_and_come_to_an_end():
    before = after = 0
    for seed in range(20):
        (gold, links), decisions = noisy_links(seed), []
        before += (same((predicted := predict(links, ())).labels) != same(gold)).sum()
        while predicted.questions:
            _, a, b = predicted.questions[0]
            decisions.append(Decision.of_answer(a, b, bool(gold[a] == gold[b])))
            predicted = predict(links, decisions)
        assert len(decisions) < len(list(combinations(gold, 2))) / 3
        after += (same(predicted.labels) != same(gold)).sum()
    assert after < before / 5


def test_only_what_a_person_has_tied_to_an_earlier_mention_is_theirs():
    links = Links(csr_array(0.9 * (1 - np.eye(4))))
    predicted = predict(links, [Decision.of_answer(2, 1, True)])
    assert predicted.labels.tolist() == [0, 0, 0, 0]
    assert predicted.model_labelled.tolist() == [True, True, False, True]
    assert predict(links, [Decision.of_answer(2, 0, True)]).model_labelled.tolist() == [False, True, False, True]


def test_a_skipped_question_is_not_asked_again():
    links = Links(csr_array(0.6 * (1 - np.eye(2))))
    assert predict(links, ()).questions[0][1:] == (1, 0)
    assert not predict(links, [Decision.of_answer(1, 0, None)]).questions


def test_the_call_clusters_a_pool_and_follows_a_judgement(client, pool):
    def together(response, first, second):
        ids = pool.mention_ids()
        return response.clusters[ids.index(first)] == response.clusters[ids.index(second)]

    response = client.predict(pool)
    assert together(response, "a.0", "c.0")
    assert not together(response, "a.0", "a.2")
    assert all(response.model_labelled)
    no = Judgement(pair=MentionPair(first_id="c.0", second_id="a.0"), same=False)
    assert not together(client.predict(pool, [no]), "a.0", "c.0")


def test_what_cannot_be_predicted_is_refused(client, pool):
    with pytest.raises(InvalidRequestError, match="only the ranker `learned`"):
        client.predict(pool, ranker="lemma")
    with pytest.raises(InvalidRequestError, match="twice"):
        client.predict(pool, [Judgement(pair=MentionPair(first_id="a.0", second_id="a.0"), same=False)])
    with pytest.raises(InvalidRequestError, match="a budget is for a project"):
        client.rank_batch([], [Pruning(budget=3)])


def test_a_budget_gives_the_same_figures_through_both_services(client, sample):
    plan = Plan(budgets=[24])
    report = simulate(client, sample, plan)
    assert report == simulate(client, sample, plan, spend=spend_through_annotation)
    first, *_, last = report.curves["learned"].points
    assert (first.comparisons, last.comparisons) == (0, 24)
    assert 0.6 < first.scores.conll_f1 < last.scores.conll_f1
    assert first.expected_conll_f1 < last.expected_conll_f1
    assert report.curves["learned"].comparisons_at(0.9) is None


@pytest.mark.slow
def test_the_commands_predict_score_and_plot(server, tmp_path):
    result = run("ecr_client", "predict", SAMPLE, out := tmp_path / "out.csv", "--server", server.address)
    assert result.returncode == 0, result.stderr
    fields = [values for entry in read_corpus(out) for values in entry.mention_fields.values()]
    assert {values["cluster_origin"] for values in fields} == {"model_labelled"}
    assert all(0.4 < float(values["link_probability"]) <= 1 for values in fields if values.get("link_probability"))
    run("ecr_client", "predict", SAMPLE, out := tmp_path / "out.jsonl", "--server", server.address)
    arguments = "--budget", 12, "--server", server.address, "--plot", tmp_path / "f1.svg", "--csv", tmp_path / "f1.csv"
    points = client_json("simulate", SAMPLE, *arguments)["curves"]["learned"]["points"]
    assert client_json("score", SAMPLE, out)["conll_f1"] == pytest.approx(points[0]["conll_f1"])
    assert (points[-1]["budget"], points[-1]["comparisons"]) == (12, 12)
    assert "CoNLL F1" in (tmp_path / "f1.svg").read_text()
