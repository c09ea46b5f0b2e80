"""This reads analogy questions and rated pairs, whichever separator their files were saved with."""

import csv
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import dropwhile, groupby, takewhile
from pathlib import Path

from medlex.core.errors import InputError
from medlex.core.files import open_text
from medlex.embed.evaluate.analogies import Analogy
from medlex.embed.evaluate.similarity import RatedPair

_SEPARATORS = ("\t", ";", "|", ",")
_MARKER = re.compile(r'[\s"]*([#:]+ ?)')
_QUOTED_CELL = re.compile(r'(^|[\t;|,])"([^"]|"")*"(?=$|[\t;|,])')
_MOST_LINES_IN_A_ROW = 10
MOST_TITLE_ROWS = 10


@dataclass(frozen=True)
class FileRow:
    """This is a line that is not empty, without the empty cells that a spreadsheet pads it with."""

    line: int
    cells: list[str]
    marker: str
    """A heading or a comment starts with this: `#` or `:`, once or more, and any space after that."""
    text: str
    """This is all that follows the marker."""

    @property
    def names(self) -> list[str]:
        """Return the cells as column names, in lower case and with only their letters and digits."""
        return [re.sub(r"[\W_]", "", cell.lower()) for cell in self.cells]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(path: Path, encoding: str, fits: Callable[[list[str]], bool]) -> list[FileRow]:
    """Split a file by the separator that gives the most rows that fit. Spaces are tried last, since terms hold them."""
    with open_text(path, encoding) as stream:
        lines = [(number, line.rstrip()) for number, line in enumerate(stream, 1) if re.search(r"\w", line)]
    lines = list(_whole_rows(lines))
    sample = [line for _, line in lines[:500] if not _MARKER.match(line)]
    marks = [mark for mark in _SEPARATORS if 2 * sum(mark in line for line in sample) >= len(sample)]
    fitting = {mark: sum(fits(_cells(line, mark)) for line in sample) for mark in marks}
    separator = max(marks, key=fitting.__getitem__, default=" ")
    if not fitting.get(separator) and any(fits(_cells(line, " ")) for line in sample) and separator in "\t,":
        # The file mixes tabs and spaces, or has spaces with decimal commas.
        separator = " " if separator == "\t" or all(line.count(",") <= 1 for line in sample) else separator
    return [_row(number, line, separator) for number, line in lines]


