"""The examples in the docs run as they stand."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from browsing import press
from ecr import limits
from ecr_client import Client
from installing import check
from servers import METHODS, Server
from support import ROOT, program, run, serving

FIRST_RELEASE = ROOT / "tests/data/first-release"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with Server("--database", tmp_path_factory.mktemp("d") / "d") as server:
        yield server.address


def examples(page, language):
    return "".join(re.findall(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))


@pytest.mark.parametrize(
    "source", [examples("sdk.md", "python"), (FIRST_RELEASE / "sdk.txt").read_text()], ids=["today", "first release"]
)
def test_the_sdks_examples(source, tmp_path, capsys):
    with Server("--database", tmp_path / "projects.sqlite") as server:
        exec(source.replace("127.0.0.1:50051", server.address), {})
    printed = capsys.readouterr().out
    assert 'cluster_id: "c1"' in printed
    assert "'m2': 'm1'" in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("commands", "files", "exports"),
    [
        (examples("tutorial.md", "sh"), ROOT / "docs/examples", ["datasheet.html", "predicted.csv"]),
        ((FIRST_RELEASE / "tutorial.sh").read_text(), FIRST_RELEASE, ["for-inception.zip"]),
    ],
    ids=["today", "first release"],
)
def test_the_tutorial(commands, files, exports, page, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path / "docs/examples")
    monkeypatch.setenv("ECR_DATABASE", str(tmp_path / "projects.sqlite"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BROWSER", "true")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for command in map(str.split, commands.splitlines()):
        if command[1] != "annotate":
            subprocess.run(command, check=True)
            continue
        with serving(*command[1:]) as (url, _):
            page.goto(url)
            press(page)
            while page.locator(".document").count():  # the proposals, if any, and then the questions
                press(page, "y")
    rows = list(csv.DictReader((tmp_path / "clusters.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) >= 9 and len(rows) > len({row["cluster"] for row in rows})
    assert all(row["cluster"] and row.get("triggers") != "model_labelled" for row in rows)
    assert all((tmp_path / name).stat().st_size for name in exports)


def test_the_reference_has_every_call_and_every_limit():
    sdk, stated = ((ROOT / f"docs/{name}.md").read_text() for name in ("sdk", "limits"))
    methods = {name for name in dir(Client) if not name.startswith("_")} - {"close", "send"}
    assert not {*METHODS, *methods} - set(re.findall(r"`(\w+)`", sdk))
    for name, limit in vars(limits).items():
        if name.isupper():
            size = f"{limit >> 30} GiB" if limit >> 30 else f"{limit >> 20} MiB"
            assert f"| {size if name.endswith('BYTES') else f'{limit:,}'}" in stated


def test_the_grpcurl_example(address, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    program("grpcurl")
    assert '"m2": "m1"' in subprocess.check_output([ROOT / "docs/examples/grpcurl.sh", address], text=True)


@pytest.mark.slow
def test_the_node_example(address, tmp_path):
    check(program("npm"), "install", "--prefix", tmp_path, "@grpc/grpc-js@1", "@grpc/proto-loader@0.8")
    script = shutil.copy(ROOT / "docs/examples/annotate.mjs", tmp_path)
    environment = os.environ | {"ECR_TOKEN": run("ecr_server", "secret", address).stdout.strip()}
    clusters = json.loads(check(program("node"), script, address, ROOT / "proto", env=environment))
    assert clusters["d1.quake"] == clusters["d2.quake"]


def test_links_between_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [text.replace("`", "").replace(" ", "-") for text in headings], (
                    f"{page.name}: {anchor}"
                )


def test_ci_runs_the_readmes_test_command():
    [command] = [line.strip() for line in (ROOT / "README.md").read_text().splitlines() if "bin/pytest" in line]
    assert command in (ROOT / ".ci/run").read_text()
