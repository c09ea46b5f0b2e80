"""The fastest that a GloVe epoch could be. The kernel is bound by its stores before its arithmetic."""

import math
import time
from typing import Any

import numpy as np
from numba import njit

from measure import target
from medlex.core.arrays import LINE, Floats, aligned_zeros
from medlex.vectors.simd import add_line

_LINES, _ROUNDS = 128, 200_000  # 8 kB, which stay in the first-level cache
_TRIES = 200  # some seconds of them, since a limit that is timed in a slow spell flatters the kernel
_LINES_A_CELL = 4  # two vectors and their AdaGrad sums, for each line of dimensions


def store_limit(model: dict[str, Any], threads: int) -> list[bool]:
    """`model` is from the summary of an `embed`."""
    store = min(_seconds_a_store() for _ in range(_TRIES))
    least = model["cells"] * _LINES_A_CELL * math.ceil(model["dim"] / LINE) * store / threads
    print(f"  {store * 1e9:.2f} ns to store a cache line; an epoch takes {model['epoch_seconds']:.3f} s")
    share = least / model["epoch_seconds"]
    return [target(f"a {model['dim']}-d epoch at 0.55 of the store limit", share, share >= 0.55)]


def _seconds_a_store() -> float:
    table, line = aligned_zeros((_LINES * LINE,)), aligned_zeros((LINE,))
    started = time.perf_counter()
    _store(table, line, _ROUNDS)
    return (time.perf_counter() - started) / (_LINES * _ROUNDS)


@njit
def _store(table: Floats, line: Floats, rounds: int) -> None:
    """Each store is of a sum, as the kernel's are, so that the compiler can drop none."""
    for _ in range(rounds):
        for at in range(0, _LINES * LINE, LINE):
            add_line(table, at, np.float32(1), ((line, 0),))
