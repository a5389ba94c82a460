"""`ecr-client score`."""

from dataclasses import replace

import pytest

from ecr_client import Document
from ecr_eval.corpus import SAMPLE, Corpus, CorpusError, Entry, read_corpus, write_corpus
from ecr_eval.scoring import score_corpus
from support import client_json, document, run


def corpus(marked, clusters, name="d", split=""):
    return Corpus(
        (Entry(document(name, marked), split=split, clusters={f"{name}.{n}": c for n, c in enumerate(clusters)}),)
    )


def test_differing_mentions_score_as_in_the_scorers_worked_example():
    """Pradhan et al. (2014): the key is {a,b,c} {d,e,f,g}, and the response {a,b} {c,d} {f,g,h,i}."""
    report = score_corpus(
        corpus("[a] [b] [c] [d] [e] [f] [g] h i", "1112222"), corpus("[a] [b] [c] [d] e [f] [g] [h] [i]", "xxyyzzzz")
    )
    muc, b_cubed, ceaf_e, _ = report.with_singletons
    assert (*muc, *b_cubed, *ceaf_e) == pytest.approx((0.4, 0.4, 0.417, 0.5, 0.65, 0.433), abs=1e-3)
    assert report.mentions == (6 / 7, 6 / 8)


def test_singletons_count_in_one_set_of_figures_only():
    report = score_corpus(corpus("[a] [b] [c] d", "112"), corpus("[a] [b] c [d]", "xxy"))
    assert report.without_singletons.conll_f1 == 1 > report.with_singletons.conll_f1


@pytest.mark.parametrize("ending", ["jsonl", "conll", "conllu", "zip"])
def test_a_copy_in_another_format_is_perfect(sample, tmp_path, ending):
    write_corpus(sample, path := tmp_path / f"copy.{ending}")
    report = score_corpus(sample, read_corpus(path))
    assert (report.with_singletons.conll_f1, report.mentions.f1, report.remarks) == (1, 1, [])


def test_missing_documents_count_against_the_prediction_unless_their_whole_split_is_missing():
    test, other_test, train = (
        corpus(f"[a] [b] {n}", f"{n}{n}", n, s) for n, s in (("1", "test"), ("2", "test"), ("3", "train"))
    )
    report = score_corpus(Corpus((*test, *other_test, *train)), Corpus((*test, *corpus("[x]", "x", "4"))))
    assert report.mentions == (0.5, 1)
    assert len(report.remarks) == 3
    with pytest.raises(CorpusError, match="share no document"):
        score_corpus(test, train)
    with pytest.raises(CorpusError, match="another text"):
        score_corpus(test, corpus("[a] [c]", "11", "1"))


def test_only_annotated_sentences_can_count():
    [entry] = corpus("A [fire]. A flood.", "1")
    with_sentences = Document(
        id="d",
        text=entry.document.text,
        mentions=entry.document.mentions,
        sentences=[{"end": 7}, {"start": 8, "end": 16}],
    )
    gold, predicted = Corpus((replace(entry, document=with_sentences),)), corpus("A [fire]. A [flood].", "12")
    assert [score_corpus(gold, predicted, only).mentions.precision for only in (False, True)] == [0.5, 1]


def test_the_command(sample, tmp_path):
    write_corpus(Corpus(tuple(replace(entry, clusters={}) for entry in sample)), bare := tmp_path / "bare.jsonl")
    report = client_json("score", SAMPLE, bare)
    assert (report["muc_f1"], report["mention_f1"], report["without_singletons"]["conll_f1"]) == (0, 1, 0)
    assert "no gold labels" in run("ecr_client", "score", bare, SAMPLE).stderr
    assert run("ecr_client", "score", SAMPLE, SAMPLE).stdout.count("100.0") == 29
