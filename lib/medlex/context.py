"""What every job works with: the warehouse, the progress display, the Spark session and the choice of executor."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa

from medlex.core.arrow import table_within
from medlex.core.machine import usable_cores
from medlex.core.progress import Progress
from medlex.counting.tokenising import TextEngine
from medlex.runtime.abilities import require_spark_nlp, require_usable, task_slots
from medlex.runtime.executor import SIDE_SECONDS, SPARK_SECONDS, THREAD_SECONDS, Executor, LocalExecutor, is_large
from medlex.runtime.session import has_session, start_session
from medlex.runtime.side_processes import SideExecutor, SideProcesses
from medlex.runtime.tasks import SparkExecutor
from medlex.store import scratch
from medlex.store.schema import Table
from medlex.store.warehouse import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

T = TypeVar("T")


@dataclass
class Context:
    """`session` is the Spark session that the caller gave, and `wanted_partitions` the user's `partitions` setting."""

    warehouse: Warehouse
    progress: Progress
    wanted_partitions: int | None = None
    placement: str = "driver"
    session: SparkSession | None = None
    text_engine: TextEngine = "arrow"
    _side: SideProcesses | None = field(default=None, init=False)

    @cached_property
    def spark(self) -> SparkSession:
        """The session is started at its first use, so a run that has only small work needs no JVM."""
        self.end_side_processes()  # Spark's workers need their cores and memory.
        with self.progress.step("Starting Spark"):
            spark = require_usable(self.session or start_session())
            if self.text_engine == "spark-nlp":
                require_spark_nlp(spark)
            return spark

    @cached_property
    def partitions(self) -> int:
        return self.wanted_partitions or task_slots(self.spark)

    @contextmanager
    def side_processes(self) -> Iterator[None]:
        """Within the block, plain Python of a middle size goes to side processes and not to Spark.

        They start at their first task and serve all later ones, which suits a job of many such steps.
        """
        try:
            with closing(SideProcesses()) as self._side:
                yield
        finally:
            self._side = None

    def end_side_processes(self) -> None:
        """Give back the memory of those that have started. Later tasks start new ones."""
        if self._side:
            self._side.close()

    def executor(self, seconds: float, thread_safe: bool = False) -> Executor:
        """Return the executor for work that would take one core about this many seconds.

        Large work goes to Spark. So does any work at all if the user gave a session or set `partitions`. The rest runs
        in this process, on all cores if it is `thread_safe` and otherwise on one. Spark is not started for work that
        those cores would soon finish, nor for work that suits `side_processes`.
        """
        if self._side and seconds < SIDE_SECONDS and not (thread_safe or self.prefers_spark):
            return self.local_executor(seconds)
        suits_threads = thread_safe and seconds < THREAD_SECONDS * usable_cores() and not has_session()
        if (is_large(seconds) and not suits_threads) or (seconds and (self.session or self.wanted_partitions)):
            return SparkExecutor(self.spark, self.partitions, scratch.Scratch(self.warehouse.root), self.progress)
        return LocalExecutor(usable_cores() if thread_safe else 1, self.progress)

    def local_executor(self, seconds: float) -> Executor:
        """Return an executor on this machine, for work that cannot be divided and so would gain nothing from Spark.

        It starts no process beside Spark, whose idle workers still hold their memory.
        """
        if self._side and not self.prefers_spark:
            return SideExecutor(self._side, seconds, self.progress)
        return LocalExecutor(1, self.progress)

    @property
    def prefers_spark(self) -> bool:
        """Say whether even a few rows belong on Spark, because the user has asked for it or it has started anyway."""
        return bool(self.session or self.wanted_partitions or self.text_engine == "spark-nlp") or has_session()

    def if_small(self, batches: Iterable[pa.RecordBatch], schema: pa.Schema, bytes_a_second: float) -> pa.Table | None:
        """Return the rows as a table if their work belongs in this process, and None if it needs a frame on Spark.

        One core gets through `bytes_a_second` of them. No more are read than it would finish while Spark starts.
        """
        seconds = SIDE_SECONDS if self._side else SPARK_SECONDS
        return None if self.prefers_spark else table_within(batches, schema, seconds * bytes_a_second)

    def frame(self, table: Table) -> DataFrame:
        return self.warehouse.frame(self.spark, table)

    def shared(self, value: T) -> AbstractContextManager[scratch.Shared[T]]:
        """Share a large value with the tasks that run within the block, which find it in `.value`."""
        return scratch.shared(self.warehouse.root, value)
