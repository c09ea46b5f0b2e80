"""What every job works with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from medlex.core.progress import Progress
from medlex.distributed.text import TextEngine
from medlex.spark.abilities import require_spark_nlp, task_slots
from medlex.spark.caller_session import require_usable
from medlex.spark.session import start_session
from medlex.spark.tasks import run_tasks
from medlex.storage import scratch
from medlex.storage.schema import Table
from medlex.storage.warehouse import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Context:
    warehouse: Warehouse
    progress: Progress
    wanted_partitions: int | None = None
    placement: str = "driver"
    session: SparkSession | None = None
    text_engine: TextEngine = "arrow"

    @cached_property
    def spark(self) -> SparkSession:
        """Started at the first need, so that a run whose Spark stages are all cached has no JVM."""
        with self.progress.step("Starting Spark"):
            spark = require_usable(self.session or start_session())
            if self.text_engine == "spark-nlp":
                require_spark_nlp(spark)
            return spark

    @cached_property
    def partitions(self) -> int:
        return self.wanted_partitions or task_slots(self.spark)

    def frame(self, table: Table) -> DataFrame:
        return self.warehouse.frame(self.spark, table)

    def shared(self, value: T) -> AbstractContextManager[scratch.Shared[T]]:
        """A large value for the tasks that run within the block, which find it in `.value`."""
        return scratch.shared(self.warehouse.root, value)

    def run_tasks(self, step: str, work: Callable[[T], R], inputs: Iterable[T], at_once: int | None = None) -> list[R]:
        """`work` on each input, on the executors, as one step. `at_once` bounds how many run side by side."""
        spark, root = self.spark, self.warehouse.root
        with (
            scratch.shared_each(root, inputs) as sent,
            self.progress.step(step, len(sent)) as advance,
            scratch.metered(root, advance) as meter,
        ):

            def counted(one: scratch.Shared[T]) -> R:
                result = work(one.load())
                meter.add(1)
                return result

            return run_tasks(spark, counted, sent, at_once)

    def run_here(self, step: str, work: Callable[[T], R], inputs: Iterable[T]) -> list[R]:
        """As `run_tasks`, in this process."""
        with self.progress.step(step):
            return list(map(work, inputs))

    def run_batches(self, step: str, work: Callable[[Sequence[T]], R], rows: Sequence[T], most: int) -> list[R]:
        """`work` on consecutive batches of at most `most` rows, which are smaller if a core would have none.

        Rows that make only one batch stay on the driver, which is done with them before Spark would have begun.
        """
        if len(rows) <= most:
            return self.run_here(step, work, [rows])
        size = min(most, -(-len(rows) // self.partitions))
        batches = (rows[first : first + size] for first in range(0, len(rows), size))
        return self.run_tasks(step, work, batches, self.partitions)
