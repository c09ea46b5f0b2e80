"""Reading sources on the executors into one frame of records, and checking that frame."""

import heapq
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain, islice

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.sources.discovery import Source
from medlex.sources.readers import READERS, Rows, batch_rows
from medlex.sources.records import Layout
from medlex.storage.schema import TEXT, Row
from medlex.storage.tables.text import DOCUMENTS

_FIELDS = ["id", "content_hash", "text_hash", "text", "labels", "options", "answer", "metadata", "source"]
# A bad row travels as data: raised on an executor, it would reach the user wrapped in a Java stack trace.
_SCHEMA = pa.schema([*((name, DOCUMENTS.schema.field(name).type) for name in _FIELDS), ("problem", TEXT)])
_CHARACTERS_A_BATCH = 4_000_000


@dataclass(frozen=True)
class Tally:
    """What became of the rows: read = kept + duplicates + empty."""

    read: int
    kept: int
    duplicates: int
    empty: int
    fingerprint: str


def read_sources(spark: SparkSession, sources: list[Source], layout: Layout) -> DataFrame:
    frames = [
        read_frame(spark.read.format("delta").load(str(source.path)), layout, source.label)
        for source in sources
        if source.format == "delta"
    ]
    if files := [source for source in sources if source.format != "delta"]:
        groups = _balance(files, spark.sparkContext.defaultParallelism)
        tasks = spark.range(len(groups), numPartitions=len(groups))
        frames.append(tasks.mapInArrow(partial(_read_groups, groups=groups, layout=layout), from_arrow_schema(_SCHEMA)))
    return reduce(DataFrame.unionByName, frames)


def read_frame(frame: DataFrame, layout: Layout, label: str) -> DataFrame:
    """Records from a frame of users' rows."""
    names = frame.columns
    layout.require(names, label)

    def convert(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return _records(((label, row) for batch in batches for row in batch_rows(batch.rename_columns(names))), layout)

    # mapInArrow would take a dot in a name for a nested field.
    return frame.toDF(*(f"c{at}" for at in range(len(names)))).mapInArrow(convert, from_arrow_schema(_SCHEMA))


def checked(rows: DataFrame) -> tuple[DataFrame, Tally]:
    """One record for each id, and the tally. A bad row, or an id with two contents, is an error."""
    # Only numbers are aggregated, which needs no sort. The words of a message are looked up if one is due.
    content = F.xxhash64("id", "content_hash")
    by_id = rows.groupBy("id").agg(
        F.count("*").alias("rows"),
        F.count("problem").alias("problems"),
        F.min(content).alias("content"),
        (F.min(content) != F.max(content)).alias("clash"),
    )
    has_text = F.col("id").isNotNull()
    total = by_id.agg(
        F.sum("problems").alias("problems"),
        F.sum("rows").alias("read"),
        F.count("id").alias("kept"),
        F.sum(F.when(has_text, 0).otherwise(F.col("rows"))).alias("empty"),
        F.count_if("clash").alias("clashes"),
        # A sum of hashes does not depend on the order of the rows.
        F.sum(F.when(has_text, F.col("content").cast("decimal(28)"))).alias("digest"),
    ).collect()[0]
    if total.problems:
        raise InputError(*json.loads(rows.agg(F.min("problem")).collect()[0][0]))
    if total.clashes:
        raise _clash(rows, by_id.where("clash").agg(F.min("id")).collect()[0][0], total.clashes)
    if not total.kept:
        raise InputError("The input is empty: no row has any text.", "Check the path, and --text-column.")
    duplicates = total.read - total.kept - total.empty
    records = rows.where(has_text).select(*_FIELDS)
    tally = Tally(total.read, total.kept, duplicates, total.empty, fingerprint(total.kept, str(total.digest)))
    return records.dropDuplicates(["id"]) if duplicates else records, tally


def stream(frame: DataFrame) -> Iterator[Row]:
    """Rows for a reader that seldom needs more than the first few. Only if it goes on is a whole partition fetched."""
    first = frame.take(64)
    yield from (row.asDict() for row in first)
    yield from (row.asDict() for row in islice(frame.toLocalIterator(), len(first), None))


def _clash(rows: DataFrame, identity: str, clashes: int) -> InputError:
    versions = rows.where(F.col("id") == identity).groupBy("content_hash", "text_hash").agg(F.min("source").alias("at"))
    one, other = versions.orderBy("at").take(2)
    differing = "text" if one.text_hash != other.text_hash else "labels, options or metadata"
    more = f" So do {clashes - 1:,} more ids." if clashes > 1 else ""
    return InputError(
        f"The duplicate id '{identity[:60]}' stands with different {differing} at {one.at} and at {other.at}.{more}",
        "Give each its own id, name another with --id-column, or identify rows by content with --ignore-ids.",
    )


def _balance(files: list[Source], tasks: int) -> list[list[Source]]:
    """Share out the files so that each task has about as many bytes."""
    groups: list[list[Source]] = [[] for _ in range(min(tasks, len(files)))]
    loads = [(0, number) for number in range(len(groups))]
    for size, _, file in sorted(((file.path.stat().st_size, file.path, file) for file in files), reverse=True):
        load, number = loads[0]
        groups[number].append(file)
        heapq.heapreplace(loads, (load + size + 1, number))
    return groups


def _read_groups(
    tasks: Iterable[pa.RecordBatch], groups: list[list[Source]], layout: Layout
) -> Iterator[pa.RecordBatch]:
    files = [file for batch in tasks for number in batch["id"].to_pylist() for file in groups[number]]
    return _records(chain.from_iterable(READERS[file.format](file, layout) for file in files), layout)


def _records(rows: Rows, layout: Layout) -> Iterator[pa.RecordBatch]:
    held, size = [], 0
    try:
        for where, row in rows:
            record = layout.record(row, where)
            for part in layout.parts(record) if record else [{}]:
                held.append(part)
                size += len(part.get("text", "")) + 500
                if size > _CHARACTERS_A_BATCH:
                    yield pa.RecordBatch.from_pylist(held, _SCHEMA)
                    held, size = [], 0
    except InputError as error:
        held.append({"problem": json.dumps(error.args)})
    if held:
        yield pa.RecordBatch.from_pylist(held, _SCHEMA)
