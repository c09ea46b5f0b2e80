"""The runs and models that commits 4c556db and 1f4abae stored still open, and give the reports that they gave then."""

import tarfile
from pathlib import Path

import pytest

import medlex
from servers import ROOT
from support import read_csv, run, summary


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    def unpack(name):
        with tarfile.open(ROOT / f"tests/fixtures/{name}.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")

    monkeypatch.chdir(tmp_path)
    return unpack


def rewritten(job):
    """Write the report of the job's last run again into `now`, and return its page."""
    summary("runs", "report", summary("runs", "--job", job)["runs"][-1]["run"], "--out", "now")
    return Path("now/report.html").read_text(encoding="utf-8")


def assert_same_cells(then, now):
    """Later releases may add columns, so only those of the stored file are compared."""
    expected = read_csv(then)
    assert [{column: row[column] for column in expected[0]} for row in read_csv(now)] == expected, then


@pytest.mark.parametrize("job", ["embed", "similarity", "analogies"])
def test_a_report_on_vectors_from_1f4abae_has_its_figures_and_its_deleted_settings(unpack, job):
    unpack("warehouse-1-full")
    page = rewritten(job)
    tables = [table for table in Path(job, "tables").glob("*.csv") if table.name != "settings.csv"]
    assert len(tables) >= 2
    for table in tables:
        assert_same_cells(table, Path("now/tables", table.name))
    assert ("Whole terms" in page) == (job != "analogies")
    assert ("subsamples them, with a threshold of 0.01" in page) == (job == "embed")


def test_a_full_audit_from_1f4abae_has_its_findings_and_its_verdict(unpack):
    unpack("warehouse-1-full")
    assert "forest" in rewritten("audit").lower()
    assert_same_cells(Path("audit/findings.csv"), Path("now/findings.csv"))
    assert [row["verdict"] for row in summary("verdicts")["verdicts"]] == ["revise"]


def test_a_model_and_a_classifier_from_1f4abae_are_the_same_in_their_files_and_in_the_warehouse(unpack):
    unpack("warehouse-1-full")
    word, *numbers = Path("embed/vectors.4d.txt").read_text(encoding="utf-8").partition("\n")[0].split()
    assert medlex.load("embed").encode(word).shape == (len(numbers),)
    stored = summary("neighbours", word)["neighbours"]
    assert stored and stored == summary("neighbours", word, "--vectors", "embed/model.4d.npz")["neighbours"]
    labelled = summary("classify", word)["probabilities"]
    assert labelled and labelled == summary("classify", word, "--model", "embed/classifier.npz")["probabilities"]


def test_vectors_that_were_trained_with_a_deleted_setting_are_not_trained_again_without_it(unpack):
    unpack("warehouse-1-full")
    Path("notes.csv").write_text("text,labels\nfever,a\n")
    outcome = run("evaluate", "classification", "notes.csv", "--vectors", "embed/model.4d.npz")
    assert (outcome.status, "embed.recipe.subsample" in outcome.err) == (2, True), outcome.err


def test_the_vectors_from_4c556db_are_reported(unpack):
    unpack("warehouse-1")
    page = rewritten("embed")
    assert "Word vectors for corpus" in page and "subsample" not in page
    assert read_csv(Path("now/tables/neighbours.csv"))
