"""Helpers that the tests share."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ecr_client import Document, Mention

ROOT = Path(__file__).parent.parent


def shared(path):
    """A file of the outside data, which is no part of the project."""
    found = ROOT.parent / "shared" / "data" / path
    if not found.exists():
        pytest.skip(f"../shared/data/{path} is absent")
    return found


def program(name):
    if found := shutil.which(name):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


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
