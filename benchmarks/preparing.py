"""The commands that are run once: fetching, exporting, importing and training. Takes about ten minutes.

python benchmarks/preparing.py
"""

import shutil
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import torch
import transformers
from common import DATA, command, header, row, seconds
from sizes import corpora

from ecr_client.fetch import CORPORA
from ecr_eval.corpus import read_corpus, write_corpus
from ecr_server.training.cdlm.fine_tuning import untrained

BASES = "distilbert/distilroberta-base", "FacebookAI/roberta-base"

server_command = partial(command, program="server")


def fetching(folder):
    for remote in CORPORA["ecbplus"].files:
        (served := folder / "mirror" / remote).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(DATA / "ecbplus" / served.name, served)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder / "mirror")) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        mirror = f"--mirror=http://127.0.0.1:{web.server_port}"
        taken = seconds(command("corpus", "fetch", "ecbplus", mirror, "--out", folder / "fetched"))
        web.shutdown()
    row("`corpus fetch`, from loopback", "ECB+", f"{taken:.1f}")


def exporting(folder):
    for ranker in ("bert", "learned"):
        server_command("export-encoders", ranker)()  # downloads
        taken = seconds(server_command("export-encoders", ranker, "--model-dir", folder / ranker))
        row("`ecr-server export-encoders`", f"`{ranker}`", f"{taken:.1f}")


def importing(folder):
    for base in BASES:
        (model, tokenizer), checkpoint = untrained(base), folder / base
        model.encoder.save_pretrained(checkpoint / "bert")
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(checkpoint / "bert")
        torch.save(model.head.state_dict(), checkpoint / "linear")
        taken = seconds(server_command("cdlm", "import", checkpoint, "--family=aviclu", "--out", checkpoint / "out"))
        row("`ecr-server cdlm import`", f"{model.encoder.config.num_hidden_layers} layers", f"{taken:.1f}")


def training(folder):
    brief = "--steps=10", "--context=sentence", f"--base={BASES[0]}", "--cache-dir", folder / "cache"
    lines = {"`ecr-server train`": ("train",), "`ecr-server cdlm train`, ten steps": ("cdlm", "train", *brief)}
    sizes = corpora()[0], read_corpus(DATA / "ecbplus", "dev")
    for label, line in lines.items():
        for corpus in sizes:
            write_corpus(corpus, file := folder / "own.jsonl")
            taken = seconds(server_command(*line, file, "--out", folder / f"{line[0]}-{corpus.mention_count}"))
            row(label, f"{corpus.mention_count:,} mentions", f"{taken:.1f}")


if __name__ == "__main__":
    header("command", "input", "seconds")
    for part in (fetching, exporting, importing, training):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
