"""The shipped cross-encoder: as the ranker `cdlm`, and as the second opinion of `learned`."""

import uuid
from itertools import permutations

import psutil
import pytest

from annotating import gold_of, pair_of, truth
from ecr_client import Client, InvalidRequestError, LocalServer, Pool, ProjectSettings, RankerSettings, Seat
from ecr_client.projects import add_corpus
from ecr_eval.corpus import SAMPLE
from ecr_eval.simulation import Plan, simulate
from support import document, run, tiny_encoder, wait_until

CLUSTERS = {"quake": ["a.0", "b.0"], "search": ["a.2"], "deaths": ["b.1"]}


def pairs_scored(client):
    return next(ranker.pairs_scored for ranker in client.info().rankers if ranker.name == "learned")


def test_cdlm_works_with_no_model_of_the_users_and_order_plays_no_part(client, pool):
    scores = dict(
        zip(
            pairs := list(permutations(["a.0", "c.0", "a.2"], 2)),
            client.score_pairs(pool, pairs, ranker="cdlm"),
            strict=True,
        )
    )
    assert scores["a.0", "c.0"] > 0.5 > scores["a.2", "c.0"]
    assert all(scores[a, b] == pytest.approx(scores[b, a], abs=1e-3) for a, b in pairs)
    assert client.rank(pool, "c.0", CLUSTERS, ranker="cdlm")[0].cluster_id == "quake"


def test_cdlm_refuses_a_language_that_its_model_cannot_read(client, pool):
    with pytest.raises(InvalidRequestError, match="reads only the language 'en', not 'nl'"):
        client.rank(pool, "c.0", CLUSTERS, ranker=RankerSettings(name="cdlm", language="nl"))


def test_it_tells_events_of_one_kind_apart_by_their_participants(client):
    texts = (
        "Police [arrested] John Miller in Denver on Monday.",
        "John Miller was [detained] by Denver police on Monday.",
        "Soldiers [arrested] a rebel leader in Peru in 1992.",
    )
    same, other = client.score_pairs(Pool(map(document, "abc", texts)), [("a.0", "b.0"), ("a.0", "c.0")], ranker="cdlm")
    assert same > other


def test_learned_asks_only_about_candidates_in_doubt_once_and_can_do_without(client, pool):
    def rank(**options):
        before = pairs_scored(client)
        ranking = client.rank(pool, "c.1", CLUSTERS, ranker=RankerSettings(options=options, cache_epoch=epoch))
        return [candidate.score for candidate in ranking], pairs_scored(client) - before

    epoch = uuid.uuid4().int >> 65
    (without, none), (first, some), (again, none_again) = rank(second_opinion="no"), rank(), rank()
    assert (none, none_again) == (0, 0) and 0 < some <= len(CLUSTERS)
    assert first == again != without


@pytest.mark.slow
def test_in_a_project_it_runs_ahead_and_the_questions_do_not_depend_on_that(server, client, sample):
    def questions(think):
        settings = ProjectSettings(ranker=RankerSettings(cache_epoch=uuid.uuid4().int >> 65))
        client.create_project(name := uuid.uuid4().hex, settings)
        add_corpus(client, name, sample.topics()["flood"])
        turn, asked = client.next_question(ann := Seat(project=name, annotator="ann")), []
        for _ in range(8):
            think()
            asked.append(pair_of(turn))
            turn = client.answer(ann, turn.question, truth(turn.question, gold_of(sample)))
        return asked

    def until_idle():
        before = pairs_scored(client)
        wait_until(lambda: process.cpu_percent(0.3) < 5)
        ahead.append(pairs_scored(client) - before)

    ahead, process, start = [], psutil.Process(server.process.pid), pairs_scored(client)
    patient = questions(until_idle)
    assert sum(ahead) > (pairs_scored(client) - start) / 2
    assert patient == questions(lambda: None)


@pytest.mark.slow
def test_it_saves_questions_on_the_sample(client, sample):
    with_it, without = (
        simulate(client, sample, Plan(options={"second_opinion": choice})).curves["learned"] for choice in ("yes", "no")
    )
    assert with_it.comparisons_at(0.95) < without.comparisons_at(0.95)


@pytest.mark.slow
def test_the_command_trains_a_low_rank_model_that_is_served_and_has_learned(sample, tmp_path):
    options = "--base", tiny_encoder(tmp_path / "base", layers=4), "--negatives-from", "lemma", "--steps", 300
    options += "--learning-rate", 3e-3, "--model-dir", tmp_path / "models", "--out", tmp_path / "model"
    result = run("ecr_server", "cdlm", "train", SAMPLE, "--low-rank", *options)
    assert result.returncode == 0, result.stderr
    assert "not the weights that Caciularu" in (tmp_path / "model/MODEL_CARD.md").read_text()
    arguments = "--cdlm-model", str(tmp_path / "model"), "--model-dir", str(tmp_path / "models")
    with LocalServer(*arguments) as server, Client(server.address) as client:
        plan = Plan(["cdlm", "random"], top_ks=[1], options={"exhaustive": "yes"})
        curves = simulate(client, sample, plan).curves
    assert curves["cdlm"].points[0].recall > 0.5 > curves["random"].points[0].recall
