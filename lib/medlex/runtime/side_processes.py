"""The executor's back end for plain Python of a middle size: further processes, on cores that would otherwise be idle.

Threads cannot share such work, and `multiprocessing` would fork this process's threads or run the user's script again.
loky does neither, but its workers outlive a killed parent, it prints warnings then and a traceback after an early
Ctrl-C, and the caller cannot take back the two tasks that it queues for each busy worker.
"""

import os
import pickle
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from queue import SimpleQueue
from typing import Any, TypeVar

from medlex.core.machine import collect_garbage_seldom, usable_cores
from medlex.core.progress import Progress
from medlex.runtime.executor import Executor, LocalExecutor

T = TypeVar("T")
R = TypeVar("R")

# A process spends about this long on its imports, so it needs as much work if the caller is going to wait for it.
_SECONDS_A_PROCESS = 1.5
_WORTH_A_PROCESS = 0.4  # seconds of work, if the caller goes on meanwhile
_PROGRAM = f"from {__name__} import serve; serve()"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ENVIRONMENT = _ONE_THREAD | {"ARROW_DEFAULT_MEMORY_POOL": "system"}  # Arrow's own pool keeps what a task has freed.
_SIZE_BYTES = 8


class SideProcesses:
    """Processes that take tasks from one queue, each through a thread of this one. They last until `close`."""

    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[Future[Any], bytes, object] | None] = SimpleQueue()
        self._running: dict[subprocess.Popen[bytes], threading.Thread] = {}

    def start(self, count: int) -> None:
        """Start processes until there are this many."""
        command, paths = [sys.executable, "-P", "-c", _PROGRAM], {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        unseen = subprocess.DEVNULL  # A traceback may quote an item.
        while len(self._running) < count:
            ours, theirs = socket.socketpair()
            with theirs:
                process = subprocess.Popen(
                    command, env=os.environ | _ENVIRONMENT | paths, stdin=theirs.fileno(), stdout=unseen, stderr=unseen
                )
            thread = threading.Thread(target=self._feed, args=(ours,), daemon=True)
            thread.start()
            self._running[process] = thread

    def submit(self, work: Callable[[T], R], inputs: Iterable[T]) -> list[Future[R]]:
        pickled, futures = pickle.dumps(work), list[Future[R]]()
        for one in inputs:
            futures.append(Future())
            self._tasks.put((futures[-1], pickled, one))
        return futures

    def close(self) -> None:
        """End the processes at once. The tasks that they have not finished fail."""
        for process in self._running:
            process.kill()
            self._tasks.put(None)
        while self._running:
            process, thread = self._running.popitem()
            process.wait()
            thread.join()

    def _feed(self, link: socket.socket) -> None:
        def hand_over(future: Future[Any], work: bytes, one: object) -> None:
            if future.set_running_or_notify_cancel():
                try:
                    _send(link, (work, one))
                    future.set_result(_receive(link))
                except Exception as error:
                    future.set_exception(error)

        with link:
            while task := self._tasks.get():
                hand_over(*task)
                del task  # Its input may be large, and the wait long.


@dataclass(frozen=True)
class SideExecutor(Executor):
    """Runs tasks that would take one core `seconds`, in as many side processes as that repays.

    The work must have no effect but its results. The caller does the tasks that no process has begun when it wants
    them, and also any that failed in one, so that the error is raised here.
    """

    processes: SideProcesses
    seconds: float
    progress: Progress

    @property
    def slots(self) -> int:  # type: ignore[override]
        return min(1 + int(self.seconds / _SECONDS_A_PROCESS), usable_cores())

    def run_tasks(self, step: str, work: Callable[[T], R], inputs: Iterable[T], at_once: int | None = None) -> list[R]:
        if self.slots == 1 or (at_once and at_once < self.slots):
            return LocalExecutor(1, self.progress).run_tasks(step, work, inputs)
        with self.start_tasks(step, work, inputs) as results:
            return results()

    @contextmanager
    def start_tasks(self, step: str, work: Callable[[T], R], inputs: Iterable[T]) -> Iterator[Callable[[], list[R]]]:
        if self.seconds < _WORTH_A_PROCESS or usable_cores() < 2:
            yield lambda: self.run_tasks(step, work, inputs)
            return
        tasks = list(inputs)
        self.processes.start(min(max(self.slots - 1, 1), len(tasks)))
        futures = self.processes.submit(work, tasks)

        def results() -> list[R]:
            here: dict[int, R] = {}
            with self.progress.step(step, len(tasks)) as advance:
                for at, future in enumerate(futures):
                    if future.cancel():
                        advance(at)
                        here[at] = work(tasks[at])
                return [
                    here[at] if at in here else work(tasks[at]) if future.exception() else future.result()
                    for at, future in enumerate(futures)
                ]

        try:
            yield results
        finally:
            for future in futures:
                future.cancel()


def serve() -> None:
    """Answer tasks until the caller has gone or one fails. This is the program of a side process."""
    collect_garbage_seldom()
    link, load = socket.socket(fileno=sys.stdin.fileno()), lru_cache(1)(pickle.loads)  # so the work keeps its caches

    def answer(work: bytes, one: object) -> None:
        _send(link, load(work)(one))

    with suppress(EOFError):
        while True:
            answer(*_receive(link))
            if arrow := sys.modules.get("pyarrow"):
                arrow.default_memory_pool().release_unused()


def _send(link: socket.socket, message: object) -> None:
    content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    link.sendall(len(content).to_bytes(_SIZE_BYTES))
    link.sendall(content)


def _receive(link: socket.socket) -> Any:
    def read(size: int) -> bytes:
        content = b""
        while len(content) < size:
            # Read piece by piece, a message would wait for the busy main thread after every piece.
            if not (piece := link.recv(size - len(content), socket.MSG_WAITALL)):
                raise EOFError
            content += piece
        return content

    return pickle.loads(read(int.from_bytes(read(_SIZE_BYTES))))
