"""Finding what was typed into a workbook outside its answer cells.

A workbook that medlex issues has a hidden sheet with a checksum of each column. Sorting rows, moving columns and saving
from another program leave a checksum as it was. Typing does not.
"""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path

from medlex.inputs.columns import column_name
from medlex.inputs.sheets.reading import Sheets, header_name

SEAL_SHEET, ABOUT_SHEET, REVIEWER = "medlex", "About", "reviewer"
_COPY, _COLUMN, _ANSWERS = "copy", "checksum", "answers"
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ufffe\uffff]")
_ADDED_PARTS = re.compile(r"xl/(comments|threadedComments|drawings/drawing)")
_ROWS_ABOVE_HEADER = 10


@dataclass(frozen=True)
class Seal:
    """The hidden sheet of an issued workbook. `answer_columns` has the sheet and header of each column to type into."""

    copy_id: str
    checksums: set[str]
    answer_columns: set[tuple[str, str]]

    def rows(self) -> list[tuple[str, ...]]:
        checksums = [(_COLUMN, one) for one in sorted(self.checksums)]
        return [(_COPY, self.copy_id), *checksums, *((_ANSWERS, *one) for one in sorted(self.answer_columns))]


@dataclass(frozen=True)
class LastSave:
    """Who last saved a file, and when. `by_medlex` says that no other program has saved it."""

    person: str | None
    at: datetime
    by_medlex: bool = False


def comparable(text: str) -> str:
    """Return the text without what a spreadsheet may change on saving: line ends, spaces and control characters."""
    if not text.isprintable() or "_x" in text:
        text = _CONTROL.sub(" ", _ESCAPE.sub(" ", text))
    return " ".join(text.split())


def comparable_cell(cell: str) -> str:
    """Return a cell as `comparable` does, with a number cut to six digits, since programs keep different lengths."""
    text = comparable(cell)
    if text[-1:].isdigit():
        with suppress(ValueError):
            return f"{float(format(float(text), '.15g')):.6g}"  # a workbook keeps 15
    return text


def checksum(cells: Iterable[object]) -> str:
    """Return a checksum of a column's cells that does not depend on their order."""
    total = 0
    for cell, times in Counter(map(str, cells)).items():
        total += times * zlib.crc32(comparable_cell(cell).encode(errors="replace"))
    return f"c{total:x}"


def read_seal(sheets: Sheets) -> Seal | None:
    rows = [row for row in sheets.get(SEAL_SHEET, []) if len(row) > 1]
    if not (copy_id := next((row[1] for row in rows if row[0] == _COPY), None)):
        return None
    answer_columns = {(row[1], row[2]) for row in rows if row[0] == _ANSWERS and len(row) > 2}
    return Seal(copy_id, {row[1] for row in rows if row[0] == _COLUMN}, answer_columns)


def other_typed_cells(path: Path, sheets: Sheets, added_rows: Sequence[Mapping[str, str]] = ()) -> list[str]:
    """Return the places where a workbook differs from the one issued, answers aside. Without a seal there are none.

    `added_rows` are rows that the editor added for edits of their own. Their `id` and `before` cells are expected.
    """
    from openpyxl.utils import get_column_letter

    places = []
    if seal := read_seal(sheets):
        for title, rows in sheets.items():
            cells = [[row[0], "", *row[2:]] if title == ABOUT_SHEET and row[:1] == [REVIEWER] else row for row in rows]
            letters = [
                get_column_letter(number)
                for number, column in enumerate(zip_longest(*cells, fillvalue=""), 1)
                if any(column) and not _is_issued(seal, title, column, added_rows)
            ]
            if letters and title != SEAL_SHEET:
                places.append(f"sheet '{title}', column{'s' * (len(letters) > 1)} {', '.join(letters)}")
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            added = (name for name in archive.namelist() if _ADDED_PARTS.match(name))
            # Some programs save an empty drawing for every sheet.
            if any("drawing" not in name or b"Anchor" in archive.read(name) for name in added):
                places.append("comments or drawings on its cells")
    return places


def _is_issued(seal: Seal, title: str, column: tuple[str, ...], added_rows: Sequence[Mapping[str, str]]) -> bool:
    headers = {(title, column_name(cell)) for cell in column[:_ROWS_ABOVE_HEADER]}
    if not headers.isdisjoint(seal.answer_columns) or checksum(column) in seal.checksums:
        return True
    cells = Counter(column)
    for name in set(map(header_name, column[:_ROWS_ABOVE_HEADER])):
        # An added row often starts as a copy of another, whose cells are not typing either.
        added = (row[name] for row in added_rows if name in row)
        cells.subtract([cell for cell in added if name in ("id", "before") or cells[cell] > 1])
    return checksum(cells.elements()) in seal.checksums


def saved_by(path: Path) -> LastSave:
    """Read who last saved a workbook, and when, from its properties. Of any other file only the time is known."""
    from openpyxl.packaging.core import DocumentProperties
    from openpyxl.xml.functions import fromstring

    with suppress(zipfile.BadZipFile, KeyError, SyntaxError, TypeError, ValueError), zipfile.ZipFile(path) as archive:
        properties = DocumentProperties.from_tree(fromstring(archive.read("docProps/core.xml")))
        # XlsxWriter gives every member the same fixed date, and sets both times at once.
        untouched = properties.created == properties.modified and archive.infolist()[0].date_time[0] == 1980
        return LastSave(properties.lastModifiedBy or None, properties.modified.replace(tzinfo=UTC), untouched)
    return LastSave(None, datetime.fromtimestamp(path.stat().st_mtime, UTC))
