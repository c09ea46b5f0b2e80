"""Reading the texts to encode, in this process or on Spark. Either way they are batches of `sources.batches.SCHEMA`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from medlex.context import Context
from medlex.core.errors import InputError
from medlex.inputs.batches import record_batches
from medlex.inputs.columns import Layout
from medlex.inputs.discovery import discover
from medlex.inputs.formats.pandas_cells import text_cells
from medlex.inputs.ingest import is_frame
from medlex.inputs.readers import read_source
from medlex.inputs.rows import Place
from medlex.runtime.executor import is_large
from medlex.store.scratch import metered

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_BYTES_A_SECOND, _ROWS_A_SECOND = 64 * 2**20 / 5, 100_000  # that one core encodes
_SHORT_TEXTS = ("term", "terms", "sentence", "phrase", "word")
_FRAME = "the DataFrame"


class TextLayout(Layout):
    """A corpus's columns, and the usual headers of a list of terms or sentences where it has none of those."""

    def names(self, role: str) -> tuple[str, ...]:
        usual = super().names(role)
        return (*usual, *_SHORT_TEXTS) if role == "text" and not self.settings.text_column else usual


def local_batches(data: Sequence[Any], layout: Layout, partitions: int | None) -> Iterator[pa.RecordBatch] | None:
    """None if the input is for Spark: it is large, or Spark's own, or the user has set the `partitions`."""
    if not data:
        raise InputError("No input was given.", "Give the PATH of the texts to encode.")
    if partitions:
        return None
    if is_frame(data):
        import pandas as pd

        if not isinstance(data[0], pd.DataFrame) or is_large(len(data[0]) / _ROWS_A_SECOND):
            return None
        names, rows = text_cells(data[0])
        layout.require(names, _FRAME)
        places = (Place(_FRAME, number, "row") for number in range(1, len(rows) + 1))
        return record_batches(zip(places, (dict(zip(names, row, strict=True)) for row in rows), strict=True), layout)
    sources = discover(data)[0]
    size = sum(source.size for source in sources)
    if is_large(size / _BYTES_A_SECOND) or any(source.form == "delta" for source in sources):
        return None
    return record_batches(chain.from_iterable(read_source(source, layout) for source in sources), layout)


@contextmanager
def spark_rows(context: Context, data: Sequence[Any], layout: Layout) -> Iterator[DataFrame]:
    """The rows, spread over the executors and cached while the block lasts."""
    from medlex.inputs.frames import read_frame, read_sources, spark_frame

    sources, spark = [] if is_frame(data) else discover(data)[0], context.spark
    size = sum(source.size for source in sources) or None
    with context.progress.step("Reading the input", size) as advance, metered(context.warehouse.root, advance) as meter:
        if sources:
            rows = read_sources(spark, sources, layout, meter)
        else:
            rows = read_frame(spark_frame(spark, data[0]), layout, _FRAME)
        rows = rows.drop("metadata", "labels").repartition(context.partitions).persist()
        try:
            rows.count()
            yield rows
        finally:
            rows.unpersist()
