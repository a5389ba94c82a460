"""Label Studio's files, and the back end with a real Label Studio."""

import json
import os
import secrets
import subprocess
import urllib.request
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from annotating import gold_of, partition
from ecr_eval.corpus import Corpus, CorpusError, Entry, read_corpus, write_corpus
from ecr_eval.corpus.label_studio import CONFIGURATION, region_results
from support import document, free_port, http, listens, program, run, serving, triggers, wait_until

TEXTS = {
    "a": "😀 A [quake] struck Java on Monday. Rescuers [searched] the rubble.",
    "b": "Monday's [earthquake] on Java [killed] nine people.",
    "c": "Nine people [died] in Monday's [quake] on Java.",
}
CORPUS = Corpus.of(Entry(document(name, text), "java") for name, text in TEXTS.items())


def names_in(prediction):
    return [result["value"]["text"][0] for result in prediction["result"] if result["type"] == "textarea"]


def annotation(task, *names, **more):
    text, spans = task["data"]["text"], enumerate(zip(task["data"]["mentions"], names, strict=True))
    regions = (region_results(text, f"m{n}", span["start"], span["end"], name) for n, (span, name) in spans)
    return {"result": [result for region in regions for result in region]} | more


@pytest.fixture
def tasks(tmp_path):
    write_corpus(CORPUS, tmp_path / "own.jsonl")
    run("ecr_client", "corpus", "convert", tmp_path / "own.jsonl", file := tmp_path / "tasks.label-studio.json")
    return [task | {"id": number} for number, task in enumerate(json.loads(file.read_text()), start=1)]


def read(tasks, folder, **choices):
    (folder / "export.json").write_text(json.dumps(tasks))
    return read_corpus(folder / "export.json", **choices)


def test_an_export_keeps_each_persons_latest_annotation(tasks, tmp_path):
    tasks[0]["annotations"] = [
        annotation(tasks[0], "quake", "search", completed_by=1, updated_at="2027-01-02"),
        annotation(tasks[0], "old", "old", completed_by=1, updated_at="2027-01-01"),
        annotation(tasks[0], "x", "x", completed_by=2, was_cancelled=True),
    ]
    tasks[1]["annotations"] = [annotation(tasks[1], "quake", "", completed_by=1)]
    corpus = read(tasks, tmp_path)
    assert list(map(triggers, corpus)) == list(map(triggers, CORPUS))
    assert [entry.clusters for entry in corpus] == [{"a.0": "quake", "a.1": "search"}, {"b.0": "quake"}, {}]
    tasks[1]["annotations"].append(annotation(tasks[1], "other", "", completed_by={"email": "bob@example.org"}))
    assert {"user 1", "bob@example.org"} <= set(read(tasks, tmp_path).annotators)
    assert [entry.clusters for entry in read(tasks, tmp_path, user="bob@example.org")] == [{"b.0": "other"}]
    with pytest.raises(CorpusError, match="must hold the text; the data's keys are image"):
        read([{"data": {"image": "x.png"}, "annotations": []}], tmp_path)


def test_the_back_end_keeps_the_annotations_over_a_restart_and_forgets_deleted_ones(server, tasks, tmp_path):
    project, uid = {"id": 1, "created_at": "2027-01-02T00:00:00.5Z"}, "1.1798848000"

    def call(name, **body):
        status, text = http(f"{url}/{name}", {"project": project if name == "webhook" else uid} | body)
        assert status == 200, text
        return json.loads(text)

    def suggested(task):
        return names_in(call("predict", tasks=[task])["results"][0])

    options = "label-studio", "--server", server.address, "--memory", tmp_path / "memory"
    with serving(*options) as (url, _):
        version = call("setup", schema=CONFIGURATION)
        assert suggested(tasks[1]) == ["earthquake 2.1", "killed 2.2"]
        saved = annotation(tasks[0], "<b>the quake", "the search", id=7)
        call("webhook", action="ANNOTATION_CREATED", task=tasks[0], annotation=saved)
        assert call("setup", schema=CONFIGURATION) != version
        assert http(url.rpartition("/")[0] + "/guess/predict", {"project": uid, "tasks": tasks})[0] == 401
        assert "--configuration" in http(f"{url}/setup", {"project": uid, "schema": "<View/>"})[1]
        path = urlsplit(url).path
    assert (tmp_path / "memory").stat().st_mode & 0o777 == 0o600
    with serving(*options) as (url, _):
        assert urlsplit(url).path == path
        assert suggested(tasks[1]) == ["<b>the quake", "killed 2.2"]
        assert suggested(tasks[1] | {"data": tasks[1]["data"] | {"topic": "other"}})[0] == "earthquake 2.1"
        call("webhook", action="ANNOTATIONS_DELETED", annotations=[{"id": 7}])
        assert suggested(tasks[1])[0] == "earthquake 2.1"
        call("predict", tasks=[tasks[0] | {"annotations": [saved]}])  # as after a missed webhook
        assert suggested(tasks[1])[0] == "<b>the quake"
        call("webhook", action="TASKS_DELETED", tasks=[{"id": 1}])
    assert b"Rescuers" not in (tmp_path / "memory").read_bytes()


