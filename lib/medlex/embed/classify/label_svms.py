"""A linear SVM for each label, all trained in one pass over the documents.

It is liblinear's dual coordinate descent for the squared hinge loss (Hsieh et al. 2008), and has the same solution.
LinearSVC reads every document again for each label. Here a term's weights for all the labels lie side by side, and
its squared scales, if there are any, follow them. benchmarks/numerics.py compares the two.
"""

import numpy as np
from numba import njit
from scipy import sparse

from medlex.core.arrays import LINE, Bools, Doubles, Floats, Ints, aligned_zeros
from medlex.embed.classify.classifiers import Linear
from medlex.vectors.simd import add_line, prefetch

_MOST_PASSES = 1000
_LOOKAHEAD = 16  # terms


def fit_svms(
    features: sparse.csr_array, truth: Bools, cost: float, tolerance: float, scales: Floats | None = None
) -> Linear:
    """Fit an SVM for each column of `truth`. `scales`, which is terms by labels, scales each label's features."""
    labels, rows = truth.shape[1], features.astype(np.float32, copy=False)
    width, parts = -(-labels // LINE) * LINE, (rows.indptr, rows.indices, rows.data)
    table = aligned_zeros((rows.shape[1], width if scales is None else 2 * width))
    if scales is not None:
        table[:, width : width + labels] = scales**2
    lengths, biases = _squared_lengths(*parts, table, width), np.zeros(labels, np.float32)
    signs, duals = np.where(truth, 1.0, -1.0), np.zeros(truth.shape)
    unsettled, random = truth.any(axis=0) & ~truth.all(axis=0), np.random.default_rng(0)
    biases[~unsettled] = signs[0, ~unsettled]
    state = (*parts, lengths, signs, 0.5 / cost, duals, table, biases)
    for _ in range(_MOST_PASSES):
        if not unsettled.any():
            break
        unsettled &= _descend(random.permutation(len(truth)), np.flatnonzero(unsettled), *state) > tolerance
    return Linear(np.ascontiguousarray(table[:, :labels]), biases)


@njit(inline="always")
def _soon(terms: Ints, at: int) -> int:
    """Return the term a few places ahead of `at`, whose weights are worth prefetching."""
    return int(terms[np.uint64(min(int(np.int64(at)) + _LOOKAHEAD, len(terms) - 1))])


@njit(cache=True, nogil=True)
def _squared_lengths(starts: Ints, terms: Ints, values: Floats, table: Floats, width: int) -> Floats:
    """Return the squared length of each document's feature vector under each label's scales."""
    stride, flat, lengths = table.shape[1], table.reshape(table.size), np.zeros((len(starts) - 1, width), np.float32)
    for row in range(len(lengths)):
        sums = lengths[row]
        if stride == width:
            sums[:] = (values[starts[row] : starts[row + 1]] ** 2).sum()
            continue
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            term, soon = terms[at] * stride + width, _soon(terms, at) * stride + width
            for line in range(width // LINE):
                prefetch(flat, soon + line * LINE, 1)
                add_line(sums, line * LINE, values[at] ** 2, ((flat, term + line * LINE),))
    return lengths


@njit(cache=True, nogil=True)
def _descend(
    order: Ints,
    labels: Ints,
    starts: Ints,
    terms: Ints,
    values: Floats,
    lengths: Floats,
    signs: Doubles,
    ridge: float,
    duals: Doubles,
    table: Floats,
    biases: Floats,
) -> Doubles:
    """Make one pass over the documents, and return each label's range of projected gradients, as liblinear does."""
    width, stride, flat = lengths.shape[1], table.shape[1], table.reshape(table.size)
    highest, lowest = np.full(len(biases), -np.inf), np.full(len(biases), np.inf)
    sums, steps = np.empty(width, np.float32), np.empty(width, np.float32)
    lines = range(labels[0] // LINE, labels[-1] // LINE + 1)
    for row in order:
        sums[:] = steps[:] = 0
        own = range(np.uint64(starts[row]), np.uint64(starts[row + 1]))  # unsigned indices skip a test for sign
        for at in own:
            term, value, soon = terms[at] * stride, values[at], _soon(terms, at) * stride
            for line in lines:
                prefetch(flat, soon + line * LINE, 1)
                add_line(sums, line * LINE, value, ((flat, term + line * LINE),))
        first, last = width, -1  # of the lines in which a label moves
        for label in labels:
            dual, sign = duals[row, label], signs[row, label]
            gradient = sign * (sums[label] + biases[label]) - 1 + ridge * dual
            projected = gradient if dual else min(gradient, 0.0)
            highest[label], lowest[label] = max(highest[label], projected), min(lowest[label], projected)
            if projected:
                duals[row, label] = max(dual - gradient / (lengths[row, label] + 1 + ridge), 0.0)
                steps[label] = sign * (duals[row, label] - dual)
                biases[label] += steps[label]
                first, last = min(first, label // LINE), label // LINE
        if last < 0:
            continue
        if stride == width:
            for at in own:
                term, value = terms[at] * stride, values[at]
                for line in range(first, last + 1):
                    add_line(flat, term + line * LINE, value, ((steps, line * LINE),))
            continue
        for at in own:
            term, value, soon = terms[at] * stride, values[at], _soon(terms, at) * stride
            for line in range(first, last + 1):
                prefetch(flat, soon + width + line * LINE, 1)
                add_line(flat, term + line * LINE, value, ((steps, line * LINE), (flat, term + width + line * LINE)))
    return highest - lowest
