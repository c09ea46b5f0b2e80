"""The executor interface: how a step runs its tasks, in this process or on Spark.

A step never asks where it runs. It tells `Context.executor` how many seconds of one core its work would take, and runs
its tasks on the executor that it gets. The back end for Spark is in `runtime/tasks.py`.
"""

import os
import pickle
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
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
_WORTH_A_PROCESS = 0.4  # seconds of work
# The input is read whole before it is unpickled, so that the caller need not wait for the imports.
_PROGRAM = """
import gc, pickle, sys
gc.disable()
pipe, sys.stdout = sys.stdout.buffer, sys.stderr
work, inputs = pickle.loads(sys.stdin.buffer.read())
pickle.dump(list(map(work, inputs)), pipe)
pipe.flush()
"""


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
    """Runs the tasks in this process, in one thread for each slot. One core would need `seconds` for them.

    Tasks that the caller does not wait for run in a second process, if they are long enough to repay its start. Threads
    cannot share work in plain Python, and `multiprocessing` would fork this process's threads or run the user's script
    again.
    """

    slots: int = field(default_factory=usable_cores)
    progress: Progress = field(default_factory=Progress, compare=False)
    seconds: float = field(default=0, compare=False)

    def run_tasks(self, step: str, work: Callable[[T], R], inputs: Iterable[T], at_once: int | None = None) -> list[R]:
        threads = min(at_once or self.slots, self.slots)
        with self.progress.step(step):
            return in_threads(work, inputs, threads) if threads > 1 else list(map(work, inputs))

    @contextmanager
    def start_tasks(self, step: str, work: Callable[[T], R], inputs: Iterable[T]) -> Iterator[Callable[[], list[R]]]:
        if self.seconds < _WORTH_A_PROCESS or usable_cores() < 2:
            yield partial(self.run_tasks, step, work, inputs)
            return
        inputs = list(inputs)
        with _second_process() as process:

            def results() -> list[R]:
                assert process.stdout
                with self.progress.step(step), suppress(EOFError, pickle.UnpicklingError):
                    return pickle.load(process.stdout)
                return self.run_tasks(step, work, inputs)  # It failed there, and this raises its error here.

            try:
                assert process.stdin
                with suppress(BrokenPipeError), process.stdin:
                    pickle.dump((work, inputs), process.stdin)
                yield results
            finally:
                process.kill()


def _second_process() -> subprocess.Popen[bytes]:
    """Start `_PROGRAM`. A traceback may quote an item, so nothing that it prints is shown."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
