"""A team lead's work on the page, with tokens; and what axe-core finds in every view."""

import os
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from annotating import clusters_of, gold_of, partition, work
from browsing import download, expect_notice, press, project_of, put, ready, rows, settle, visit
from ecr.v1.discourse_pb2 import Conversation
from ecr_client import Client, ProjectSettings, Seat
from ecr_eval.corpus import read_corpus
from ecr_eval.discourse.items import add_items
from servers import Server, token_command
from support import ROOT, serving

TABLE = (ROOT / "docs/examples/mentions.csv").read_text()
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.querySelector("main").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    file = tmp_path_factory.mktemp("lab") / "tokens"
    tokens = {name: token_command(file, "add", name) for name in ("ann", "bob")}
    tokens["root"] = token_command(file, "add", "root", "--admin")
    with (
        Server("--tokens", file, "--database", file.with_name("projects")) as server,
        Client(server.address) as client,
        serving("page", "--server", server.address) as (url, _),
    ):
        clients = {name: client.with_token(token) for name, token in tokens.items()}
        yield SimpleNamespace(url=url, file=file, tokens=tokens, **clients)


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Token")).to_have_count(0)
    settle(page)


def test_an_admin_runs_a_project_from_a_dropped_file_to_its_datasheet(page, lab, tmp_path):
    page.goto(lab.url + "?view=projects")
    sign_in(page, lab.tokens["root"])
    page.evaluate(DROP, ["library.csv", TABLE.replace("trigger", "Ereignis")])
    expect(page.get_by_role("alert")).to_contain_text("library.csv")
    page.get_by_text("Read it differently").click()
    page.get_by_label("own headings").fill("trigger=Ereignis")
    page.keyboard.press("Enter")
    expect(page.locator(".report")).to_contain_text("library.csv: read as a table; 3 documents, 9 mentions")
    assert "library" not in lab.root.list_projects().projects
    page.get_by_label("Ranker").select_option("lemma")
    page.get_by_label("Members").fill("ann, eve")
    page.get_by_label("Each annotator does everything").check()
    page.get_by_role("button", name="Make the project").dblclick()
    expect_notice(page, "Made the project")

    page.get_by_role("button", name="Remove eve").click()
    page.get_by_label("New members").fill("bob")
    page.keyboard.press("Enter")
    page.get_by_role("textbox", name="Guidelines").fill("Same time and place.")
    page.get_by_role("button", name="Save the guidelines").click()
    expect_notice(page, "Saved the guidelines")
    settle(page)
    assert lab.root.members("library") == ["ann", "bob"]

    seat = Seat(project="library")
    ids = [mention.id for source in lab.ann.export_page(seat).documents for mention in source.document.mentions]
    apart = dict(zip(ids, ids, strict=True))
    work(lab.ann, seat, apart)
    work(lab.bob, seat, joined := apart | {ids[1]: ids[0]})
    page.reload()
    expect(page.get_by_label("Each person's work").locator("tbody tr")).to_contain_text(["ann9 of 9", "bob9 of 9"])
    expect(page.get_by_role("group", name="Agreement")).to_contain_text("ann and bob")
    page.get_by_role("button", name="1 disagreement to settle").click()
    press(page, "y", "g", "a", "f")  # the admin has only looked at their own questions
    exported = read_corpus(download(page, "1", tmp_path / "out.jsonl"))
    assert partition(gold_of(exported)) == partition(joined)
    assert set(lab.root.progress(seat).annotators) == {"ann", "bob"}
    assert "Same time and place." in download(page, "d", tmp_path / "sheet.html").read_text()

    press(page, "p")
    expect(rows(page, "Projects").filter(has_text="library")).to_have_count(1)


def test_an_upload_is_refused_whole_and_leaves_no_path_in_its_message(lab, sample):
    taken = project_of(lab.root, sample).project
    headers = {"Authorization": f"Bearer {lab.tokens['root']}"}
    for query, body, message in (
        (f"file=a.csv&project={taken}", TABLE, "already"),
        ("file=a.csv&project=new&ranker=nonesuch", TABLE, "unknown ranker"),
        ("file=..&project=new", TABLE, "plain name"),
        ("file=../../a.jsonl&project=new", "{", '"a.jsonl'),
    ):
        status, text = put(f"{lab.url}upload/project?{query}", body.encode(), headers)
        assert status == 400
        assert message in text
    assert put(f"{lab.url}upload/project?file=a.csv&project=new", b"", headers | {"Origin": "null"})[0] == 403
    assert "new" not in lab.root.list_projects().projects


