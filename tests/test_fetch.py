import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ecr_client.fetch import CORPORA, fetch_corpus
from ecr_eval.corpus import CorpusError
from fixtures import GVC_FILES, write_ecbplus, write_files
from support import client_json, run


@pytest.fixture
def mirror(tmp_path):
    source = write_files(write_ecbplus(tmp_path / "source"), GVC_FILES)
    shutil.make_archive(source / "ECB+", "zip", source, "ECB+")
    for remote in (file for corpus in CORPORA.values() for file in corpus.files):
        served = tmp_path / "served" / remote
        served.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / served.name, served)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")) as web:
        threading.Thread(target=web.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{web.server_port}"
        web.shutdown()


@pytest.mark.parametrize(("name", "split", "mentions"), [("ecbplus", "test", 6), ("gvc", "dev", 4)])
def test_a_fetched_corpus_is_ready_to_use(mirror, tmp_path, name, split, mentions):
    result = run("ecr_client", "corpus", "fetch", name, "--mirror", mirror, cwd=tmp_path)
    assert "CC BY" in result.stdout, result.stderr
    assert client_json("corpus", "stats", tmp_path / name)[split]["mentions"] == mentions


@pytest.mark.parametrize(
    ("damage", "message"),
    [(lambda file: file.unlink(), "cannot download .*404"), (lambda file: file.write_text("PK"), "cut off")],
)
def test_a_failed_fetch_leaves_nothing(mirror, tmp_path, damage, message):
    damage(next(tmp_path.glob("served/**/ECB+.zip")))
    with pytest.raises(CorpusError, match=message):
        fetch_corpus("ecbplus", tmp_path / "out", mirror)
    assert not list((tmp_path / "out").iterdir())


def test_a_users_file_is_not_replaced(mirror, tmp_path):
    folder = write_files(tmp_path / "out", {"train.csv": "mine"})
    with pytest.raises(CorpusError, match=r"train\.csv exists and differs"):
        fetch_corpus("gvc", folder, mirror)
    assert [file.read_text() for file in folder.iterdir()] == ["mine"]
