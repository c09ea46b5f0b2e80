"""This builds the workbook in which editors answer an audit's findings, flags and enemy pairs."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from medlex.audit.enemies.report import ENEMY_ROWS, add_enemy_sheet
from medlex.audit.findings.sections import is_shown, section
from medlex.audit.findings.tables import Finding
from medlex.audit.flags.report import ANSWER_COLUMNS, FLAG_ROWS, add_balance_sheet, add_flag_sheets
from medlex.audit.report.results import AuditResults, sentence
from medlex.inputs.sheets.seals import REVIEWER
from medlex.inputs.sheets.writing import AnswerBook

_REVIEW_WIDTHS = {
    **{"finding_id": 16, "term": 22, "finding": 60, "verdict": 19, "note": 36, "kind": 13, "attribute": 11},
    **{"group": 11, "items_in_group": 16, "items_in_others": 17, "items_to_change": 17, "odds_ratio": 12},
    **{"q_value": 11, "status": 11, "wording": 60, "section": 13},
}
_ITEM_WIDTHS = {
    **{"finding_id": 16, "term": 22, "group": 11, "id": 18, "patient": 18},
    **{"wording": 24, "stem": 120, "added": 9},
}
_ITEM_ROWS = 50_000


def review_book(results: AuditResults) -> AnswerBook:
    book = AnswerBook()
    book.add_sheet("Findings", _REVIEW_WIDTHS, map(_finding_row, results.findings), ANSWER_COLUMNS, wrapped=["finding"])
    book.add_sheet("Items", _ITEM_WIDTHS, islice(_item_rows(results), _ITEM_ROWS))
    add_flag_sheets(book, results.flags, results.listed_flags, results.stems, results.verdicts)
    if results.enemies:
        add_enemy_sheet(book, results.enemies, results.texts)
    add_balance_sheet(book, results.balance)
    book.add_about(_about(results))
    return book


def _finding_row(row: Finding) -> dict[str, Any]:
    cells = vars(row) | {"finding": sentence(row), "section": section(row)}
    if not row.stronger:
        return cells
    then = f"It was in {row.items_when_answered:,} when it got the verdict “{row.verdict}”: please answer again."
    return cells | {"finding": f"{sentence(row)} {then}", "verdict": None}


def _item_rows(results: AuditResults) -> Iterator[dict[str, Any]]:
    for finding in results.findings:
        for row in results.items_of(finding, inside=True).to_pylist() if is_shown(finding) else ():
            stem, spans = results.stems.get(row["id"], ""), row["spans"]
            wording = list(dict.fromkeys(stem[start:end] for start, end in zip(spans[::2], spans[1::2], strict=True)))
            patient = results.patient_labels[row["id"]]
            added = "yes" if row["added"] else None
            yield row | {"term": finding.term, "patient": patient, "added": added, "wording": wording, "stem": stem}


def _about(results: AuditResults) -> dict[str, str]:
    summary = results.summary
    command = "medlex review review.xlsx" + ("" if summary["name"] else " --name YOUR_BANK")
    rows = {
        "bank": summary["name"] or "",
        "run": summary["run"],
        REVIEWER: "",
        "how": f"Choose verdicts and add notes in the yellow cells, and your name above. Save, then run: {command}",
        "items": "The Items sheet has the group's items for each finding that is not folded away or merged, "
        f"up to {_ITEM_ROWS:,} rows. The table finding_items has them all.",
        "flags": f"The Flags sheet has up to {FLAG_ROWS:,} flags, the open errors first. flags.csv has them all. "
        "A verdict on the Rules sheet holds for that rule's flags, now and later, unless a flag has its own.",
    }
    if results.enemies:
        rows["enemies"] = (
            f"The Enemies sheet has up to {ENEMY_ROWS:,} pairs, the open ones first. enemies.csv has them all. "
            "The verdicts ignore and clinically justified let a pair share a form, until either item is rewritten."
        )
    if summary["synthetic"]:
        rows["data"] = "Synthetic: the items were generated, and any pattern in them was planted."
    if results.is_redacted:
        rows["redacted"] = "Left out: stems, notes, the items of findings, and whatever else tells what an item says."
    return rows
