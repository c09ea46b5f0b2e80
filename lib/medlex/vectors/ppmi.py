"""This makes word vectors from a truncated SVD of positive pointwise mutual information (PMI).

The SVD is randomised subspace iteration. The PMI matrix is never held: each product streams the counts again, so memory
is a few dense tables of words x (dim + 16 to 31) floats. The same seed gives the same bytes for any number of threads.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy import sparse
from threadpoolctl import threadpool_limits

from medlex.core.arrays import LINE, Floats, Int32s, aligned_zeros
from medlex.core.config import Settings
from medlex.core.kernels import compiled
from medlex.core.machine import in_threads
from medlex.vectors.cells import Cells
from medlex.vectors.simd import add_line, prefetch

Block = tuple[Int32s, Int32s, Floats]

_SPARE_COLUMNS = 16
_START_POWER = 0.4
_LARGE_BASIS = 5_000_000  # numbers
_BLOCK_CELLS = 1 << 19
_BLOCK_ROWS = 1 << 13
_PROJECTED_ROWS = 48 * 64  # This fills whole panels of BLAS's kernels, which round a last, partial panel differently.
_PANEL_LINES = 2  # A product takes the dense columns so many cache lines at a time, in unrolled code.
_PANEL = _PANEL_LINES * LINE
_LOOKAHEAD = 8  # Rows are prefetched this many cells ahead.


class PpmiSettings(Settings):
    smoothing: float = Field(0.75, gt=0, le=1)
    """Context frequencies are raised to this power."""
    soft: bool = False
    """Use log(1 + ratio), which fades to zero, instead of cutting log(ratio) off at zero."""
    shift: float = Field(0.0, ge=-10, le=10)
    """This is subtracted from every PMI. A negative shift keeps more of the weak associations."""
    context_weight: float = Field(0.0, ge=0, le=1)
    """Each column is scaled by its context's frequency to this power, since rare contexts are noisy."""
    word_weight: float = Field(0.0, ge=0, le=2)
    """While the axes are found, each row is scaled by its length to this power, so well-attested words lead."""
    power: float = Field(0.5, ge=0, le=1)
    """The dimensions are scaled by their singular values to this power."""
    iterations: int = Field(3, ge=1)


@dataclass(frozen=True)
class _Counts:
    blocks: Callable[[], Iterable[Block]]
    row_sums: NDArray[np.float64]
    column_sums: NDArray[np.float64]


def ppmi_vectors(
    cells: Cells, dim: int, settings: PpmiSettings, *, seed: int, threads: int = 1, start: Floats | None = None
) -> Floats:
    """Return a vector for each word. Dimensions beyond the matrix's rank are zero, and so is a word with no cells.

    `start` has other vectors of the same words. The search for the axes begins from theirs, and needs fewer iterations.
    """
    sums = cells.row_sums()
    return _factorise(_Counts(cells.blocks, sums, sums), dim, settings, seed, threads, start)


def ppmi_svd(matrix: Any, dim: int, seed: int, settings: PpmiSettings | None = None, *, threads: int = 1) -> Floats:
    """Return a vector for each row of a scipy sparse matrix that counts words by contexts. It need not be square."""
    return _factorise(_sparse_counts(matrix), dim, settings or PpmiSettings(), seed, threads)


def pmi_matrix(counts: Any, settings: PpmiSettings) -> Any:
    """Return the PMI of a scipy sparse matrix of counts, before any weighting of its rows or columns."""
    blocks = _Pmi(_sparse_counts(counts), settings, 1).cells()
    rows, columns, values = map(np.concatenate, zip(*blocks, strict=True))
    return sparse.csc_matrix((values, (rows, columns)), counts.shape)


def _sparse_counts(matrix: Any) -> _Counts:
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
    return _Counts(blocks, row_sums, column_sums)


