import csv
import shutil
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest

from medlex.audit.fix.apply import ApplyRequest, apply
from medlex.audit.fix.stored_edits import edits_in_bank
from medlex.audit.fix.tables import Change, Edit
from medlex.audit.review.tables import APPLIED_EDITS
from medlex.audit.review.verdicts import rejected_edits
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.store.ledger import latest_run
from review_desk import A, B, Desk, released_results, type_into
from support import read_csv

STEMS = {f"00{n}": f"={n} A {n}0-year-old man drinks beer." for n in range(1, 5)}
OPTIONS = {"A": "Reassure him", "B": "Biopsy"}
SWAPPED = {item: stem.replace(" man", " woman") for item, stem in STEMS.items()}


def edit_id(item):
    return f"E{item:0>12}"


def swap(position, item):
    at = STEMS[item].index("man")
    changes = (Change("", at, at + 3, "woman"), Change("A", 9, 12, "her"))
    about = ([A], [], "beer", "No clue changes.", None, {"gender": "M", "notes": "theirs"}, {"gender": "F"})
    return Edit(position, edit_id(item), item, "swap_gender", STEMS[item], OPTIONS, "B", changes, *about)


def write_rows(path, rows, **dialect):
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.rows = [
        {"id": item, "stem": stem, "option_a": OPTIONS["A"], "option_b": OPTIONS["B"], "answer": "B", "gender": "M"}
        for item, stem in STEMS.items()
    ]
    desk.bank, desk.fixed = write_rows(tmp_path / "bank.csv", desk.rows), tmp_path / "fixed.csv"
    desk.ingest(desk.bank)
    desk.audit()
    desk.edits = [swap(*pair) for pair in enumerate(STEMS, 1)]
    desk.sheet, desk.table = desk.fix(desk.edits)
    return desk


def applied(desk, edits, **more):
    return apply(desk.warehouse, replace(ApplyRequest(edits, desk.bank, desk.fixed), **more))


def stems(desk):
    return {row["id"]: row["stem"] for row in read_csv(desk.fixed)}


def test_the_change_is_marked_inside_the_text_and_the_banks_columns_do_not_pass_for_answers(desk):
    header, first = list(openpyxl.load_workbook(desk.sheet, rich_text=True)["Edits"].values)[:2]
    row = dict(zip(header, first, strict=True))
    marked = {
        name: [part.text for part in row[name] if not isinstance(part, str) and part.font.b]
        for name in ("before", "after", "options_after")
    }
    assert marked == {"before": ["man"], "after": ["woman"], "options_after": ["her"]}
    assert (str(row["after"]), row["item_notes"], row["note"]) == (SWAPPED["001"], "theirs", None)
    assert list(read_csv(desk.table)[0]) == list(header)
    assert [desk.review(file)["stored"] for file in (desk.sheet, desk.table)] == [0, 0]


@pytest.mark.parametrize("form", ["xlsx", "csv", "json"])
def test_accepted_and_rewritten_edits_reach_the_copy_and_a_rejection_is_kept(desk, form):
    new, options = "A 30-year-old woman drinks tea.", "A. Reassure her\nB. Watch"
    cells = {"001": {"decision": "Accept"}, "002": {"decision": "reject"}}
    cells["003"] = {"decision": "accept", "after": new, "options_after": options}
    if form == "xlsx":
        file = [type_into(desk.sheet, edit_id(item), **typed) for item, typed in cells.items()][-1]
    elif form == "csv":
        file = write_rows(desk.table, [row | cells.get(row["id"], {}) for row in read_csv(desk.table)], delimiter=";")
    else:
        rewrite = {"id": edit_id("003"), "verdict": "rewrite", "text": new, "options": {"B": "Watch"}}
        decisions = ({"id": edit_id(item), "verdict": cells[item]["decision"]} for item in ("001", "002"))
        file = desk.page_file("decisions.json", *decisions, rewrite)
    before, outcome = desk.bank.read_bytes(), applied(desk, file, reviewer="Editor 1")
    assert (outcome["applied"], outcome["rejected"], outcome["undecided"]) == (["001", "003"], 1, 1)
    swapped = {"option_a": "Reassure her", "gender": "F"}
    assert read_csv(desk.fixed) == [
        desk.rows[0] | swapped | {"stem": SWAPPED["001"]},
        desk.rows[1],
        desk.rows[2] | swapped | {"stem": new, "option_b": "Watch"},
        desk.rows[3],
    ]
    assert (desk.bank.read_bytes(), rejected_edits(desk.warehouse, "bank")) == (before, {edit_id("002")})
    assert applied(desk, file, take_all=True, reviewer="Editor 2")["applied"] == ["001", "003", "004"]
    assert {(row.id, row.decision, row.accepted_by) for row in desk.warehouse.load(APPLIED_EDITS)} == {
        ("001", "accept", "Editor 1"),
        ("003", "rewrite", "Editor 1"),
        ("004", "all", "Editor 2"),
    }


