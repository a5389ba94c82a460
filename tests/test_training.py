import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.numpy import load_file

from annotating import gold_of, work
from ecr_client import Client, LocalServer, NotReadyError, Seat
from ecr_client.projects import add_corpus, export_corpus
from ecr_eval.corpus import SAMPLE, Corpus, write_corpus
from ecr_eval.simulation import Plan, simulate
from ecr_server.errors import InvalidRequestError
from ecr_server.ranking.rankers.learned.model import SHIPPED, Model
from ecr_server.training.corpora import read_for_training
from ecr_server.training.learned.folds import two_folds
from ecr_server.training.learned.tuning import averaged
from support import ROOT, run, shared, tiny_encoder


@pytest.mark.slow
def test_one_command_trains_a_model_that_serves_and_a_second_run_reproduces_it(sample, tmp_path):
    encoder = tiny_encoder(tmp_path / "encoder", layers=1)
    options = ["--encoder", encoder, "--context-encoder", encoder, "--context-layer", 1, "--text-encoder", encoder]
    options += ["--passes", 20, "--model-dir", tmp_path / "models", "--work-dir", tmp_path / "work"]
    for out in ("first", "second"):
        for adapter in sorted(tmp_path.glob("work/adapter-*"))[:1]:
            adapter.unlink()  # the second run tunes one half again, and reuses the other
        result = run("ecr_server", "train", SAMPLE, *options, "--out", tmp_path / out)
        assert result.returncode == 0, result.stderr
        assert "Keep the shipped model." in result.stdout
    for file in (tmp_path / "first").iterdir():
        assert file.read_bytes() == (tmp_path / "second" / file.name).read_bytes()
    card = (tmp_path / "first" / "MODEL_CARD.md").read_text()
    assert "| sample.jsonl | all | 3 | 18 | 123 | 68 |" in card
    assert "Nothing was marked as test data" in card
    assert "No test split was used" not in card
    assert all(part.any() for part in load_file(tmp_path / "first" / "adapter.safetensors").values())
    arguments = "--learned-model", str(tmp_path / "first"), "--model-dir", str(tmp_path / "models")
    with LocalServer(*arguments) as server, Client(server.address) as client:
        curves = simulate(client, sample, Plan(["learned", "lemma"])).curves
    assert curves["learned"].comparisons_at(0.9) < curves["lemma"].comparisons_at(0.9)
    assert "is not empty" in run("ecr_server", "train", SAMPLE, "--out", tmp_path / "first").stderr


@pytest.mark.slow
def test_going_on_from_the_shipped_model_learns_from_a_half_done_project_and_does_no_harm(client, sample, tmp_path):
    client.create_project("half-done")
    add_corpus(client, "half-done", sample)
    work(client, ann := Seat(project="half-done", annotator="ann"), gold_of(sample), most=80)
    placed = client.progress(ann).progress.placed
    write_corpus(export_corpus(client, ann), exported := tmp_path / "exported.csv")
    for source in ([exported], ["--project", "half-done"]):
        assert f"| {placed} |" in run("ecr_server", "train", *source, "--out", tmp_path / "model", "--dry-run").stdout
    result = run("ecr_server", "train", "--project", "half-done", "--from", "shipped", "--out", tmp_path / "model")
    assert result.returncode == 0, result.stderr
    [(new, old, advice)] = re.findall(r"needs (\d+) questions, and the shipped model (\d+) .*\)\. (\w+)", result.stdout)
    assert int(new) < 1.2 * int(old)
    assert advice == ("Use" if int(new) < 0.97 * int(old) else "Keep")
    assert "went on from revision" in (tmp_path / "model/MODEL_CARD.md").read_text()
    assert Model.load(tmp_path / "model").opinion_weights.tolist() == Model.load(SHIPPED).opinion_weights.tolist()


def test_a_test_split_is_never_trained_on(sample, tmp_path):
    path = tmp_path / "dev_and_test.jsonl"
    write_corpus(Corpus(tuple(replace(e, split="test" if e.topic == "flood" else "dev") for e in sample)), path)
    [corpus] = read_for_training([path])
    assert list(corpus.topics()) == ["takeover", "heist"]
    with pytest.raises(InvalidRequestError, match="never trained on"):
        list(read_for_training([path], ["dev", "Test"]))


@pytest.mark.parametrize(
    ("given", "kept", "held_out"),
    [
        ("mine", "mine/train.jsonl", "mine/test.jsonl"),
        ("mine", "mine/a.jsonl", "mine/Test/b.jsonl"),
        ("mine", "mine/latest_protests.jsonl", "mine/ecbTest2.jsonl"),
        ("mine", "mine/dev/a.jsonl", "mine/test_set/train_crash.jsonl"),
        ("mine", "mine/a.jsonl", "mine/held-out.jsonl"),
        ("test", "test/train.jsonl", "test/other.jsonl"),
        ("mine.zip", "mine/train.jsonl", "mine/test/a.jsonl"),
    ],
)
def test_test_data_is_known_by_the_name_of_its_file_or_folder(sample, tmp_path, given, kept, held_out):
    for name, topic in ((kept, "heist"), (held_out, "flood")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        write_corpus(sample.topics()[topic], tmp_path / name)
    shutil.make_archive(tmp_path / "mine", "zip", tmp_path / kept.partition("/")[0])
    said = []
    [corpus] = read_for_training([tmp_path / given], report=said.append)
    assert list(corpus.topics()) == ["heist"]
    [line] = [line for line in said if line.startswith("left out")]
    assert re.search(rf"{Path(held_out).name} \(test\): 6 documents", line)
    if "train" not in held_out:
        with pytest.raises(InvalidRequestError, match="never trained on"):
            list(read_for_training([tmp_path / held_out]))


@pytest.mark.slow
def test_the_documented_command_reads_what_the_shipped_card_lists(tmp_path):
    [names] = re.findall(r"ecr-server train ([\w ]+) --out", (ROOT / "docs/learned.md").read_text())
    result = run("ecr_server", "train", *map(shared, names.split()), "--out", tmp_path / "model", "--dry-run")
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("\n") == 5
    assert result.stdout in (SHIPPED / "MODEL_CARD.md").read_text()


def test_a_corpus_without_topics_is_halved_by_document(sample):
    [[first]], [[second]] = two_folds([sample.without_topics()])
    assert first.entries + second.entries == sample.without_topics().entries
    with pytest.raises(InvalidRequestError, match="too little to train on"):
        two_folds([Corpus(sample.entries[:1])])


def test_the_averaged_adapter_changes_the_weights_by_the_mean():
    torch.manual_seed(0)
    adapters = [{"a.down": torch.randn(2, 5).numpy(), "a.up": torch.randn(4, 2).numpy()} for _ in range(2)]
    first, second, mean = (adapter["a.up"] @ adapter["a.down"] for adapter in [*adapters, averaged(adapters)])
    assert mean == pytest.approx((first + second) / 2, abs=1e-6)


def test_a_folder_that_is_no_model_says_so(pool, tmp_path):
    with (
        LocalServer("--learned-model", str(tmp_path)) as server,
        Client(server.address) as client,
        pytest.raises(NotReadyError, match="holds no model from `ecr-server train`"),
    ):
        client.prepare([pool])
