"""The rankers through gRPC, beside the bert-score library and an empty gRPC call. Takes a few minutes."""

import itertools
import os
import tempfile
from dataclasses import replace

import bert_score
import grpc
from common import DATA, client_json, header, medians, peak_mb, quick, row, seconds
from grpc_health.v1 import health_pb2, health_pb2_grpc

from ecr_client import Client, Document, LocalServer, Pool
from ecr_eval.corpus import read_corpus
from ecr_eval.simulation import Plan, simulate
from ecr_server.ranking.passages import passages_of

ECBPLUS = DATA / "ecbplus"


def library_score(scorer, pairs):
    for text in (lambda p: p.trigger.lower(), lambda p: f"{p.trigger.lower()} [SEP] {p.sentence}"):
        scorer.score([text(first) for first, _ in pairs], [text(second) for _, second in pairs])


def passages(documents):
    return [passage for document in documents for passage in passages_of(document, "en")]


def pairs_of(corpus):
    topics = [passages(entry.document for entry in topic) for topic in corpus.topics().values()]
    return [pair for topic in topics for pair in itertools.combinations(topic, 2)]


def sweeps(scorer):
    corpus = read_corpus(ECBPLUS, "test")
    pairs = pairs_of(corpus)
    library = seconds(lambda: library_score(scorer, pairs))
    header("ECB+ test, whole sweep", "seconds", "times as fast as the library", "server's peak MB")
    row(f"bert-score library, {len(pairs):,} pairs", f"{library:.1f}", "1.0", "")
    for ranker in ("bert", "learned", "lemma"):
        sweep(corpus, ranker, library)
    with LocalServer() as server, Client(server.address) as client:
        client.prepare([])
        for label, no_cache in {"uncached": True, "cached": False}.items():
            taken = seconds(lambda fresh=no_cache: simulate(client, corpus, Plan(recalls=[0.97], no_cache=fresh)))
            cells = f"{taken:.1f}", f"{library / taken:.2f}", f"{peak_mb(server.process):.0f}"
            row(f"`learned` with its second opinion, at one recall, SDK, {label}", *cells)


def sweep(corpus, ranker, library):
    def report(label, action, memory=lambda: ""):
        taken = seconds(action)
        row(f"`{ranker}`, {label}", f"{taken:.1f}", f"{library / taken:.2f}", memory())

    with LocalServer() as server, Client(server.address) as client:
        client.prepare([], ranker=quick(ranker))
        plan = Plan([ranker], options=dict(quick(ranker).options))
        for label, chosen in {"uncached": replace(plan, no_cache=True), "cached": plan}.items():
            report(
                f"SDK, {label}", lambda p=chosen: simulate(client, corpus, p), lambda: f"{peak_mb(server.process):.0f}"
            )
    command = "simulate", ECBPLUS, "--split", "test", "--ranker", ranker
    command += tuple(f"--option={name}={value}" for name, value in plan.options.items())
    report("command, uncached", lambda: client_json(*command, "--no-cache"))
    report("command, cached", lambda: client_json(*command))


def single_calls(scorer):
    """On a dev topic: 99 known mentions in their gold clusters, and targets that the server has never seen."""
    topic = max(read_corpus(ECBPLUS, "dev").topics().values(), key=lambda topic: topic.mention_count)
    known, targets, clusters = [], [], {}
    for entry in topic:
        room = 99 - sum(len(document.mentions) for document in known)
        mentions, text = entry.document.mentions, {"text": entry.document.text, "sentences": entry.document.sentences}
        if room:
            known.append(Document(id=entry.document.id, mentions=mentions[:room], **text))
        targets += [Document(id="target", mentions=[mention], **text) for mention in mentions[room:]]
        for mention in mentions[:room]:
            clusters.setdefault(entry.clusters[mention.id], []).append(mention.id)
    os.environ["ECR_CACHE_DIR"] += "/single"
    with LocalServer() as server, Client(server.address) as client, grpc.insecure_channel(server.address) as channel:

        def rank(ranker, pool, target, **pruning):
            client.rank(pool, target.mentions[0].id, clusters, ranker=quick(ranker), **pruning)

        def library(number):
            library_score(scorer, list(itertools.product(passages([targets[number]]), passages(known))))

        rankers = ("bert", "learned", "lemma")
        for ranker in rankers:
            client.prepare([Pool(known)], ranker=quick(ranker))
        # A mention from each of 15 sentences, so that no encoder has seen a target's text.
        seen = {passage.sentence for passage in passages(known)}
        targets = [t for s, t in {passages([t])[0].sentence: t for t in targets}.items() if s not in seen][:15]
        calls = {f"`{r}`": lambda n, r=r: rank(r, Pool([*known, targets[n]]), targets[n], k=5) for r in rankers}
        times = medians({"bert-score library": library}, len(targets)) | medians(calls, len(targets))
        header("One new target, 99 known mentions", "ms", "times as fast as the library")
        for name, taken in times.items():
            row(name, f"{taken * 1000:.1f}", f"{times['bert-score library'] / taken:.0f}")

        pool, check = Pool([*known, targets[0]]), health_pb2_grpc.HealthStub(channel).Check
        calls = {"empty call (health check)": lambda _: check(health_pb2.HealthCheckRequest(), timeout=60)}
        calls |= {f"`{r}`, k = 5": lambda _, r=r: rank(r, pool, targets[0], k=5) for r in rankers}
        calls[f"`bert`, all {len(clusters)} clusters"] = lambda _: rank("bert", pool, targets[0])
        times = medians(calls, 2000)
        header("Cached call, 100 mentions", "ms", "times an empty call")
        for name, taken in times.items():
            row(name, f"{taken * 1000:.2f}", f"{taken / times['empty call (health check)']:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["ECR_CACHE_DIR"]:
        peer = bert_score.BERTScorer("distilbert/distilbert-base-uncased", num_layers=6)
        sweeps(peer)
        single_calls(peer)
