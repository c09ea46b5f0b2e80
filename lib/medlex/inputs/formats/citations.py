"""The tagged text that PubMed and reference managers export: MEDLINE and RIS. Each record is a document."""

import re
from collections import defaultdict
from collections.abc import Iterator

from medlex.inputs.columns import Layout
from medlex.inputs.formats import limits
from medlex.inputs.formats.files import File
from medlex.inputs.formats.markup import without_tags
from medlex.inputs.formats.pubmed import joined_lines, position_in
from medlex.inputs.rows import NotedRow, Place, Reject, Revision, RowNotes, Rows

_MEDLINE_TAG = re.compile(r"(?=.{2,4}[-–])([A-Z][A-Z0-9]{1,3}) *[-–](?: |$)")
_RIS_TAG = re.compile(r"([A-Z][A-Z0-9]) {1,2}[-–](?: |$)")

Fields = dict[str, list[str]]


def is_medline(start: str, layout: Layout) -> bool:
    return bool(re.search(r"(?m)^PMID\s?[-–]\s*\d+\s*\n[A-Z]{2,4}\s*[-–]\s", start[:4096]))


def is_ris(start: str, layout: Layout) -> bool:
    return bool(re.search(r"(?m)^TY\s{1,2}[-–]\s*\w+\s*\n[A-Z][A-Z0-9]\s{1,2}[-–]", start[:4096]))


def read_medline(file: File, layout: Layout) -> Rows:
    for count, (place, fields) in enumerate(_records(file, layout, _MEDLINE_TAG, "PMID")):
        if isinstance(fields, Reject):
            yield place, fields
            continue
        title = _first(fields, "TI", "BTI", "TT")
        dois = (one.removesuffix("[doi]").strip() for one in (*fields["LID"], *fields["AID"]) if one.endswith("[doi]"))
        metadata = {"title": title, "journal": _first(fields, "JT", "TA"), "year": _first(fields, "DP")[:4]}
        row = layout.row(
            metadata | {"doi": next(dois, "")},
            id=_first(fields, "PMID"),
            text=joined_lines([title, *(fields["AB"] or fields["OAB"][:1])]),
            labels=[heading.partition("/")[0].lstrip("*") for heading in fields["MH"]],
        )
        yield place, NotedRow(row, RowNotes(revision=Revision(_first(fields, "LR"), position_in(file, count))))


def read_ris(file: File, layout: Layout) -> Rows:
    for count, (place, fields) in enumerate(_records(file, layout, _RIS_TAG, "TY", "ER")):
        if isinstance(fields, Reject):
            yield place, fields
            continue
        title, doi = (
            _first(fields, "TI", "T1", "CT", "BT"),
            re.sub(r"^(?:https?://\S*?doi\.org/|doi: ?)", "", _first(fields, "DO")),
        )
        metadata = {
            "title": title,
            "journal": _first(fields, "JF", "T2", "JO", "JA"),
            "year": _first(fields, "PY", "Y1", "DA")[:4],
            "doi": doi,
        }
        abstract = [without_tags(" ".join(part.split("\n"))) for part in fields["AB"] or fields["N2"]]
        # An accession number or a DOI names a work in any file. `ID` only counts the records of one library.
        lasting = _first(fields, "AN") or doi.lower()
        row = layout.row(
            metadata,
            id=lasting or _first(fields, "ID"),
            text=joined_lines([without_tags(title), *abstract]),
            labels=[word.strip() for words in fields["KW"] for word in re.split("[;\n]", words)],
        )
        yield place, NotedRow(row, RowNotes(revision=Revision("", position_in(file, count)) if lasting else None))


def _records(
    file: File, layout: Layout, tagged: re.Pattern[str], first_tag: str, last_tag: str | None = None
) -> Iterator[tuple[Place, Fields | Reject]]:
    """Yield the fields of each record by tag.

    A line without a tag continues the field above it. Text outside any record is passed over.
    """
    start, size, is_empty = 0, 0, True
    entries: list[tuple[str, list[str]]] = []

    def finished() -> Iterator[tuple[Place, Fields | Reject]]:
        fields: Fields = defaultdict(list)
        for tag, lines in entries:
            fields[tag].append(("\n" if tag == "KW" else " ").join(lines).strip())
        entries.clear()
        if first_tag in fields:
            yield Place(file.label, start), fields
        elif fields:
            yield Place(file.label, start), Reject(f"has fields, but no {first_tag} before them")

    with file.text(layout.settings.encoding) as stream:
        for number, line in enumerate(file.lines(stream), 1):
            line = line.replace("\u00a0", " ")  # as it comes when it is copied from a web page
            tag = tagged.match(line)
            if tag and tag[1] in (first_tag, last_tag):
                yield from finished()
            if tag and tag[1] != last_tag:
                start, size, is_empty = (start, size, False) if entries else (number, 0, False)
                entries.append((tag[1], [line[tag.end() :].strip()]))
            elif entries and line.strip():
                entries[-1][1].append(line.strip())
            if (size := size + len(line)) > limits.LARGEST_ROW:
                raise limits.too_large(f"A record of {file.label}", limits.LARGEST_ROW)
    yield from finished()
    if is_empty:
        yield Place(file.label), Reject(f"has no record that starts with {first_tag}", "Export it again.")


def _first(fields: Fields, *tags: str) -> str:
    return next((value for tag in tags for value in fields[tag] if value), "")
