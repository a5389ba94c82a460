import json
import uuid

import pytest

from annotating import corpus_of
from ecr.documents import InputError
from ecr.language import language_of_texts
from ecr.tfidf import WORD, count_matrix, tf_idf
from ecr_client import Pool, ProjectSettings, RankerSettings, Seat
from ecr_client.updates import load_corpus
from ecr_eval.corpus import Corpus, Entry, write_corpus
from ecr_server.ranking.passages import passages_of
from support import document, run

NEWS = {
    "en": "A [fire] destroyed the library of Oakfield on Monday night. The police [arrested] a man on Wednesday.",
    "nl": "De bibliotheek van Oakfield is maandagavond door een [brand] verwoest. De politie [arresteerde] een man.",
    "es": "Un [incendio] destruyó la biblioteca de Oakfield el lunes por la noche. La policía [detuvo] a uno.",
    "it": "Un [incendio] ha distrutto la biblioteca di Oakfield lunedì sera. La polizia ha [arrestato] un uomo.",
}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Monday's 6.1 quake_x", ["Monday", "s", "6", "1", "quake_x"]),
        ("发生6级地震。", ["发", "生", "6", "级", "地", "震"]),
        ("भूकंप आया।", ["भूकंप", "आया"]),
        ("cafe\u0301s ouverts", ["cafe\u0301s", "ouverts"]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert WORD.findall(text) == words


@pytest.mark.parametrize("language", ["zh", "en"])
def test_a_chinese_full_stop_ends_a_sentence(language):
    passages = passages_of(document("d", "昨天发生[地震]。救援队[到达]。"), language)
    assert [passage.sentence for passage in passages] == ["昨天发生地震。", "救援队到达。"]


@pytest.mark.parametrize("language", ["zh", "ja", "ko", "hr", "und"])
def test_a_language_without_lemmas_is_ranked_by_its_words(client, language):
    texts = "四川昨天发生[地震]。", "两人今天在北京[结婚]。", "四川[大地震]造成九人死亡。"
    pool = Pool(map(document, "abc", texts))
    ranker = RankerSettings(name="lemma", language=language)
    quake, wedding = client.rank(pool, "c.0", {"wedding": ["b.0"], "quake": ["a.0"]}, ranker=ranker)
    assert quake.cluster_id == "quake"
    assert quake.score > wedding.score + 0.4


def test_tf_idf_weighs_rare_terms_more_and_gives_unit_rows():
    first, empty, _ = tf_idf(count_matrix([{"the": 1, "fire": 1}, {}, {"the": 3}]), unseen_texts=1).toarray()
    assert sorted(first) == pytest.approx([5**-0.5, 2 * 5**-0.5])  # log(4/2) against log(4/1)
    assert not empty.any()


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        *(([text], code) for code, text in NEWS.items()),
        (list(NEWS.values()), "mul"),
        ([NEWS["en"]] * 30 + [NEWS["nl"]], "en"),
        (
            ["Een grote brand.", "Twee mensen gered.", "De politie kwam.", "Het dak stortte in.", "Niemand is gewond."],
            "nl",
        ),
        (["A fire.", "x y z", "12 34"], "en"),
        ([], "en"),
    ],
)
def test_the_language_of_a_corpus_is_detected(texts, language):
    assert language_of_texts(texts) == language


def test_a_new_project_gets_its_texts_language_and_an_english_one_takes_no_other_unasked(client):
    def load(name, code, language=""):
        settings = ProjectSettings(ranker=RankerSettings(name="lemma", language=language))
        return load_corpus(client, name, corpus_of(**{code: NEWS[code]}), make_with=settings)

    assert "the language 'nl'" in load(dutch := uuid.uuid4().hex, "nl").remarks[0]
    assert client.progress(Seat(project=dutch, annotator="ann")).settings.ranker.language == "nl"
    assert load(dutch, "en").added == 1
    english = uuid.uuid4().hex
    assert not load(english, "en").remarks
    with pytest.raises(InputError, match="is for English, but the new documents are in 'es'"):
        load(english, "es")
    assert load(english, "es", language="en").added == 1


@pytest.mark.slow
def test_the_multilingual_model_links_across_languages_and_the_command_says_that_it_is_used(server, tmp_path):
    entries = [
        Entry(document(code, text), clusters={f"{code}.0": "fire", f"{code}.1": "arrest"})
        for code, text in NEWS.items()
    ]
    write_corpus(Corpus.of(entries), path := tmp_path / "news.jsonl")
    result = run("ecr_client", "simulate", path, "--k", 1, "--server", server.address, "--json")
    assert "several languages" in result.stderr and "multilingual model" in result.stderr
    assert json.loads(result.stdout)["curves"]["learned"]["points"][0]["recall"] == 1
