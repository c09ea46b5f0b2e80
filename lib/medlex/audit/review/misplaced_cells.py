"""This finds the rows of an answer sheet that hold cells of other rows, as happens when a column is sorted alone."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from medlex.core.errors import InputError
from medlex.inputs.sheets.reading import header_name
from medlex.inputs.sheets.seals import comparable, comparable_cell

_EXACT = ("id", "before")
"""These columns say which item a row is about. Any changed value in them is a fault."""
_NAMING = ("term", "finding", "attribute", "group", "rule", "reason")
"""These columns say what a row is about. Another row's value in them is a fault, and other typing is not."""
_ROWS_NAMED = 10
_DATE_LIKE = re.compile(r"(?:\d{1,4}|[a-z]{3,9})[-/.: ]?\d{1,4}(?:[-/.:]\d{1,4})?|\d{1,2}[- ][a-z]{3,9}", re.IGNORECASE)


@dataclass(frozen=True)
class IssuedRow:
    """This is what medlex wrote about one finding, flag, rule or edit.

    `cells` are by column. `changing` are cells that may have differed in the audit that wrote the file. `texts` has,
    for each column that an editor may rewrite, the texts that belong to this row. `stem` is that of a flag's item.
    """

    cells: Mapping[str, str]
    changing: Mapping[str, str] = field(default_factory=dict)
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    stem: str = ""


@dataclass(frozen=True)
class ReturnedRow:
    """This is a row as it was handed in, beside what was issued under its id."""

    where: str
    cells: Mapping[str, str]
    issued: IssuedRow


def require_rows_in_place(rows: Sequence[ReturnedRow], absent: Sequence[IssuedRow] = ()) -> None:
    """Refuse a table in which a row holds another row's cells. `absent` are the issued rows that it no longer has."""
    faults: dict[int, list[str]] = defaultdict(list)
    headers = {header_name(key): key for row in rows for key in (*row.issued.cells, *row.issued.changing)}
    rows = [replace(row, cells={headers.get(key, key): cell for key, cell in row.cells.items()}) for row in rows]
    for column in dict.fromkeys(column for row in rows for column in row.cells):
        for at in _misplaced(column, rows, absent):
            faults[at].append(column)
    if not faults:
        return
    first, *others = (rows[at].where for at in sorted(faults))
    numbers = [where.rpartition(" ")[2] for where in others[: _ROWS_NAMED - 1]]
    more = f" and {len(others) - len(numbers):,} more" if len(others) > len(numbers) else ""
    named = f"{first.replace(', row ', ', rows ')}, {', '.join(numbers)}{more}" if others else first
    columns = ", ".join(f"`{column}`" for column in dict.fromkeys(one for own in faults.values() for one in own))
    raise InputError(
        f"{named}: the cells under {columns} do not belong with the id that medlex gave the row. Some columns were "
        "sorted or moved without the rest, a cell was typed over, or a CSV file was saved in another encoding. "
        "Nothing was stored or written.",
        "Undo that, or type your answers into a new copy. An edit of your own needs a new row with no edit_id.",
    )


def is_same_id(cell: str, identity: str) -> bool:
    """Say whether the cell is this id, perhaps respelt by a spreadsheet that took it for a number."""
    if comparable(cell).removeprefix("'") == comparable(identity).removeprefix("'"):
        return True
    with suppress(ValueError):
        typed, number = float(cell.replace(",", ".")), float(identity)
        if "e" in cell.lower():  # A number with an exponent is rounded to the digits that it shows.
            digits = len(re.sub(r"\D", "", cell.lower().partition("e")[0]))
            return f"{typed:.{max(digits - 1, 0)}e}" == f"{number:.{max(digits - 1, 0)}e}"
        return f"{typed:.15g}" == f"{number:.15g}"
    return False


def _misplaced(column: str, rows: Sequence[ReturnedRow], absent: Sequence[IssuedRow]) -> Iterator[int]:
    if any(column in row.issued.texts for row in rows):
        yield from _moved_texts(column, rows, absent)
    elif column == "wording" and any(row.issued.stem for row in rows):
        yield from _moved_excerpts(rows)
    else:
        yield from _moved_cells(column, rows, absent)
        yield from _permuted_cells(column, rows)


