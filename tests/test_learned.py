"""The shipped model, through gRPC."""

import random
import shutil
import sys
import uuid
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotating import clusters_of, gold_of, work
from ecr.v1 import ranking_pb2 as pb
from ecr_client import (
    Adaptation,
    Client,
    Document,
    InvalidRequestError,
    LocalServer,
    PackedClusters,
    PackedTarget,
    Pool,
    Pruning,
    Seat,
)
from ecr_client.projects import add_corpus
from ecr_eval.corpus import SAMPLE, Corpus, Entry, read_corpus, write_corpus
from ecr_eval.simulation import Plan, estimate, simulate
from ecr_server import errors
from ecr_server.ranking.rankers.learned.adaptation import Evidence
from ecr_server.ranking.rankers.learned.model import SHIPPED, Model
from ecr_server.ranking.rankers.learned.state_codec import StateCodec
from support import ROOT, client_json, document, shared

FIRST_ADAPTATION = (ROOT / "tests/data/adaptation-format-1.bin").read_bytes()  # never remake it
CLUSTERS = {"quake": ["a.0", "b.0"], "search": ["a.2"], "deaths": ["b.1"]}


def test_it_is_the_default_and_gives_probabilities(client, pool):
    assert client.info().default_ranker == "learned"
    ranking = client.rank(pool, "c.0", CLUSTERS)
    assert ranking[0].cluster_id == "quake"
    assert ranking[0].score > 0.5
    assert sum(candidate.score for candidate in ranking) + ranking.new_event == pytest.approx(1, abs=1e-5)
    assert client.rank(pool, "a.2", {"quake": ["a.0", "b.0"]}).new_event > 0.9
    assert client.rank(pool, "c.0", {}).new_event == 1
    same, different = client.score_pairs(pool, [("a.0", "b.0"), ("a.0", "a.2")])
    assert same > 0.5 > different


def test_a_higher_recall_asks_more_of_the_same_list(client, pool):
    rankings = [client.rank(pool, "c.1", CLUSTERS, recall=recall) for recall in (0.5, 0.9, 0.99, 0.9999, 1)]
    counts = list(map(len, rankings))
    assert counts == sorted(counts)
    assert counts[0] < counts[-1] == len(CLUSTERS)
    assert all(ranking == rankings[-1][: len(ranking)] for ranking in rankings)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"recall": 97}, "at most 1"), ({"recall": 0.9, "ranker": "lemma"}, "only the ranker `learned`")],
)
def test_a_recall_that_cannot_be_met_is_refused(client, pool, options, message):
    with pytest.raises(InvalidRequestError, match=message):
        client.rank(pool, "c.0", CLUSTERS, **options)


@pytest.mark.slow
def test_renaming_ids_topics_and_files_changes_nothing(server, sample, tmp_path):
    generator, names = random.Random(0), {}

    def renamed(name):
        return names.setdefault(name, f"{generator.getrandbits(64):x}")

    def disguised(entry):
        copy = Document.FromString(entry.document.SerializeToString())
        copy.id = renamed(copy.id)
        for mention in copy.mentions:
            mention.id = renamed(mention.id)
        return Entry(copy, renamed(entry.topic), "", {renamed(m): renamed(c) for m, c in entry.clusters.items()})

    write_corpus(Corpus.of(map(disguised, sample)), tmp_path / "other.jsonl")
    arguments = "--server", server.address, "--ranker", "learned"
    assert client_json("simulate", tmp_path / "other.jsonl", *arguments) == client_json("simulate", SAMPLE, *arguments)


@pytest.mark.slow
def test_the_sdks_loop_equals_the_simulation(client, sample):
    adaptation, comparisons = Adaptation(), 0
    for topic in sample.topics().values():
        pool = Pool(entry.document for entry in topic)
        gold, clusters = dict(zip(pool.mention_ids(), topic.gold(), strict=True)), PackedClusters(pool)
        for target in gold:
            ranking = client.rank(pool, target, clusters, recall=0.9, adaptation=adaptation)
            offered = [candidate.cluster_id for candidate in ranking]
            accepted = next((cluster for cluster in offered if gold[cluster] == gold[target]), None)
            rejected = offered[: offered.index(accepted)] if accepted else offered
            adaptation.learn(ranking, accepted=accepted, rejected=rejected)
            adaptation = Adaptation(bytes(adaptation))
            clusters.add(accepted or target, target)
            comparisons += len(rejected) + bool(accepted)
    assert comparisons == simulate(client, sample, Plan(recalls=[0.9])).curves["learned"].points[0].comparisons


