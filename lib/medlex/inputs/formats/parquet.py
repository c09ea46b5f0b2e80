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


def read_parquet(file: File, layout: Layout) -> Rows:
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
