"""This is GloVe's CPU kernel, with the threads that share an epoch's blocks.

A thread starts a block only when every earlier block with either of its groups is done. Each word thus meets its cells
in one order whatever the timing, and the result is that of a single thread that takes the blocks in the grid's order.
"""

import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from medlex.core.arrays import LINE, Floats, Longs
from medlex.vectors import simd
from medlex.vectors.cells import Cells, RecordBuffer, Records, spans
from medlex.vectors.glove.model import CLIP, TARGET, GloveSettings, Parameters, Trainer
from medlex.vectors.simd import descend, dot, increment, observe, prefetch

_SPINS = 50_000  # A thread waits for this many turns in compiled code before it gives up its core.
_ROUNDS_A_TOUR = 6
_LOOKAHEAD = 64  # Rows are prefetched up to this many pairs ahead.
_RESIDENT = 400_000  # So many bytes of a group's most frequent words stay in cache without prefetching.
_WINDOW = 1 << 22  # At most this many records are read from disk at a time.


@contextmanager
def cpu_trainer(
    cells: Cells, targets: RecordBuffer, parameters: Parameters, settings: GloveSettings, threads: int
) -> Iterator[Trainer]:
    kernel = _kernel(parameters.dim)
    grid, offsets = cells.grid, cells.offsets
    per_round = (grid.groups + 1) // 2
    workers = min(threads, per_round)
    limit = min(cells.capacity // 2, _WINDOW) if targets.on_disk else targets.size
    windows = [(first, last, _tours(first, last, per_round)) for first, last in spans(offsets, limit)]
    longest = max(offsets[last] - offsets[first] for first, last, _ in windows)
    buffers = np.empty((2, longest if targets.on_disk else 0), TARGET)
    table, biases = parameters.table.reshape(-1), parameters.biases.reshape(-1)
    costs = np.zeros(len(grid.blocks))

    def work(records: Records, bounds: Longs, first: int, tours: Longs, rounds: Longs, ticket: Longs) -> None:
        steps = (np.float32(settings.rate), np.float32(settings.light_weight), len(parameters.losses))
        state = (table, biases, *steps, records, bounds, first, tours, grid.blocks, rounds, ticket, costs)
        waiting = kernel(*state, -1)
        while waiting >= 0:
            time.sleep(2e-5)
            waiting = kernel(*state, waiting)

    def epoch() -> float:
        rounds = np.zeros(grid.groups, np.int64)
        running: list[Any] = []
        for number, (first, last, tours) in enumerate(windows):
            # This window is read while the one before is still being trained.
            records = targets.read(offsets[first], offsets[last], buffers[number % 2])
            for job in running:
                job.result()
            bounds, ticket = offsets[first : last + 1] - offsets[first], np.zeros(1, np.int64)
            running = [pool.submit(work, records, bounds, first, tours, rounds, ticket) for _ in range(workers)]
        for job in running:
            job.result()
        return float(costs.sum())

    # With no blocks this only compiles or loads the kernel, which then does not count in the first epoch's time.
    work(targets.read(0, 0), offsets[:1], 0, _tours(0, 0, 1), np.zeros(grid.groups, np.int64), np.zeros(1, np.int64))
    with ThreadPoolExecutor(workers, thread_name_prefix="glove") as pool:
        yield Trainer(epoch)


def _tours(first: int, last: int, per_round: int) -> Longs:
    """Order some blocks into tours. Each row has a block, and whether the same thread goes on to the next row.

    A block needs only its two neighbours of the round before. So a tour can follow one group through several rounds,
    and the next but one meets nearly the same other groups, which are then still in the cache.
    """
    blocks = np.arange(first, last)
    round_, reach = np.divmod(blocks, per_round)
    band, depth = np.divmod(round_ - first // per_round, _ROUNDS_A_TOUR)
    tour = band * (per_round + _ROUNDS_A_TOUR) + reach + depth
    order = np.argsort(tour, kind="stable")
    return np.column_stack([blocks[order], np.diff(tour[order], append=-1) == 0])


@njit(inline="always", error_model="numpy")
def _step_bias(biases: Floats, at: int, gradient: np.float32) -> None:
    # As in Stanford's code, biases take neither the rate nor the clipping. Unsigned indices skip a test for sign.
    value, squares = np.uint64(at), np.uint64(at + 1)
    biases[value] -= gradient / np.sqrt(biases[squares])
    biases[squares] += gradient * gradient


@njit(error_model="numpy")
def _due(records: Records, light: np.float32, turn: int) -> Records:
    """Return the pairs whose turn it is, each with the weight of the epochs that it stands for.

    Most pairs weigh so little that a few of their steps are as good as one larger step. A row's light pairs take their
    turn together, so that a rare word's vectors need not be fetched in the other epochs.
    """
    due, size = np.empty_like(records), np.uint64(0)
    for pair in records:
        period = 1 + (pair.weight < light) + 2 * (pair.weight + pair.weight < light)
        due[size] = pair
        due[size].weight *= np.float32(period)
        size += np.uint64((pair.row + turn) & (period - 1) == 0)
    return due[:size]


@cache
def _kernel(dim: int) -> Callable[..., int]:
    """Return the training kernel, compiled with its loops unrolled for `dim`."""
    width = -(-dim // LINE) * LINE
    word_floats = 4 * width
    word_lines = word_floats // LINE
    some_lines = word_lines // 4
    resident = _RESIDENT // (4 * word_floats)

    def train(
        table: Floats,
        biases: Floats,
        rate: np.float32,
        light: np.float32,
        epoch: int,
        window: Records,
        bounds: Longs,
        first: int,
        tours: Longs,
        blocks: Longs,
        rounds: Longs,
        ticket: Longs,
        costs: NDArray[np.float64],
        waiting: int,
    ) -> int:
        """Train blocks until none is left, and return -1.

        If a block is long in becoming free, return its turn instead, which the caller passes back as `waiting`.
        """
        limit = np.float32(CLIP) * rate
        per_round = (len(rounds) + 1) // 2
        group_size = np.uint32(len(biases) // 4 // len(rounds))
        while True:
            turn = waiting
            while turn < 0:
                turn = increment(ticket, 0)
                if turn >= len(tours):
                    return -1
                if turn and tours[turn - 1, 1]:  # That turn lies within another thread's tour.
                    turn = -1
            block, waiting, spins = tours[turn, 0], turn + 1 if tours[turn, 1] else -1, 0
            p, q, due = blocks[block, 0], blocks[block, 1], block // per_round
            while observe(rounds, p) < due or observe(rounds, q) < due:
                spins += 1
                if spins > _SPINS:
                    return turn

            records = window[bounds[block - first] : bounds[block - first + 1]]
            if light:
                records = _due(records, light, epoch + block)
            cost, stop = 0.0, len(records)
            # This cell's step is still owed. Its indices are into `biases`; times the width, they are into `table`.
            i, j, gradient = -1, -1, np.float32(0)
            scout, fetch_at, fetch_end = 0, 0, 0
            for n in range(stop):
                pair = records[np.uint64(n)]
                row, col = 4 * pair.row, 4 * pair.col
                soon = records[np.uint64(min(n + 4, stop - 1))].col
                if np.uint32(soon) % group_size >= resident:
                    prefetch(table, soon * word_floats, word_lines)
                for side in range(1 if row == col else 2):
                    # Rows come from main memory. A burst of requests would stall, so each cell asks for a few lines.
                    if fetch_at >= fetch_end and scout < min(n + _LOOKAHEAD, stop):
                        scout = max(scout, min(n + 2, stop - 1))
                        coming = records[np.uint64(scout)].row
                        fetch_at, fetch_end = coming * word_floats, (coming + 1) * word_floats
                        while scout < stop and records[np.uint64(scout)].row == coming:
                            scout += 1
                    if fetch_at < fetch_end:
                        prefetch(table, fetch_at, some_lines)
                        fetch_at += some_lines * LINE

                    # A step is put off until the next cell's dot product is under way, which hides the wait for that
                    # sum. That changes nothing unless the two cells share a vector, so then the step comes first.
                    a, b = row + 2 * side, col + 2 - 2 * side
                    if (a == i) | (a == j) | (b == i) | (b == j):
                        descend(table, i * width, j * width, rate * gradient, limit, dim)
                        i = -1
                    offset = biases[np.uint64(a)] + biases[np.uint64(b)] - pair.log
                    error = dot(table, a * width, b * width, dim) + offset
                    if i >= 0:
                        descend(table, i * width, j * width, rate * gradient, limit, dim)
                    i, j, gradient = a, b, pair.weight * error
                    _step_bias(biases, i, gradient)
                    _step_bias(biases, j, gradient)
                    cost += gradient * error
            if i >= 0:
                descend(table, i * width, j * width, rate * gradient, limit, dim)
            costs[block] = cost
            increment(rounds, p)
            if p != q:
                increment(rounds, q)

    # numba names cache files after the function, and two sizes compiled at once must not race for one name.
    # It also watches only this file for changes, and not the one with the inner loops.
    train.__qualname__ = f"train_{dim}_{zlib.crc32(Path(simd.__file__).read_bytes()):08x}"
    return njit(cache=True, nogil=True, error_model="numpy")(train)
