import io
import json
import subprocess
import sys
from dataclasses import replace
from itertools import permutations

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecr.documents import InputError
from ecr_eval.discourse import Annotation, Options, Study, analyze, labels, read_study, synthetic_study
from ecr_eval.discourse.embeddings import annotation_matrix, relation_vectors
from ecr_eval.discourse.example import PLANTED
from ecr_eval.discourse.reading import dump_study
from ecr_eval.discourse.report import report_html, write_report
from support import run, shared

HEADER = "item,annotator,kind,relations,confidence\n"
CLEAN = (
    HEADER
    + "i1,a,across_speakers,Acknowledgement|Question-Answer Pair,5\ni1,b,across_speakers,Clarification Question,3\n"
)
QUICK = Options(resamples=4)


def read(tmp_path, text, name="study.csv", **options):
    (tmp_path / name).write_bytes(text.encode())
    return read_study(tmp_path / name, **options)


def test_every_form_of_a_study_reads_the_same(tmp_path):
    clean = read(tmp_path, CLEAN)
    saved = "\ufeffMy study\r\n;;\r\n Item ;RATER;Kind;Labels;Sure\r\n"
    saved += "i1;a;Across speakers;qap, acknowledgment;5,0\r\n;;;;\r\n"
    saved += 'i1;b;across-speakers;"clarificationq\n";3\r\n'
    assert read(tmp_path, saved, columns={"confidence": "sure"}) == clean
    assert read(tmp_path, CLEAN.replace(",", "\t"), "study.tsv") == clean
    workbook = openpyxl.Workbook()
    workbook.active.append(["notes"])
    sheet = workbook.create_sheet()
    for line in ["A title", "", *CLEAN.splitlines()]:
        sheet.append([float(cell) if cell.isdigit() else cell for cell in line.split(",")])
    workbook.save(tmp_path / "study.xlsx")
    assert read_study(tmp_path / "study.xlsx") == clean
    tasks = [
        {"id": "i1", "_annotator_id": "a", "accept": ["qap", 5, "Acknowledgment"], "meta": {"kind": "across_speakers"}},
        {"id": "i1", "_annotator_id": "b", "accept": ["clarificationq"], "confidence": 3, "kind": "across_speakers"},
        {"id": "i1", "_annotator_id": "c", "accept": [], "answer": "ignore"},
    ]
    assert read(tmp_path, "\n".join(map(json.dumps, tasks)), "study.jsonl") == clean
    dump_study(clean, written := io.StringIO())
    assert read(tmp_path, written.getvalue()) == clean


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("i,a,single_turn,Elab,3", "study.csv:2: unknown label 'Elab'; choose from Acknowledgement"),
        ("i,a,single_turn,Other,6", "study.csv:2: the confidence must be a whole number from 1 to 5, not '6'"),
        ("i,a,single_turn,Other,3\nj,a,single_turn,Other,", "study.csv:3: the confidence must be"),
        ("i,a,single_turn,Other,3\ni,a,single_turn,Result,3", r"study.csv:3: duplicate of .*study.csv:2"),
        ("i,a,single_turn,Other,3\ni,b,within_speaker,Other,3", "study.csv:3: the item 'i' is within_speaker here"),
        ("i,a,turn,Other,3", "study.csv:2: unknown context kind 'turn'"),
        ("i,a,single_turn,,3", "study.csv:2: the row has no label"),
        ("i,a,single_turn,Other,Result,3", "study.csv:2: the row has more cells than the header"),
        ("", "no annotations"),
    ],
)
def test_a_bad_row_is_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, HEADER + rows)


def test_a_real_prodigy_export_without_confidence():
    path = shared("formats/prodigy/multiple_choice.jsonl")
    tasks = [task for task in map(json.loads, path.read_text().splitlines()) if task["answer"] == "accept"]
    result = analyze(read_study(path), Options(only=["confidence", "agreement"]))
    assert sum(result["label_counts"].values()) == sum(len(task["accept"]) or 1 for task in tasks)
    assert result["skipped"]["confidence"] == "the data have no confidence"
    assert 0 < result["alpha"] < 1


