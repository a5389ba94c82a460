"""Every command and SDK call, on a small corpus and on ten times ECB+. Takes about 20 minutes.

python benchmarks/interfaces.py [start] [files] [projects] [simulation] [predicting] [discourse]

A quick step is the median of several, a slow one is run once. Embeddings are in the cache.
"""

import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from annotation import wait_until_idle
from common import command, header, medians, quick, row, seconds
from sizes import conversations, corpora, write_everywhere

from ecr_client import QUEUE_AUDIT, Client, LocalServer, PackedClusters, Pool, ProjectSettings, Seat
from ecr_client.discourse import study_of
from ecr_client.projects import add_corpus, agreement, export_corpus, read_log
from ecr_eval.corpus import Corpus, write_corpus
from ecr_eval.discourse import synthetic_study
from ecr_eval.discourse.reading import dump_study

TIMES = {}
NO_OPINION = "--option=second_opinion=no"  # with it, the cross-encoder's time would hide all else


def measure(label, action, rounds=1):
    TIMES.setdefault(label, []).append(statistics.median(seconds(action) for _ in range(rounds)))
    print(label, f"{TIMES[label][-1]:.4f}", file=sys.stderr)


@contextmanager
def serving(label, *arguments):
    line = [sys.executable, "-m", "ecr_client", *map(str, arguments), "--port=0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        urls, found = (own[0] for text in process.stdout if (own := re.search(r"http://\S+", text))), []
        measure(label, lambda: found.append(next(urls)))
        try:
            yield found[0]
        finally:
            process.kill()


def start():
    scripts = {"importing grpc and click": "import grpc, click", "importing the SDK": "import ecr_client"}
    actions = {
        name: lambda _, own=own: subprocess.run([sys.executable, "-c", own], check=True)
        for name, own in scripts.items()
    }
    actions |= {
        f"`ecr-{own} --help`": lambda _, own=own: command("--help", program=own)() for own in ("client", "server")
    }
    times = medians(actions, 30)
    header("start", "ms", "ratio")
    for name, own in times.items():
        row(name, f"{own * 1000:.0f}", f"{own / times['importing grpc and click']:.2f}")


def files(corpus, folder):
    for name, path in write_everywhere(corpus, folder).items():
        measure(f"`corpus stats`, {name}", command("corpus", "stats", path))
    measure(
        "`corpus stats --group-by similarity`",
        command("corpus", "stats", folder / "own.jsonl", "--group-by=similarity"),
    )
    for kind in ("jsonl", "conll", "csv", "zip"):
        measure(
            f"`corpus convert` to .{kind}", command("corpus", "convert", folder / "own.jsonl", folder / f"out.{kind}")
        )


def simulation(corpus, folder):
    own = folder / "own.jsonl"
    measure("`simulate --ranker lemma`, whole sweep", command("simulate", own, "--ranker=lemma"))
    measure("`simulate --recall 0.97`, no second opinion", command("simulate", own, "--recall=0.97", NO_OPINION))
    measure("`estimate`", command("estimate", own))
    measure("`ecr-server idf`", command("idf", own, "--out", folder / "idf.json", program="server"))


def predicting(corpus, folder):
    own, out = folder / "own.jsonl", folder / "predicted.jsonl"
    write_corpus(Corpus(corpus.entries[:20]), some := folder / "some.jsonl")
    measure("`corpus mark`, up to 20 documents", command("corpus", "mark", some, folder / "marked.jsonl"))
    measure("`predict`, no second opinion", command("predict", own, out, NO_OPINION))
    measure("`score`", command("score", own, out))
    with LocalServer() as server, Client(server.address) as client:
        client.create_project("budget", ProjectSettings(ranker=quick("learned"), pruning={"budget": 100}))
        add_corpus(client, "budget", corpus)
        ann, turns = Seat(project="budget", annotator="ann"), []
        measure("SDK `next_question`, first under a budget", lambda: turns.append(client.next_question(ann)))
        measure("SDK `answer`, under a budget", lambda: turns.append(client.answer(ann, turns[-1].question, "no")), 5)
        line = "label-studio", "--server", server.address, "--memory", folder / "memory"
        with serving("`label-studio`, until it listens", *line) as url:
            suggesting(url, corpus, folder)


def suggesting(url, corpus, folder):
    """All tasks but the last are annotated."""
    file = folder / "tasks.label-studio.json"
    measure("`corpus convert` to .label-studio.json", command("corpus", "convert", folder / "own.jsonl", file))
    measure("`corpus stats`, Label Studio", command("corpus", "stats", file))
    *done, last = (
        task | {"id": number, "annotations": [each | {"id": number} for each in task["annotations"]]}
        for number, task in enumerate(json.loads(file.read_text()))
    )
    measure("Label Studio: all tasks", post(f"{url}/predict", project="1", tasks=done))
    measure("Label Studio: predict", post(f"{url}/predict", project="1", tasks=[last | {"annotations": []}]), 3)


def post(url, **body):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    return lambda: urllib.request.urlopen(request).read()


def projects(corpus, folder):
    """Nine tenths of the topics are done."""
    last = list(corpus.topics())[len(corpus.topics()) * 9 // 10 :]
    partly = Corpus(tuple(replace(entry, clusters={}) if entry.topic in last else entry for entry in corpus))
    write_corpus(partly, file := folder / "partly.jsonl")
    measure("`project add`", command("project", "add", "p", file, "--keep-clusters", "--independent"))
    with LocalServer() as server, Client(server.address) as client:
        measure("`ecr-server serve`, until it answers", lambda: LocalServer().__enter__().address)
        annotating(client, server, corpus, partly)
        ranking(client, corpus)
        with serving("`page`, until it listens", "page", "--server", server.address):
            pass
        with serving("`inception`, until it listens", "inception", "--server", server.address) as url:
            recommending(url, corpus, folder)
        measure("SDK `delete_project`", lambda: client.delete_project("whole"))
    with serving("`annotate`, resuming", "annotate", file, "--project=p", "--no-browser"):
        pass
    measure("`project list`", command("project", "list"))
    measure("`project status`", command("project", "status", "p"))
    measure("`project export`", command("project", "export", "p", folder / "out.jsonl"))
    measure("`project export --log`", command("project", "export", "p", folder / "log.jsonl", "--log"))
    measure("`ecr-server backup`", command("backup", folder / "backup", "--project=p", program="server"))
    measure("`project delete`", command("project", "delete", "p", "--yes"))
    measure("`ecr-server restore`", command("restore", folder / "backup", program="server"))
    measure("`ecr-server token add`", command("token", "add", "ann", "--tokens", folder / "tokens", program="server"))


def annotating(client, server, corpus, partly):
    ann, bob, whole = (
        Seat(project="p", annotator="ann"),
        Seat(project="p", annotator="bob"),
        Seat(project="whole", annotator="ann"),
    )
    measure("SDK `create_project`, loading the model", lambda: client.create_project("whole"))
    measure("SDK `add_corpus`", lambda: add_corpus(client, "whole", corpus, keep_clusters=True))
    wait_until_idle(server.process)
    turns = []
    measure("SDK `next_question`, opening the project", lambda: turns.append(client.next_question(ann)))
    measure("SDK `next_question`", lambda: client.next_question(ann), 9)
    measure("SDK `answer`", lambda: turns.append(client.answer(ann, turns[-1].question, "no")), 9)
    measure("SDK `undo`", lambda: client.undo(ann), 9)
    first, second = (mention.id for mention in partly.entries[0].document.mentions[:2])
    measure("SDK `merge`", lambda: client.merge(ann, first, second), 5)
    measure("SDK `move`", lambda: client.move(bob, [first], second), 5)
    measure("SDK `split`", lambda: client.split(bob, [first]), 5)
    measure("SDK `search_clusters`, first", lambda: client.search_clusters(ann, "zebra"))
    measure("SDK `search_clusters`", lambda: client.search_clusters(ann, "zebra"), 5)
    measure("SDK `cluster_of`", lambda: client.cluster_of(ann, first), 9)
    measure("SDK `progress`", lambda: client.progress(ann), 9)
    judge = Seat(project="p", annotator="eve", adjudicating=True)
    measure("SDK `next_question`, adjudicating", lambda: client.next_question(judge), 5)
    measure("SDK `agreement`", lambda: agreement(client, "p"))
    measure("SDK `start_review`", lambda: client.start_review(whole))
    measure("SDK `start_audit`", lambda: client.start_audit(whole))
    measure("SDK `next_question`, auditing", lambda: client.next_question(whole, QUEUE_AUDIT), 5)
    measure("SDK `export_corpus`", lambda: export_corpus(client, ann))
    measure("SDK `read_log`", lambda: list(read_log(client, "p")))
    measure("SDK `list_projects`", client.list_projects, 9)


def ranking(client, corpus):
    """The whole corpus is one pool."""
    pool = Pool(entry.document for entry in corpus)
    *known, (target, _) = (pair for entry in corpus for pair in entry.clusters.items())
    packed, clusters = PackedClusters(pool), {}
    for mention, cluster in known:
        packed.add(cluster, mention)
        clusters.setdefault(cluster, []).append(mention)
    measure("SDK `info`", client.info, 9)
    measure("SDK `prepare`, as one pool", lambda: client.prepare([pool]))
    measure("SDK `rank`, `PackedClusters`", lambda: client.rank(pool, target, packed, recall=0.97), 9)
    measure("SDK `rank`, a dict", lambda: client.rank(pool, target, clusters, recall=0.97), 9)
    measure(
        "SDK `rank_batch`, 20 targets",
        lambda: client.rank_batch([packed.target(pool, target, [])] * 20, [{"top_k": 5}]),
        3,
    )
    measure(
        "SDK `score_pairs`, 50 pairs", lambda: client.score_pairs(pool, [(target, own) for own, _ in known[:50]]), 9
    )


def recommending(url, corpus, folder):
    """Each document is one user's, and the last has no clusters."""
    write_corpus(Corpus((*corpus.entries[:-1], replace(corpus.entries[-1], clusters={}))), folder / "inception.zip")
    with zipfile.ZipFile(folder / "inception.zip") as archive:
        types, *texts = (archive.read(name).decode() for name in archive.namelist())
    feature = "<featureDescription><name>{}</name><rangeTypeName>uima.cas.{}</rangeTypeName></featureDescription>"
    more = feature.format("cluster_score", "Double") + feature.format("inception_internal_predicted", "Boolean")
    types = re.sub(r"(custom\.Event<.*?<features>)", rf"\1{more}", types, flags=re.DOTALL)
    documents = [{"xmi": text, "documentId": number, "userId": "ann"} for number, text in enumerate(texts)]
    common = {"typeSystem": types, "metadata": {"layer": "webanno.custom.Event", "feature": "cluster", "projectId": 1}}
    train = post(f"{url}train", **common, documents=documents)
    predict = post(f"{url}predict", **common, document=documents[-1])
    measure("INCEpTION: train, first", train)
    measure("INCEpTION: predict, first", predict)
    measure("INCEpTION: predict", predict, 3)
    measure("INCEpTION: train", train)


def discourse(corpus, folder):
    """200 items and a synthetic study of the paper's size; or 20,000 items and ten times the study."""
    large = corpus.mention_count > 10_000
    with (file := folder / "labels.csv").open("w", newline="") as text:
        dump_study(synthetic_study(teams=190 if large else 19), text)
    measure("`discourse analyze`", command("discourse", "analyze", file, "--out", folder / "report"))
    talks, seat = conversations(20_000 if large else 200), Seat(project="talk", annotator="ann")
    with LocalServer() as server, Client(server.address) as client:
        client.create_project("talk", ProjectSettings(discourse={}))
        measure("SDK `add_conversations`", lambda: client.add_conversations("talk", talks))
        items = (item.id for talk in talks for item in talk.items)
        for item in itertools.islice(items, 2000 if large else 20):
            client.label(seat, item, ["Result"], 3)
        measure("SDK `next_item`", lambda: client.next_item(seat), 9)
        measure("SDK `label`", lambda: client.label(seat, next(items), ["Result"], 3), 9)
        measure("SDK `study_of`", lambda: study_of(client, "talk"))
        line = "discourse", "annotate", "--project=talk", "--annotator=ann", "--no-browser", "--server", server.address
        with serving("`discourse annotate`, resuming", *line):
            pass


if __name__ == "__main__":
    parts = {part.__name__: part for part in (files, projects, simulation, predicting, discourse)}
    chosen = sys.argv[1:] or ["start", *parts]
    if "start" in chosen:
        start()
    sizes = corpora()
    for sized in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["ECR_DATABASE"] = f"{scratch}/projects"
            write_corpus(sized, Path(scratch, "own.jsonl"))
            with LocalServer() as warming, Client(warming.address) as warm:
                warm.prepare([Pool(entry.document for entry in sized.entries[:1000])])
            for name in filter(parts.get, chosen):
                parts[name](sized, Path(scratch))
    header("ms", *(f"{sized.mention_count:,} mentions" for sized in sizes))
    for label, times in TIMES.items():
        row(label, *(f"{1000 * taken:,.0f}" if taken >= 0.01 else f"{1000 * taken:.1f}" for taken in times))
