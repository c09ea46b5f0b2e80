"""Running Python functions on the executors with DataFrame operations, which every kind of session has."""

from __future__ import annotations

import gc
import io
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from medlex.core.errors import MedlexError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

T = TypeVar("T")
R = TypeVar("R")
_PIECE_BYTES = 8 * 2**20  # Spark Connect limits the size of a message


def run_tasks(
    spark: SparkSession, work: Callable[[T], R], inputs: Sequence[T], at_once: int | None = None, **options: Any
) -> list[R]:
    """The results in the order of the inputs. Each input is a task, or they are dealt out to `at_once` tasks.

    `work` and the inputs travel with every task, so anything large belongs in a `storage.scratch.Shared`.
    """
    if not inputs:
        return []
    tasks = min(at_once or len(inputs), len(inputs))

    def run_share(batches: Iterable[pa.RecordBatch]) -> list[tuple[int, R]]:
        numbers = [number for batch in batches for number in batch["id"].to_pylist()]
        return [(at, work(inputs[at])) for number in numbers for at in range(number, len(inputs), tasks)]

    results = dict(collect_results(spark.range(tasks, numPartitions=tasks), run_share, **options))
    return [results[at] for at in range(len(inputs))]


def collect_results(frame: DataFrame, work: Callable[[Iterable[pa.RecordBatch]], list[R]], **options: Any) -> list[R]:
    """All that `work` returns for each partition's Arrow batches. `options` are those of `mapInArrow`."""
    pickles: dict[int, io.BytesIO] = defaultdict(io.BytesIO)
    for task, piece in frame.mapInArrow(partial(_pickled, work), "task int, piece binary", **options).collect():
        pickles[task].write(piece)
    results: list[R] = []
    for task in sorted(pickles):
        outcome = pickle.loads(pickles.pop(task).getbuffer())
        if isinstance(outcome, MedlexError):
            raise outcome
        results += outcome
    return results


def _pickled(
    work: Callable[[Iterable[pa.RecordBatch]], list[R]], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    from pyspark import TaskContext, cloudpickle

    outcome: list[R] | MedlexError
    try:
        outcome = work(batches)
    except MedlexError as error:  # raised here, it would be tried again and reach the user in a Java stack trace
        outcome = error
    for _ in batches:  # Spark does not reuse a worker that leaves input unread
        pass
    pa.default_memory_pool().release_unused()  # the worker lives on, idle, while the driver works
    _freeze_imports(len(sys.modules))
    content, context = cloudpickle.dumps(outcome), TaskContext.get()
    task = pa.array([context.partitionId() if context else 0], pa.int32())
    for first in range(0, len(content), _PIECE_BYTES):
        yield pa.record_batch([task, pa.array([content[first : first + _PIECE_BYTES]])], ["task", "piece"])


@cache
def _freeze_imports(modules: int) -> None:
    """Spark collects a worker's garbage after every task. Walking the modules again takes as long as a small task."""
    gc.collect()
    gc.freeze()
