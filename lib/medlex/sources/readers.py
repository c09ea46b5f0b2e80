"""From a source to its rows, whatever its format. No reader needs Spark."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from medlex.core.errors import InputError
from medlex.sources import limits
from medlex.sources.articles import read_html, read_jats, read_pubmed
from medlex.sources.delimited import delimited_rows
from medlex.sources.discovery import MANIFEST, READABLE, Source, data_among, format_of
from medlex.sources.exams import qti2
from medlex.sources.exams.moodle import read_moodle
from medlex.sources.exams.qti1 import read_qti1
from medlex.sources.files import File
from medlex.sources.json_files import read_json
from medlex.sources.records import Kind, Layout
from medlex.sources.rows import Place, Reject, Rows
from medlex.sources.workbooks import read_workbook
from medlex.sources.xml_files import MalformedXml, Xml

_XML_READERS: dict[str, Callable[[Xml], Rows]] = {
    "questestinterop": read_qti1,
    "assessmentitem": qti2.read_item,
    "quiz": read_moodle,
    "pubmedarticleset": read_pubmed,
    "pubmedarticle": read_pubmed,
    "article": read_jats,
    "pmcarticleset": read_jats,
}
_ONE_RECORD = ("assessmentitem", "article")


def read_source(source: Source, layout: Layout) -> Rows:
    if source.format == "package":
        return _read_package(source.members(), layout)
    return _read(source.file(), source.format, layout)


def passed_over(source: Source, kind: Kind) -> int:
    """How many files of an archive are in no format that we read. An archive past the limits is refused here."""
    if source.format != "zip":
        return 0
    with source.file().members() as members:
        return sum(not format_of(file.name, kind) for file in _sorted_out(members)[0])


def _read(file: File, form: str, layout: Layout) -> Rows:
    rows = _READERS[form](file, layout)
    if form not in ("json", "csv", "xlsx", "parquet"):
        yield from rows
        return
    head = list(islice(rows, 100))
    if columns := dict.fromkeys(column for _, row in head if isinstance(row, dict) for column in row):
        layout.require(columns, file.label)
    elif not head and not posixpath.basename(file.name).startswith("part-"):  # Spark leaves empty parts in its exports
        raise InputError(f"{file.label} is empty: it has no rows.", "Export it again, or leave it out.")
    yield from chain(head, rows)


def _read_csv(file: File, layout: Layout) -> Rows:
    with file.text(layout.settings.encoding) as stream:
        yield from delimited_rows(file.lines(stream), file.label, layout.header_score)


def _read_parquet(file: File, layout: Layout) -> Rows:
    # Spark and Hive keep a partition's columns in the names of its folders.
    folders = (part.partition("=") for part in PurePosixPath(file.name).parent.parts)
    partition = {name: unquote(value) for name, equals, value in folders if equals}
    with file.seekable() as stream:
        try:
            batches = pq.ParquetFile(stream).iter_batches(1024, use_threads=False)
            for number, row in enumerate(chain.from_iterable(map(batch_rows, batches)), 1):
                row.pop("__index_level_0__", None)  # pandas' row number is not content
                yield Place(file.label, number, "row"), partition | row
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(f"{file.label} is not a whole Parquet file.", "Export or copy it again.") from error


def batch_rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    return batch.to_pylist(maps_as_pydicts="lossy")


def _read_text(file: File, layout: Layout) -> Rows:
    """One file is one text, and its path is its id. But Excel saves a table as "Text" too, with tabs."""
    text = file.read_text(layout.settings.encoding, limits.LARGEST_WHOLE)
    head = (line.split("\t") for line in text[:4096].splitlines()[:10])
    if any(len(cells) > 1 and max(map(len, cells)) <= 40 and layout.header_score(cells) for cells in head):
        return _read(file, "csv", layout)
    return iter([(Place(file.label), layout.row({}, text=text, id=re.sub(r"(?i)(\.txt)?(\.gz)?$", "", file.name)))])


def _read_xml(file: File, layout: Layout, around: qti2.Surroundings | None = None) -> Rows:
    """`around` is given within a package, where XML of other kinds is to be expected."""
    xml = None
    try:
        xml = Xml(file, layout)
        if xml.root == "assessmentitem":
            yield from qti2.read_item(xml, around)
        elif xml.root in _XML_READERS:
            yield from _XML_READERS[xml.root](xml)
        elif around is None:
            yield Place(file.label), Reject("is XML of no kind that medlex reads", READABLE, fault=False)
    except MalformedXml as error:
        if xml and xml.root not in _ONE_RECORD:
            raise
        yield error.place, error.reject


def _read_zip(file: File, layout: Layout) -> Rows:
    with file.members() as members:
        loose, packages = _sorted_out(members)
        for member in loose:
            if form := format_of(member.name, layout.kind):
                yield from _read(member, form, layout)
        for package in packages:
            yield from _read_package(package, layout)


def _sorted_out(members: dict[str, File]) -> tuple[list[File], list[dict[str, File]]]:
    """An archive's files as a walk through its folders would find them: loose, or in packages."""
    folders: dict[str, set[str]] = defaultdict(set)
    for name in members:
        while name:
            name, last = posixpath.split(name)
            folders[name].add(last)

    loose: list[File] = []
    packages: list[dict[str, File]] = []
    waiting: list[tuple[str, dict[str, File] | None]] = [("", None)]
    while waiting:
        name, package = waiting.pop()
        if name not in members:
            if package is None and MANIFEST in folders[name]:
                packages.append(package := {})
            waiting += [(posixpath.join(name, one), package) for one in sorted(data_among(folders[name]), reverse=True)]
        elif package is None:
            loose.append(members[name])
        else:
            package[name] = members[name]
    return loose, packages


def _read_package(members: dict[str, File], layout: Layout) -> Rows:
    """Only a package's XML holds questions: a table or a text in it is an attachment."""
    files = [
        file
        for name, file in members.items()
        if format_of(name, layout.kind) == "xml" and data_among([posixpath.basename(name)])
    ]
    around: dict[str, qti2.Surroundings] = {}
    for xml in _well_formed(files, layout):
        if xml.root == "manifest":
            qti2.note_manifest(xml, around)
        elif xml.root in ("assessmenttest", "assessmentsection"):
            try:
                qti2.note_test(xml, around)
            except Reject as reject:
                raise reject.error(xml.file.label) from reject
    # Canvas writes each quiz twice, and the copy named .qti has more of its metadata.
    first: dict[tuple[Any, Any], dict[str, Any]] = {}
    for file in sorted(files, key=lambda file: (not file.name.endswith(".qti"), file.name)):
        for place, row in _read_xml(file, layout, around.get(file.name, qti2.Surroundings())):
            if isinstance(row, dict) and (identity := row.get(layout.names("id")[0])):
                row = first.setdefault((identity, row.get(layout.names("text")[0])), row)
            yield place, row


def _well_formed(files: list[File], layout: Layout) -> Iterator[Xml]:
    for file in files:
        try:
            yield Xml(file, layout)
        except MalformedXml:
            continue  # it is counted as a reject when the questions are read


_READERS: dict[str, Callable[[File, Layout], Rows]] = {
    "json": read_json,
    "csv": _read_csv,
    "xlsx": read_workbook,
    "parquet": _read_parquet,
    "text": _read_text,
    "html": read_html,
    "xml": _read_xml,
    "zip": _read_zip,
}
