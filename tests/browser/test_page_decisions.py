"""What an editor types on the page of `fix` reaches the bank, and what they discard does not."""

import json
import tarfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser.checks import serious_violations
from edits_desk import change_sheet
from servers import ROOT
from support import read_csv, summary

FIX = ("fix", "--name", "bank", "--rule", "stigma", "--out", "fixes")


@pytest.fixture
def edits(tmp_path, monkeypatch):
    with tarfile.open(ROOT / "tests/fixtures/answer-files-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    summary(*FIX)
    return read_csv(Path("fixes/edits.csv"))


def press(page, edit, *buttons):
    for name in buttons:
        page.locator(f"#{edit['edit_id']}").get_by_role("button", name=name).click()


def box(page, edit):
    return page.locator(f"#{edit['edit_id']}").get_by_label("Your stem")


def save(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save decisions").click()
    download.value.save_as(name)
    return name


def applied(file):
    done = summary("apply", file, "bank.csv", "--out", "fixed.csv")["applied"]
    return {row["id"]: row for row in read_csv(Path("fixed.csv")) if row["id"] in done}


def test_typed_text_stays_whichever_button_is_pressed_and_when_the_edit_is_no_longer_listed(edits, open_page):
    page, typed = open_page(Path("fixes/report.html"), "#edits"), [f"😀 {edit['after']} Typed." for edit in edits]
    presses = [("Accept",), ("Reject", "Rewrite"), ("Rewrite", "Accept"), ("Accept", "Drop this text")]
    for edit, text, buttons in zip(edits, typed, presses, strict=False):
        press(page, edit, "Rewrite")
        box(page, edit).fill(text)
        press(page, edit, *buttons)
    page.reload()
    expect(box(page, edits[0])).to_have_value(typed[0])
    expect(page.locator(f"#{edits[0]['edit_id']}")).to_contain_text("Your text goes into the bank.")
    assert serious_violations(page) == {}
    expected = dict(zip((edit["id"] for edit in edits), [*typed[:3], edits[3]["after"]], strict=False))
    whole = json.loads(Path(save(page, "whole.json")).read_text("utf-8"))["decisions"]
    assert [one["text"] for one in whole] == [*typed[:3], None]

    summary(*FIX, "--limit", 1)
    page.reload()
    written = applied(save(page, "later.json"))
    assert {item: written[item]["stem"] for item in expected} == expected


def test_a_stored_rewrite_keeps_its_verdict_text_and_options_and_a_note_has_its_own_writer(edits, open_page):
    def rewritten(row):
        options = row["options_after"].replace("Referral", "Surgery")
        return row | {"decision": "rewrite", "after": f"{row['after']} First.", "options_after": options}

    summary("review", change_sheet(Path("fixes/edits.xlsx"), lambda rows: [*map(rewritten, rows[:2]), *rows[2:]]))
    summary(*FIX)
    page = open_page(Path("fixes/report.html"), "#edits")
    box(page, edits[0]).fill(f"{edits[0]['after']} Second.")
    press(page, edits[1], "Accept")
    written = applied(save(page, "decisions.json"))
    assert [(written[edit["id"]]["stem"], written[edit["id"]]["option_c"]) for edit in edits[:2]] == [
        (f"{edits[0]['after']} Second.", "Surgery"),
        (f"{edits[1]['after']} First.", "Surgery"),
    ]
    page.get_by_role("link", name="Committee summary").click()
    noted = page.locator("#summary tr", has_text="I agree.").locator("td")
    expect(noted).to_contain_text(["revise", "Editor 1", "I agree. (Editor 2)"])


def test_a_decision_that_is_discarded_after_it_was_saved_is_taken_back(edits, open_page):
    page = open_page(Path("fixes/report.html"), "#edits")
    press(page, edits[0], "Accept")
    first = save(page, "first.json")
    summary(*FIX)  # a later page, written before the first file is handed in
    page.reload()
    page.locator("#pending a").click()
    page.get_by_role("button", name="Discard").click()
    page.reload()
    expect(page.locator("#decisions-list")).to_contain_text("save again")
    for file in (first, save(page, "second.json")):
        summary("review", file)
    assert [one["verdict"] for one in summary("verdicts", edits[0]["edit_id"])["verdicts"]] == ["accept", None]
    assert edits[0]["id"] not in applied(first)
