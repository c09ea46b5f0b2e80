"""Reading sources on the executors into one frame of records and rejects."""

import heapq
import json
from collections.abc import Iterable, Iterator
from functools import partial, reduce
from itertools import chain, islice
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from medlex.core.errors import InputError
from medlex.sources.discovery import Source
from medlex.sources.pandas_cells import text_cells
from medlex.sources.readers import batch_rows, read_source
from medlex.sources.records import Columns, Layout, unnested
from medlex.sources.rows import Place, Reject, Rows
from medlex.storage.schema import FLAG, LONG, TEXT, Row
from medlex.storage.tables.text import DOCUMENTS

FIELDS = ["id", "content_hash", "text_hash", "text", "labels", "options", "answer", "metadata", "source"]
_SCHEMA = pa.schema(
    [
        *((name, DOCUMENTS.schema.field(name).type) for name in FIELDS),
        ("size", LONG),
        # On the first record of a task that has these headers: what they were taken for.
        ("columns", TEXT),
        # A reject has these, its source and perhaps an id, and no content_hash.
        *(("file", TEXT), ("line", LONG), ("reason", TEXT), ("remedy", TEXT), ("fault", FLAG)),
        # An error travels as data: raised on an executor, it would reach the user wrapped in a Java stack trace.
        ("problem", TEXT),
    ]
)
_CHARACTERS_A_BATCH = 4_000_000
_MOST_HEADERS = 100
_FIRST_ROWS = 256


def read_sources(spark: SparkSession, sources: list[Source], layout: Layout) -> DataFrame:
    frames = [
        read_frame(spark.read.format("delta").load(source.location.for_spark(spark)), layout, source.label)
        for source in sources
        if source.format == "delta"
    ]
    if files := [source for source in sources if source.format != "delta"]:
        groups = _balance(files, spark.sparkContext.defaultParallelism)
        tasks = spark.range(len(groups), numPartitions=len(groups))
        frames.append(tasks.mapInArrow(partial(_read_groups, groups=groups, layout=layout), from_arrow_schema(_SCHEMA)))
    return reduce(DataFrame.unionByName, frames)


def spark_frame(spark: SparkSession, frame: Any) -> DataFrame:
    """A pandas column may mix types, as in 45 and "6 months", so its cells travel as text."""
    import pandas as pd

    if isinstance(frame, DataFrame):
        return frame
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"medlex cannot read a {type(frame).__name__}.", "Give a path, or a Spark or pandas DataFrame."
        )
    names, rows = text_cells(frame)
    columns = ", ".join(f"c{at} string" for at in range(len(names)))
    return spark.createDataFrame(rows, columns or "c0 string").toDF(*names or [""])


def read_frame(frame: DataFrame, layout: Layout, label: str) -> DataFrame:
    """Records from a frame of users' rows."""
    names, place = frame.columns, Place(label)
    layout.require(names, label)

    def convert(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return _batches(((place, row) for batch in batches for row in batch_rows(batch.rename_columns(names))), layout)

    # mapInArrow would take a dot in a name for a nested field.
    return frame.toDF(*(f"c{at}" for at in range(len(names)))).mapInArrow(convert, from_arrow_schema(_SCHEMA))


def stream(frame: DataFrame) -> Iterator[Row]:
    """Rows for a reader that seldom needs more than the first few. Only if it goes on is a whole partition fetched."""
    first = frame.take(_FIRST_ROWS)
    yield from (row.asDict() for row in first)
    if len(first) == _FIRST_ROWS:
        yield from (row.asDict() for row in islice(frame.toLocalIterator(), len(first), None))


def _balance(files: list[Source], tasks: int) -> list[list[Source]]:
    """Share out the files so that each task has about as many bytes."""
    groups: list[list[Source]] = [[] for _ in range(min(tasks, len(files)))]
    loads = [(0, number) for number in range(len(groups))]
    for file in sorted(files, key=lambda file: -file.size):
        load, number = loads[0]
        groups[number].append(file)
        heapq.heapreplace(loads, (load + file.size + 1, number))
    return groups


def _read_groups(
    tasks: Iterable[pa.RecordBatch], groups: list[list[Source]], layout: Layout
) -> Iterator[pa.RecordBatch]:
    files = [file for batch in tasks for number in batch["id"].to_pylist() for file in groups[number]]
    return _batches(chain.from_iterable(read_source(file, layout) for file in files), layout)


def _batches(rows: Rows, layout: Layout) -> Iterator[pa.RecordBatch]:
    held, size = [], 0
    try:
        for record in _records(rows, layout):
            held.append(record)
            size += record.get("size", 0) + 500
            if size > _CHARACTERS_A_BATCH:
                yield pa.RecordBatch.from_pylist(held, _SCHEMA)
                held, size = [], 0
    except InputError as error:
        held.append({"problem": json.dumps(error.args)})
    if held:
        yield pa.RecordBatch.from_pylist(held, _SCHEMA)


def _records(rows: Rows, layout: Layout) -> Iterator[Row]:
    described: set[tuple[str, ...]] = set()
    for place, row in rows:
        try:
            record = layout.record(row, place)
        except Reject as reject:
            where = {"source": str(place), "file": place.file.rstrip(","), "line": place.line, "id": reject.id or None}
            yield where | {"reason": reject.reason, "remedy": reject.remedy, "fault": reject.fault}
            continue
        if (
            isinstance(row, dict)
            and len(described) < _MOST_HEADERS
            and (headers := tuple(unnested(row))) not in described
        ):
            described.add(headers)
            record["columns"] = _described(layout.columns(headers, place))
        for part in layout.parts(record):
            part["size"] = len(part["text"])
            yield part


def _described(columns: Columns) -> str:
    uses = [*(("text", header) for header in columns.text), *columns.roles.items()]
    uses += [("options", header) for header in columns.options.values()]
    used = {header for _, header in uses}
    return json.dumps(uses + [("metadata", header) for header in columns.metadata.values() if header not in used])
