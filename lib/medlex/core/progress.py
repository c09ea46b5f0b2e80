"""Telling the user what is being done, and timing it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]


class Progress:
    """Times each step and shows nothing."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def step(self, name: str, total: int | None = None) -> Iterator[Advance]:
        """Yield a function that takes how many of the `total` units are done.

        A step's seconds leave out those of the steps inside it.
        """
        started = self._unclaimed()
        with self.show(name, total) as advance:
            yield advance
        self.seconds[name] = round(self.seconds.get(name, 0) + self._unclaimed() - started, 3)

    @contextmanager
    def show(self, name: str, total: int | None) -> Iterator[Advance]:
        yield lambda done: None

    def _unclaimed(self) -> float:
        return time.perf_counter() - sum(self.seconds.values())


class PrintedProgress(Progress):
    """One line on standard error when a step first starts, and one a minute on how far it is."""

    def __init__(self) -> None:
        super().__init__()
        self._announced: list[str] = []

    @contextmanager
    def show(self, name: str, total: int | None) -> Iterator[Advance]:
        if name not in self._announced[-2:]:
            self._announced.append(name)
            print(f"{name}...", file=sys.stderr, flush=True)
        told = time.monotonic()

        def advance(done: int) -> None:
            nonlocal told
            if total and time.monotonic() - told >= 60:
                told = time.monotonic()
                print(f"{name}: {done / total:.0%}", file=sys.stderr, flush=True)

        yield advance
