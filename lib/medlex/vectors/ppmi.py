"""Word vectors from a truncated SVD of positive pointwise mutual information.

The SVD is randomised subspace iteration. The PMI matrix is never held: each product streams the counts again, so memory
is a few dense tables of words x (dim + 16 to 31) floats. The same seed gives the same bytes for any number of threads.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray
from pydantic import Field
from threadpoolctl import threadpool_limits

from medlex.core.config import Settings
from medlex.vectors.cells import Cells

Floats = NDArray[np.float32]
Ids = NDArray[np.int32]
Block = tuple[Ids, Ids, Floats]

_SPARE_COLUMNS = 16
_BLOCK_CELLS = 1 << 19
_BLOCK_ROWS = 1 << 13


class PpmiSettings(Settings):
    smoothing: float = Field(0.75, gt=0, le=1)
    """The power to which context frequencies are raised."""
    soft: bool = False
    """Use log(1 + ratio), which fades to zero, instead of cutting log(ratio) off at zero."""
    power: float = Field(0.5, ge=0, le=1)
    """The power of the singular values by which the dimensions are scaled."""
    iterations: int = Field(3, ge=1)


@dataclass(frozen=True)
class _Counts:
    blocks: Callable[[], Iterable[Block]]
    row_sums: NDArray[np.float64]
    column_sums: NDArray[np.float64]


def ppmi_vectors(cells: Cells, dim: int, settings: PpmiSettings, *, seed: int, threads: int = 1) -> Floats:
    """One row for each word. Dimensions beyond the rank of the matrix are zero, and so is a word with no cells."""
    sums = cells.row_sums()
    return _factorise(_Counts(cells.blocks, sums, sums), dim, settings, seed, threads)


def ppmi_svd(matrix: Any, dim: int, seed: int, settings: PpmiSettings | None = None, *, threads: int = 1) -> Floats:
    """The same for a scipy sparse matrix of counts, words x contexts, which need not be square."""
    counts = matrix.tocsr().astype(np.float64)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    if not (np.isfinite(counts.data) & (counts.data > 0)).all():
        raise ValueError("Counts must be finite and not negative.")
    cells = counts.tocoo()
    rows, columns, values = cells.row.astype(np.int32), cells.col.astype(np.int32), cells.data.astype(np.float32)

    def blocks() -> Iterator[Block]:
        for start in range(0, len(values), _BLOCK_CELLS):
            part = slice(start, start + _BLOCK_CELLS)
            yield rows[part], columns[part], values[part]

    row_sums, column_sums = (np.asarray(counts.sum(axis=axis)).ravel() for axis in (1, 0))
    return _factorise(_Counts(blocks, row_sums, column_sums), dim, settings or PpmiSettings(), seed, threads)


def _factorise(counts: _Counts, dim: int, settings: PpmiSettings, seed: int, threads: int) -> Floats:
    words, contexts = len(counts.row_sums), len(counts.column_sums)
    vectors = np.zeros((words, dim), np.float32)
    if not counts.row_sums.any():
        return vectors
    smoothed = counts.column_sums**settings.smoothing
    row_scale, column_scale = _reciprocal(counts.row_sums), _reciprocal(smoothed / smoothed.sum())

    with ThreadPoolExecutor(threads) as pool, threadpool_limits(1):

        def product(dense: Floats, transposed: bool = False) -> Floats:
            out = np.zeros((contexts if transposed else words, dense.shape[1]), np.float32)

            def add(block: Block) -> None:
                rows, columns, x = block
                ratios = _ratios(rows, columns, x, row_scale, column_scale, settings.soft)
                _accumulate(*((columns, rows) if transposed else (rows, columns)), np.log(ratios), dense, out)

            # A second thread reads the next block meanwhile. Blocks are still added in order, one at a time.
            pending = None
            for block in counts.blocks():
                if pending is not None:
                    pending.result()
                pending = pool.submit(add, block)
            if pending is not None:
                pending.result()
            return out

        width = min(-(-(dim + _SPARE_COLUMNS) // 16) * 16, contexts)
        basis = np.random.default_rng(seed % 2**64).standard_normal((contexts, width), np.float32)
        for _ in range(settings.iterations):
            basis = _left_singular(product(_left_singular(product(basis))[0], transposed=True))[0]
        left, values = _left_singular(product(basis))
    kept = min(dim, len(values))
    vectors[:, :kept] = left[:, :kept] * values[:kept] ** settings.power
    return vectors


def principal_axes(matrix: Floats) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Right singular vectors (as columns) and singular values of a tall matrix, largest first, up to its rank."""
    gram = np.zeros((matrix.shape[1],) * 2)
    for start in range(0, len(matrix), _BLOCK_ROWS):
        part = matrix[start : start + _BLOCK_ROWS].astype(np.float64)
        gram += part.T @ part
    squares, axes = np.linalg.eigh(gram)
    # Anything smaller is float32 rounding, which must not be scaled up into a dimension.
    order = np.flatnonzero(squares > squares.max(initial=0) * 1e-10)[::-1]
    return axes[:, order], np.sqrt(squares[order])


def _left_singular(matrix: Floats) -> tuple[Floats, NDArray[np.float64]]:
    axes, values = principal_axes(matrix)
    return matrix @ (axes / values).astype(np.float32), values


def _reciprocal(values: NDArray[np.float64]) -> Floats:
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0).astype(np.float32)


@njit(cache=True, nogil=True)
def _ratios(rows: Ids, columns: Ids, x: Floats, row_scale: Floats, column_scale: Floats, soft: bool) -> Floats:
    """What to take the log of. numpy's log is vectorised, and several times as fast as numba's."""
    ratios, one = np.empty(len(x), np.float32), np.float32(1)
    for i in range(len(x)):
        ratio = x[i] * row_scale[rows[i]] * column_scale[columns[i]]
        ratios[i] = one + ratio if soft else max(ratio, one)
    return ratios


@njit(cache=True, nogil=True, fastmath={"contract"})
def _accumulate(targets: Ids, sources: Ids, values: Floats, dense: Floats, out: Floats) -> None:
    for i in range(len(values)):
        value = values[i]
        if value:
            target, source = out[targets[i]], dense[sources[i]]
            for k in range(len(target)):
                target[k] += value * source[k]
