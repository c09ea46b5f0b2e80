"""The cores and memory that this process may use, and how it runs threads and collects garbage."""

import gc
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

GB = 2**30
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
T = TypeVar("T")
R = TypeVar("R")


def usable_memory() -> int:
    """Return the bytes of memory that this process may use, within any limit of its container."""
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


def usable_cores() -> int:
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas)])


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """Yield the numbers in these files, for this process's cgroup and each one above it that sets a limit.

    Version 2 of cgroups has one tree, whose controller has no name.
    """
    for line in _OWN_CGROUPS.read_text(encoding="utf-8").splitlines() if _OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controller not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for folder in (_CGROUPS / controller / part for part in (group, *group.parents)):
            with suppress(OSError):
                words = [word for file in files for word in (folder / file).read_text(encoding="ascii").split()]
                if all(word.isdigit() for word in words):  # no limit is `max` or -1
                    yield list(map(int, words))


def in_threads(work: Callable[[T], R], inputs: Iterable[T], threads: int | None = None) -> list[R]:
    """Return `work(input)` for each input, in order. After an error or a Ctrl-C, no further input is started."""
    with ThreadPoolExecutor(threads or usable_cores()) as pool:
        return list(pool.map(work, inputs))


def collect_garbage_seldom() -> None:
    """Make the garbage collector run less often, in a process that is medlex's own.

    A bank is millions of small objects with few cycles, which by default it would walk again and again.
    """
    gc.set_threshold(100_000, 20, 20)
