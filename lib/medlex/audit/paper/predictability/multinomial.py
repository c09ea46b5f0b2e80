"""Logistic regression for three groups or more, by Newton's method with conjugate gradients.

The objective and the rules for stopping are those of scikit-learn's `newton-cg`. Here a word's sums for eight
groups lie side by side, which makes the products several times as fast.
"""

from typing import NamedTuple, Self

import numpy as np
from numba import njit
from scipy import sparse
from scipy.special import log_softmax, softmax

from medlex.core.arrays import LINE, Doubles, Floats, Ints, Reals, aligned_zeros
from medlex.vectors.simd import add_half_line

_TOLERANCE, _MOST_STEPS, _MOST_GRADIENTS = 1e-4, 100, 200
_HALF = LINE // 2


def multinomial_probabilities(
    train: sparse.csr_matrix, labels: Ints, test: sparse.csr_matrix, cost: float, weights: Reals | None
) -> Doubles:
    """Test items by the distinct `labels`. `cost` is the inverse of the penalty, which the intercepts are spared."""
    truth = np.unique(labels)[:, None] == labels
    problem = _Problem.of(train, cost, np.ones(len(labels)) if weights is None else weights)

    def loss_and_chances(fitted: Doubles, logits: Doubles) -> tuple[float, Doubles]:
        logs = log_softmax(logits, axis=0)
        return np.vdot(problem.penalty * fitted, fitted) / 2 - np.vdot(problem.shares * truth, logs), np.exp(logs)

    fitted, logits = np.zeros((len(truth), train.shape[1] + 1)), np.zeros(truth.shape)
    loss, chances = loss_and_chances(fitted, logits)
    for _ in range(_MOST_STEPS):
        gradient = _by_word(problem, chances - truth, fitted)
        if abs(gradient).max() <= _TOLERANCE:
            break
        step, before = _newton_step(problem, chances, gradient), loss
        change = _transposed_times(problem.columns, step)
        while True:
            loss, chances = loss_and_chances(fitted + step, logits + change)
            if not loss > before + 1e-4 * np.vdot(gradient, step):
                break
            step, change = step / 2, change / 2
        fitted, logits = fitted + step, logits + change
    return softmax(test @ fitted[:, :-1].T + fitted[:, -1], axis=1)


class _Problem(NamedTuple):
    """The last word is the intercept. Dense arrays are groups by items, or groups by words."""

    rows: sparse.csr_matrix
    columns: sparse.csr_matrix
    shares: Doubles
    penalty: Doubles

    @classmethod
    def of(cls, train: sparse.csr_matrix, cost: float, weights: Reals) -> Self:
        rows = sparse.hstack([train, sparse.csr_matrix(np.ones((len(weights), 1)))], "csr", np.float32)
        penalty = np.append(np.full(train.shape[1], 1 / (cost * weights.sum())), 0)
        return cls(rows, rows.T.tocsr(), weights / weights.sum(), penalty)


def _newton_step(problem: _Problem, chances: Doubles, gradient: Doubles) -> Doubles:
    """It is solved the more closely, the smaller the gradient has become."""
    size, square = abs(gradient).sum(), float(np.vdot(gradient, gradient))
    step, left, direction = np.zeros_like(gradient), gradient.copy(), -gradient
    for _ in range(_MOST_GRADIENTS):
        change = _transposed_times(problem.columns, direction)
        change -= np.einsum("gi,gi->i", chances, change)
        change *= chances
        curved = _by_word(problem, change, direction)
        square, size_left = _advance(step.ravel(), left.ravel(), direction.ravel(), curved.ravel(), square)
        if size_left <= min(0.5, np.sqrt(size)) * size:
            break
    return step


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
def _advance(step: Doubles, left: Doubles, direction: Doubles, curved: Doubles, before: float) -> tuple[float, float]:
    """One step of conjugate gradients, in place. Returns the sum of squares of what is `left`, and of its sizes."""
    curvature = square = size = 0.0
    for at in range(len(step)):
        curvature += direction[at] * curved[at]
    length = before / curvature
    for at in range(len(step)):
        step[at] += length * direction[at]
        left[at] += length * curved[at]
        square, size = square + left[at] ** 2, size + abs(left[at])
    kept = square / before
    for at in range(len(step)):
        direction[at] = kept * direction[at] - left[at]
    return square, size


def _by_word(problem: _Problem, by_item: Doubles, penalised: Doubles) -> Doubles:
    """Each word's sum of the items' shares of `by_item`, plus its penalty on `penalised`."""
    sums = _transposed_times(problem.rows, by_item * problem.shares)
    sums[:, -1] -= sums[:, -1].mean()  # no penalty would stop rounding from driving all the intercepts off together
    sums += problem.penalty * penalised
    return sums


def _transposed_times(matrix: sparse.csr_matrix, dense: Doubles) -> Doubles:
    product, part = np.empty((len(dense), matrix.shape[1])), np.zeros(_HALF, np.float32)
    for first in range(0, len(dense), _HALF):
        some, sums = slice(first, first + _HALF), aligned_zeros((matrix.shape[1] * _HALF,))
        _scatter(matrix.indptr, matrix.indices, matrix.data, dense[some], part, sums, product[some])
    return product


@njit(cache=True, nogil=True)
def _scatter(
    bounds: Ints, columns: Ints, values: Floats, dense: Doubles, part: Floats, sums: Floats, product: Doubles
) -> None:
    """For at most eight groups. `part` is room for one row's, and `sums` for each column's."""
    for row in range(len(bounds) - 1):
        for group in range(len(dense)):
            part[group] = dense[group, row]
        for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            add_half_line(sums, np.int64(columns[at]) * _HALF, values[at], ((part, 0),))
    for group in range(len(dense)):
        for column in range(product.shape[1]):
            product[group, column] = sums[np.uint64(column * _HALF + group)]
