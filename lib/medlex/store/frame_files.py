"""Writing a frame's rows to tables' files, on the executors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from medlex.core.progress import Advance
from medlex.runtime.tasks import collect_results
from medlex.store.data_files import DataFile, TableWriter
from medlex.store.locations import Location
from medlex.store.schema import Table
from medlex.store.scratch import Meter, metered

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Convert = Callable[[Iterable[pa.RecordBatch]], Iterable[pa.RecordBatch]]
Produce = Callable[[Iterable[pa.RecordBatch]], Iterable[tuple[Table, pa.RecordBatch] | DataFile]]
_ROWS_A_REPORT = 2000


def write_frame(
    root: Location,
    constants: Mapping[Table, Mapping[str, Any]],
    frame: DataFrame,
    produce: Produce,
    advance: Advance | None,
) -> list[DataFile]:
    """Only the files of each task's successful attempt are returned. A vacuum removes the others."""
    with metered(root, advance) if advance else nullcontext() as meter:
        return collect_results(frame, partial(_write_partition, root, constants, produce, meter))


def _write_partition(
    root: Location,
    constants: Mapping[Table, Mapping[str, Any]],
    produce: Produce,
    meter: Meter | None,
    batches: Iterable[pa.RecordBatch],
) -> list[DataFile]:
    writers = {table.name: TableWriter(root, table, values) for table, values in constants.items()}
    files = []
    for made in produce(counted(batches, meter) if meter else batches):
        if isinstance(made, DataFile):
            files.append(made)
        else:
            writers[made[0].name].write(made[1])
    return files + [file for writer in writers.values() for file in writer.close()]


def counted(batches: Iterable[pa.RecordBatch], meter: Meter) -> Iterator[pa.RecordBatch]:
    """The same rows, each counted once the reader asks for more."""
    for batch in batches:
        for first in range(0, len(batch), _ROWS_A_REPORT):
            yield (part := batch.slice(first, _ROWS_A_REPORT))
            meter.add(len(part))