def _whole_rows(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Join the lines of a row in which a quoted cell holds line breaks."""
    at = 0
    while at < len(lines):
        (number, row), taken = lines[at], 1
        if row.count('"') % 2:
            following = [line for _, line in lines[at + 1 : at + _MOST_LINES_IN_A_ROW]]
            more = next((count for count, line in enumerate(following, 1) if line.count('"') % 2), 0)
            joined = " ".join([row, *following[:more]])
            if '"' not in _QUOTED_CELL.sub("", joined):
                row, taken = joined, 1 + more
        yield number, row
        at += taken


def _row(number: int, line: str, separator: str) -> FileRow:
    marked = _MARKER.match(line)
    text = line[marked.end() if marked else 0 :].strip(' \t",;|')
    return FileRow(number, _cells(line, separator), marked[1] if marked else "", text)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    try:
        split = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=separator == "\t"))
    except csv.Error:  # The line's quotation marks are part of a sentence.
        split = line.split(separator)
    cells = [" ".join(cell.split()) for cell in split]
    while cells and not cells[-1]:
        cells.pop()
    return cells


_RATING = re.compile(r"[-+]?(\d{1,99}[.,]?\d*|[.,]\d+)([eE](-\d+|\+?\d{1,2}))?")
_ENDS_IN_A_RATING = re.compile(r".*\w.*([\t,;|] *[-+]?\d+| [-+]?\d*\.\d+)")
# These are the names of the two terms' columns, the likelier first. BIOSSES calls its raters a and b.
_SIDES = [
    tuple(re.compile(pattern.format(side)) for side in sides)
    for pattern, sides in (
        (r"\w*(term|word|sentence|sent|text|phrase|label|name|description){}", ("(1|a)", "(2|b)")),
        (r"{}(term|word|sentence|text|phrase|concept)?", ("(first|left|source)", "(second|right|target)")),
        (r"(concept|entity|item|w|s|t){}", ("(1|a)", "(2|b)")),
        (r"{}", ("a", "b")),
    )
]
# These are the names of the rating's column, the likelier first.
_RATING_NAMES = [
    re.compile(pattern)
    for pattern in (
        r"rating|score|similarity|relatedness|mean|humanmean|simlex999",
        r"(mean|average|avg|gold|human)\w*|\w*(mean|average|avg)",
        r"\w*(rating|score|similarity|relatedness|judge?ment)s?|sim|rel|value|label",
    )
]
_REMEDY = "Write term, term, rating, separated by tabs or commas. In a header, name the columns term1, term2, rating."


@dataclass(frozen=True)
class _PairColumns:
    a: int = 0
    b: int = 1
    rating: int = 2
    width: int = 3


def read_pairs(path: Path, encoding: str = "utf-8") -> list[RatedPair]:
    """Read rows of term, term, rating, or any columns under a header that names them. Terms keep their case.

    A row is a header only if its cells are names of columns, so a first pair with a faulty rating is an error.
    """
    rows = read_rows(path, encoding, lambda cells: len(cells) >= 3 and any(map(_RATING.fullmatch, cells)))
    rows = [row for row in rows if not row.marker]
    for at, header in enumerate(rows[:MOST_TITLE_ROWS]):
        if (columns := _pair_columns(header)) and not any(_pair(row, _PairColumns()) for row in rows[:at]):
            rows = [row for row in rows[at:] if row.names != header.names]
            break
    else:
        columns, rows = _PairColumns(), list(dropwhile(_is_title, rows))
    pairs = []
    for row in rows:
        if not (pair := _pair(row, columns)):
            raise InputError(f"{path}, line {row.line}: expected two terms and a number.", _REMEDY)
        pairs.append(pair)
    if not pairs:
        raise InputError(f"{path} holds no rated pairs.", "Write one on each line: term, term, rating.")
    marks = [next((row for row in rows if mark in row.cell(columns.rating)), None) for mark in ",."]
    if marks[0] and marks[1]:  # A rating of 1,200 beside one of 3.5 is no fraction.
        cause = f"{path}: the rating on line {marks[0].line} has a comma, and that on line {marks[1].line} a point."
        raise InputError(cause, "Use one decimal mark, and none between thousands.")
    return pairs


def _pair(row: FileRow, columns: _PairColumns) -> RatedPair | None:
    a, b, rating = row.cell(columns.a), row.cell(columns.b), row.cell(columns.rating)
    if a and b and _RATING.fullmatch(rating) and len(row.cells) <= columns.width:
        return RatedPair(a, b, float(rating.replace(",", ".")))
    return None


def _is_title(row: FileRow) -> bool:
    """Say whether a row is a title: it has one cell, and is not a pair that was written with another separator."""
    return len(row.cells) == 1 and not _ENDS_IN_A_RATING.fullmatch(row.text)


def _pair_columns(row: FileRow) -> _PairColumns | None:
    if len(row.cells) < 3 or any(map(_RATING.fullmatch, row.cells)):
        return None
    names = row.names

    def find(pattern: re.Pattern[str]) -> int | None:
        return next((at for at, name in enumerate(names) if pattern.fullmatch(name)), None)

    rating = next((at for at in map(find, _RATING_NAMES) if at is not None), None)
    for first, second in _SIDES:
        if (a := find(first)) is not None and (b := find(second)) is not None:
            if rating is None and len(names) == 3 and row.cells[3 - a - b][:1].isalpha():
                rating = 3 - a - b
            return None if rating is None else _PairColumns(a, b, rating, len(names))
    return _PairColumns() if len(names) == 3 and rating == 2 else None


UNCATEGORISED = "uncategorised"
_log = logging.getLogger(__name__)
_TERM_COLUMN = re.compile(r"(word|term|w)?([abcd]|[1-4])|expected|answer|target")
_CATEGORY_COLUMN = re.compile(r"(category|section|relation(ship)?)(name|type|id)?")
_OTHER_CATEGORY_COLUMN = re.compile(r"(analogy|question)?(type|group|class)|topic|cat|rel")
_NOTE = re.compile(r"(?i)(notes?|todo|nb|source|comment):|(\S+ ){2,}\S+[.!?]$|.*://")
_PROSE = re.compile(r".*(\w[,;:] |\b(19|20)\d\d\b)|(\S+ ){3}")


@dataclass(frozen=True)
class _Columns:
    terms: tuple[int, ...] = (0, 1, 2, 3)
    category: int | None = None
    width: int = 4


def read_questions(path: Path, encoding: str = "utf-8") -> list[Analogy]:
    """Read rows of four terms, under `#` or `:` headings or beside a category column. Terms are put in lower case."""
    rows = read_rows(path, encoding, lambda cells: len(cells) >= 4)
    header = _header(path, rows)
    columns = (header and _named_columns(header)) or _Columns()
    rows = _without_titles(rows, header)
    headings = set() if columns.category is not None else {row.line for row in _headings(path, rows)}
    category, questions = UNCATEGORISED, []
    for row in rows:
        if row.line in headings:
            category = row.text
        elif not row.marker and not (header and row.names == header.names):
            terms = [row.cell(at).lower() for at in columns.terms]
            if not all(terms) or len(row.cells) > columns.width:
                found = sum(map(bool, [*terms, *row.cells[columns.width :]]))
                cause = f"{path}, line {row.line}: expected 4 terms and found {found}."
                raise InputError(cause, "Write a question as a,b,c,d, and start a category's heading with '#' or ':'.")
            if columns.category is not None:
                category = row.cell(columns.category) or category
            questions.append(Analogy(category, *terms))
    if not questions:
        raise InputError(f"{path} holds no analogy questions.", "Write one on each line, as a,b,c,d.")
    return questions


def _header(path: Path, rows: list[FileRow]) -> FileRow | None:
    """Return the row that names the columns, if one comes before any question."""
    for row in [row for row in rows if not row.marker][:MOST_TITLE_ROWS]:
        if _named_columns(row):
            return row
        terms = sum(bool(_TERM_COLUMN.fullmatch(name)) for name in row.names)
        named_category = any(map(_CATEGORY_COLUMN.fullmatch, row.names))
        if len(row.cells) >= 3 and (terms >= 3 or (named_category and (terms or _category_column(row) in (0, 3)))):
            raise InputError(f"{path}, line {row.line}: the header lacks a term's column.", "Name them a, b, c and d.")
        if len(row.cells) == 4 and all(row.cells):
            break
    return None


def _named_columns(row: FileRow) -> _Columns | None:
    names = row.names
    found = [at for at, name in enumerate(names) if _TERM_COLUMN.fullmatch(name)]
    if sorted(names[at][-1] for at in found) in (list("abcd"), list("1234")):
        found.sort(key=lambda at: names[at][-1])
    elif len(found) < 4 or "".join(names[at][-1] for at in found[:3]) not in ("abc", "123"):
        return None
    return _Columns(tuple(found[:4]), _category_column(row), len(names))


def _category_column(header: FileRow) -> int | None:
    patterns = (_CATEGORY_COLUMN, _OTHER_CATEGORY_COLUMN)
    return next((at for one in patterns for at, name in enumerate(header.names) if one.fullmatch(name)), None)


def _without_titles(rows: list[FileRow], header: FileRow | None) -> list[FileRow]:
    """Drop the titles above the header. With no header, drop the first rows of one cell, or those above a heading."""
    if header:
        return [row for row in rows if row.marker or row.line >= header.line]
    top = list(takewhile(lambda row: not row.marker and len(row.cells) != 4, rows[:MOST_TITLE_ROWS]))
    if not any(row.marker for row in rows[len(top) : len(top) + 1]):
        top = list(takewhile(lambda row: len(row.cells) == 1, top))
    return rows[len(top) :]


def _headings(path: Path, rows: list[FileRow]) -> Iterator[FileRow]:
    """Yield the marked lines that start a category. The others are comments.

    Where headings start with `:`, every `#` line is a comment. Where they start with `#` too, the user is told which
    lines were taken for comments.
    """
    mark = ":" if any(row.marker.startswith(":") for row in rows) else "#"
    rows = [row for row in rows if not row.marker or (row.marker.startswith(mark) and not _is_question(row))]
    blocks = [list(block) for marked, block in groupby(rows, key=lambda row: bool(row.marker)) if marked]
    plain = [block[0] for block in blocks if len(block) == 1 and not _is_prose(block[0])]
    usual, comments = {row.marker for row in plain}, []
    for block in blocks:
        heading = min(
            block, key=lambda row: (_is_prose(row), bool(usual) and row.marker not in usual, _order(row, block))
        )
        unusual = bool(usual) and heading.marker not in usual and _is_prose(heading)
        is_comment = unusual or _NOTE.match(heading.text) is not None
        comments += [row.line for row in block if is_comment or row is not heading]
        if not is_comment:
            yield heading
    if comments:
        lines = ", ".join(map(str, comments[:10])) + (", ..." if len(comments) > 10 else "")
        _log.warning("%s: taken for comments, not for the headings of categories: line %s.", path, lines)


def _order(row: FileRow, block: list[FileRow]) -> tuple[bool, int]:
    """Rank a line within a block of marked lines. The first is the heading, unless an empty line follows it."""
    return row.line + len(block) - 1 - block.index(row) < block[-1].line, row.line


def _is_question(row: FileRow) -> bool:
    """Say whether a marked line is a question that was commented out, in a file whose separator is not a space."""
    return len(row.cells) == 4 and all(row.cells) and any(mark in row.text for mark in ",;\t|")


def _is_prose(row: FileRow) -> bool:
    return bool(_NOTE.match(row.text) or _PROSE.match(row.text))
