"""This is GloVe's CUDA kernel, in which a warp finds a cell's error and takes its step in one pass.

The counts stay on the device. Warps update the tables without locks, as Stanford's threads do, so two runs differ
slightly. With a single warp the cells come in the CPU kernel's order, and the two agree to rounding.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numba.cuda
import numpy as np
from numba import float32

from medlex.core.errors import SetupError
from medlex.vectors.cells import RecordBuffer
from medlex.vectors.glove.model import CLIP, CONTEXT, SQUARES, TARGET, VALUE, WORD, Parameters, Trainer

cuda: Any = numba.cuda  # numba's annotations describe stubs, and not what those mean inside a kernel.

LANES = 32  # A thread block is one warp, so its barriers cost next to nothing.
_WARPS_PER_PROCESSOR = 32
_WORDS_PER_WARP = 16  # With more warps than this allows, too many would work on one word at once.
_UPLOAD = 1 << 20


def available() -> bool:
    return bool(cuda.is_available())


def warps_for(words: int) -> int:
    processors = cuda.get_current_device().MULTIPROCESSOR_COUNT
    return max(1, min(processors * _WARPS_PER_PROCESSOR, words // _WORDS_PER_WARP))


@contextmanager
def gpu_trainer(targets: RecordBuffer, parameters: Parameters, rate: float, piece: int) -> Iterator[Trainer]:
    """Move the targets to the device, at most `piece` at a time, and the parameters with them."""
    needed = targets.size * TARGET.itemsize + parameters.table.nbytes + parameters.biases.nbytes
    free = cuda.current_context().get_memory_info().free
    if needed > free:
        raise SetupError(
            f"The counts and vectors need {needed / 2**30:.1f} GiB on the GPU, which has {free / 2**30:.1f} GiB free.",
            "Use --device cpu, which streams counts from disk, or raise the minimum count.",
        )
    slots, fits = cuda.device_array((targets.size, 2), np.int32), cuda.device_array((targets.size, 2), np.float32)
    piece = min(piece, _UPLOAD)
    for start in range(0, targets.size, piece):
        records = targets.read(start, min(start + piece, targets.size))
        for array, fields in ((slots, ("row", "col")), (fits, ("log", "weight"))):
            array[start : start + len(records)].copy_to_device(np.stack([records[name] for name in fields], axis=1))
    table, biases = cuda.to_device(parameters.table), cuda.to_device(parameters.biases)
    warps = warps_for(len(parameters.slots))
    costs = cuda.device_array(warps, np.float64)

    def epoch() -> float:
        train[warps, LANES](table, biases, slots, fits, np.int32(parameters.dim), np.float32(rate), costs)
        return float(costs.copy_to_host().sum())

    def fetch() -> None:
        table.copy_to_host(parameters.table)
        biases.copy_to_host(parameters.biases)

    yield Trainer(epoch, fetch)


@cuda.jit(fastmath=True)
def train(table: Any, biases: Any, slots: Any, fits: Any, dim: int, rate: float, costs: Any) -> None:
    lane, warp, warps = cuda.threadIdx.x, cuda.blockIdx.x, cuda.gridDim.x
    # The sum goes through shared memory, since the simulator lacks shuffles and must test the code that runs.
    parts = cuda.shared.array(LANES, float32)
    limit, cost, pairs = float32(CLIP), 0.0, slots.shape[0]
    # Neighbouring pairs share a row, so each warp takes a stretch of its own rather than every n-th pair.
    for n in range(pairs * warp // warps, pairs * (warp + 1) // warps):
        row, col, log, weight = slots[n, 0], slots[n, 1], fits[n, 0], fits[n, 1]
        for side in range(1 if row == col else 2):
            a, b = (row, col) if side == 0 else (col, row)
            part = float32(0)
            for k in range(lane, dim, LANES):
                part += table[a, WORD, VALUE, k] * table[b, CONTEXT, VALUE, k]
            if lane == 0:
                part += biases[a, WORD, VALUE] + biases[b, CONTEXT, VALUE] - log
            parts[lane] = part
            cuda.syncthreads()
            error = float32(0)
            for k in range(LANES):
                error += parts[k]
            cuda.syncthreads()

            gradient = weight * error
            for k in range(lane, dim, LANES):
                word, context = table[a, WORD, VALUE, k], table[b, CONTEXT, VALUE, k]
                _step(table, (a, WORD, VALUE, k), (a, WORD, SQUARES, k), rate * _clip(gradient * context, limit))
                _step(table, (b, CONTEXT, VALUE, k), (b, CONTEXT, SQUARES, k), rate * _clip(gradient * word, limit))
            if lane == 0:
                _step(biases, (a, WORD, VALUE), (a, WORD, SQUARES), gradient)
                _step(biases, (b, CONTEXT, VALUE), (b, CONTEXT, SQUARES), gradient)
                cost += gradient * error
    if lane == 0:
        costs[warp] = cost


@cuda.jit(device=True, fastmath=True)
def _clip(x: float, limit: float) -> float:
    return min(max(x, -limit), limit)


@cuda.jit(device=True, fastmath=True)
def _step(array: Any, value: Any, squares: Any, gradient: float) -> None:
    # Atomic, because many warps meet at the frequent words and plain stores would lose their steps. It also means that
    # each warp's step is damped by those of the others.
    before = cuda.atomic.add(array, squares, gradient * gradient)
    cuda.atomic.add(array, value, -gradient / math.sqrt(before))
