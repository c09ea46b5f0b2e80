"""The warehouse and the files of answers that commit 1f4abae wrote, with the real `fix` and `apply`."""

import tarfile
from pathlib import Path

import pytest

from edits_desk import change_sheet, rotate, write_rows
from servers import ROOT
from support import read_csv, run, summary


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    with tarfile.open(ROOT / "tests/fixtures/answer-files-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def changed_stems():
    before, after = ({row["id"]: row["stem"] for row in read_csv(Path(name))} for name in ("bank.csv", "fixed.csv"))
    return {item: stem for item, stem in after.items() if stem != before[item]}


def test_the_sheets_are_applied_whole_and_refused_once_they_are_sorted_in_part():
    proposed = {row["id"]: row["after"] for row in read_csv(Path("edits.csv"))}
    for file in (Path("edits.xlsx"), Path("edits.csv")):
        scrambled = change_sheet(file, lambda rows: rotate(rows, ["after"]), file.with_stem("sorted"))
        outcome = run("apply", scrambled, "bank.csv", "--all", "--out", "fixed.csv")
        assert (outcome.status, "rows 2, 3, 4" in outcome.err) == (2, True)
        change_sheet(file, lambda rows: [row | {"decision": "accept"} for row in rows[::-1]])
        assert summary("apply", file, "bank.csv", "--out", "fixed.csv")["skipped"] == []
        assert changed_stems() == proposed
    for sheet, column in (("Findings", "term"), ("Flags", "id")):
        moved = change_sheet(Path("review.xlsx"), lambda rows, c=column: rotate(rows, [c]), Path("s.xlsx"), sheet)
        assert run("review", moved).status == 2
    assert summary("review", "review.xlsx")["stored"] == 0


def test_the_pages_file_is_applied_and_a_changed_key_is_noticed():
    accepted, rewritten = read_csv(Path("edits.csv"))[:2]
    assert summary("apply", "bank-decisions.json", "bank.csv", "--out", "fixed.csv")["rejected"] == 1
    assert changed_stems() == {accepted["id"]: accepted["after"], rewritten["id"]: f"{rewritten['after']} Typed."}
    rows = read_csv(Path("bank.csv"))
    write_rows(Path("bank.csv"), [row | {"answer": "C"} if row["id"] == accepted["id"] else row for row in rows])
    assert summary("apply", "bank-decisions.json", "bank.csv", "--out", "fixed.csv")["applied"] == [rewritten["id"]]


def test_an_own_edit_and_a_note_that_were_stored_then_are_now_listed_and_credited():
    [own] = read_csv(Path("own.csv"))
    assert summary("fix", "--name", "bank", "--rule", "stigma", "--out", "fixes")["actions"]["own"] == 1
    assert summary("apply", "fixes/edits.xlsx", "bank.csv", "--out", "fixed.csv")["applied"] == [own["id"]]
    assert changed_stems() == {own["id"]: own["after"]}
    assert summary("review", "own.csv", "--name", "bank")["stored"] == 0
    [noted] = [one for one in summary("verdicts", "--current")["verdicts"] if one["note"]]
    assert (noted["verdict"], noted["reviewer"], noted["noted_by"]) == ("revise", "Editor 1", "Editor 2")


def test_an_item_with_an_own_edit_gets_no_proposal():
    first = read_csv(Path("edits.csv"))[0]
    own = {key: first[key] for key in ("id", "before")} | {"after": f"{first['before']} Mine.", "decision": "accept"}
    summary("review", write_rows(Path("mine.csv"), [own]), "--name", "bank")
    summary("fix", "--name", "bank", "--finding", "enjoys quilling", "--rule", "stigma", "--out", "fixes")
    assert [row["action"] for row in read_csv(Path("fixes/edits.csv")) if row["id"] == own["id"]] == ["own"]
