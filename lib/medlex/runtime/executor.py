"""The executor interface: how a step runs its tasks, in this process, beside it or on Spark.

A step never asks where it runs. It tells `Context.executor` how many seconds of one core its work would take, and runs
its tasks on the executor that it gets. The other back ends are in `runtime/side_processes.py` and `runtime/tasks.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from medlex.core.machine import in_threads, usable_cores
from medlex.core.progress import Progress

T = TypeVar("T")
R = TypeVar("R")

# Less work than this is finished here before Spark's workers would have started and imported their libraries.
SPARK_SECONDS = 5.0
# A local Spark has no more cores than threads have. It repays its start only if they would be busy for this long.
THREAD_SECONDS = 15.0
# In a job that has side processes, work of up to so many seconds stays on this machine, and no JVM is started for it.
SIDE_SECONDS = 30.0


def is_large(seconds: float) -> bool:
    """Say whether work that would take one core this many seconds belongs on Spark."""
    return seconds >= SPARK_SECONDS


class Executor(ABC):
    """Runs one function on many inputs. `slots` is the number of tasks that can run at the same time."""

    slots: int

    @abstractmethod
    def run_tasks(self, step: str, work: Callable[[T], R], inputs: Iterable[T], at_once: int | None = None) -> list[R]:
        """Return `work(input)` for each input, in order, with at most `at_once` of them running at the same time.

        `work`, the inputs and the results must be picklable. `step` names the work in the job's progress.
        """

    @abstractmethod
    def start_tasks(
        self, step: str, work: Callable[[T], R], inputs: Iterable[T]
    ) -> AbstractContextManager[Callable[[], list[R]]]:
        """Let the tasks run while the caller goes on, and yield a function that waits for their results.

        The work must have no effect but its results.
        """

    def batches(self, rows: Sequence[T], most: int) -> Iterator[Sequence[T]]:
        """Cut the rows into consecutive batches of at most `most`, or smaller ones if a slot would stay idle."""
        size = min(most, -(-len(rows) // self.slots)) or 1
        return (rows[first : first + size] for first in range(0, len(rows), size))

    def deal(self, size: int) -> list[slice]:
        """Deal `size` rows out like cards, into two shares a slot. This evens out neighbours that cost alike."""
        count = min(2 * self.slots, size)
        return [slice(first, None, count) for first in range(count)]


@dataclass(frozen=True)
class LocalExecutor(Executor):
    """Runs the tasks in this process, in one thread for each slot."""

    slots: int = field(default_factory=usable_cores)
    progress: Progress = field(default_factory=Progress, compare=False)

    def run_tasks(self, step: str, work: Callable[[T], R], inputs: Iterable[T], at_once: int | None = None) -> list[R]:
        threads = min(at_once or self.slots, self.slots)
        with self.progress.step(step):
            return in_threads(work, inputs, threads) if threads > 1 else list(map(work, inputs))

    @contextmanager
    def start_tasks(self, step: str, work: Callable[[T], R], inputs: Iterable[T]) -> Iterator[Callable[[], list[R]]]:
        yield partial(self.run_tasks, step, work, inputs)
