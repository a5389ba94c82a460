"""The examples in the docs run as they stand."""

import re
import subprocess
import sys

import pytest

from support import ROOT, program


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    command = [
        sys.executable,
        "-m",
        "ecr_server",
        "serve",
        "--port",
        "0",
        "--database",
        tmp_path_factory.mktemp("d") / "d",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().split()[-1]
        process.kill()


def test_the_sdks_examples(address, capsys):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/sdk.md").read_text(), re.DOTALL)
    exec("\n".join(blocks).replace("127.0.0.1:50051", address), {})
    printed = capsys.readouterr().out
    assert 'cluster_id: "c1"' in printed
    assert "'m2': 'm1'" in printed


def test_the_grpcurl_example(address):
    program("grpcurl")
    assert '"m2": "m1"' in subprocess.check_output([ROOT / "docs/examples/grpcurl.sh", address], text=True)


def test_links_between_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_ci_runs_the_readmes_test_command():
    [command] = [line.strip() for line in (ROOT / "README.md").read_text().splitlines() if "bin/pytest" in line]
    assert command in (ROOT / ".ci/run").read_text()
