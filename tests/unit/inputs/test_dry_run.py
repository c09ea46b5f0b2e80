"""`ingest --dry-run`, which starts no Spark."""

import subprocess
import sys

import pytest

from bank_files import ITEMS, aiken
from reading import write
from support import run, summary


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_shows_the_first_items_and_loads_no_spark(tmp_path):
    write(tmp_path / "a.txt", aiken(ITEMS * 2).replace("swollen", "swollen\x1b[2J"))
    script = "import sys, medlex.cli\ntry: medlex.cli.main()\nfinally: assert 'pyspark' not in sys.modules"
    done = subprocess.run(
        [sys.executable, "-c", script, "ingest", "items", "a.txt", "--dry-run"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for shown in (
        "He drinks beer",
        "B:       His bunion",
        "Key:     C",
        "Patient: female, 24 years",
        "3 were duplicates",
    ):
        assert shown in done.stdout
    assert "\x1b" not in done.stdout


def test_an_id_with_two_contents_is_refused(tmp_path):
    write(tmp_path / "a.csv", "id,stem\n1,x\n1,y\n")
    outcome = run("ingest", "items", "a.csv", "--dry-run")
    assert outcome.status == 2
    assert "'1' stands with different text at a.csv line 2 and at a.csv line 3" in outcome.err


def test_a_dry_run_makes_no_warehouse_and_shows_the_counts_behind_a_refusal(tmp_path):
    (tmp_path / "a.csv").write_text("id,stem\n1,x\n2,SECRET,y\n")
    outcome = run("ingest", "items", "a.csv", "--dry-run")
    assert outcome.status == 2
    assert "kept 1, rejected 1" in outcome.out
    assert "a.csv line 3 has more cells than the header" in outcome.err
    assert "SECRET" not in outcome.out + outcome.err
    assert not (tmp_path / "medlex-warehouse").exists()


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        *((name, ["A", "B", "C"]) for name in ("aiken.txt", "gift.txt", "blackboard-pool.zip", "moodle-csv.csv")),
        *((name, ["A", "B", "C"]) for name in ("options-as-objects.json", "medmcqa.jsonl", "no-header.csv")),
        ("sections.json", [None] * 3),
    ],
)
def test_the_shared_banks(shared, name, keys):
    found = summary("ingest", "items", shared / "cases/banks" / name, "--dry-run")
    assert (found["read"], [item["key"] for item in found["first_items"]]) == (3, keys)
    assert [item["options"]["A"] for item in found["first_items"]] == ["Gout", "Rest", "Prednisone"]


@pytest.mark.parametrize("name", ["pubmed-set.txt", "revised", "deleted", "qa.json", "notes.tsv"])
def test_the_shared_corpora(shared, name):
    found = summary("ingest", "corpus", shared / "cases/corpora" / name, "--dry-run")
    assert (found["kept"], bool(found["warnings"])) == (3, name == "qa.json")
