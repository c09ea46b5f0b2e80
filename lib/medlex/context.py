"""What every job works with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, TypeVar

from medlex.core.progress import Countdown, Progress
from medlex.counting.tokenising import TextEngine
from medlex.runtime.abilities import require_spark_nlp, task_slots
from medlex.runtime.caller_session import require_usable
from medlex.runtime.session import start_session
from medlex.runtime.tasks import run_tasks
from medlex.store import scratch
from medlex.store.schema import Table
from medlex.store.warehouse import Warehouse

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
    on_driver: bool = False

    @cached_property
    def spark(self) -> SparkSession:
        """Started at the first need, so that a run whose Spark stages are all cached has no JVM."""
        with self.progress.step("Starting Spark"):
            spark = require_usable(self.session or start_session())
            if self.text_engine == "spark-nlp":
                require_spark_nlp(spark)
            return spark

    @property
    def has_started_spark(self) -> bool:
        return "spark" in vars(self)

    @cached_property
    def partitions(self) -> int:
        return self.wanted_partitions or task_slots(self.spark)

    def frame(self, table: Table) -> DataFrame:
        return self.warehouse.frame(self.spark, table)

    def shared(self, value: T) -> AbstractContextManager[scratch.Shared[T]]:
        """A large value for the tasks that run within the block, which find it in `.value`."""
        return scratch.shared(self.warehouse.root, value)

    def executors_if(self, is_large: bool) -> Context:
        """Or else one that runs its tasks in this process, for work that is done before Spark would have begun it."""
        return self if is_large else replace(self, wanted_partitions=1, on_driver=True)

    def run_tasks(self, step: str, work: Callable[[T], R], inputs: Iterable[T], at_once: int | None = None) -> list[R]:
        """`work` on each input, on the executors, as one step. `at_once` bounds how many run side by side."""
        with self._sent(work, inputs, at_once) as (run, count), count.step(step):
            return run()

    @contextmanager
    def run_beside(
        self, step: str, work: Callable[[T], R], inputs: Iterable[T], at_once: int | None = None
    ) -> Iterator[Callable[[], list[R]]]:
        """As `run_tasks`, while the driver goes on, by default with a core to itself. Yields what waits for results."""
        at_once = at_once or max(self.partitions - 1, 1)
        # If the block fails, the inputs are deleted first, so each task ends at its next one.
        with ThreadPoolExecutor(1) as thread, self._sent(work, inputs, at_once) as (run, count):
            wait = run if self.on_driver else thread.submit(run).result
            yield count.step(step)(wait)

    @contextmanager
    def _sent(
        self, work: Callable[[T], R], inputs: Iterable[T], at_once: int | None
    ) -> Iterator[tuple[Callable[[], list[R]], Countdown]]:
        if self.on_driver:
            yield lambda: list(map(work, inputs)), Countdown(self.progress, 0)
            return
        spark, root = self.spark, self.warehouse.root
        with scratch.shared_each(root, inputs) as sent:
            count = Countdown(self.progress, len(sent))
            with scratch.metered(root, count.advance) as meter:

                def counted(one: scratch.Shared[T]) -> R:
                    result = work(one.load())
                    meter.add(1)
                    return result

                yield partial(run_tasks, spark, counted, sent, at_once), count

    def batches(self, rows: Sequence[T], most: int) -> Iterator[Sequence[T]]:
        """Consecutive ones of at most `most` rows, which are smaller if a core would have none."""
        size = min(most, -(-len(rows) // self.partitions)) or 1
        return (rows[first : first + size] for first in range(0, len(rows), size))
