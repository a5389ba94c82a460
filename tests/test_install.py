"""The package works away from the checkout. It borrows this environment's dependencies, to save their download."""

import json
import shutil
import subprocess
import sys
import sysconfig

import pytest

from installing import check, copy_source, install
from support import shared


@pytest.fixture
def source(tmp_path):
    return copy_source(tmp_path / "source")


def wheel(source):
    check(sys.executable, "-m", "build", "--wheel", source)
    return str(next(source.glob("dist/*.whl")))


def git_url(source):
    for command in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-mt"]):
        check("git", *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize(("package", "options"), [(wheel, []), (git_url, ["--recall", "0.99"])])
def test_an_installed_package_simulates_ecbplus(package, options, source, tmp_path):
    corpus = shared("ecbplus")
    commands = install(package(source), tmp_path / "env", "--no-deps")
    shutil.rmtree(source)
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = check(commands / "python", "-c", "import ecr_server; print(ecr_server.__file__)", cwd=tmp_path)
    assert where.startswith(str(tmp_path))
    report = json.loads(
        check(commands / "ecr-client", "simulate", corpus, "--split", "test", "--json", *options, cwd=tmp_path)
    )
    assert report["corpus"] == {"mentions": 1780, "topics": 20, "links": 974}
    assert all(curve["comparisons_at"]["0.97"] for curve in report["curves"].values())


def test_the_base_install_is_the_sdk_and_names_the_missing_extra(source, tmp_path, server):
    commands = install(str(source), tmp_path / "env")
    assert not list(tmp_path.glob("env/lib/*/site-packages/numpy"))
    script = f"import ecr_client; print(ecr_client.Client({server.address!r}).info().device)"
    assert check(commands / "python", "-c", script) == "cpu\n"
    for command, extra in ((["ecr-client", "corpus", "stats", "x"], "eval"), (["ecr-server", "serve"], "server")):
        result = subprocess.run([commands / command[0], *command[1:]], capture_output=True, text=True, check=False)
        assert result.stderr.endswith(f'pip install ".[{extra}]"\n')
