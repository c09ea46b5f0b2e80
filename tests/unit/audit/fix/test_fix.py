"""`fix` on the released format's warehouse, which needs no JVM."""

import csv
import tarfile

import pytest

from servers import ROOT
from support import read_csv, run, summary


@pytest.fixture
def warehouse(tmp_path, monkeypatch):
    with tarfile.open(ROOT / "tests/fixtures/warehouse-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def test_a_named_finding_gets_its_safe_edits_and_a_rejected_one_is_not_proposed_again(warehouse, tmp_path):
    asked = ("fix", "--name", "bank", "--finding", "enjoys quilling")
    first = summary(*asked, "--out", "first")
    edits, [finding] = read_csv(tmp_path / "first/edits.csv"), first["findings"]
    assert len(edits) == first["edits"] == finding["items_in_group"] - finding["items_in_group_after"] > 0
    assert all(row["before"] != row["after"] for row in edits)

    sheet = tmp_path / "first/edits.csv"
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, edits[0])
        writer.writeheader()
        writer.writerows([edits[0] | {"decision": "reject"}, *edits[1:]])
    summary("review", sheet)
    summary(*asked, "--out", "second")
    again = {row["edit_id"] for row in read_csv(tmp_path / "second/edits.csv")}
    assert edits[0]["edit_id"] not in again
    assert again >= {row["edit_id"] for row in edits[1:]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--name", "other"), "Give --name one of: bank"),
        (("--name", "bank", "--finding", "falconry"), "no open finding 'falconry'"),
        (("--name", "bank", "--rule", "falconry"), "no rule 'falconry'"),
        (("--name", "bank", "--limit", "0"), "allows no edit"),
    ],
)
def test_a_wrong_argument_is_named_before_any_work(warehouse, tmp_path, arguments, message):
    outcome = run("fix", "--out", "fixes", *arguments)
    assert outcome.status == 2
    assert message in outcome.err
    assert not (tmp_path / "fixes").exists()