def test_answers_move_the_probabilities_and_skips_do_not(client, pool):
    def after(**answer):
        adaptation = Adaptation()
        for _ in range(8):
            ranking = client.rank(pool, "c.0", CLUSTERS, adaptation=adaptation)
            adaptation.learn(ranking, **answer)
        return {candidate.cluster_id: candidate.score for candidate in ranking}

    before = {
        candidate.cluster_id: candidate.score
        for candidate in client.rank(pool, "c.0", CLUSTERS, adaptation=Adaptation())
    }
    assert after() == pytest.approx(before, abs=1e-5)
    assert after(rejected=["quake"])["quake"] < before["quake"] / 2
    surprised = after(rejected=["quake"], accepted="deaths")
    assert surprised["deaths"] > 10 * before["deaths"]
    assert surprised["quake"] < before["quake"]


def test_a_model_and_an_adaptation_of_the_first_release_give_the_ranking_that_they_gave(pool, tmp_path):
    model = shutil.copytree(ROOT / "tests/data/learned-format-1", tmp_path / "model")
    shutil.copy(SHIPPED / "adapter.safetensors", model)  # which has not changed
    with LocalServer("--learned-model", str(model)) as server, Client(server.address) as client:
        ranking = client.rank(pool, "c.1", CLUSTERS, adaptation=Adaptation(FIRST_ADAPTATION))
    expected = {"deaths": 0.52983, "search": 0.028543, "quake": 0.001296}
    assert {candidate.cluster_id: candidate.score for candidate in ranking} == pytest.approx(expected, rel=0.01)


def test_with_todays_model_that_adaptation_keeps_its_counts(client, pool):
    def tally(adaptation):
        target = PackedTarget(pool, 0, b"", [adaptation.message()])
        return client.rank_batch([target], [Pruning()])[0].beliefs[0].tally

    assert tally(Adaptation(FIRST_ADAPTATION)).found > tally(Adaptation()).found == 0


def test_forged_evidence_of_more_candidates_than_a_ranking_has_is_refused():
    codec = StateCodec(Model.load(SHIPPED), "any")

    def read(count):
        evidence = Evidence(*np.zeros((2, 1, count)), np.zeros((1, count, 110)), np.zeros(0))
        return codec.read(
            pb.Adaptation(feedback=[{"evidence": codec.write_evidence(evidence, 0, True), "rejected": [0]}])
        )

    read(400)
    with pytest.raises(errors.InvalidRequestError, match="malformed"):
        read(401)


@given(data=st.data())
def test_a_damaged_adaptation_is_refused(client, pool, data):
    adaptation = Adaptation()
    adaptation.learn(client.rank(pool, "c.0", CLUSTERS, adaptation=adaptation), accepted="quake")
    message = adaptation.message()
    cut = data.draw(st.integers(1, 500))
    match data.draw(st.sampled_from(["state", "evidence", "place"])):
        case "state":
            message.state = message.state[:-cut]
        case "evidence":
            message.feedback[0].evidence = message.feedback[0].evidence[cut:]
        case "place":
            message.feedback[0].rejected.append(data.draw(st.sampled_from([-1, 0, 3, 2**31 - 1])))
    with pytest.raises(InvalidRequestError, match=r"adaptation|feedback"):
        client.rank(pool, "c.0", CLUSTERS, adaptation=Adaptation(message.SerializeToString()))


@pytest.mark.slow
def test_a_large_pool_is_shortlisted_and_the_right_cluster_survives(client, sample):
    filler = [Document.FromString(entry.document.SerializeToString()) for _ in range(6) for entry in sample]
    for number, copy in enumerate(filler):
        copy.id = f"{number}"
        for mention in copy.mentions:
            mention.id += f"/{number}"
    wanted = document("w", "The volcano Tarawa [erupted] on Sunday.")
    pool = Pool([wanted, *filler, document("t", "Sunday's [eruption] of Tarawa closed the airport.")])
    known = pool.mention_ids()[:-1]
    ranking = client.rank(pool, "t.0", {mention: [mention] for mention in known})
    assert ranking[0].cluster_id == "w.0"
    assert len(ranking) < len(known) / 4
    scores = client.score_pairs(pool, [("t.0", mention) for mention in known])
    assert max(scores) == scores[0]