def test_planted_groups_are_recovered_and_the_report_repeats(tmp_path):
    first, again = (analyze(synthetic_study(), QUICK) for _ in range(2))
    for embedding in first["embeddings"].values():
        assert {frozenset(own["relations"]) for own in embedding["clusters"]} == set(map(frozenset, PLANTED))
        assert min(own["overlap"] for own in embedding["clusters"]) > 0.8
    for name, result in {"first": first, "again": again}.items():
        write_report(result, tmp_path / name, "pdf")
    files = {file.name: file.read_bytes() for file in (tmp_path / "first").iterdir()}
    assert files == {file.name: file.read_bytes() for file in (tmp_path / "again").iterdir()}
    assert {"confidence.pdf", "relations-plain.pdf", "vectors-weighted.csv", "soft-labels.csv"} < set(files)
    assert b"synthetic" in files["report.html"]


def test_vectors_keep_the_geometry_of_the_papers_matrix():
    study = Study(
        [
            Annotation("i", "a", ("Comment", "Other"), 2, "single_turn"),
            Annotation("j", "a", ("Other",), 3, "within_speaker"),
        ]
    )
    matrix = annotation_matrix(study, weighted=True, context=True)
    assert matrix.tolist() == [[2, 2, 2, 0], [0, 3, 0, 3]]
    assert annotation_matrix(study, weighted=False, context=False).tolist() == [[1, 1], [0, 1]]
    vectors, rows = relation_vectors(matrix, 2), (matrix.T @ matrix)[:2]
    assert vectors @ vectors.T == pytest.approx(rows @ rows.T)


@pytest.mark.parametrize(
    ("change", "keep", "models", "skipped"),
    [
        ({"confidence": None}, "", [], {"confidence", "weighting by confidence"}),
        ({"kind": "single_turn"}, "", ["null", "item"], {"effect of context", "context in the embedding"}),
        ({}, "t1-a1", ["null", "kind"], {"annotator effects", "item effects", "agreement"}),
        ({"relations": ("Other",), "confidence": 3}, "", [], {"models", "embeddings", "agreement"}),
    ],
)
def test_thin_data_get_what_applies_and_the_reason_for_the_rest(change, keep, models, skipped):
    study = synthetic_study(teams=2)
    thin = replace(study, annotations=[own._replace(**change) for own in study.annotations if keep in own.annotator])
    result = analyze(thin, Options(resamples=0))
    assert (list(result.get("models", [])), set(result["skipped"])) == (models, skipped)
    assert all(reason in report_html(result) for reason in result["skipped"].values())
    json.dumps(result, allow_nan=False)


@given(st.lists(st.lists(st.sets(st.sampled_from("abc"), min_size=1), min_size=1, max_size=4), min_size=1, max_size=5))
def test_alpha_is_krippendorffs_and_soft_labels_add_up(items):
    study = Study(
        [Annotation(str(i), str(a), tuple(sorted(own))) for i, item in enumerate(items) for a, own in enumerate(item)],
        "abc",
    )

    def distance(a, b):
        return 1 - len(a & b) / len(a | b) * (1 if a == b else 2 / 3 if a < b or b < a else 1 / 3)

    pairable = [item for item in items if len(item) > 1]
    values = [own for item in pairable for own in item]
    if expected := sum(distance(*pair) for pair in permutations(values, 2)):
        observed = sum(distance(*pair) / (len(item) - 1) for item in pairable for pair in permutations(item, 2))
        assert labels.krippendorff_alpha(study) == pytest.approx(1 - (len(values) - 1) * observed / expected)
    else:
        assert labels.krippendorff_alpha(study) is None
    assert [sum(own.values()) for own in labels.soft_labels(study).values()] == pytest.approx([1] * len(items))


def test_confusions_and_doubts_and_markup_in_a_report():
    said = {"<b>i</b>": [("Comment", "Other"), ("Other", "Result"), ("Result",)], "j": [("Other",), ("Other",)]}
    study = Study([Annotation(item, str(n), own) for item, all_ in said.items() for n, own in enumerate(all_)])
    result = analyze(study, Options(only=["agreement"]))
    assert [(own["relations"], own["cases"]) for own in result["confused_pairs"]] == [
        (["Comment", "Result"], 2),
        (["Other", "Result"], 1),
    ]
    assert [own["item"] for own in result["doubtful_items"]] == ["<b>i</b>", "j"]
    assert "&lt;b&gt;i" in report_html(result)


def test_only_confidence_does_not_load_umap_and_runs_with_no_data(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "ecr_client", "discourse", "analyze", "--only", "confidence"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert "scipy" in result.stderr
    assert not any(name in result.stderr for name in ("umap", "numba", "sklearn"))
    assert "synthetic" in result.stdout
    assert (tmp_path / "discourse-report/confidence.svg").exists()
    assert "no header row with the columns" in run("ecr_client", "discourse", "analyze", __file__).stderr
