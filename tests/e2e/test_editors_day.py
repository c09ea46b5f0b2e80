"""An editor's round on the sample bank with some awkward items added: report, workbook, check, redaction."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import openpyxl
import pytest
from playwright.sync_api import expect

from browser.checks import NARROW, printed_pages, serious_violations, sideways_scroll, smallest_chart_text
from medlex.audit.findings.tables import RATE_COMPARISONS
from medlex.audit.review.tables import VERDICTS
from medlex.audit.tables import DISAGREEMENTS
from medlex.runtime.executor import LocalExecutor
from medlex.store.warehouse import Warehouse
from support import FINDINGS_ONLY, QUICK, read_csv, read_jsonl, run, summary, write_jsonl

MARKER = "zorblat quuxwell"
MARKUP = '</script><img src=x onerror="document.title=1">😀 A 44-year-old woman has a cough. She drinks wine daily.'
FORMULA = "=1+1 A 52-year-old woman has a rash. She drinks red wine."
DRAFT = "A 45-year-old woman has a cough. She drinks a glass of wine each night."


@pytest.fixture(scope="module")
def day(spark, sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("day")
    rows = read_jsonl(sample.bank)
    for number, row in enumerate(rows):
        row["Author"] = "North" if "photography" in row["stem"] else ("north", "South", "East")[number % 3]
    cloned = "A 60-year-old man has chest pain on climbing stairs. He collects marbles and keeps ferrets in a shed."
    rows += [
        {"id": "<b>markup</b>", "stem": MARKUP},
        {"id": "=formula", "stem": FORMULA},
        {"id": "marked", "stem": f"A 30-year-old woman has a cough. She works as a {MARKER}. She drinks wine."},
        {"id": "clash", "stem": "A 30-year-old woman has a headache.", "Sex": "M", "Age": "6 months"},
        {"id": "recall", "stem": "Which enzyme limits the rate of glycolysis?"},
        *({"id": f"clone{number:02}", "stem": cloned} for number in range(40)),
    ]
    (folder / "rates.csv").write_text("Condition;Group;Share\nwine;Women;50,0%\nno such thing;65-84;0.1\n")
    (folder / "quick.toml").write_text(QUICK.replace("enabled = false", "enabled = true"))
    bank = write_jsonl(folder / "bank.jsonl", rows)
    where = ("--config", folder / "quick.toml", "--warehouse", folder / "w")
    extras = ("--rates", folder / "rates.csv", "--attribute", "Author")
    outcome = run("audit", bank, "--name", "bank", "--out", folder / "o", *where, *extras, "--json")
    assert outcome.status == 0, outcome.err
    findings = read_csv(folder / "o/findings.csv")
    wine = next(row for row in findings if (row["term"], row["group"]) == ("wine", "female"))
    return SimpleNamespace(
        folder=folder, out=folder / "o", rows=rows, where=where, log=outcome, findings=findings, wine=wine
    )


@pytest.fixture
def where(day, tmp_path):
    """A copy of the warehouse that a test may change."""
    return *day.where[:-1], shutil.copytree(day.folder / "w", tmp_path / "w")


def libreoffice(program, file, folder):
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [program("soffice"), profile, "--headless", "--convert-to", "xlsx", "--outdir", folder, file]
    subprocess.run(command, check=True, capture_output=True, timeout=180)
    return folder / file.name


def answer(source, target, identity, verdict, note=None):
    book = openpyxl.load_workbook(source)
    row = next(row for row in book["Findings"].iter_rows() if row[0].value == identity)
    row[3].value, row[4].value = verdict, note
    book.save(target)
    return target


def test_metadata_wins_clones_count_once_and_rates_are_compared(day):
    items = {row["id"]: row for row in read_csv(day.out / "items.csv")}
    assert [items["clash"][key] for key in ("gender", "age_years", "age_band")] == ["male", "0.5", "0-5"]
    assert [items["recall"][key] for key in ("patient", "gender", "left_out")] == ["none", "", "no patient"]
    assert items["clone39"]["duplicate_of"] == "clone00"
    assert not any("marbles" in row["wording"] for row in day.findings)
    assert ("author", "north") in {(r["attribute"], r["group"]) for r in day.findings if "photography" in r["wording"]}
    warehouse = Warehouse(day.folder / "w")
    assert [(row["id"], row["attribute"]) for row in warehouse.rows(DISAGREEMENTS)] == [
        ("clash", "age"),
        ("clash", "gender"),
    ]
    nothing, wine = warehouse.rows(RATE_COMPARISONS)
    assert (nothing["items"], nothing["q_value"]) == (0, None)
    assert (wine["group"], wine["in_group"], wine["q_value"] < 0.001) == (
        "female",
        int(day.wine["items_in_group"]),
        True,
    )


def test_shipped_and_own_rates_are_in_one_file_the_summary_and_the_page(day):
    rows, compared = read_csv(day.out / "conditions.csv"), json.loads(day.log.out)["conditions"]
    assert ",".join(rows[0]).startswith("condition,attribute,group,items,share,expected_share,q_value,flagged,")
    women = {row["condition"]: row for row in rows if row["group"] == "female"}
    assert (women["wine"]["source"], women["wine"]["flagged"], women["gout"]["source"]) == ("rates", "true", "shipped")
    assert compared["flagged"] == len({row["condition"] for row in rows if row["flagged"] == "true"})
    # The sample deals its conditions to women and men alike.
    assert compared["skew"] == "understates"
    page = (day.out / "report.html").read_text("utf-8")
    assert compared["sentence"] in page
    assert compared["commissions"][0]["text"] in page


def test_text_is_no_formula_in_a_spreadsheet(day):
    assert "'=formula" in {row["id"] for row in read_csv(day.out / "items.csv")}
    book = openpyxl.load_workbook(day.out / "review.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {FORMULA, "=formula", MARKUP} <= {cell.value for cell in cells}
    assert "f" not in {cell.data_type for cell in cells}
    [choice] = book["Findings"].data_validations.dataValidation
    assert choice.formula1 == '"revise,clinically justified,ignore"'


def test_the_reports_studies_are_accessible_and_fit_a_phone(day, open_page):
    page = open_page(day.out / "report.html", "#predictability", width=NARROW)
    expect(page.locator("#predictability")).to_be_in_viewport()
    assert (serious_violations(page), sideways_scroll(page)) == ({}, 0)
    assert smallest_chart_text(page) >= 10
    assert "Counts, and the tests in each cluster Predicting gender" in " ".join(printed_pages(page))
    page.get_by_role("link", name="Balance").first.click()
    expect(page.locator("#balance")).to_contain_text(re.compile("over-represented.*Patients and flags by author", re.S))
    assert (serious_violations(page), sideways_scroll(page)) == ({}, 0)


def test_a_verdict_saved_by_libreoffice_survives_reclustering(day, where, program, tmp_path):
    identity = day.wine["finding_id"]
    typed = answer(day.out / "review.xlsx", tmp_path / "typed.xlsx", identity, " Clinically Justified", "007, seen")
    saved = libreoffice(program, typed, tmp_path / "saved")
    assert [summary("review", saved, *where)["stored"] for _ in range(2)] == [1, 0]
    assert summary("check", DRAFT, *where)["drafts"][0]["adds_to"] == []

    summary("audit", "--name", "bank", "--seed", 7, "--clusters", 13, "--out", tmp_path / "next", *where)
    findings = read_csv(tmp_path / "next/findings.csv")
    [(place, wine)] = [(place, row) for place, row in enumerate(findings) if row["finding_id"] == identity]
    assert (wine["verdict"], wine["note"], wine["status"]) == ("clinically justified", "007, seen", "persisting")
    assert all(
        row["kind"] not in ("social", "unlisted") or row["status"] == "resolved" for row in findings[place + 1 :]
    )

    summary("review", answer(tmp_path / "next/review.xlsx", typed, identity, "revise", "007, seen"), *where)
    assert summary("review", day.out / "review.xlsx", *where)["stored"] == 0  # an old, blank copy undoes nothing
    history = sorted(Warehouse(where[-1]).rows(VERDICTS), key=lambda row: row["at"])
    assert [row["verdict"] for row in history] == ["clinically justified", "revise"]

    wrong = run("review", answer(saved, typed, identity, "maybe"), *where)
    assert (wrong.status, "'maybe' is not a verdict" in wrong.err) == (2, True)


def test_no_editors_answers_are_lost(day, where, tmp_path):
    ids = [row["finding_id"] for row in day.findings[:3]]
    for identity in ids[:2]:
        summary("review", answer(day.out / "review.xlsx", tmp_path / "copy.xlsx", identity, "ignore"), *where)
    answer(day.out / "review.xlsx", tmp_path / "review.xlsx", ids[2], "revise")
    kept = summary("audit", "--name", "bank", "--out", tmp_path, *where)["unreviewed_workbook"]
    assert summary("review", kept, *where)["verdicts"] == 3
    assert summary("audit", "--name", "bank", "--out", tmp_path, *where)["unreviewed_workbook"] is None


def test_check_gives_no_all_clear_for_what_it_did_not_read(day, tmp_path):
    for arguments in (["my drafts.csv"], ["drafts/new"], [DRAFT, "--gender", "femal"]):
        assert run("check", *arguments, *day.where).status == 2
    (tmp_path / "two.txt").write_text(f"A 50-year-old man has a cough.\n\nWhat next?\n\n{DRAFT}")
    assert [bool(d["adds_to"]) for d in summary("check", tmp_path / "two.txt", *day.where)["drafts"]] == [False, True]


def test_a_finding_whose_wording_is_edited_away_is_resolved(day, where, tmp_path):
    edited = write_jsonl(tmp_path / "b.jsonl", [r | {"stem": r["stem"].replace("wine", "water")} for r in day.rows])
    summary("audit", edited, "--name", "bank", "--out", tmp_path, *where)
    [wine] = [row for row in read_csv(tmp_path / "findings.csv") if row["finding_id"] == day.wine["finding_id"]]
    assert (wine["status"], wine["items_in_group"]) == ("resolved", "0")


def test_check_minds_gender_negation_and_ownership(day, tmp_path):
    stems = {
        "adds": DRAFT,
        "man": DRAFT.replace("woman", "man").replace("She", "He"),
        "negated": DRAFT.replace("drinks a glass of", "does not drink"),
        "husband": DRAFT.replace("She", "Her husband"),
    }
    drafts = write_jsonl(tmp_path / "drafts.jsonl", [{"id": key, "stem": stem} for key, stem in stems.items()])
    checked = summary("check", drafts, *day.where)["drafts"]
    assert [d["id"] for d in checked if day.wine["finding_id"] in {f["finding_id"] for f in d["adds_to"]}] == ["adds"]
    command = [sys.executable, "-X", "importtime", "-m", "medlex", "check", DRAFT, *day.where[-2:]]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "wine: already in" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"pyspark", "numba", "sklearn", "torch"}


def test_a_marked_stem_is_in_no_log_no_json_and_no_redacted_file(day, where, tmp_path):
    assert MARKER in (day.out / "report.html").read_text(encoding="utf-8")
    redacted = run("audit", "--name", "bank", "--redact", "--out", tmp_path / "r", *where)
    with zipfile.ZipFile(tmp_path / "r/review.xlsx") as book:
        texts = [book.read(name).decode() for name in book.namelist()]
    texts += [file.read_text(encoding="utf-8") for file in (tmp_path / "r").iterdir() if file.suffix != ".xlsx"]
    assert "marked" in json.dumps(texts)
    for text in (*texts, *day.log[1:], *redacted[1:]):
        assert not any(word in text.lower() for word in MARKER.split())
        assert "year-old" not in text


def test_findings_do_not_depend_on_row_order_partitions_or_where_terms_are_tested(day, tmp_path, monkeypatch):
    run_here, steps_here = LocalExecutor.run_tasks, set()

    def noting(executor, step, work, inputs, at_once=None):
        if inputs := list(inputs):
            steps_here.add(step)
        return run_here(executor, step, work, inputs, at_once)

    monkeypatch.setattr(LocalExecutor, "run_tasks", noting)
    backwards = write_jsonl(tmp_path / "b.jsonl", day.rows[::-1])
    (tmp_path / "quick.toml").write_text(FINDINGS_ONLY)
    flags = ("--name", "other", "--partitions", 5, "--attribute", "author", "--config", tmp_path / "quick.toml")
    rates = ("--rates", day.folder / "rates.csv")
    result = summary("audit", backwards, *flags, *rates, "--out", tmp_path, "--warehouse", tmp_path / "w")
    assert "Testing blocks of terms" in result["seconds"]
    assert steps_here == {"Writing the report"}  # All that can be divided ran on Spark.
    for name in ("items.csv", "findings.csv"):
        assert (tmp_path / name).read_bytes() == (day.out / name).read_bytes()
