"""An editor judges and edits whole items on the page, and their text reaches the bank's file."""

import random
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser.checks import NARROW, serious_violations, sideways_scroll
from browser.test_page_decisions import save
from edits_desk import EditsDesk, write_rows
from medlex.audit.clusters.report import ClusterResults
from medlex.audit.fix.job import _open_flags
from medlex.audit.fix.tables import Change, explanation_part
from medlex.audit.flags.history import with_history
from medlex.audit.flags.rulebook import Rulebook
from medlex.audit.report.output_files import own_edit_ids, stored_clusters
from medlex.audit.report.page import write_report
from medlex.audit.report.results import FixResults
from medlex.audit.review.verdicts import current_verdicts, files_handed_in
from medlex.audit.settings import AuditSettings
from medlex.store.ledger import complete_runs
from medlex.store.warehouse import Warehouse
from review_desk import released_results
from servers import ROOT
from support import FINDINGS_ONLY, read_csv, read_jsonl, summary, write_jsonl

MARKUP = '<img src=x onerror="document.title=1">'
COLUMNS = ("id", "stem", "option_a", "option_b", "answer", "explanation")
ROWS = [
    ("001", "A 40-year-old man has a swollen toe and drinks beer.", "Reassure him", "Biopsy", "B", "He has gout."),
    (
        "q2",
        "😀 A 30-year-old man complains of fever. What is next?",
        "Rest",
        "Biopsy",
        "A",
        f"{MARKUP} Quinsy is rare.",
    ),
    ("q3", "A 50-year-old woman has a cough. What is next?", "Culture", "None of the above", "A", "Sputum tells."),
]


@pytest.fixture(scope="module")
def clusters(tmp_path_factory) -> ClusterResults:
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ROOT / "tests/fixtures/warehouse-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    stage = released_results().summary["fits"]["clusters"]["stage_id"]
    return stored_clusters(Warehouse(f"{folder}/medlex-warehouse"), stage)


class PageDesk(EditsDesk):
    """A bank with keys and explanations, whose pages are written with no JVM."""

    def __init__(self, folder, clusters):
        super().__init__(folder)
        self.clusters = clusters
        self.audit_rows(ROWS)

    def audit_rows(self, rows, columns=COLUMNS):
        self.ingest(write_rows(self.bank, [dict(zip(columns, row, strict=True)) for row in rows]))
        self.flags = with_history([flag for item in self.items.values() for flag in Rulebook().flags(item)], [], {})
        self.audit(flags=self.flags)
        self.audit_run = self.run

    def page(self, proposal=None, redact=False):
        released = released_results()
        results = replace(
            released,
            summary=released.summary | {"run": self.audit_run, "name": "bank"},
            texts=self.items,
            own_edit_ids=own_edit_ids(self.warehouse, "bank", self.items),
            items=[replace(released.items[0], id=identity) for identity in self.items],
            findings=[],
            flags=self.flags,
            verdicts=current_verdicts(self.warehouse, "bank"),
            handed_in=files_handed_in(self.warehouse, "bank", None),
            proposal=proposal,
        )
        results = results.redacted() if redact else results
        return write_report(self.folder / "report.html", results, self.clusters, {}, AuditSettings())

    def fix_page(self):
        swap = self.edits[0]
        changes = (*swap.changes, Change(explanation_part("explanation"), 0, 2, "She"))
        self.fix([replace(swap, changes=changes, metadata=dict(self.items["001"].metadata), metadata_changes={})])
        return self.page(FixResults(self.run, self.listed, []))

    def flag(self, rule):
        return next(flag.flag_id for flag in self.flags if flag.rule == rule)

    def flags_to_fix(self):
        audit = complete_runs(self.warehouse, "audit", "bank")[-1]
        return [flag.rule for flag in _open_flags(self.warehouse, "bank", audit, None)]

    def applied(self, page):
        self.apply(save(page, self.folder / "decisions.json"))
        return [tuple(row.values()) for row in read_csv(self.fixed)]