class _Pmi:
    """This is the weighted PMI matrix, which is worked out block by block whenever it is used."""

    def __init__(self, counts: _Counts, settings: PpmiSettings, threads: int) -> None:
        self._blocks, self._soft, self._threads = counts.blocks, settings.soft, threads
        smoothed = counts.column_sums**settings.smoothing
        self._row_scale = _reciprocal(counts.row_sums)
        self._column_scale = _reciprocal(smoothed / smoothed.sum() * np.exp(settings.shift))
        self._column_weights = (counts.column_sums**settings.context_weight).astype(np.float32)[:, None]

    def times(self, dense: Floats) -> Floats:
        return self._product(self.cells(), dense, self._column_weights, len(self._row_scale))

    def transposed_times(self, dense: Floats, weights: Floats) -> Floats:
        cells = ((columns, rows, values) for rows, columns, values in self.cells())
        out = self._product(cells, dense, weights, len(self._column_scale))
        out *= self._column_weights
        return out

    def row_lengths(self) -> NDArray[np.float64]:
        squares = np.zeros(len(self._row_scale))
        for rows, columns, values in self.cells():
            squares += np.bincount(rows, (values * self._column_weights[columns, 0]) ** 2, len(squares))
        return np.sqrt(squares)

    def cells(self) -> Iterator[Block]:
        for rows, columns, x in self._blocks():
            yield rows, columns, np.log(_ratios(rows, columns, x, self._row_scale, self._column_scale, self._soft))

    def _product(self, cells: Iterable[Block], dense: Floats, weights: Floats, rows: int) -> Floats:
        """Multiply the sparse cells by a dense matrix whose rows are scaled by `weights`.

        Each thread adds to columns of its own while the next block is prepared, so every sum keeps its order.
        """
        columns = [slice(first, first + _PANEL) for first in range(0, dense.shape[1], _PANEL)]

        # The panels are separate arrays, or each core's prefetching would take the others' cache lines.
        def panel_of(own: slice) -> Floats:
            panel, part = aligned_zeros((len(dense), _PANEL)), dense[:, own]
            np.multiply(part, weights, out=panel[:, : part.shape[1]])
            return panel

        with ThreadPoolExecutor(self._threads) as pool:
            panels, outs = list(pool.map(panel_of, columns)), [aligned_zeros((rows, _PANEL)) for _ in columns]
            running: list[Future[None]] = []
            for block in cells:
                for job in running:
                    job.result()
                running = [pool.submit(_accumulate, *block, *own) for own in zip(panels, outs, strict=True)]
            for job in running:
                job.result()
            panels.clear()
            product = np.empty((rows, dense.shape[1]), np.float32)
            list(pool.map(lambda own, out: np.copyto(part := product[:, own], out[:, : part.shape[1]]), columns, outs))
        return product