def _moved_cells(column: str, rows: Sequence[ReturnedRow], absent: Sequence[IssuedRow]) -> Iterator[int]:
    """Yield the rows whose cell in this column is misplaced. An empty cell never is, so a column may be cleared."""
    issued = {at: row.issued.cells[column] for at, row in enumerate(rows) if column in row.issued.cells}
    typed = {at: rows[at].cells.get(column, "") for at in issued}
    is_same = is_same_id if column == "id" else lambda cell, text: _plain(cell) == _plain(text)
    changed = [at for at in issued if typed[at] != issued[at] and not is_same(typed[at], issued[at])]
    if not changed:
        return
    elsewhere = {_plain(issued[at]) for at in (issued if column in (*_EXACT, *_NAMING) else changed)}
    elsewhere |= {_plain(row.cells.get(column, "")) for row in absent}
    for at in changed:
        is_exact = column in _EXACT and not _became_a_date(typed[at], issued[at])
        if typed[at] and (is_exact or _plain(typed[at]) in elsewhere):
            yield at


def _became_a_date(cell: str, issued: str) -> bool:
    return not issued.isdigit() and all(_DATE_LIKE.fullmatch(text) for text in (cell, issued)) and _is_date(cell)


def _is_date(cell: str) -> bool:
    return bool(re.search(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|\d+[-/.]\d+[-/.]\d+", cell.lower()))


def _permuted_cells(column: str, rows: Sequence[ReturnedRow]) -> Iterator[int]:
    """Yield the misplaced rows of a column whose values change from one audit to the next.

    Such a column counts as misplaced only if it has exactly the known values, in another order.
    """
    pairs = {
        at: (_plain(row.cells.get(column, "")), _plain(row.issued.changing[column]))
        for at, row in enumerate(rows)
        if column in row.issued.changing
    }
    if sorted(typed for typed, _ in pairs.values()) == sorted(issued for _, issued in pairs.values()):
        yield from (at for at, (typed, issued) in pairs.items() if typed != issued)


def _moved_excerpts(rows: Sequence[ReturnedRow]) -> Iterator[int]:
    """Yield the rows of flags whose `wording` is from another row's item. It may include the words around it."""
    stems = "\n".join({comparable(row.issued.stem) for row in rows})
    flagged = {_plain(row.issued.cells.get("text", "")) for row in rows}
    for at, row in enumerate(rows):
        excerpt, own = _plain(row.cells.get("wording", "").strip("…")), _plain(row.issued.cells.get("text", ""))
        is_own = excerpt == own or (own in excerpt and excerpt in comparable(row.issued.stem))
        if excerpt and row.issued.stem and not is_own and (excerpt in flagged or excerpt in stems):
            yield at


def _moved_texts(column: str, rows: Sequence[ReturnedRow], absent: Sequence[IssuedRow]) -> Iterator[int]:
    """Yield the rows whose rewritten text is another row's, or is far more like another row's than like its own."""
    own = [[_plain(text) for text in row.issued.texts.get(column, ())] for row in rows]
    typed = {at: text for at, row in enumerate(rows) if (text := _plain(row.cells.get(column, ""))) and own[at]}
    typed = {at: text for at, text in typed.items() if text not in own[at]}
    if not typed:
        return
    # Many items have the same options, so those count as moved only from a row that no longer has them.
    others = {text for at in (range(len(rows)) if column == "after" else typed) for text in own[at]}
    others |= {_plain(text) for row in absent if column == "after" for text in row.texts.get(column, ())}
    words = {text: _words(text) for text in others}
    for at, text in typed.items():
        mine = _words(text)
        like_own = max(_likeness(mine, _words(one)) for one in own[at])
        enough = max(0.5, min(like_own + 0.25, (1 + like_own) / 2))
        if text in others or (like_own < 0.95 and any(_likeness(mine, one) > enough for one in words.values())):
            yield at


def _plain(cell: str) -> str:
    """Return a cell without what saving may change, and without the apostrophe that guards a cell of a CSV file."""
    return comparable_cell(cell.removeprefix("'"))


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared / max(len(one) + len(other) - shared, 1)