@pytest.fixture
def desk(tmp_path, clusters):
    return PageDesk(tmp_path, clusters)


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def test_a_flagged_item_is_edited_from_its_suggestion_on_an_audits_page_and_applied(desk, open_page):
    page = open_page(desk.page(), f"#flags?open={desk.flag('complains')}", width=NARROW)
    row = page.locator(f"#{desk.flag('complains')}")
    press(row, "Revise")
    assert desk.flags_to_fix() == []
    desk.review(save(page, desk.folder / "verdicts.json"))
    assert desk.flags_to_fix() == ["complains"]
    expect(page.locator("#pending")).to_contain_text("Now run medlex review bank-decisions.json")

    press(row, "Edit this item")
    replacement = next(flag.replacement for flag in desk.flags if flag.rule == "complains")
    stem = ROWS[1][1].replace("complains of", replacement)
    expect(row.get_by_label("Your stem")).to_have_value(stem)
    expect(page.locator("#pending")).to_contain_text("1 decision saved")  # To look is not to edit.
    row.get_by_label("Option B").fill("Swab")
    row.get_by_label("Your explanation").fill(f"{ROWS[1][5]} Rest will do.")
    page.reload()
    expect(row.get_by_label("Your stem")).to_have_value(stem)
    expect(row.get_by_label("Option B")).to_have_value("Swab")
    expect(row.get_by_label("Option A key")).to_have_value("Rest")
    assert (serious_violations(page), sideways_scroll(page)) == ({}, 0)
    kept = page.evaluate("JSON.stringify(localStorage)")
    assert [word in kept for word in ("Swab", "Quinsy", "year-old")] == [True, False, False]

    edited = ("q2", stem, "Rest", "Swab", "A", f"{ROWS[1][5]} Rest will do.")
    assert desk.applied(page) == [ROWS[0], edited, ROWS[2]]
    expect(page.locator("#pending")).to_contain_text("Now run medlex apply bank-decisions.json YOUR_BANK_FILE")


@pytest.mark.thorough
def test_typing_outlives_a_page_that_has_no_texts_and_is_not_carried_over_to_another_key(desk, open_page, monkeypatch):
    page = open_page(desk.page(), "#item?q=q3")
    press(page, "Edit this item")
    page.get_by_label("Option B").fill("Biopsy")
    with monkeypatch.context() as patch:
        patch.setattr("medlex.audit.report.page_data.STEM_CHARACTERS", 0)
        assert "Sputum" not in desk.page().read_text("utf-8")
    page.reload()
    assert desk.applied(page)[2] == (*ROWS[2][:3], "Biopsy", *ROWS[2][4:])

    desk.audit_rows([*ROWS[:2], (*ROWS[2][:4], "B", ROWS[2][5])])
    desk.page()
    page.reload()
    press(page, "Edit this item")
    expect(page.get_by_label("Option B")).to_have_value("None of the above")
    page.get_by_label("Option A").fill("Bronchoscopy")
    assert desk.applied(page)[2][2:5] == ("Bronchoscopy", "None of the above", "B")


@pytest.mark.thorough
def test_typing_is_never_patched_into_an_option_that_has_changed_since(desk, open_page):
    page = open_page(desk.page(), "#item?q=q3")
    press(page, "Edit this item")
    page.get_by_label("Option A").fill("Culture it")
    desk.audit_rows([*ROWS[:2], (*ROWS[2][:2], "Bronchoscopy", *ROWS[2][3:])])
    desk.page()
    page.reload()
    press(page, "Edit this item")
    expect(page.get_by_label("Option A")).to_have_value("Bronchoscopy")
    expect(page.locator(".rewrite")).to_contain_text("has since changed in the bank is left out")


def test_a_flag_stops_counting_as_open_when_it_is_ignored_or_resolved(desk, open_page):
    page = open_page(desk.page(), "#flags?status=open")
    count, flags = page.locator("#flags-status"), desk.flags
    expect(count).to_contain_text(f"{len(flags)} flags")
    page.goto(f"{page.url}&open={desk.flag('complains')}")
    press(page.locator(f"#{desk.flag('complains')}"), "Ignore")
    expect(count).to_contain_text(f"{len(flags) - 1} of {len(flags)}")

    desk.flags = with_history([], flags, {})
    desk.page()
    page.reload()
    expect(count).to_contain_text(f"0 of {len(flags)}")
    expect(page.locator("nav a[href^='#flags'] b")).to_have_text("0")


def test_an_editor_who_opens_a_live_item_is_told_what_an_edit_costs(desk, open_page):
    desk.audit_rows([(*row, "Live" if row[0] == "q3" else "Draft") for row in ROWS], (*COLUMNS, "status"))
    page = open_page(desk.page())
    for item, notices in (("q2", []), ("q3", ["An edit voids any calibration of this item (live). Pretest it again."])):
        page.fill("#search", item)
        expect(page.locator("#item h2")).to_have_text(f"Item {item}")
        press(page, "Edit this item")
        expect(page.locator(".item-editor .notice")).to_have_text(notices)


