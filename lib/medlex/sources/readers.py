"""One reader a file format. Each streams (where, row) and needs no Spark."""

import json
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from medlex.core.errors import InputError
from medlex.core.files import open_text
from medlex.sources.delimited import read_delimited
from medlex.sources.discovery import Source
from medlex.sources.records import Layout

Rows = Iterator[tuple[str, dict[str, Any]]]


def read_json_lines(source: Source, layout: Layout) -> Rows:
    with open_text(source.path, layout.settings.encoding) as stream:
        for number, line in enumerate(stream, 1):
            if not line.strip():
                continue
            where = f"{source.label} line {number}"
            try:
                row = json.loads(line, parse_int=_whole, parse_float=_decimal, strict=False)
            except (json.JSONDecodeError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise InputError(f"{where} is not a JSON object.", "JSON Lines has one whole object on each line.")
            yield where, row


def _whole(digits: str) -> int | str:
    return int(digits) if len(digits) < 19 else digits


def _decimal(digits: str) -> str:
    """The id 1.10 is not 1.1. But pandas writes 7 as 7.0 once a column has a gap."""
    return digits.removesuffix(".0")


def read_csv(source: Source, layout: Layout) -> Rows:
    return read_delimited(source.path, source.label, layout.header_score, layout.settings.encoding)


def read_parquet(source: Source, layout: Layout) -> Rows:
    # Spark and Hive keep a partition's columns in the names of its folders.
    folders = (part.partition("=") for part in PurePosixPath(source.label).parent.parts)
    partition = {name: unquote(value) for name, equals, value in folders if equals}
    try:
        batches = pq.ParquetFile(source.path).iter_batches(1024)
        for number, row in enumerate(chain.from_iterable(map(batch_rows, batches)), 1):
            row.pop("__index_level_0__", None)  # pandas' row number is not content
            yield f"{source.label} row {number}", partition | row
    except (pa.ArrowInvalid, OSError) as error:
        raise InputError(f"{source.path} is not a whole Parquet file.", "Export or copy it again.") from error


def batch_rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    return batch.to_pylist(maps_as_pydicts="lossy")


def read_text(source: Source, layout: Layout) -> Rows:
    """One file is one text, and its path is its id. But Excel saves a table as "Text" too, with tabs."""
    with open_text(source.path, layout.settings.encoding) as stream:
        text = stream.read()
    head = (line.split("\t") for line in text[:4096].splitlines()[:5])
    if any(len(cells) > 1 and max(map(len, cells)) <= 40 and layout.header_score(cells) for cells in head):
        yield from read_csv(source, layout)
        return
    row = {layout.names("text")[0]: text}
    if not layout.settings.ignore_ids:
        row[layout.names("id")[0]] = source.label.removesuffix(".gz").removesuffix(".txt")
    yield source.label, row


READERS: dict[str, Callable[[Source, Layout], Rows]] = {
    "jsonl": read_json_lines,
    "csv": read_csv,
    "parquet": read_parquet,
    "text": read_text,
}
