"""The package works away from the checkout. Some tests borrow this environment's dependencies."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest
from click.testing import CliRunner

from ecr_server.cli import main
from installing import check, copy_source, install
from support import ROOT, shared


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


@pytest.mark.slow
@pytest.mark.parametrize(("package", "options"), [(wheel, []), (git_url, ["--recall", "0.8", "--recall", "0.99"])])
def test_an_installed_package_simulates_ecbplus_without_torch(package, options, source, tmp_path):
    corpus = shared("ecbplus")
    commands = install(package(source), tmp_path / "env", "--no-deps")
    shutil.rmtree(source)
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")  # hides the borrowed one
    where = check(commands / "python", "-c", "import ecr_server; print(ecr_server.__file__)", cwd=tmp_path)
    assert where.startswith(str(tmp_path))
    report = json.loads(
        check(commands / "ecr-client", "simulate", corpus, "--split", "dev", "--json", *options, cwd=tmp_path)
    )
    assert report["corpus"] == {"mentions": 1245, "topics": 16, "links": 836}
    assert all(curve["comparisons_at"]["0.97"] for curve in report["curves"].values())


@pytest.mark.slow
def test_the_base_install_is_the_sdk_and_names_the_missing_extra(source, tmp_path, server):
    commands = install(str(source), tmp_path / "env")
    assert not list(tmp_path.glob("env/lib/*/site-packages/numpy"))
    script = f"import ecr_client; print(ecr_client.Client({server.address!r}).info().device)"
    assert check(commands / "python", "-c", script) == "cpu\n"
    for command, extra in ((["ecr-client", "corpus", "stats", "x"], "eval"), (["ecr-server", "serve"], "server")):
        result = subprocess.run([commands / command[0], *command[1:]], capture_output=True, text=True, check=False)
        assert result.stderr.endswith(f'pip install ".[{extra}]"\n')


@pytest.mark.slow
def test_the_first_command_installs_under_a_gigabyte_and_builds_its_encoders_without_torch(source, tmp_path):
    commands = install(f"{source}[all]", tmp_path / "env", "--compile")
    assert sum(file.lstat().st_blocks * 512 for file in (tmp_path / "env").rglob("*")) < 1e9
    assert not [*tmp_path.glob("env/lib/*/site-packages/torch"), *tmp_path.glob("env/lib/*/site-packages/transformers")]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"ECR_MODEL_DIR": str(tmp_path / "models"), "ECR_CACHE_DIR": str(tmp_path / "cache")}
    command = commands / "ecr-client", "simulate", "--ranker=learned", "--ranker=bert", "--json"
    curves = json.loads(check(*command, cwd=tmp_path, env=environment))["curves"]
    assert all(curves[ranker]["points"][-1]["recall"] > 0.9 for ranker in ("learned", "bert"))
    shutil.rmtree(tmp_path / "models")


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin"])
def test_every_dependency_of_the_first_command_has_a_wheel_for(platform):
    command = "pip", "compile", ROOT / "pyproject.toml", "--extra=all", "--only-binary=:all:", "--no-annotate"
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    pins = check(sys.executable, "-m", "uv", *command, f"--python-platform={platform}", env=environment)
    packages = set(re.findall(r"^([\w.-]+)==", pins, re.MULTILINE))
    assert "onnxruntime" in packages
    assert not packages & {"torch", "transformers"}


def test_beside_the_gpus_runtime_no_advice_installs_the_cpus_over_it(tmp_path, monkeypatch):
    (tmp_path / "onnxruntime_gpu-1.32.0.dist-info").mkdir()
    (tmp_path / "onnxruntime_gpu-1.32.0.dist-info/METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.32.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "ecr_server.training.cdlm.fine_tuning", None)
    result = CliRunner().invoke(main, ["cdlm", "train", "corpus", "--out", "model"])
    assert result.output.endswith('pip install ".[gpu,train]"\n')