@pytest.fixture
def label_studio(tmp_path):
    port, token, password = free_port(), secrets.token_hex(20), secrets.token_hex()
    settings = dict.fromkeys(("COLLECT_ANALYTICS", "LATEST_VERSION_CHECK"), "false")
    settings |= dict.fromkeys(("SENTRY_DSN", "FRONTEND_SENTRY_DSN"), "")
    settings |= dict.fromkeys(("ML_BLOCK_LOCAL_IP", "SSRF_PROTECTION_ENABLED"), "false")  # the back end is on loopback
    settings |= {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true"}
    command = [program("label-studio"), "start", "--no-browser", "--internal-host=127.0.0.1", f"--port={port}"]
    command += ["--username=ann@example.org", f"--password={password}", f"--user-token={token}"]

    def api(path, body=None, method=None):
        headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{api.url}/api/{path}", data, headers, method=method)
        with urllib.request.urlopen(request, timeout=120) as response:
            return json.loads(response.read() or "null")

    api.url, api.password = f"http://127.0.0.1:{port}", password
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, env=settings, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(lambda: listens(port) or process.poll() is not None, 600)
            yield api
        finally:
            process.kill()


@pytest.mark.slow
def test_a_real_label_studio_gets_suggestions_that_follow_its_annotations(label_studio, server, tasks, page, tmp_path):
    api, configuration = label_studio, run("ecr_client", "label-studio", "--configuration").stdout
    project = api("projects", {"title": "java", "label_config": configuration})["id"]
    api(f"projects/{project}/import", json.loads((tmp_path / "tasks.label-studio.json").read_text()))
    with serving("label-studio", "--server", server.address, "--memory", tmp_path / "memory") as (url, _):
        assert api("ml", {"project": project, "title": "ecr", "url": url})["state"] == "CO"
        first = api(f"projects/{project}/next")
        assert names_in(first["predictions"][0]) == ["quake 1.1", "searched 1.2"]
        saved = api(f"tasks/{first['id']}/annotations", annotation(first, "Java quake", "search"))
        assert names_in(api(f"projects/{project}/next")["predictions"][0]) == ["Java quake", "killed 2.2"]
        api(f"annotations/{saved['id']}", annotation(first, "the quake", "search"), "PATCH")

        page.route(lambda address: not address.startswith(api.url), lambda route: route.abort())
        page.goto(f"{api.url}/user/login")
        page.locator("#email").fill("ann@example.org")
        page.locator("#password").fill(api.password)
        page.locator("#password").press("Enter")
        page.wait_for_url(lambda address: "login" not in address)
        page.goto(f"{api.url}/projects/{project}/data?labeling=1")
        for words in ("Monday's", "Nine people"):
            expect(page.locator(".lsf-htx-richtext")).to_contain_text(words, timeout=120_000)
            expect(page.locator(".htx-highlight")).to_have_count(2, timeout=30_000)
            with page.expect_response(lambda response: "/annotations" in response.url, timeout=60_000):
                page.get_by_role("button", name="Submit").first.click()
    corpus = read(api(f"projects/{project}/export?exportType=JSON"), tmp_path)
    assert partition(gold_of(corpus)) == partition({"a.0": 1, "b.0": 1, "c.1": 1, "a.1": 2, "b.1": 3, "c.0": 3})
    assert gold_of(corpus)["c.1"] == "the quake"
