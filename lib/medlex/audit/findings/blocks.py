"""Dealing terms out in blocks. A block needs only its own terms' items, so a large bank's go to the executors."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from medlex.core.machine import in_threads, usable_cores

T = TypeVar("T")
R = TypeVar("R")


class RunTasks(Protocol):
    def __call__(self, step: str, work: Callable[[T], R], inputs: Iterable[T], /) -> list[R]: ...


def _here(step: str, work: Callable[[T], R], inputs: Iterable[T]) -> list[R]:
    return in_threads(work, inputs)


@dataclass(frozen=True)
class Blocks:
    """How many there are at most, and what runs them. By default that is this process."""

    count: int = field(default_factory=usable_cores)
    run_tasks: RunTasks = _here

    def deal(self, size: int) -> list[slice]:
        """As cards are dealt, since neighbours are alike in cost."""
        count = min(self.count, size)
        return [slice(first, None, count) for first in range(count)]
