"""A linear SVM for each label, all trained in one pass over the documents.

It is liblinear's dual coordinate descent for the squared hinge loss (Hsieh et al. 2008), and has the same solution.
LinearSVC reads every document again for each label. Here a term's weights for all the labels lie side by side.
"""

import numpy as np
from numba import njit
from scipy import sparse

from medlex.core.arrays import LINE, Bools, Doubles, Floats, Ints, aligned_zeros, in_lines
from medlex.evaluation.classification.heads import Linear
from medlex.vectors.simd import add_line, prefetch

_MOST_PASSES = 1000
_LOOKAHEAD = 32  # terms


def fit_svms(
    features: sparse.csr_array, truth: Bools, cost: float, tolerance: float, scales: Floats | None = None
) -> Linear:
    """With `scales`, which are terms by labels, each label's SVM sees the terms times its own column of them."""
    labels, rows = truth.shape[1], features.astype(np.float32, copy=False)
    squares = in_lines(np.ones((1, labels), np.float32) if scales is None else scales**2)
    weights, biases = aligned_zeros((rows.shape[1], squares.shape[1])), np.zeros(labels, np.float32)
    lengths = _squared_lengths(rows.indptr, rows.indices, rows.data, squares)
    signs, duals = np.where(truth, 1.0, -1.0), np.zeros(truth.shape)
    unsettled, random = truth.any(axis=0) & ~truth.all(axis=0), np.random.default_rng(0)
    biases[~unsettled] = signs[0, ~unsettled]
    state = (rows.indptr, rows.indices, rows.data, lengths, signs, squares, 0.5 / cost, duals, weights, biases)
    for _ in range(_MOST_PASSES):
        if not unsettled.any():
            break
        unsettled &= _descend(random.permutation(len(truth)), np.flatnonzero(unsettled), *state) > tolerance
    return Linear(np.ascontiguousarray(weights[:, :labels]), biases)


@njit(cache=True, nogil=True)
def _squared_lengths(starts: Ints, terms: Ints, values: Floats, squares: Floats) -> Floats:
    """Of each document, as each label sees it."""
    width, scales = squares.shape[1], squares.reshape(squares.size)
    scales_apart, lengths = width if len(squares) > 1 else 0, np.zeros((len(starts) - 1) * width, np.float32)
    for row in range(len(starts) - 1):
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            soon = terms[np.uint64(min(int(np.int64(at)) + _LOOKAHEAD, len(terms) - 1))]
            for line in range(0, width, LINE):
                prefetch(scales, soon * scales_apart + line, 1)
                add_line(lengths, row * width + line, values[at] ** 2, ((scales, terms[at] * scales_apart + line),))
    return lengths.reshape((len(starts) - 1, width))


@njit(cache=True, nogil=True)
def _descend(
    order: Ints,
    labels: Ints,
    starts: Ints,
    terms: Ints,
    values: Floats,
    lengths: Floats,
    signs: Doubles,
    squares: Floats,
    ridge: float,
    duals: Doubles,
    weights: Floats,
    biases: Floats,
) -> Doubles:
    """One pass for these labels. Returns the range of each one's projected gradients, which is liblinear's measure."""
    width, flat, scales = weights.shape[1], weights.reshape(weights.size), squares.reshape(squares.size)
    scales_apart = width if len(squares) > 1 else 0
    highest, lowest = np.full(len(biases), -np.inf), np.full(len(biases), np.inf)
    sums, steps = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in order:
        sums[:] = steps[:] = 0
        own = range(np.uint64(starts[row]), np.uint64(starts[row + 1]))  # unsigned indices skip a test for sign
        for at in own:
            term, value = terms[at], values[at]
            soon = terms[np.uint64(min(int(np.int64(at)) + _LOOKAHEAD, len(terms) - 1))]
            for line in range(0, width, LINE):
                prefetch(flat, soon * width + line, 1)
                prefetch(scales, soon * scales_apart + line, 1)
                add_line(sums, line, value, ((flat, term * width + line),))
        for label in labels:
            dual, sign = duals[row, label], signs[row, label]
            gradient = sign * (sums[label] + biases[label]) - 1 + ridge * dual
            projected = gradient if dual else min(gradient, 0.0)
            highest[label], lowest[label] = max(highest[label], projected), min(lowest[label], projected)
            if projected:
                duals[row, label] = max(dual - gradient / (lengths[row, label] + 1 + ridge), 0.0)
                steps[label] = sign * (duals[row, label] - dual)
                biases[label] += steps[label]
        for line in range(0, width, LINE):
            if steps[line : line + LINE].any():
                for at in own:
                    factors = (steps, line), (scales, terms[at] * scales_apart + line)
                    add_line(flat, terms[at] * width + line, values[at], factors)
    return highest - lowest