def _factorise(
    counts: _Counts, dim: int, settings: PpmiSettings, seed: int, threads: int, start: Floats | None = None
) -> Floats:
    words, contexts = len(counts.row_sums), len(counts.column_sums)
    vectors = np.zeros((words, dim), np.float32)
    if not counts.row_sums.any():
        return vectors
    # BLAS splits its sums by thread, which would change the last bits. So the threads here take fixed blocks of rows.
    with threadpool_limits(1):
        pmi = _Pmi(counts, settings, threads)
        weights = np.ones((words, 1), np.float32)
        if settings.word_weight and (lengths := pmi.row_lengths()).any():
            weights[:, 0] = (lengths / lengths.mean()) ** settings.word_weight
        width = min(-(-(dim + _SPARE_COLUMNS) // 16) * 16, contexts)
        basis = np.random.default_rng(seed % 2**64).standard_normal((contexts, width), np.float32)
        if start is not None:
            basis = _started_from(start, basis, counts.column_sums, threads)
        for _ in range(settings.iterations):
            basis = _iterated(pmi, basis, weights, threads)
        projected = pmi.times(basis)
        axes, values = principal_axes(projected * weights, threads)
        kept = min(dim, len(values))
        vectors[:, :kept] = project(projected, (axes * values ** (settings.power - 1))[:, :kept], threads)
    return vectors


def _started_from(start: Floats, basis: Floats, frequencies: NDArray[np.float64], threads: int) -> Floats:
    """Return a random basis with the columns of `start` in place of its first ones."""
    # A frequent context weighs more in every axis, and its vector is surer.
    leaning = start[:, : basis.shape[1]] * (frequencies**_START_POWER)[:, None].astype(np.float32)
    basis[:, : start.shape[1]] = leaning / (leaning.std() or 1)
    return _orthonormal(basis, threads)


def _iterated(pmi: _Pmi, basis: Floats, weights: Floats, threads: int) -> Floats:
    """Return the basis after one step of subspace iteration."""
    half = pmi.times(basis)
    half *= weights
    # Making a large half step orthonormal is dear, and is needed only if weak directions would be lost otherwise.
    if min(half.size, basis.size) >= _LARGE_BASIS:
        whole = _orthonormal(pmi.transposed_times(half, weights), threads)
        if whole.shape == basis.shape:
            return whole
    half = _orthonormal(half, threads)
    return _orthonormal(pmi.transposed_times(half, weights), threads)


def principal_axes(matrix: Floats, threads: int = 1) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return a tall matrix's right singular vectors (as columns) and singular values, largest first, up to its rank."""

    def products(start: int) -> NDArray[np.float64]:
        part = matrix[start : start + _BLOCK_ROWS].astype(np.float64)
        return part.T @ part

    gram = sum(in_threads(products, range(0, len(matrix), _BLOCK_ROWS), threads), np.zeros((matrix.shape[1],) * 2))
    squares, axes = np.linalg.eigh(gram)
    # Anything smaller is float32 rounding, which must not be scaled up into a dimension.
    order = np.flatnonzero(squares > squares.max(initial=0) * 1e-10)[::-1]
    return axes[:, order], np.sqrt(squares[order])


def _orthonormal(matrix: Floats, threads: int) -> Floats:
    axes, values = principal_axes(matrix, threads)
    return project(matrix, axes / values, threads)


def project(matrix: Floats, axes: NDArray[np.float64], threads: int) -> Floats:
    right, out = axes.astype(np.float32), np.empty((len(matrix), axes.shape[1]), np.float32)
    parts = (slice(start, start + _PROJECTED_ROWS) for start in range(0, len(matrix), _PROJECTED_ROWS))
    in_threads(lambda rows: np.matmul(matrix[rows], right, out=out[rows]), parts, threads)
    return out


def _reciprocal(values: NDArray[np.float64]) -> Floats:
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0).astype(np.float32)


@compiled
def _ratios(rows: Int32s, columns: Int32s, x: Floats, row_scale: Floats, column_scale: Floats, soft: bool) -> Floats:
    """Return the ratios whose logs are the PMI. The caller takes the log, which numpy does far faster than numba."""
    ratios, one = np.empty(len(x), np.float32), np.float32(1)
    for i in range(len(x)):
        ratio = x[i] * row_scale[rows[i]] * column_scale[columns[i]]
        ratios[i] = one + ratio if soft else max(ratio, one)
    return ratios


@compiled
def _accumulate(targets: Int32s, sources: Int32s, values: Floats, dense: Floats, out: Floats) -> None:
    terms, sums = dense.reshape(dense.size), out.reshape(out.size)
    for i in range(len(values)):
        now, soon = np.uint64(i), np.uint64(min(i + _LOOKAHEAD, len(values) - 1))
        prefetch(sums, targets[soon] * _PANEL, _PANEL_LINES)
        prefetch(terms, sources[soon] * _PANEL, _PANEL_LINES)
        value, target, source = values[now], targets[now] * _PANEL, sources[now] * _PANEL
        for at in range(0, _PANEL, LINE):
            add_line(sums, target + at, value, ((terms, source + at),))
