"""Reading the review workbook after an editor has filled it in, sorted it, and saved it in any program."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import openpyxl

from medlex.audit.labels import VERDICTS
from medlex.core.errors import InputError
from medlex.core.files import require_file
from medlex.sources.records import as_text, column_name
from medlex.storage.schema import Row

_FINDING_ID = re.compile(r"f[0-9a-f]{12}", re.IGNORECASE)
_SPELLINGS = {column_name(verdict): verdict for verdict in VERDICTS} | {"justified": VERDICTS[1]}


@dataclass(frozen=True)
class Returned:
    """`answers` has each finding's verdict and note, None where the cell is blank."""

    name: str | None
    run: str | None
    answers: dict[str, Row]


def read_returned(path: Path) -> Returned:
    sheets = _sheets(path)
    about = {column_name(row[0]): row[1] for row in sheets.get("about", []) if len(row) > 1}
    answers: dict[str, Row] = {}
    for where, identity, answer in (found for title, rows in sheets.items() for found in _answers(path, title, rows)):
        earlier = answers.setdefault(identity, answer)
        for key, value in answer.items():
            if value and earlier.get(key) not in (None, value):
                raise InputError(f"{where} gives {identity} a second, different {key}.", "Keep one of its rows.")
            earlier[key] = earlier.get(key) or value
    if not answers and not about.get("run"):  # an audit with no findings issues a workbook with no rows
        raise InputError(
            f"{path} has no rows under the columns finding_id and verdict.", "Use the review.xlsx that an audit wrote."
        )
    return Returned(about.get("bank") or None, about.get("run") or None, answers)


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    require_file(path)
    try:
        with path.open("rb") as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and drop-downs, which are not read
            book = openpyxl.load_workbook(stream, read_only=True)
            sheets = {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs record a wrong size
                if sheet.title != "Items":  # long, and it has no verdicts
                    sheets[sheet.title.lower()] = [list(map(as_text, row)) for row in sheet.iter_rows(values_only=True)]
            return sheets
    except (BadZipFile, KeyError, OSError, ParseError) as error:
        raise InputError(f"{path} is not an xlsx workbook.", "Save it as Excel (.xlsx), with no password.") from error


def _answers(path: Path, title: str, rows: list[list[str]]) -> Iterator[tuple[str, str, Row]]:
    header: list[str] = []
    for number, cells in enumerate(rows, 1):
        if not header:
            names = [column_name(cell).removesuffix("s") for cell in cells]
            header = names if {"finding_id", "verdict"} <= set(names) else []
            continue
        row, where = dict(zip(header, cells, strict=False)), f"{path}, sheet '{title}', row {number}"
        identity, typed = row.get("finding_id", ""), row.get("verdict", "")
        if not _FINDING_ID.fullmatch(identity):
            if typed or row.get("note"):
                raise InputError(
                    f"{where} has an answer but no valid finding_id.", "Restore that cell, or clear the row."
                )
            continue
        if typed and column_name(typed) not in _SPELLINGS:
            raise InputError(f"{where}: '{typed[:30]}' is not a verdict.", f"Use one of: {', '.join(VERDICTS)}.")
        note = {"note": row.get("note") or None} if "note" in header else {}
        yield where, identity.capitalize(), {"verdict": _SPELLINGS[column_name(typed)] if typed else None, **note}
