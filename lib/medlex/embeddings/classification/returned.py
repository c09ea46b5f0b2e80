"""Reading the sample of errors after a person has filled it in, sorted it, and saved it as a workbook or as CSV."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import openpyxl

from medlex.core.errors import InputError
from medlex.core.files import require_file
from medlex.embeddings.classification.errors import KINDS
from medlex.sources.delimited import read_delimited
from medlex.sources.records import as_text, column_name
from medlex.storage.schema import Row

_COLUMNS = ("sample_id", "verdict", "kind", "note")
# Ours, the paper's headings, and what people shorten them to.
_SPELLINGS = {column_name(kind): kind for kind in KINDS} | {
    **dict.fromkeys(("no_labels", "nolabel", "unlabelled", "unlabeled"), KINDS[0]),
    "close_prediction": KINDS[1],
    "distant_prediction": KINDS[2],
    **dict.fromkeys(("questionable", "questionable_ground_truth"), KINDS[3]),
}


@dataclass(frozen=True)
class Answer:
    where: str
    verdict: str | None
    kind: str | None
    note: str | None

    def given(self, issued_kind: str | None) -> Row:
        """Typing over the rule's `kind` is a verdict too."""
        return {"verdict": self.verdict or (self.kind if self.kind != issued_kind else None), "note": self.note}


def read_reviews(path: Path, encoding: str | None = None) -> dict[str, Answer]:
    """Each row by its sample_id."""
    require_file(path)
    is_text = path.suffix.lower() in (".csv", ".tsv", ".txt", ".gz")
    answers: dict[str, Answer] = {}
    for where, cells in read_delimited(path, str(path), _header_score, encoding) if is_text else _workbook_rows(path):
        row = {_column(header): cell.strip() for header, cell in cells.items()}
        if not _header_score(list(row)):
            break
        answer = Answer(where, _kind(row.get("verdict"), where), _kind(row.get("kind"), where), row.get("note") or None)
        if identity := row["sample_id"].lower():
            answers[identity] = _merged(answers.get(identity, answer), answer)
        elif answer.verdict or answer.note:
            raise InputError(f"{where} has an answer but no sample_id.", "Restore that cell, or clear the row.")
    if not answers:
        raise InputError(
            f"{path} has no rows under the columns sample_id and verdict.", "Use the errors.xlsx that medlex wrote."
        )
    return answers


def _column(header: str) -> str:
    return column_name(header).removesuffix("s")


def _header_score(cells: list[str]) -> int:
    found = set(map(_column, cells)).intersection(_COLUMNS)
    return len(found) if "sample_id" in found and found & {"verdict", "kind"} else 0


def _kind(typed: str | None, where: str) -> str | None:
    if typed and column_name(typed) not in _SPELLINGS:
        raise InputError(f"{where}: '{typed[:30]}' is not a kind of error.", f"Use one of: {', '.join(KINDS)}.")
    return _SPELLINGS[column_name(typed)] if typed else None


def _merged(earlier: Answer, later: Answer) -> Answer:
    """A row may have been copied, as to a sheet for each reviewer."""
    for key in ("verdict", "kind"):
        if len({getattr(earlier, key), getattr(later, key)} - {None}) > 1:
            raise InputError(f"{later.where} gives another {key} than {earlier.where}.", "Keep one of the two rows.")
    note = "; ".join(dict.fromkeys(filter(None, (earlier.note, later.note)))) or None
    return Answer(earlier.where, earlier.verdict or later.verdict, earlier.kind or later.kind, note)


def _workbook_rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    try:
        with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about drop-downs
            sheets = openpyxl.load_workbook(stream, data_only=True).worksheets
    except (BadZipFile, KeyError, OSError, ParseError) as error:
        raise InputError(f"{path} is not an xlsx workbook.", "Save it as .xlsx or .csv, with no password.") from error
    for sheet in sheets:
        header = None
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = list(map(as_text, values))
            if _header_score(cells):
                header = cells
            elif header:
                yield f"{path}, sheet '{sheet.title}', row {number}", dict(zip(header, cells, strict=True))
