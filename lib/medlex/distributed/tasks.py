"""A few long Spark tasks in one job, with word of each as it ends."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from medlex.core.progress import Advance

if TYPE_CHECKING:
    from pyspark import SparkContext

T = TypeVar("T")
R = TypeVar("R")


def run_each(spark: SparkContext, work: Callable[[T], R], inputs: Sequence[T], advance: Advance) -> list[R]:
    finished, over = spark.accumulator(0), threading.Event()

    def task(one: T) -> R:
        result = work(one)
        finished.add(1)
        return result

    def watch() -> None:
        while not over.wait(0.5):
            advance(finished.value)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        return spark.parallelize(inputs, len(inputs)).map(task).collect()
    finally:
        over.set()
        watcher.join()
