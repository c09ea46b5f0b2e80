"""Telling the user what is being done, and timing it."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

Advance = Callable[[int], None]

# Seconds between a log's lines: short while someone may be watching, and long once a step has gone on for a while.
_FIRST_PAUSE, _LATER_PAUSE, _LONG_STEP = 7, 60, 180


class Progress:
    """Times each step of a job and shows nothing. `PrintedProgress` also prints the steps."""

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

    def say(self, line: str) -> None:
        """Tell the user something that is not a step."""

    def _unclaimed(self) -> float:
        return time.perf_counter() - sum(self.seconds.values())


class Countdown:
    """Counts tasks that may start before anyone waits for them. Its step shows only those that are left by then."""

    def __init__(self, progress: Progress, total: int) -> None:
        self._progress, self._total, self._done = progress, total, 0
        self._show: Advance = lambda done: None

    def advance(self, done: int) -> None:
        self._done = done
        self._show(done)

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        before = self._done
        with self._progress.step(name, self._total - before or None) as advance:
            self._show = lambda done: advance(done - before)
            try:
                yield
            finally:
                self._show = lambda done: None


@dataclass
class _OpenStep:
    name: str
    total: int | None
    started: float
    done: int = 0

    def advance(self, done: int) -> None:
        self.done = done

    def state(self, now: float) -> str:
        spent = now - self.started
        if not self.total or not 0 < self.done < self.total:
            return f"{self.name}: {_duration(spent)} so far"
        left = spent * (self.total - self.done) / self.done
        return f"{self.name}: {self.done / self.total:.0%}, about {_duration(left)} left"


class PrintedProgress(Progress):
    """Prints a line on standard error when a step first starts, and now and then one on how far it has got."""

    def __init__(self) -> None:
        super().__init__()
        self._announced: list[str] = []
        self._open: list[_OpenStep] = []
        self._last_line = time.monotonic()

    @contextmanager
    def show(self, name: str, total: int | None) -> Iterator[Advance]:
        if name not in self._announced[-2:]:
            self._announced.append(name)
            self._print(name)
        step = _OpenStep(name, total, time.monotonic())
        self._open.append(step)
        try:
            with repeating(lambda: self.report_if_due(step), 0.5):
                yield step.advance
        finally:
            self._open.pop()

    def say(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def report_if_due(self, step: _OpenStep) -> None:
        """Print how far the step has got, if it is the innermost one and the last line was long enough ago."""
        now = time.monotonic()
        pause = _FIRST_PAUSE if now - step.started < _LONG_STEP else _LATER_PAUSE
        if self._open[-1] is step and now - self._last_line >= pause:
            self._print(step.state(now))

    def _print(self, line: str) -> None:
        self._last_line = time.monotonic()
        print(f"{line}...", file=sys.stderr, flush=True)


@contextmanager
def repeating(action: Callable[[], object], seconds: float) -> Iterator[None]:
    """Call `action` from another thread at that interval, for as long as the block lasts."""
    over = threading.Event()

    def repeat() -> None:
        while not over.wait(seconds):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