@settings(max_examples=15)
@given(
    before=st.text(max_size=30),
    trigger=st.text(min_size=1, max_size=9).filter(str.strip),
    words=st.sampled_from([0, 400]),
)
def test_any_text_gets_a_probability(client, before, trigger, words):
    before += " word" * words
    odd = Document(
        id="o", text=before + trigger, mentions=[{"id": "o", "start": len(before), "end": len(before + trigger)}]
    )
    [candidate] = client.rank(Pool([document("a", "A [fire]."), odd]), "o", {"c": ["a.0"]})
    assert 0 <= candidate.score <= 1


@pytest.mark.slow
def test_estimate_reads_no_labels(server, sample, tmp_path):
    write_corpus(Corpus(tuple(replace(entry, clusters={}) for entry in sample)), tmp_path / "bare.jsonl")
    report = client_json("estimate", tmp_path / "bare.jsonl", "--server", server.address, "--seconds", 36)
    assert report == client_json("estimate", SAMPLE, "--server", server.address, "--seconds", 36)
    questions = [level["questions"] for level in report["estimates"]]
    assert 0 < questions[0] < questions[-1]
    assert [level["hours"] * 100 for level in report["estimates"]] == pytest.approx(questions, abs=0.5)


def test_estimate_scales_a_sample_of_a_large_corpus_unless_one_topic_outweighs_the_rest(client):
    def questions(sizes):
        entries = [Entry(document(f"d{n}", "A [fire] spread. " * size), f"t{n}") for n, size in enumerate(sizes)]
        steps = []
        [result] = estimate(client, Corpus.of(entries), [0.9], 10, progress=lambda _, done: steps.append(done))
        assert sum(steps) == sum(sizes)
        return result.questions, steps[0]

    with mock.patch.object(sys.modules[estimate.__module__], "_ENOUGH_MENTIONS", 50):
        (whole, none), (scaled, skipped) = questions([3] * 30), questions([3] * 300)
        assert (none, skipped, questions([3] * 40 + [20])[1]) == (0, 840, 0)
    assert scaled == pytest.approx(10 * whole, rel=0.2)


@pytest.mark.slow
def test_an_estimate_is_a_range_that_a_projects_answers_narrow(server, client, sample):
    def estimated():
        [level] = client_json("estimate", "--project", ann.project, "--server", server.address)["estimates"]
        assert level["low"] <= level["questions"] <= level["high"] <= 2 * level["low"]
        return level["low"], level["high"]

    client.create_project(name := uuid.uuid4().hex)
    add_corpus(client, name, sample)
    ann, gold = Seat(project=name, annotator="ann"), gold_of(sample)
    low, high = estimated()
    asked = len(work(client, ann, gold, most=60))
    later_low, later_high = estimated()
    asked += len(work(client, ann, gold))
    assert later_high / later_low < high / low * 0.9
    assert later_low <= asked <= later_high
    assert estimated() == (asked, asked)

    recall, true_recall = client.progress(ann).progress.recall, (123 - len(clusters_of(client, ann))) / 68
    assert recall.low < true_recall <= recall.high <= 1


@pytest.mark.slow
def test_it_keeps_its_effort_on_the_sample_and_on_entities_which_it_was_not_trained_on(client, sample):
    entities = read_corpus(shared("ecbplus"), "dev", entities=True)
    entities = Corpus(tuple(entry for topic in list(entities.topics().values())[:4] for entry in topic))
    for corpus, most in ((sample, 115), (entities, 280)):
        curve = simulate(client, corpus, Plan(recalls=(0.7, 0.9, 0.95, 0.99))).curves["learned"]
        assert curve.comparisons_at(0.9) < most


def test_the_shipped_weights_are_small_and_no_pickle():
    files = [file for folder in (ROOT / "server").rglob("shipped*") for file in folder.iterdir()]
    assert {file.suffix for file in files} == {".safetensors", ".json", ".md"}
    assert 10e6 < sum(file.stat().st_size for file in files) <= 25e6
