"""Helpers that the tests share."""

import json
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

from ecr_client import Document, Mention

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"


def shared(path):
    """A file of the outside data, which is no part of the project."""
    found = SHARED / path
    if not found.exists():
        pytest.skip(f"../shared/data/{path} is absent")
    return found


def program(name):
    if found := shutil.which(name):
        return found
    return pytest.skip(f"{name} is not installed")


def document(name, marked):
    """A document whose mentions stand in [brackets], and are named name.0, name.1 and so on."""
    text, mentions = "", []
    for index, piece in enumerate(re.split(r"\[(.*?)\]", marked)):
        if index % 2:
            mentions.append(Mention(id=f"{name}.{len(mentions)}", start=len(text), end=len(text) + len(piece)))
        text += piece
    return Document(id=name, text=text, mentions=mentions)


def triggers(entry):
    return [m.trigger or entry.document.text[m.start : m.end] for m in entry.document.mentions]


def run(module, *arguments, **options):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=500, check=False, **options)


def client_json(*arguments):
    result = run("ecr_client", *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def gpu_is_absent():
    return shutil.which("nvidia-smi") is None


def tiny_encoder(folder, layers):
    """A BERT with seeded random weights and a real tokenizer."""
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": layers, "num_attention_heads": 2}
    transformers.BertModel(transformers.BertConfig(**sizes, initializer_range=0.3)).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained("distilbert/distilbert-base-uncased").save_pretrained(folder)
    return folder


@contextmanager
def serving(command, *arguments, port=0):
    """Runs a command of ecr-client that serves HTTP, and gives its link and its process."""
    line = [sys.executable, "-m", "ecr_client", command, *map(str, arguments), "--port", str(port)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(found[0] for text in process.stdout if (found := re.search(r"https?://\S+", text))), process
        finally:
            process.kill()


def at(link, path):
    """The link with a path or a query, which goes before the secret."""
    url, mark, fragment = link.partition("#")
    return url + path + mark + fragment


def http(link, body=None, headers=None, context=None):
    """The status and text of a GET, or with a body, of a POST of JSON. It sends the link's secret as the page does."""
    url, _, secret = link.partition("#token=")
    usual = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {secret}"} if secret else {})
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), usual | (headers or {}))
    try:
        with urllib.request.urlopen(request, timeout=120, context=context) as response:
            return response.status, response.read().decode(errors="replace")
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
