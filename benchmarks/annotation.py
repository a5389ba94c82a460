"""From an answer to the next question, with `learned`. Takes a few minutes.

python benchmarks/annotation.py [postgresql://URL]

A project's embeddings are left to finish before the clock starts, except in the row that says otherwise.
Only the first row has the second opinion: in the others, answers come faster than it can work ahead.
"""

import random
import statistics
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import psutil
from common import DATA, header, peak_mb, quick, recombined, row, seconds

from ecr_client import Client, LocalServer, ProjectSettings, RankerSettings, Seat
from ecr_client.projects import add_corpus
from ecr_eval.corpus import Corpus, read_corpus


def wait_until_idle(server):
    process = psutil.Process(server.pid)
    while process.cpu_percent(1) > 10:
        pass


def annotate(client, seat, gold, answers, pause=0.0):
    """The seconds that each answer took."""
    turn, times = client.next_question(seat), []
    time.sleep(random.random() * pause)
    while turn.HasField("question") and len(times) < answers:
        verdict = "yes" if gold[turn.question.target.id] == gold[turn.question.shown.id] else "no"
        start = time.perf_counter()
        turn = client.answer(seat, turn.question, verdict)
        times.append(time.perf_counter() - start)
        time.sleep(max(0, pause - times[-1]))
    return times


def place_most(client, seat, corpus):
    """Puts the first nine tenths of the documents into their gold clusters, as if the work were nearly done."""
    clusters = {}
    for entry in corpus.entries[: len(corpus.entries) * 9 // 10]:
        for mention, cluster in entry.clusters.items():
            clusters.setdefault(cluster, []).append(mention)
    for mentions in clusters.values():
        client.split(seat, mentions)


def measure(label, corpus, database, *, people=1, answers=500, pause=0.0, wait=True, late=False, ranker=None):
    gold = {mention: cluster for entry in corpus for mention, cluster in entry.clusters.items()}
    with LocalServer("--database", database) as server, Client(server.address) as client:
        seats = [Seat(project=(name := uuid.uuid4().hex), annotator="0")]
        seats += [Seat(project=name, annotator=str(number)) for number in range(1, people)]
        client.create_project(name, ProjectSettings(ranker=ranker or quick("learned")))
        add_corpus(client, name, corpus)
        if late:
            place_most(client, seats[0], corpus)
        first = seconds(lambda: client.next_question(seats[0]))
        if wait:
            wait_until_idle(server.process)
        with ThreadPoolExecutor(people) as threads:
            times = list(chain(*threads.map(lambda seat: annotate(client, seat, gold, answers, pause), seats)))
        cuts = statistics.quantiles(times, n=100)
        milliseconds = (f"{cuts[index] * 1000:.0f}" for index in (49, 94, 98))
        row(label, *milliseconds, f"{first:.1f}", f"{peak_mb(server.process):.0f}")
        client.delete_project(name)


if __name__ == "__main__":
    ecbplus = read_corpus(DATA / "ecbplus")
    dev_topic = next(iter(ecbplus.split("dev").topics().values()))
    small = Corpus(ecbplus.split("test").entries + dev_topic.entries + ecbplus.split("train").entries[:45])
    large = recombined(ecbplus, 50_000)
    with tempfile.TemporaryDirectory(dir=".") as folder:
        at = sys.argv[1] if sys.argv[1:] else f"{folder}/projects.sqlite"
        header("project", "median ms", "95th centile", "99th", "first question, s", "server's peak MB")
        fresh = RankerSettings(cache_epoch=random.getrandbits(63))
        label = "with the second opinion, on new text, an answer every 2 s"
        measure(label, Corpus(ecbplus.split("test").entries[:21]), at, answers=100, pause=2, wait=False, ranker=fresh)
        measure(f"{small.mention_count:,} mentions", small, at, answers=2500)
        measure(f"{large.mention_count:,} mentions, from the first moment", large, at, pause=0.05, wait=False)
        measure("the same, nine tenths done", large, at, late=True)
        measure("the same in one topic, nine tenths done", large.without_topics(), at, late=True)
        measure(
            "the same in topics, 20 annotators, one answer a second each", large, at, people=20, answers=40, pause=1
        )
