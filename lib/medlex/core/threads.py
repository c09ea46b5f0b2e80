"""Using the driver's cores for work that is mostly in compiled code, which lets other threads run."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from medlex.core.machine import usable_cores

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], inputs: Iterable[T], threads: int | None = None) -> list[R]:
    """The results in the order of the inputs. After an error or a Ctrl-C, no further input is started."""
    with ThreadPoolExecutor(threads or usable_cores()) as pool:
        return list(pool.map(work, inputs))
