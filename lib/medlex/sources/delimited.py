"""CSV as people save it: any usual separator, a title above the header, empty rows."""

import csv
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from medlex.core.errors import InputError
from medlex.core.files import open_text

HeaderScore = Callable[[list[str]], int]

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 50


def read_delimited(
    path: Path, label: str, score: HeaderScore, encoding: str | None = None
) -> Iterator[tuple[str, dict[str, str]]]:
    """Stream (where, row). `score` says how many of the wanted columns a row of cells names."""
    csv.field_size_limit(2**31 - 1)
    with open_text(path, encoding) as stream:
        head = list(islice(stream, _LINES_ABOVE_HEADER))
        start, separator = _find_header(head, score)
        reader = csv.reader(chain(head[start:], stream), delimiter=separator, skipinitialspace=True, strict=True)
        line = start + 1
        try:
            header = [cell.strip() for cell in next(reader, [])]
            names = _distinct(header, label)
            line = start + reader.line_num + 1
            width = 0
            for cells in reader:
                where, line = f"{label} line {line}", start + reader.line_num + 1
                if "".join(cells[len(names) :]).strip():
                    raise InputError(
                        f"{where} has {len(cells)} cells, and the header has {len(names)}.",
                        f"Put double quotes around text that contains {separator!r}.",
                    )
                if 0 < len(cells) < len(names) == width + len(cells) - 1 and " " in cells[0].strip():
                    raise InputError(
                        f"{where} has too few cells, and seems to go on from the line above.",
                        "Put double quotes around text that has a line break, or remove the line.",
                    )
                width = len(cells)
                if "".join(cells).strip() and [cell.strip() for cell in cells] != header:
                    yield where, dict(zip(names, chain(cells, [""] * len(names)), strict=False))
        except csv.Error as error:
            raise InputError(
                f"The row at {label} line {line} has a quote that is not closed, or is not doubled.",
                'Write each " within a quoted cell as "".',
            ) from error


def _find_header(lines: list[str], score: HeaderScore) -> tuple[int, str]:
    """The line and separator that name the most columns; failing that, the first line that has a separator."""

    def cells_of(line: str, separator: str) -> list[str]:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), []) if cell.strip()]

    rows = {separator: [cells_of(line, separator) for line in lines] for separator in _SEPARATORS}

    def rank(place: tuple[int, str]) -> tuple[int, int, int, int]:
        number, separator = place
        cells = rows[separator][number]
        # A row of data can hold a column's usual name, such as the type "Article". A title is seldom as wide as it.
        is_data = any(cell.isdigit() or len(cell.split()) > 4 for cell in cells) and any(
            len(above) >= len(cells) for above in rows[separator][:number]
        )
        return 0 if is_data and score(cells) < 2 else score(cells), min(len(cells), 2), -number, len(cells)

    places = [(number, separator) for number in range(len(lines)) for separator in _SEPARATORS]
    return max(places, key=rank, default=(0, ","))


def _distinct(header: list[str], label: str) -> list[str]:
    names = [cell or f"column {number}" for number, cell in enumerate(header, 1)]
    if len(set(names)) < len(names):
        raise InputError(f"The header of {label} has the same name twice.", "Rename or remove one column.")
    return names
