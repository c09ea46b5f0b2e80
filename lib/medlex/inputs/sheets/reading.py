"""Reading a sheet that medlex issued, after a person has filled it in, sorted it, and saved it as xlsx or CSV."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from medlex.core.errors import InputError
from medlex.core.files import require_file
from medlex.inputs.cells import as_text
from medlex.inputs.columns import column_name
from medlex.inputs.formats.delimited import read_delimited
from medlex.inputs.formats.files import local_file
from medlex.inputs.formats.workbooks import open_workbook, sheet_rows

Sheets = dict[str, list[list[str]]]
"""The rows of each sheet by its title. A file that is one table has the title ""."""


@dataclass(frozen=True)
class AnswerForm:
    """A kind of table of answers, whose header has one of the columns `identities` and one of `answers`.

    Any such row starts a new table.
    """

    identities: tuple[str, ...]
    answers: tuple[str, ...]

    def read(self, path: Path, encoding: str | None = None) -> Sheets:
        require_file(path)
        if path.suffix.lower() in (".csv", ".tsv", ".txt", ".gz"):
            return {"": list(_delimited(path, encoding, self._is_header))}
        with open_workbook(local_file(path), formulas=True) as sheets:
            return {sheet.title: list(sheet_rows(sheet, exact=True)) for sheet in sheets}

    def rows(self, source: Path | str, sheets: Sheets) -> Iterator[tuple[str, dict[str, str]]]:
        """Yield the place of each row under a header, and its cells by column."""
        for title, rows in sheets.items():
            header: list[str] = []
            for number, cells in enumerate(rows, 1):
                where = f"{source}, sheet '{title}', row {number}" if title else f"{source}, row {number}"
                if self._is_header(cells):
                    header = _names(cells)
                    for name in (*self.identities, *self.answers, "note"):
                        if header.count(name) > 1 or f"{name}_2" in header:
                            raise InputError(f"{where} has two columns named {name}.", "Merge them, or rename one.")
                elif header:
                    yield where, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))

    def _is_header(self, cells: list[str]) -> bool:
        names = set(_names(cells))
        return not names.isdisjoint(self.identities) and not names.isdisjoint(self.answers)


@lru_cache(maxsize=1024)
def header_name(header: str) -> str:
    """Return the name under which a row has this column, so that `Notes` and `note` are the same."""
    return column_name(header).removesuffix("s")


def _names(cells: list[str]) -> list[str]:
    return list(map(header_name, cells))


def _delimited(path: Path, encoding: str | None, is_header: Callable[[list[str]], bool]) -> Iterator[list[str]]:
    """Yield a CSV file's header and rows, with empty rows between so that each has its number in a spreadsheet."""
    lines_read = 0
    for place, row in read_delimited(path, lambda cells: 2 * is_header(cells), encoding):
        if not lines_read:
            lines_read = 1
            yield list(row)
        yield from [[]] * ((place.line or 0) - lines_read - 1)
        lines_read = (place.line or 0) + sum(str(cell).count("\n") for cell in row.values())
        yield list(map(as_text, row.values()))
