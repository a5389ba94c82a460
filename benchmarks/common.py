"""Timing, memory and tables for the benchmarks. Run them on a quiet Linux machine."""

import json
import random
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from ecr_client import Document, RankerSettings
from ecr_eval.corpus import Corpus, Entry
from ecr_server.ranking.passages import passages_of

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def quick(ranker):
    """Its settings; for `learned`, without the second opinion."""
    return RankerSettings(name=ranker, options={"second_opinion": "false"} if ranker == "learned" else {})


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def medians(actions, rounds):
    """The actions take turns, so that a slow moment hits them all."""
    times = {name: [] for name in actions}
    for number in range(rounds):
        for name, action in actions.items():
            start = time.perf_counter()
            action(number)
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(taken) for name, taken in times.items()}


def peak_mb(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6


def command(*arguments, program="client"):
    line = [Path(sys.executable).with_name(f"ecr-{program}"), *map(str, arguments)]
    return lambda: subprocess.run(line, stdout=subprocess.DEVNULL, check=True)


def client_json(*arguments, env=None):
    command = [sys.executable, "-m", "ecr_client", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, env=env).stdout)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row("---", *["--:"] * (len(cells) - 1))


def recombined(corpus, mentions, seed=0):
    """A larger corpus: topics of 25 documents, each of three sentences drawn from one topic of a real corpus."""
    generator = random.Random(seed)
    sources = []
    for topic in corpus.topics().values():
        sentences = {}
        for entry in topic:
            for mention, passage in zip(entry.document.mentions, passages_of(entry.document, "en"), strict=True):
                sentences.setdefault(passage.sentence, {})[passage.start, passage.end] = entry.clusters[mention.id]
        sources.append(list(sentences.items()))
    entries, count = [], 0
    while count < mentions:
        if len(entries) % 25 == 0:
            topic, source = f"t{len(entries) // 25}", generator.choice(sources)
        document, clusters = Document(id=f"d{len(entries)}"), {}
        for sentence, spans in generator.choices(source, k=3):
            at = len(document.text)
            document.sentences.add(start=at, end=at + len(sentence))
            document.text += sentence + "\n"
            for (start, end), cluster in spans.items():
                document.mentions.add(id=f"m{count}", start=at + start, end=at + end)
                clusters[f"m{count}"] = f"{topic}/{cluster}"
                count += 1
        entries.append(Entry(document, topic, clusters=clusters))
    return Corpus.of(entries)