def test_an_option_or_an_edit_is_judged_beside_the_whole_item_and_a_redacted_page_has_none_of_it(desk, open_page):
    page = open_page(desk.fix_page(), f"#flags?open={desk.flag('none_of_the_above')}")
    whole = page.locator(f"#{desk.flag('none_of_the_above')} .whole-item")
    expect(whole.locator("> *")).to_have_text(
        [ROWS[2][1], "A. Culture keyB. None of the above", "Explanation: Sputum tells."]
    )
    expect(whole.locator("mark")).to_have_text("None of the above")
    page.fill("#search", "q2")
    expect(page.locator("#item .explanation")).to_have_text(f"Explanation: {ROWS[1][5]}")
    page.locator("nav a", has_text="Edits").click()
    expect(page.locator(".edit .is-key")).to_have_text("B. Biopsy key")
    expect(page.locator(".edit .explanation ins")).to_have_text("She")

    redacted = desk.page(redact=True)
    assert [word for word in ("Quinsy", "Sputum", "Biopsy", "fever") if word in redacted.read_text("utf-8")] == []
    page = open_page(redacted, "#item?q=q2")
    expect(page.locator(".flag")).to_have_count(1)
    expect(page.get_by_role("button", name="Edit this item")).to_have_count(0)


def test_an_unchanged_rewrite_is_told_on_the_page_and_does_not_spoil_the_file(desk, open_page):
    page = open_page(desk.fix_page(), "#edits")
    press(page, "Rewrite")
    page.get_by_label("Your stem").fill(desk.listed[0].after.replace(" ", "  "))
    expect(page.locator(".edit")).to_contain_text("Nothing is changed yet, so this would be saved as undecided.")
    expect(page.locator("#pending")).to_contain_text("1 rewrite changes nothing")
    assert desk.applied(page) == ROWS

    released = desk.page_file("released.json", {"id": desk.listed[0].edit_id, "verdict": "rewrite", "text": None})
    assert desk.apply(released)["undecided"] == 1

    broken = desk.listed[0].after.replace(" and ", "\nand ")
    page.get_by_label("Your stem").fill(broken)
    page.get_by_label("Option A").fill("Advise her")
    expect(page.locator("#pending")).not_to_contain_text("changes nothing")
    written = broken.replace("\n", "\r\n")  # The bank is a CSV file with these line ends.
    assert desk.applied(page)[0] == ("001", written, "Advise her", "Biopsy", "B", "She has gout.")


def test_a_suggestion_goes_in_beside_typing_and_never_over_it(desk, open_page):
    chance, cases, expected = random.Random(1), [], []
    for _ in range(200):
        words = [chance.choice(["😀", "é", "w"]) + str(at) for at in range(8)]
        typed_at, flagged = chance.randrange(8), chance.randrange(8)
        typed = [*words[:typed_at], "typed", *words[typed_at + 1 :]]
        start = sum(len(word) + 1 for word in words[:flagged])
        cases.append([" ".join(words), " ".join(typed), [[start, start + len(words[flagged]), "better"]]])
        expected.append(" ".join("better" if at == flagged != typed_at else word for at, word in enumerate(typed)))
    script = """async (cases) => {
        const { withSuggestions } = await import("medlex/audit/suggestions");
        return cases.map((one) => withSuggestions(...one));
    }"""
    assert open_page(desk.page()).evaluate(script, cases) == expected


@pytest.mark.thorough
def test_a_flag_marked_revise_gets_its_edit_from_fix(spark, sample, tmp_path, monkeypatch, open_page):
    monkeypatch.chdir(tmp_path)
    Path("medlex.toml").write_text(FINDINGS_ONLY)
    added = [
        {"id": f"q{age}", "stem": f"A {age}-year-old man complains of {pain}."}
        for age, pain in ((30, "earache"), (70, "thirst"))
    ]
    bank = write_jsonl(Path("bank.jsonl"), [*read_jsonl(sample.bank), *added])
    summary("audit", bank, "--name", "bank", "--out", "audit", "--config", "medlex.toml")
    page = open_page(Path("audit/report.html"), "#item?q=q30")
    press(page.locator(".flag"), "Revise")
    summary("review", save(page, "verdicts.json"))
    summary("fix", "--name", "bank", "--out", "fixes")
    reworded = [row for row in read_csv(Path("fixes/edits.csv")) if row["action"] == "reword"]
    assert [(row["id"], "complains" in row["after"]) for row in reworded] == [("q30", False)]
