import csv
import subprocess
from dataclasses import asdict

import openpyxl
import pytest

from medlex.embed.classify.error_review import back_up_unstored_reviews, reviewed_errors
from medlex.embed.classify.report import write_error_sheet
from medlex.embed.classify.tables import ERROR_SAMPLES, ClassifierComparison
from medlex.store.ledger import Run
from medlex.store.warehouse import Warehouse
from review_desk import type_into
from support import contents, run, summary

SUMMARY = {
    "stage_id": 1,
    "models": [{"model": "a"}, {"model": "b"}],
    "comparisons": [asdict(ClassifierComparison("a", "b", "exact_match", "vectors", 0, 0, 0, None, 1, None, 1, False))],
}


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """The rows of errors.xlsx, as issued: four close errors of each model."""
    monkeypatch.chdir(tmp_path)
    warehouse = Warehouse("medlex-warehouse")
    error = {"truth": ["x", "y"], "predicted": ["x"], "kind": "close", "text": '=1+1, "a"\nb'}
    samples = [error | {"sample_id": f"e{model}{n}", "model": model, "id": f"0{n}"} for model in "ab" for n in range(4)]
    warehouse.append(ERROR_SAMPLES, samples, stage_id=1)
    Run(warehouse, "classification", None, {}).complete(SUMMARY)
    write_error_sheet(tmp_path / "errors.xlsx", reviewed_errors(warehouse, 1), "ab")
    header, *cells = openpyxl.load_workbook("errors.xlsx", data_only=True)["Errors"].values
    return [dict(zip(header, row, strict=True)) for row in cells]


def save(name, rows, above=(), header=None):
    lines = [*above, header or list(rows[0]), *(list(row.values()) for row in rows), []]
    if name.endswith(".csv"):
        with open(name, "w", newline="", encoding="utf-8-sig") as stream:  # noqa: PTH123
            csv.writer(stream, delimiter=";").writerows(lines)
    else:
        book = openpyxl.Workbook()
        for line in lines:
            book.active.append(line)
        book.save(name)
    return name


def counts(file):
    return [list(row.values())[1:] for row in summary("evaluate", "errors", file)["errors"]]


@pytest.mark.parametrize("name", ["back.xlsx", "back.csv"])
def test_verdicts_come_back_however_they_were_typed_and_sorted(rows, name):
    assert (rows[0]["id"], rows[0]["text"]) == ("00", '=1+1, "a"\nb')
    rows[0]["verdict"], rows[1]["verdict"], rows[2]["kind"] = " Questionable Ground Truth", "DISTANT", "distant"
    header = [column.replace("_", " ").title() for column in rows[0]]
    result = summary("evaluate", "errors", save(name, rows[::-1], [["My review"], []], header))
    assert [list(row.values()) for row in result["errors"]] == [["a", 0, 1, 2, 1, 3], ["b", 0, 4, 0, 0, 0]]
    assert (result["error_tests"][0]["chi_square"], result["error_tests"][0]["degrees"]) == (pytest.approx(4.8), 2)


def test_a_note_that_starts_like_a_formula_is_kept(rows):
    rows[0]["note"] = "=> ask a radiologist"
    counts(save("back.xlsx", rows))
    assert "=> ask a radiologist" in [row.note for row in reviewed_errors(Warehouse("medlex-warehouse"), 1)]


@pytest.mark.parametrize("name", ["back.xlsx", "back.csv"])
def test_a_second_column_of_verdicts_is_refused(rows, name):
    outcome = run("evaluate", "errors", save(name, [row | {"Verdict ": "close"} for row in rows]))
    assert (outcome.status, "two columns named verdict" in outcome.err) == (2, True), outcome.err


def test_a_later_verdict_wins_and_a_blank_erases_nothing(rows):
    counts(save("one.csv", [row | {"verdict": "distant"} for row in rows[:2]]))
    rows[0]["verdict"] = "close"
    assert counts(save("two.csv", rows)) == counts("errors.xlsx") == [[0, 3, 1, 0, 2], [0, 4, 0, 0, 0]]


@pytest.mark.parametrize("change", [{"verdict": "distant"}, {"kind": "distant"}, {"note": "Ask again"}])
def test_a_workbook_is_copied_before_it_is_replaced_only_if_answers_would_be_lost(rows, tmp_path, change):
    warehouse, file = Warehouse("medlex-warehouse"), tmp_path / "errors.xlsx"
    assert back_up_unstored_reviews(warehouse, file) == []
    type_into(file, rows[0]["sample_id"], **change)
    assert [kept.read_bytes() for kept in back_up_unstored_reviews(warehouse, file)] == [file.read_bytes()]
    counts(file)
    assert back_up_unstored_reviews(warehouse, file) == []
    type_into(file, rows[0]["sample_id"], truth="I would label it otherwise")
    assert back_up_unstored_reviews(warehouse, file)


def test_the_workbook_survives_libreoffice(rows, program, tmp_path):
    book = openpyxl.load_workbook("errors.xlsx")
    book["Errors"].cell(2, list(rows[0]).index("verdict") + 1, "questionable truth")
    book.save("errors.xlsx")
    office = [program("soffice", "libreoffice"), f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"]
    subprocess.run([*office, "--headless", "--convert-to", "xlsx", "--outdir", "saved", "errors.xlsx"], check=True)
    assert counts("saved/errors.xlsx")[0] == [0, 3, 0, 1, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"verdict": "maybe"}, "row 3: 'maybe' is not a kind of error"),
        ({"verdict": "close", "sample_id": None}, "row 3 has an answer but no sample_id"),
        ({"sample_id": "e999"}, "row 3 is no error that the warehouse"),
        ({"sample_id": "ea0", "verdict": "close"}, "row 3 gives another verdict"),
    ],
)
def test_a_faulty_row_is_named_and_nothing_is_stored(rows, tmp_path, change, message):
    rows[0]["verdict"] = "distant"
    rows[1] |= change
    before = contents(tmp_path / "medlex-warehouse")
    outcome = run("evaluate", "errors", save("back.xlsx", rows))
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert contents(tmp_path / "medlex-warehouse") == before