def test_a_revoked_token_or_a_sign_out_elsewhere_brings_the_form_and_keeps_the_answer(page, lab, sample):
    seat = Seat(project=project_of(lab.root, sample).project)
    lab.root.members(seat.project, add=["cy"])
    page.set_viewport_size({"width": 320, "height": 568})
    page.goto(f"{lab.url}?project={seat.project}")
    for control in (page.get_by_label("Token"), page.get_by_role("button", name="Go on")):
        expect(control).to_be_in_viewport(ratio=1)
    sign_in(page, token_command(lab.file, "add", "cy"))
    token_command(lab.file, "revoke", "cy")
    token = token_command(lab.file, "add", "cy")
    for signed_out in (False, True):
        ready(page)
        if signed_out:
            page.evaluate("localStorage.clear()")
        page.keyboard.press("y")
        expect(page.locator("main")).to_contain_text("Sign in again")
        sign_in(page, token)
    assert max(map(len, clusters_of(lab.root, seat))) == 3
    press(page, "f", "?")
    expect(page.get_by_role("dialog")).to_contain_text("CoNLL-2012")
    for lacking in ("Team", "Datasheet", "Answer log", "Adjudicate", "Change annotator"):
        expect(page.get_by_role("dialog")).not_to_contain_text(lacking)


def serious_violations(page):
    violations = page.evaluate("async () => (await axe.run({resultTypes: ['violations']})).violations")
    return [(it["id"], it["nodes"][0]["html"]) for it in violations if it["impact"] in ("serious", "critical")]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious_in_any_view(page, lab, sample, scheme, tmp_path):
    if not (axe := os.environ.get("AXE_CORE")):
        pytest.skip("AXE_CORE does not name axe-core's axe.min.js")
    page.add_init_script(path=Path(axe))
    page.emulate_media(color_scheme=scheme)
    found = {}

    def check(name, *keys):
        press(page, *keys)
        found[name] = serious_violations(page)
        assert page.evaluate("document.documentElement.scrollHeight <= innerHeight"), f"{name} overflows the window"

    seat = Seat(project=project_of(lab.root, sample, k=2, independent=True).project)
    lab.root.members(seat.project, add=["ann"])
    work(lab.ann, seat, dict.fromkeys(gold_of(sample), ""), most=20)
    work(lab.root, seat, gold_of(sample), most=60)
    page.goto(f"{lab.url}?project={seat.project}")
    expect(page.get_by_label("Token")).to_be_visible()
    check("sign in")
    sign_in(page, lab.tokens["root"])
    check("question", "3")
    check("keys", "?")
    check("guidelines", "Escape", "i")
    check("find another", "Escape", "/", "Enter")
    check("holding", "ArrowRight", "x", "m")
    check("document", "Escape", "o", "[", "ArrowRight")
    check("note", "c")
    check("history", "Escape", "h")
    check("disagreement", "g")
    work(lab.root, seat, gold_of(sample))
    check("all placed", "g")
    check("audit", "f", "t")
    check("finish", "n", "f")
    sheet = download(page, "d", tmp_path / "sheet.html")
    check("review", "r")
    check("team", "Shift+T")
    check("projects", "p")
    page.evaluate(DROP, ["table.csv", TABLE])
    page.get_by_text("Read it differently").click()
    check("new project")

    add_items(
        talk := Conversation(
            id="talk", turns=[{"speaker": "A", "units": ["we moved here once", "as it rained all day"]}]
        )
    )
    lab.root.update_project(name := uuid.uuid4().hex, conversations=[talk], make_with=ProjectSettings(discourse={}))
    visit(page, lab.url, Seat(project=name))
    check("labelling", "b", "2")
    check("items", "Enter", "h")
    check("discourse exports", "f")
    page.goto(sheet.as_uri())
    found["datasheet"] = serious_violations(page)
    assert not (failed := {name: violations for name, violations in found.items() if violations}), str(failed)
