"""Reading Parquet files."""

from itertools import chain
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from medlex.core.errors import InputError
from medlex.inputs.columns import Layout
from medlex.inputs.formats.files import File
from medlex.inputs.rows import Place, Rows

ROW_INDEX = "__index_level_0__"  # pandas' row number, which is not content


def partition_cells(file: File) -> dict[str, str]:
    """Return the columns that Spark and Hive keep in the names of a partition's folders."""
    folders = (part.partition("=") for part in PurePosixPath(file.name).parent.parts)
    return {name: unquote(value) for name, equals, value in folders if equals}


def read_parquet(file: File, layout: Layout) -> Rows:
    pa.nulls(0).to_pandas()  # A short command starts Arrow without pandas, whose types it needs for nanoseconds.
    partition = partition_cells(file)
    with file.seekable() as stream:
        try:
            batches = pq.ParquetFile(stream).iter_batches(1024, use_threads=False)
            for number, row in enumerate(chain.from_iterable(map(batch_rows, batches)), 1):
                row.pop(ROW_INDEX, None)
                yield Place(file.label, number, "row"), partition | row
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(f"{file.label} is not a whole Parquet file.", "Export or copy it again.") from error


def batch_rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    return batch.to_pylist(maps_as_pydicts="lossy")
