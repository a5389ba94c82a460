"""The page for proposed mentions, for a budget, and for entities."""

import uuid

import pytest
from playwright.sync_api import expect

from browsing import corpus_of, expect_notice, press, visit
from ecr_client import ProjectSettings, Seat
from ecr_client.projects import export_corpus
from ecr_client.updates import load_corpus
from ecr_eval.corpus import Corpus, Entry
from support import document, serving, triggers


@pytest.fixture(scope="module")
def link(server):
    with serving("page", "--server", server.address) as (url, _):
        yield url


def seat_in(client, corpus, **settings):
    load_corpus(client, name := uuid.uuid4().hex, corpus, make_with=ProjectSettings(**settings))
    return Seat(project=name, annotator="ann")


def test_proposals_are_corrected_and_confirmed_by_keyboard_and_linking_follows(page, link, client):
    texts = {"a": "[The] [big] [fire] spread.", "b": "A [fire] again."}
    corpus = Corpus.of(
        Entry(document(name, text), fields={"triggers": "model_labelled"}) for name, text in texts.items()
    )
    visit(page, link, ann := seat_in(client, corpus, ranker={"name": "lemma"}))
    expect(page.locator("#progress")).to_contain_text("2 documents to confirm")
    press(page, "x", "x", "ArrowRight", "Enter", "y")
    expect_notice(page, "Confirmed the mentions of “a”")
    press(page, "u")
    expect_notice(page, "Took back Confirmed")
    press(page, "y", "y")
    expect(page.locator(".document mark")).to_have_text(["spread", "fire"])
    assert [triggers(entry) for entry in export_corpus(client, ann)] == [["fire", "spread"], ["fire"]]


def test_a_budget_is_counted_down_and_its_end_says_what_comes_next(page, link, client, sample):
    visit(page, link, seat_in(client, sample, pruning={"budget": 2}))
    expect(page.locator("#progress")).to_contain_text("2 questions left · estimated CoNLL F1")
    expect(page.get_by_role("heading", name="Other mention")).to_be_visible()
    press(page, "y", "n")
    expect(page.locator("main")).to_contain_text("The budget is spent")
    press(page, "f", "t", "n", "y", "f")
    expect(page.get_by_role("group", name="Audits")).to_contain_text("0.0% (0.0% to")


def test_a_project_of_entities_says_so_but_leaves_the_texts_words_alone(page, link, client):
    corpus = corpus_of(a="The [event] hall.", b="Another [event] hall.")
    visit(page, link, seat_in(client, corpus, ranker={"name": "lemma"}, entities=True))
    expect(page.get_by_role("button", name="Same entity")).to_be_visible()
    press(page, "n")
    expect(page.locator(".trail")).to_contain_text("New entity “event”")
    press(page, "e")
    expect(page.get_by_role("listbox", name="Entities", exact=True)).to_be_visible()