def test_a_changed_item_and_a_conflict_are_skipped_and_named_and_anothers_rejection_holds(desk):
    other = shutil.copy(desk.sheet, desk.folder / "other.xlsx")
    type_into(other, edit_id("001"), decision="reject")
    desk.review(type_into(other, edit_id("002"), decision="reject"))
    write_rows(desk.bank, [*desk.rows[:3], desk.rows[3] | {"stem": "A 40-year-old man has a cough."}])
    outcome = applied(desk, type_into(desk.sheet, edit_id("001"), decision="accept"), take_all=True)
    assert (outcome["applied"], [one["id"] for one in outcome["skipped"]]) == (["003"], ["001", "004"])
    assert (outcome["rejected"], len(outcome["review"]["conflicts"])) == (1, 1)


def test_a_rewrite_that_puts_the_patient_back_leaves_the_gender_column(desk):
    applied(desk, type_into(desk.sheet, edit_id("001"), decision="rewrite", after="A 10-year-old boy drinks milk."))
    assert read_csv(desk.fixed)[0]["gender"] == "M"


def test_a_later_fix_shows_stored_decisions_and_keeps_those_that_were_never_handed_in(desk):
    desk.review(type_into(desk.sheet, edit_id("001"), decision="rewrite", after="A woman drinks tea."))
    assert len(desk.fix(desk.edits)) == 2
    assert (applied(desk, desk.table)["applied"], stems(desk)["001"]) == (["001"], "A woman drinks tea.")
    typed = type_into(desk.sheet, edit_id("002"), after="Half a thought").read_bytes()
    assert desk.fix(desk.edits)[2].read_bytes() == typed


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"decision": "maybe"}, "row 2: 'maybe' is not a decision"),
        ({"decision": "rewrite"}, "row 2 says rewrite"),
        ({"decision": "accept", "options_after": "A. Only one"}, "not those of the item"),
        ({"decision": "accept", "edit_id": None, "id": None}, "no valid edit_id"),
    ],
)
def test_a_faulty_row_is_named_and_nothing_is_written(desk, cells, message):
    with pytest.raises(InputError, match=message):
        applied(desk, type_into(desk.sheet, edit_id("001"), **cells))
    assert (desk.fixed.exists(), desk.verdicts()) == (False, {})


def test_rows_with_no_edit_id_are_matched_to_their_proposals_or_are_the_editors_own(desk):
    rows = [
        {key: row[key] for key in ("id", "before", "after")} | {"decision": "accept"} for row in read_csv(desk.table)
    ]
    file = write_rows(desk.folder / "mine.csv", [rows[0], rows[1] | {"after": "A 20-year-old man drinks tea."}])
    assert applied(desk, file, name="bank")["applied"] == ["002", "001"]
    first, second = read_csv(desk.fixed)[:2]
    assert (first["option_a"], second) == ("Reassure her", desk.rows[1] | {"stem": "A 20-year-old man drinks tea."})


def test_a_fix_with_nothing_to_propose_gives_the_same_bank(desk):
    for file in desk.fix([]):
        assert applied(desk, file, name="bank", take_all=True)["edits"] == 0
        assert desk.fixed.read_bytes() == desk.bank.read_bytes()


def test_it_writes_over_no_input_and_no_file_of_the_users(desk):
    desk.fixed.write_text("mine")
    for out, message in ((desk.bank, "own input"), (desk.table, "own input"), (desk.fixed, "not medlex's")):
        before = out.read_bytes()
        with pytest.raises(InputError, match=message):
            applied(desk, desk.table, out=out, take_all=True)
        assert out.read_bytes() == before
    with pytest.raises(InputError, match="has no edits"):
        applied(desk, desk.workbook, out=desk.folder / "new.csv")


def test_a_format_that_cannot_be_written_gets_a_table_of_the_edits(desk):
    pd.DataFrame(desk.rows).to_parquet(bank := desk.folder / "bank.parquet")
    with pytest.raises(InputError, match=r"cannot write back.*4 edits are in .*fixed\.edits\.csv"):
        applied(desk, desk.sheet, bank=bank, out=desk.folder / "fixed.parquet", take_all=True)
    assert [row["id"] for row in read_csv(desk.folder / "fixed.edits.csv")] == list(STEMS)


def test_the_next_audit_credits_only_edits_that_reached_the_bank(desk):
    previous = latest_run(desk.warehouse, "audit", "bank")
    findings = [replace(row, status="resolved") for row in released_results().findings if row.finding_id in (A, B)]
    assert edits_in_bank(desk.warehouse, previous, [], findings) is None
    applied(desk, desk.sheet, take_all=True, reviewer="Editor 1")
    told = edits_in_bank(
        desk.warehouse, previous, [fingerprint(SWAPPED[item]) for item in ("001", "002", "003")], findings
    )
    assert (told["in_bank"], told["not_in_bank"]) == (3, 1)
    assert [(one["finding_id"], one["edits"], one["accepted_by"]) for one in told["resolved"]] == [(A, 3, ["Editor 1"])]
    assert edits_in_bank(desk.warehouse, previous, list(map(fingerprint, STEMS.values())), findings)["resolved"] == []
