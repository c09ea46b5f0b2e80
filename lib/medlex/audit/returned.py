"""Reading the review workbook after an editor has filled it in, sorted it, and saved it in any program."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from medlex.audit.labels import VERDICTS
from medlex.core.errors import InputError
from medlex.core.files import open_text, require_file
from medlex.sources.delimited import delimited_rows
from medlex.sources.files import local_file
from medlex.sources.records import as_text, column_name
from medlex.sources.rows import Reject
from medlex.sources.workbooks import open_workbook, sheet_rows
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
    return returned_from(path, _sheets(path))


def returned_from(path: Path | str, sheets: dict[str, list[list[str]]]) -> Returned:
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
    if path.suffix.lower() in (".csv", ".tsv", ".txt"):  # the sheet of findings, saved alone
        with open_text(path) as stream:
            return {path.stem: list(_delimited(stream, path))}
    with open_workbook(local_file(path), formulas=True) as sheets:
        # The sheet of items is long, and it has no verdicts.
        return {sheet.title.strip().lower(): list(sheet_rows(sheet)) for sheet in sheets if sheet.title != "Items"}


def _delimited(stream: Iterable[str], path: Path) -> Iterator[list[str]]:
    """The header and the rows, each at the number of its line."""
    number = 0
    for place, row in delimited_rows(stream, str(path), lambda cells: 2 * _is_header(cells)):
        if isinstance(row, Reject):
            raise row.error(place)
        if not number:
            number = 1
            yield list(row)
        yield from [[]] * ((place.line or 0) - number - 1)
        number = place.line or 0
        yield list(map(as_text, row.values()))


def _names(cells: list[str]) -> list[str]:
    return [column_name(cell).removesuffix("s") for cell in cells]


def _is_header(cells: list[str]) -> bool:
    return {"finding_id", "verdict"} <= set(_names(cells))


def _answers(path: Path | str, title: str, rows: list[list[str]]) -> Iterator[tuple[str, str, Row]]:
    header: list[str] = []
    for number, cells in enumerate(rows, 1):
        where = f"{path}, sheet '{title}', row {number}"
        if _is_header(cells):
            header = _names(cells)
            for name in ("finding_id", "verdict", "note"):
                if header.count(name) > 1 or f"{name}_2" in header:
                    raise InputError(f"{where} has two columns named {name}.", "Merge them, or rename one.")
            continue
        row = dict(zip(header, cells, strict=False))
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
