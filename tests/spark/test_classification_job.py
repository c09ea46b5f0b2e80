import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from medlex.counting.step import read_vocabulary
from medlex.embed.classify import cross_validation as classification
from medlex.embed.classify import fold_vectors
from medlex.embed.classify.tables import CLASSIFICATION_DOCUMENTS, CLASSIFICATION_PREDICTIONS, CLASSIFIED
from medlex.stats.five_by_two import halves
from medlex.store.warehouse import Warehouse
from medlex.text.token_rules import TokenSettings
from medlex.vectors.formats import write_vectors
from medlex.vectors.table import WordVectors
from support import read_csv, run, summary, write_jsonl

LABELS = {"brain": "Brain", "chest": "<b>Chest</b>", "liver": "=Liver"}
WORDS = [f"{topic}{n}" for topic in LABELS for n in range(30)]
COMMAND = ("evaluate", "classification", "c.jsonl", "--vectors", "own/vectors.3d.txt")
BOTH = (*COMMAND, "--vectors", "general/vectors.3d.txt")


@pytest.fixture(scope="module")
def documents(spark, tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("classification")
    rows = []
    for number in range(200):
        topics = rng.choice(list(LABELS), rng.choice([1, 1, 2]), replace=False)
        text = " ".join([*(f"{topic}{n}" for topic in topics for n in rng.integers(30, size=8)), f"only{number}"])
        rows.append({"id": f"d{number:03}", "text": text, "labels": [LABELS[topic] for topic in topics]})
    rows += [rows[0] | {"id": "copy"}, {"id": "none", "text": "Physics.", "labels": []}]
    write_jsonl(folder / "c.jsonl", rows)
    write_vectors(WordVectors(WORDS, 3 * np.eye(3, dtype="f").repeat(30, axis=0)), folder / "own")
    write_vectors(WordVectors(WORDS, rng.normal(size=(90, 3)).astype("f")), folder / "general")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield {row["id"]: row for row in rows}


@pytest.fixture(scope="module")
def result(documents):
    return summary(*BOTH, "--out", "out")


def test_better_vectors_win_and_every_prediction_is_stored(result, documents):
    test = result["comparisons"][0]
    assert (test["model"], test["other"]) == ("network on own/vectors.3d.txt", "network on general/vectors.3d.txt")
    assert test["difference"] > 0.2
    assert test["different"]
    assert (result["documents"], result["unlabelled"], result["labels"]) == (202, 1, 4)
    rows = Warehouse("medlex-warehouse").rows(CLASSIFICATION_PREDICTIONS, stage_id=result["stage_id"])
    assert len(rows) == 5 * 5 * 202
    for model in result["models"]:
        own = [row for row in rows if row["model"] == model["model"]]
        right = [row["predicted"] == sorted(documents[row["id"]]["labels"] or ["Miscellaneous"]) for row in own]
        assert np.mean(right) == pytest.approx(model["exact_match"], abs=0.002)


def test_the_report_answers_first_and_keeps_labels_as_text(result):
    page = Path("out/report.html").read_text("utf-8")
    assert page.index("own/vectors.3d.txt is better at classification") < page.index("<h2")
    assert "&lt;b&gt;Chest" in page
    assert "<b>Chest" not in page
    assert "'=Liver" in {row["label"] for row in read_csv(Path("out/tables/classification-labels.csv"))}
    assert summary("evaluate", "errors", "out/errors.xlsx")["error_tests"] == result["error_tests"]


def test_a_second_run_reuses_the_first(result):
    outcome = run(*BOTH)
    assert "TF-IDF + linear SVM" in outcome.out
    assert "Cross-validating" not in outcome.err


def test_each_label_has_the_same_scores_in_the_summary_and_the_report(result):
    rows = [row for row in read_csv(Path("out/tables/classification-labels.csv")) if row["model"] == result["saved"]]
    labels = result["saved_labels"]
    assert [one["recall"] for one in labels] == pytest.approx(sorted(float(row["recall"]) for row in rows), abs=1e-3)
    assert (labels[0]["label"], labels[0]["documents"], labels[0]["recall"]) == ("Miscellaneous", 1, 0)
    assert "1 of the 4 labels: Miscellaneous." in Path("out/report.html").read_text("utf-8")


def test_the_saved_classifier_reads_negation_and_masks_identifiers(result):
    assert summary("classify", "Liver1 and liver2. No brain1, brain2, brain3 or brain4.")["labels"] == ["=Liver"]
    assert summary("classify", "liver1 liver2 jan.dam@example.org")["tokens"] == 2


def test_one_text_needs_no_spark_and_agrees_with_a_table(result):
    texts = {"a": "Liver1 and liver2, liver7.", "b": "brain1 brain2 brain3 chest1 chest2 chest3", "c": "the of"}
    write_jsonl(Path("new.jsonl"), [{"id": identity, "text": text} for identity, text in texts.items()])
    table = summary("classify", "new.jsonl", "--out", "new")
    stored = [row["labels"] for row in Warehouse("medlex-warehouse").rows(CLASSIFIED, run_id=table["run"])]
    assert list(map(set, stored)) == [{"=Liver"}, {"Brain", "<b>Chest</b>"}, set()]
    assert [row["labels"] for row in read_csv(Path("new/labels.csv"))] == ["'=Liver", "; ".join(stored[1]), ""]
    assert summary("classify", texts["b"])["labels"] == stored[1]
    command = [sys.executable, "-X", "importtime", "-m", "medlex", "classify", "-", "--model", "out/classifier.npz"]
    alone = subprocess.run(command, input=texts["a"], capture_output=True, text=True, check=True)
    assert alone.stdout.startswith("=Liver\n")
    assert not {"pyspark", "torch", "sklearn"} & set(alone.stderr.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("classify", "missing.csv"), "missing.csv"),
        (("classify", "the"), "no word"),
        (("classify", "liver1", "--model", "c.jsonl"), "not a whole medlex classifier"),
        (("classify", "liver1", "--name", "other"), "no classifier for 'other'"),
        ((*COMMAND, "--group-column", "whose"), "whose"),
        ((*COMMAND, "--device", "tpu"), "device"),
        ((*COMMAND, "--out", "c.jsonl"), "is a file"),
    ],
)
def test_bad_input_is_named(result, arguments, message):
    outcome = run(*arguments)
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err


