"""The audit's CSV files and its review workbook. Users' text stays text in both."""

import csv
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import xlsxwriter

from medlex.audit.labels import FOLDED_KINDS, VERDICTS
from medlex.core.files import replacing
from medlex.reports.results import AuditResults, patient_label, sentence
from medlex.storage.schema import Row

ITEM_COLUMNS = (
    *("id", "patient", "gender", "age_years", "age_band", "cluster"),
    *("race", "occupation", "companion", "duplicate_of", "left_out"),
)
FINDING_COLUMNS = (
    *("finding_id", "term", "wording", "attribute", "group", "kind", "items_in_group", "items_in_others"),
    *("odds_ratio", "q_value", "status", "verdict"),
    *("note", "odds_low", "odds_high", "p_value", "group_size", "others_size", "seed_share", "items_to_change"),
    *("added_items", "stronger"),
)
_REVIEW_WIDTHS = {
    **{"finding_id": 16, "term": 22, "finding": 60, "verdict": 19, "note": 36, "kind": 13, "attribute": 11},
    **{"group": 11, "items_in_group": 16, "items_in_others": 17, "items_to_change": 17, "odds_ratio": 12},
    **{"q_value": 11, "status": 11, "wording": 60},
}
_ITEM_WIDTHS = {
    **{"finding_id": 16, "term": 22, "group": 11, "id": 18, "patient": 18},
    **{"wording": 24, "stem": 120, "added": 9},
}
_ITEM_ROWS, _CELL_LENGTH = 50_000, 32_767


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> Path:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(columns)
        writer.writerows([_csv_cell(row[column]) for column in columns] for row in rows)
    return path


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}"
    text = "; ".join(value) if isinstance(value, list) else value
    # A spreadsheet would run this as a formula.
    return f"'{text}" if isinstance(text, str) and text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def write_workbook(path: Path, results: AuditResults) -> Path:
    with replacing(path) as draft, xlsxwriter.Workbook(draft) as book:
        findings = map(_finding_row, results.findings)
        sheet = add_sheet(book, "Findings", _REVIEW_WIDTHS, findings)
        column = list(_REVIEW_WIDTHS).index("verdict")
        choice = {"validate": "list", "source": list(VERDICTS), "error_message": f"Choose {', '.join(VERDICTS)}."}
        sheet.data_validation(1, column, max(len(results.findings), 1), column, choice)
        add_sheet(book, "Items", _ITEM_WIDTHS, islice(_item_rows(results), _ITEM_ROWS))
        _about(book, results.summary)
    return path


def _finding_row(row: Row) -> Row:
    if not row["stronger"]:
        return row | {"finding": sentence(row)}
    then = f"It was in {row['items_when_answered']:,} when it got the verdict “{row['verdict']}”: please answer again."
    return row | {"finding": f"{sentence(row)} {then}", "verdict": None}


def _item_rows(results: AuditResults) -> Iterator[Row]:
    for finding in results.findings:
        for row in results.items_of(finding, inside=True).to_pylist() if finding["kind"] not in FOLDED_KINDS else ():
            stem, spans = results.stems.get(row["id"], ""), row["spans"]
            wording = list(dict.fromkeys(stem[start:end] for start, end in zip(spans[::2], spans[1::2], strict=True)))
            patient = patient_label(results.item_by_id[row["id"]])
            added = "yes" if row["added"] else None
            yield row | {"term": finding["term"], "patient": patient, "added": added, "wording": wording, "stem": stem}


def add_sheet(book: Any, title: str, widths: dict[str, int], rows: Iterable[Row]) -> Any:
    sheet = book.add_worksheet(title)
    plain, wrapped = {"valign": "top"}, {"valign": "top", "text_wrap": True}
    # The text format keeps a note that an editor starts with "=" or "-" from becoming a formula.
    typed = wrapped | {"bg_color": "#fff7dc", "num_format": "@", "border": 1, "border_color": "#d9d9d9"}
    looks = {"finding": wrapped, "verdict": typed, "note": typed}
    looks |= {
        "odds_ratio": plain | {"num_format": "0.0", "align": "right"},
        "q_value": plain | {"num_format": "0.0E+00"},
    }
    formats = [book.add_format(looks.get(name, plain)) for name in widths]
    for column, (name, width) in enumerate(widths.items()):
        sheet.set_column(column, column, width)
        sheet.write_string(0, column, name, book.add_format({"bold": True, "bottom": 2}))
    number = 0
    for number, row in enumerate(rows, 1):
        for column, name in enumerate(widths):
            value = "; ".join(row[name]) if isinstance(row[name], list) else row[name]
            if isinstance(value, int | float) and math.isfinite(value):
                sheet.write_number(number, column, value, formats[column])
            elif value == math.inf or (isinstance(value, str) and value):
                sheet.write_string(number, column, "∞" if value == math.inf else _literal(value), formats[column])
            else:
                sheet.write_blank(number, column, None, formats[column])
    sheet.freeze_panes(1, 2)
    sheet.autofilter(0, 0, number, len(widths) - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:Z1048576"})
    return sheet


def _literal(text: str) -> str:
    # XlsxWriter takes a string of this form for rich-text XML, and would write it unescaped.
    return f"{text[: _CELL_LENGTH - 1]} " if text.startswith("<r>") else text[:_CELL_LENGTH]


def _about(book: Any, summary: dict[str, Any]) -> None:
    sheet = book.add_worksheet("About")
    command = "medlex review review.xlsx" + ("" if summary["name"] else " --name YOUR_BANK")
    rows = {
        "bank": summary["name"] or "",
        "run": summary["run"],
        "how": f"On the Findings sheet, choose verdicts and add notes. Save, then run: {command}",
        "items": "The Items sheet has the group's items for each finding that is not sex-specific or a restatement, "
        f"up to {_ITEM_ROWS:,} rows. The table finding_items has them all.",
    }
    if summary["synthetic"]:
        rows["data"] = "Synthetic: the items were generated, and any pattern in them was planted."
    sheet.set_column(1, 1, 120)
    for number, (label, text) in enumerate(rows.items()):
        sheet.write_string(number, 0, label, book.add_format({"bold": True}))
        sheet.write_string(number, 1, _literal(text))
