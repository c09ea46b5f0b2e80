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
    problem = _Problem.of(train, len(truth), cost, np.ones(len(labels)) if weights is None else weights)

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


class _Matrix(NamedTuple):
    """Compressed rows, and room for the groups' `sums` in each column."""

    bounds: Ints
    columns: Ints
    values: Floats
    sums: Floats

    @classmethod
    def of(cls, matrix: sparse.csr_matrix, groups: int) -> Self:
        sums = aligned_zeros((-(-groups // _HALF), matrix.shape[1] * _HALF))
        return cls(matrix.indptr, matrix.indices, matrix.data, sums)


class _Problem(NamedTuple):
    """The last word is the intercept. Dense arrays are groups by items, or groups by words."""

    rows: _Matrix
    columns: _Matrix
    shares: Doubles
    penalty: Doubles

    @classmethod
    def of(cls, train: sparse.csr_matrix, groups: int, cost: float, weights: Reals) -> Self:
        rows = sparse.hstack([train, sparse.csr_matrix(np.ones((len(weights), 1)))], "csr", np.float32)
        penalty = np.append(np.full(train.shape[1], 1 / (cost * weights.sum())), 0)
        return cls(_Matrix.of(rows, groups), _Matrix.of(rows.T.tocsr(), groups), weights / weights.sum(), penalty)


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _newton_step(problem: _Problem, chances: Doubles, gradient: Doubles) -> Doubles:
    """It is solved the more closely, the smaller the gradient has become."""
    step, direction, left = np.zeros_like(gradient), -gradient, gradient.flatten()
    steps, directions = step.ravel(), direction.ravel()
    size, square = np.abs(left).sum(), _dot(left, left)
    for _ in range(_MOST_GRADIENTS):
        change, mean = _transposed_times(problem.columns, direction), np.zeros(chances.shape[1])
        for group in range(len(chances)):
            for item in range(len(mean)):
                mean[item] += chances[group, item] * change[group, item]
        for group in range(len(chances)):
            for item in range(len(mean)):
                change[group, item] = chances[group, item] * (change[group, item] - mean[item])
        curved = _by_word(problem, change, direction).ravel()
        length, before = square / _dot(directions, curved), square
        square = size_left = 0.0
        for at in range(len(left)):
            steps[at] += length * directions[at]
            left[at] += length * curved[at]
            square, size_left = square + left[at] ** 2, size_left + abs(left[at])
        if size_left <= min(0.5, np.sqrt(size)) * size:
            break
        kept = square / before
        for at in range(len(left)):
            directions[at] = kept * directions[at] - left[at]
    return step


@njit(fastmath={"reassoc"})
def _dot(one: Doubles, other: Doubles) -> float:
    total = 0.0
    for at in range(len(one)):
        total += one[at] * other[at]
    return total


@njit(cache=True, nogil=True, fastmath=False)
def _by_word(problem: _Problem, by_item: Doubles, penalised: Doubles) -> Doubles:
    """Each word's sum of the items' shares of `by_item`, which is overwritten, plus its penalty on `penalised`."""
    shares, penalty = problem.shares, problem.penalty
    for group in range(len(by_item)):
        for item in range(len(shares)):
            by_item[group, item] *= shares[item]
    sums = _transposed_times(problem.rows, by_item)
    sums[:, -1] -= sums[:, -1].mean()  # no penalty would stop rounding from driving all the intercepts off together
    for group in range(len(sums)):
        for word in range(len(penalty)):
            sums[group, word] += penalty[word] * penalised[group, word]
    return sums


@njit(cache=True, nogil=True, fastmath=False)
def _transposed_times(matrix: _Matrix, dense: Doubles) -> Doubles:
    bounds, columns, values, room = matrix
    product, part = np.empty((len(dense), room.shape[1] // _HALF)), np.zeros(_HALF, np.float32)
    for first in range(0, len(dense), _HALF):
        sums, groups = room[first // _HALF], min(len(dense) - first, _HALF)
        sums[:] = 0
        for row in range(len(bounds) - 1):
            for group in range(groups):
                part[group] = dense[first + group, row]
            for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
                add_half_line(sums, np.int64(columns[at]) * _HALF, values[at], ((part, 0),))
        for group in range(groups):
            for column in range(product.shape[1]):
                product[first + group, column] = sums[np.uint64(column * _HALF + group)]
    return product
