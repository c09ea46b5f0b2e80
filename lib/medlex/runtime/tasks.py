"""The executor's back end for Spark, and tasks that hold a GPU. It works in every kind of session."""

from __future__ import annotations

import gc
import io
import os
import pickle
import socket
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

import pyarrow as pa

from medlex.core.arrow import release_memory
from medlex.core.errors import InputError, MedlexError
from medlex.core.progress import Advance, Countdown, Progress
from medlex.runtime.abilities import is_local, setting
from medlex.runtime.executor import Executor
from medlex.runtime.session import is_connect

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

T = TypeVar("T")
R = TypeVar("R")
# Rows in bulk: a frame on Spark's executors, or a table that is so small that this process works on it.
Frame: TypeAlias = "DataFrame | pa.Table"
_ROWS_A_BATCH = 10_000  # as in Spark
_PIECE_BYTES = 8 * 2**20  # Spark Connect limits the size of a message


class TaskChannel(Protocol):
    """Carries inputs to the tasks and their progress back. `store.scratch.Scratch` does so through the warehouse."""

    def send(self, inputs: Iterable[T]) -> AbstractContextManager[list[Callable[[], T]]]:
        """Yield, for each input, a small function that loads it on any machine while the block lasts."""

    def counter(self, advance: Advance) -> AbstractContextManager[Advance]:
        """Yield a function with which tasks count finished work. `advance` hears the total."""


@dataclass(frozen=True)
class SparkExecutor(Executor):
    """Runs the tasks on Spark's executors, which report each finished task to the progress."""

    spark: SparkSession
    slots: int
    channel: TaskChannel
    progress: Progress

    def run_tasks(self, step: str, work: Callable[[T], R], inputs: Iterable[T], at_once: int | None = None) -> list[R]:
        with self._sent(work, inputs, at_once) as (run, count), count.step(step):
            return run()

    @contextmanager
    def start_tasks(self, step: str, work: Callable[[T], R], inputs: Iterable[T]) -> Iterator[Callable[[], list[R]]]:
        # One slot stays free for the driver. If the block fails, the inputs are deleted before the thread is joined,
        # so each task ends at its next input.
        with ThreadPoolExecutor(1) as thread, self._sent(work, inputs, max(self.slots - 1, 1)) as (run, count):
            yield count.step(step)(thread.submit(run).result)

    @contextmanager
    def _sent(
        self, work: Callable[[T], R], inputs: Iterable[T], at_once: int | None
    ) -> Iterator[tuple[Callable[[], list[R]], Countdown]]:
        with self.channel.send(inputs) as loaders:
            count = Countdown(self.progress, len(loaders))
            with self.channel.counter(count.advance) as add_done:

                def counted(load: Callable[[], T]) -> R:
                    result = work(load())
                    add_done(1)
                    return result

                yield partial(run_tasks, self.spark, counted, loaders, at_once), count


def run_tasks(
    spark: SparkSession, work: Callable[[T], R], inputs: Sequence[T], at_once: int | None = None, **options: Any
) -> list[R]:
    """Return the results in the order of the inputs. Each input is a task, or they are dealt out to `at_once` tasks.

    `work` and the inputs travel with every task, so anything large belongs in a `store.scratch.Shared`.
    """
    if not inputs:
        return []
    tasks = min(at_once or len(inputs), len(inputs))

    def run_share(batches: Iterable[pa.RecordBatch]) -> list[tuple[int, R]]:
        numbers = [number for batch in batches for number in batch["id"].to_pylist()]
        return [(at, work(inputs[at])) for number in numbers for at in range(number, len(inputs), tasks)]

    results = dict(collect_results(spark.range(tasks, numPartitions=tasks), run_share, **options))
    return [results[at] for at in range(len(inputs))]


def collect_results(frame: Frame, work: Callable[[Iterable[pa.RecordBatch]], list[R]], **options: Any) -> list[R]:
    """Run `work` on each partition's Arrow batches, and join the returned lists. `options` go to `mapInArrow`.

    A table is one partition, and its work runs in this process.
    """
    if isinstance(frame, pa.Table):
        return work(filter(len, frame.to_batches(_ROWS_A_BATCH)))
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
    release_memory()  # the worker lives on, idle, while the driver works
    _freeze_imports(len(sys.modules))
    content, context = cloudpickle.dumps(outcome), TaskContext.get()
    task = pa.array([context.partitionId() if context else 0], pa.int32())
    for first in range(0, len(content), _PIECE_BYTES):
        yield pa.record_batch([task, pa.array([content[first : first + _PIECE_BYTES]])], ["task", "piece"])


@cache
def _freeze_imports(modules: int) -> None:
    """Keep the imported modules out of the garbage collection that Spark runs after every task, which is slow."""
    gc.collect()
    gc.freeze()


def require_gpu_executors(spark: SparkSession) -> None:
    """Raise unless the executors have a GPU, since Spark would wait for ever for a resource that none has."""
    if is_local(spark) or setting(spark, "spark.executor.resource.gpu.amount", "0") == "0":
        raise InputError(
            "Training as a task needs a cluster whose executors have a GPU.",
            "Set spark.executor.resource.gpu.amount, as conf/spark/gpu.conf does, or train on the driver.",
        )
    if is_connect(spark) and spark.version.startswith("3."):
        raise InputError("Through Spark Connect, only Spark 4 can give a task a GPU.", "Train on the driver.")


def run_with_gpu(spark: SparkSession, work: Callable[[int], T]) -> tuple[T, dict[str, Any]]:
    """Run `work(cores)` in a task that holds a GPU and all of an executor's cores. Return its result and its place."""
    from pyspark import TaskContext
    from pyspark.resource import ResourceProfileBuilder, TaskResourceRequests

    require_gpu_executors(spark)
    cores = int(setting(spark, "spark.executor.cores", "1"))

    def task(_: object) -> tuple[T, dict[str, Any]] | MedlexError:
        context: Any = TaskContext.get()
        [gpu] = context.resources()["gpu"].addresses
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
        try:
            return work(cores), {"host": socket.gethostname(), "gpu": gpu, "cores": cores}
        except MedlexError as error:  # raised here, it would be tried again and reach the user in a Java stack trace
            return error

    profile = ResourceProfileBuilder().require(TaskResourceRequests().cpus(cores).resource("gpu", 1)).build
    if spark.version.startswith("3."):  # there, only an RDD takes a resource profile
        [outcome] = spark.range(1, numPartitions=1).rdd.map(task).withResources(profile).collect()
    else:
        [outcome] = run_tasks(spark, task, [None], profile=profile)
    if isinstance(outcome, MedlexError):
        raise outcome
    return outcome
