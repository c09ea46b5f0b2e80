"""Writing CSV files and the sheets of a workbook. Users' text stays text in both."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from medlex.core.files import replacing
from medlex.storage.schema import Row

_CELL_LENGTH = 32_767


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
                sheet.write_string(number, column, "∞" if value == math.inf else literal(value), formats[column])
            else:
                sheet.write_blank(number, column, None, formats[column])
    sheet.freeze_panes(1, 2)
    sheet.autofilter(0, 0, number, len(widths) - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:Z1048576"})
    return sheet


def literal(text: str) -> str:
    # XlsxWriter takes a string of this form for rich-text XML, and would write it unescaped.
    return f"{text[: _CELL_LENGTH - 1]} " if text.startswith("<r>") else text[:_CELL_LENGTH]
