import os
import subprocess
from contextlib import closing
from types import SimpleNamespace

import hypothesis
import pytest
from playwright.sync_api import sync_playwright

from browsing import QUIET
from ecr_client import Client, LocalServer, Pool
from ecr_eval.corpus import SAMPLE, read_corpus
from postgres import Postgres
from support import SHARED, document, free_port, listens, program, wait_until

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=hypothesis.HealthCheck,
)
hypothesis.settings.load_profile("seeded")


def pytest_configure():
    """Two workers share the cores, and a library's idle threads would spin on the other's."""
    os.environ["OMP_NUM_THREADS"] = "1"


def pytest_collection_modifyitems(items):
    """The long files go first, so that the workers finish together."""
    long = {f"test_{name}" for name in ("cdlm", "discourse_analysis", "learned", "simulation", "training")}
    items.sort(key=lambda item: item.path.stem not in long)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test fails, unless it only lacks the outside data, which is no part of the project."""
    report = yield
    if report.skipped and os.environ.get("CI") and (SHARED.exists() or "../shared" not in str(report.longrepr)):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory, worker_id):
    """Scores start empty, and the workers share them. Exported encoders are kept between runs, as a user's are."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ECR_")]:
            patch.delenv(name)
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("ECR_THREADS", "1")
        patch.setenv("ECR_CACHE_DIR", str((base if worker_id == "master" else base.parent) / "cache"))
        patch.setenv("ECR_DATABASE", str(tmp_path_factory.mktemp("data") / "projects.sqlite"))
        yield


@pytest.fixture(scope="session")
def server(private_cache):
    with LocalServer() as child:
        yield child


@pytest.fixture(scope="session")
def client(server):
    with Client(server.address) as connected:
        yield connected


@pytest.fixture(scope="session")
def sample():
    return read_corpus(SAMPLE)


@pytest.fixture
def pool():
    return Pool(
        [
            document("a", "A [quake] [struck] Java on Monday. Rescuers [searched] the rubble."),
            document("b", "The [earthquake] [killed] nine people. A second [quake] followed."),
            document("c", "Monday's [quake] on Java [injured] dozens."),
        ]
    )


@pytest.fixture
def redis_server(tmp_path):
    port = free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: listens(port))
        yield SimpleNamespace(url=f"redis://127.0.0.1:{port}", process=process)
        process.kill()


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "projects.sqlite")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def service(request):
    """A client of a server on each kind of database."""
    if request.param == "sqlite":
        yield request.getfixturevalue("client")
        return
    url = request.getfixturevalue("postgres").new_database()
    with LocalServer("--database", url) as server, Client(server.address) as connected:
        yield connected


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    opened, errors = browser.new_page(viewport={"width": 1280, "height": 720}), []
    opened.on("pageerror", errors.append)
    yield opened
    opened.close()
    assert not errors
