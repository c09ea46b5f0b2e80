"""What CSV files and spreadsheets share: finding the header under a title, and naming the cells below it."""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat, zip_longest

from medlex.core.errors import InputError
from medlex.inputs.columns import Layout
from medlex.inputs.rows import Place

# How many of the wanted columns a row of cells names.
HeaderScore = Callable[[list[str]], int]

ROWS_ABOVE_HEADER = 50
_ID = re.compile(r"[\w.-]{0,40}\d[\w.-]{0,40}")


def filled(cells: Iterable[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def header_rank(rows: Sequence[list[str]], number: int, score: HeaderScore) -> tuple[int, int, int, int]:
    """Highest for the row that names the most columns; failing that, for the first with more than one cell."""
    cells = rows[number]
    # A row of data can hold a column's usual name, such as the type "Article". A title is seldom as wide as it.
    is_data = any(cell.isdigit() or len(cell.split()) > 4 for cell in cells) and any(
        len(above) >= len(cells) for above in rows[:number]
    )
    named = score(cells)
    return 0 if is_data and named < 2 else named, min(len(cells), 2), -number if cells else -len(rows), len(cells)


def guess_header(rows: Sequence[Sequence[str]], layout: Layout) -> list[str] | None:
    """Names for the columns of a table that has no header, if its first rows leave no doubt.

    Those shapes are a text, perhaps after an id, and in a bank also that with two or more options and then the key.
    """
    table = [[cell.strip() for cell in row] for row in rows if filled(row)]
    if not table or layout.settings.text_column:
        return None
    columns = list(zip_longest(*table, fillvalue=""))
    while not any(columns[-1]):
        columns.pop()
    has_ids = len(columns) > 1 and all(_ID.fullmatch(cell) for cell in columns[0])
    names, (text, *rest) = ["id", "text"] if has_ids else ["text"], columns[has_ids:]
    is_prose = [len(cell.split()) > 4 for cell in text]
    if not is_prose[0] or 2 * sum(is_prose) <= len(text):
        return None
    if not rest:
        return names if text[0].endswith((".", "?", ":")) else None
    if layout.kind != "items" or not 3 <= len(rest) <= 11 or not all(map(all, rest[:2])):
        return None
    labels = string.ascii_uppercase[: len(rest) - 1]
    keys = {*labels, *map(str, range(len(rest)))}
    ends_in_key = all(key.upper() in keys or (key and key in options) for *options, key in zip(*rest, strict=True))
    return [*names, *labels, "answer"] if ends_in_key else None


class Header:
    def __init__(self, cells: Iterable[str], place: Place, score: HeaderScore) -> None:
        self._cells = [cell.strip() for cell in cells]
        self.names: list[str] = []
        seen: Counter[str] = Counter()
        for number, cell in enumerate(self._cells, 1):
            seen[cell.lower()] += 1
            if cell and seen[cell.lower()] > 1:
                if score([cell]):
                    raise InputError(f"The header at {place} has '{cell}' twice.", "Rename or remove one column.")
                cell = f"{cell} ({seen[cell.lower()]})"
            self.names.append(cell or f"column {number}")

    def row(self, cells: Sequence[str]) -> dict[str, str] | None:
        """None for an empty row, and for the header again, as where exports were joined end to end."""
        stripped = [cell.strip() for cell in cells]
        if not any(stripped) or stripped[: len(self._cells)] == self._cells:
            return None
        return dict(zip(self.names, chain(cells, repeat("")), strict=False))
