"""With the models cached, nothing but loopback is used. Each command runs in a network namespace that has no more."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ecr_server.settings import Settings
from support import program, run

pytestmark = pytest.mark.slow

CLIENT = sys.executable, "-m", "ecr_client"
# Making the project runs the ranker. The pause lets a background uploader wake.
ANNOTATE = """
import sys, time
from support import at, http, serving
with serving("annotate", "--no-browser") as (link, _):
    status, text = http(at(link, "api/seat"))
    assert status == 200, text
    time.sleep(15)
"""


def outside_contacts(command, folder):
    """Every address beyond loopback that any process was given to connect or send to, and every name look-up."""
    (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")  # so that even a look-up is aimed at the namespace
    setup = f'{program("ip")} link set lo up && mount --bind {folder}/resolv.conf /etc/resolv.conf && exec "$@"'
    isolated = [program("unshare"), "--map-root-user", "--net", "--mount", "sh", "-c", setup]
    if subprocess.run([*isolated, "-", "true"], check=False).returncode:
        pytest.skip("this user may not make a network namespace")
    traced = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg,sendmmsg",
        "-o",
        folder / "trace",
    ]
    # A user has none of these set, and a library that sees a proxy or CI may behave differently.
    environment = {name: value for name, value in os.environ.items() if name in ("PATH", "PYTHONPATH", "LANG")}
    environment |= {"HOME": str(folder), "ECR_MODEL_DIR": str(Settings().model_dir), "ECR_THREADS": "1"}
    result = subprocess.run(
        [*isolated, "-", *traced, *command], env=environment, cwd=Path(__file__).parent, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    addresses = re.findall(r'htons\((\d+)\)[^}]*?"([^"]+)"', trace := (folder / "trace").read_text())
    beyond = [(host, port) for port, host in addresses if port == "53" or not re.match(r"(::ffff:)?127\.|::1$", host)]
    return beyond + re.findall(r"io\.systemd\.Resolve", trace)


@pytest.fixture(scope="module")
def cached_models():
    assert run("ecr_server", "export-encoders", "learned").returncode == 0


def test_the_check_sees_a_look_up_and_a_connection(tmp_path):
    script = f"""
import contextlib, socket, subprocess
with contextlib.suppress(OSError):
    socket.getaddrinfo("ecr.invalid", 443)
subprocess.run([{program("ip")!r}, "address", "add", "192.0.2.1/32", "dev", "lo"], check=True)
with socket.create_server(("192.0.2.1", 443)):
    socket.create_connection(("192.0.2.1", 443))
"""
    assert set(outside_contacts([sys.executable, "-c", script], tmp_path)) == {
        ("127.0.0.1", "53"),
        ("192.0.2.1", "443"),
    }


@pytest.mark.usefixtures("cached_models")
@pytest.mark.parametrize(
    "command", [(*CLIENT, "simulate"), (sys.executable, "-c", ANNOTATE)], ids=["simulate", "annotate"]
)
def test_ranking_contacts_nothing_and_leaves_no_device_id(command, tmp_path):
    assert outside_contacts(command, tmp_path) == []
    assert {entry.name for entry in (tmp_path / ".cache").iterdir()} <= {"ecr", "matplotlib", "fontconfig"}


def test_discourse_analysis_contacts_nothing(tmp_path):
    assert outside_contacts([*CLIENT, "discourse", "analyze", "--out", tmp_path / "out"], tmp_path) == []