def test_vectors_trained_within_a_fold_have_not_seen_its_test_half(documents, monkeypatch):
    seen = []

    def recorded(*arguments):
        seen.append(read_vocabulary(*arguments))
        return seen[-1]

    monkeypatch.setattr(fold_vectors, "read_vocabulary", recorded)
    # One split five times over, so that two folds are counted and trained, and the others are cached.
    monkeypatch.setattr(classification, "halves", lambda *arguments: halves(*arguments)[[0] * 5])
    Path("public.toml").write_text("[embed.privacy]\nkeep_identifiers = true\n")  # "only123" looks like a record number
    result = summary(*COMMAND, "--within-fold", "--preset", "paper", "--config", "public.toml", "--out", "within")
    splits = Warehouse("medlex-warehouse").rows(CLASSIFICATION_DOCUMENTS, stage_id=result["stage_id"])
    assert (len(seen), result["in_vectors_corpus"], result["saved"]) == (10, 202, "network on vectors.3d.txt")
    for fold, vocabulary in enumerate(seen):
        training = " ".join(documents[row["id"]]["text"] for row in splits if row["halves"][fold // 2] != fold % 2 + 1)
        counts = dict(zip(vocabulary.words, vocabulary.counts, strict=True))
        assert counts == Counter(TokenSettings().rules().tokenise(training))
    pairs = {(test["model"], test["other"]) for test in result["comparisons"]}
    assert ("network on retrained 3-d within fold", "network on retrained 3-d") in pairs
    assert "trained without the test documents" in Path("within/report.html").read_text("utf-8")


def test_spark_and_this_process_give_the_same_classifier_and_labels(result, as_if_no_session):
    on_spark = ("--partitions", "2", "--warehouse", "other-warehouse")
    assert summary(*BOTH, *on_spark)["model_fingerprint"] == result["model_fingerprint"]
    labelling = ("classify", "c.jsonl", "--model", "out/classifier.npz", "--out")
    assert "Starting Spark" not in run(*labelling, "here").err
    assert "Starting Spark" in run(*labelling, "there", *on_spark).err
    assert read_csv(Path("here/labels.csv")) == read_csv(Path("there/labels.csv"))
