"""Verdicts on flags over several nights, in banks with ids and without."""

import pandas as pd
import pytest

from medlex import Workspace
from support import FINDINGS_ONLY, read_csv, run, summary, write_jsonl

FILLER = {f"m{age}": f"A {age}-year-old man has a sore knee." for age in range(20, 26)}
TWICE = "A 40-year-old man has a cough. He denies fever. He denies pain."


@pytest.fixture
def night(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quick.toml").write_text(FINDINGS_ONLY)

    def audit(path, *more):
        told = summary("audit", path, "--name", "b", "--config", "quick.toml", "--out", "out", "--allow-retire", *more)
        return told["flags"], read_csv(tmp_path / "out/flags.csv")

    return audit


def ignore(flags):
    answers = pd.DataFrame({"flag_id": [row["flag_id"] for row in flags], "verdict": "ignore"})
    Workspace(warehouse="medlex-warehouse").review(answers, name="b")


def test_a_verdict_stays_with_its_wording_and_a_removed_item_resolves_nothing(night, tmp_path):
    def bank(**stems):
        return write_jsonl(tmp_path / "b.jsonl", [{"id": key, "stem": stem} for key, stem in (FILLER | stems).items()])

    _, flags = night(bank(twice=TWICE, leaves="A 50-year-old junkie has a rash."))
    first, second = (row for row in flags if row["id"] == "twice")
    ignore([first])
    counts, flags = night(bank(twice=TWICE.replace("denies fever", "has no fever")))
    assert [(row["flag_id"], row["status"], row["verdict"]) for row in flags] == [
        (second["flag_id"], "persisting", ""),
        (first["flag_id"], "resolved", ""),
    ]
    assert (counts["new"], counts["resolved"], counts["removed"]) == (0, 1, 1)
    assert "1 flag went with removed items" in (tmp_path / "out/report.html").read_text("utf-8")
    [checked] = next(one for one in summary("check", "b.jsonl")["drafts"] if one["id"] == "twice")["flags"]
    assert (checked["flag_id"], checked["verdict"]) == (second["flag_id"], None)


def test_an_applied_edit_keeps_the_other_verdicts_in_a_bank_without_ids(night, tmp_path):
    stems = [*FILLER.values(), "A 50-year-old addict has a rash. He denies pain."]
    _, (error, note) = night(write_jsonl(tmp_path / "b.jsonl", [{"stem": stem} for stem in stems]))
    ignore([note])
    assert summary("fix", "--name", "b", "--out", "fix")["edits"] == 1
    assert run("apply", "fix/edits.csv", "b.jsonl", "--all", "--out", "fixed.jsonl").status == 0
    counts, flags = night("fixed.jsonl")
    assert [(row["flag_id"], row["status"], row["verdict"]) for row in flags] == [
        (note["flag_id"], "persisting", "ignore"),
        (error["flag_id"], "resolved", ""),
    ]
    assert (counts["removed"], flags[0]["id"] != note["id"]) == (0, True)


@pytest.mark.thorough
def test_a_finding_says_how_many_of_its_items_were_removed(night, tmp_path):
    def bank(quilling):
        stems = [f"A {age}-year-old {who} has a cough." for who in ("man", "woman") for age in range(20, 80)]
        stems += [f"A {age}-year-old woman has a cough. She does quilling." for age in range(20, 20 + quilling)]
        rows = [{"id": at, "stem": f"{stem} Ward w{at}x, bed b{at}y, drug d{at}z."} for at, stem in enumerate(stems)]
        return write_jsonl(tmp_path / "b.jsonl", [row | {"topic": "ab"[row["id"] % 2]} for row in rows])

    for quilling in (50, 0):
        night(bank(quilling), "--cluster-column", "topic")
    assert "50 items that had it left the bank" in (tmp_path / "out/report.html").read_text("utf-8")
