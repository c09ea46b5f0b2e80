"""Logistic regression for three groups or more, by Newton's method with conjugate gradients.

The objective and the rules for stopping are those of scikit-learn's `newton-cg`. Here a word's weights for all the
groups share a cache line, which makes the products several times as fast.
"""

import numpy as np
from numba import njit
from scipy import sparse
from scipy.special import log_softmax, softmax

from medlex.core.arrays import LINE, Doubles, Floats, Ints, Reals, aligned_zeros, in_lines
from medlex.vectors.simd import add_line

_TOLERANCE, _MOST_STEPS, _MOST_GRADIENTS = 1e-4, 100, 200


def multinomial_probabilities(
    train: sparse.csr_matrix, labels: Ints, test: sparse.csr_matrix, cost: float, weights: Reals | None
) -> Doubles:
    """Test items by the distinct `labels`. `cost` is the inverse of the penalty, which the intercepts are spared."""
    truth = labels[:, None] == np.unique(labels)
    problem = _Problem(train, truth, cost, np.ones(len(labels)) if weights is None else weights)
    fitted, logits = np.zeros((train.shape[1] + 1, truth.shape[1])), np.zeros(truth.shape)
    for _ in range(_MOST_STEPS):
        chances = softmax(logits, axis=1)
        gradient = problem.by_word(chances - truth) + problem.penalty * fitted
        if abs(gradient).max() <= _TOLERANCE:
            break
        step, before = problem.newton_step(chances, gradient), problem.loss(fitted, logits)
        change = problem.by_item(step)
        while problem.loss(fitted + step, logits + change) > before + 1e-4 * np.vdot(gradient, step):
            step, change = step / 2, change / 2
        fitted, logits = fitted + step, logits + change
    return softmax(test @ fitted[:-1] + fitted[-1], axis=1)


class _Problem:
    def __init__(self, train: sparse.csr_matrix, truth: Reals, cost: float, weights: Reals) -> None:
        self._rows = sparse.hstack([train, sparse.csr_matrix(np.ones((len(truth), 1)))], "csr", np.float32)
        self._columns, self._truth, self._shares = self._rows.T.tocsr(), truth, weights[:, None] / weights.sum()
        self.penalty = np.append(np.full(train.shape[1], 1 / (cost * weights.sum())), 0)[:, None]

    def loss(self, fitted: Doubles, logits: Doubles) -> float:
        misfit = -np.vdot(self._shares * self._truth, log_softmax(logits, axis=1))
        return float(misfit + np.vdot(self.penalty * fitted, fitted) / 2)

    def by_item(self, by_word: Doubles) -> Doubles:
        return _transposed_times(self._columns, by_word)

    def by_word(self, by_item: Doubles) -> Doubles:
        sums = _transposed_times(self._rows, by_item * self._shares)
        sums[-1] -= sums[-1].mean()  # no penalty would stop rounding from driving all the intercepts off together
        return sums

    def newton_step(self, chances: Doubles, gradient: Doubles) -> Doubles:
        """It is solved the more closely, the smaller the gradient has become."""
        size = abs(gradient).sum()
        step, left, direction, square = np.zeros_like(gradient), gradient.copy(), -gradient, np.vdot(gradient, gradient)
        for _ in range(_MOST_GRADIENTS):
            if abs(left).sum() <= min(0.5, np.sqrt(size)) * size:
                break
            change = self.by_item(direction)
            change = chances * (change - np.einsum("ig,ig->i", chances, change)[:, None])
            curved = self.by_word(change) + self.penalty * direction
            length = square / np.vdot(direction, curved)
            step += length * direction
            left += length * curved
            square, before = np.vdot(left, left), square
            direction = square / before * direction - left
        return step


def _transposed_times(matrix: sparse.csr_matrix, dense: Reals) -> Doubles:
    padded = in_lines(dense)
    sums = aligned_zeros((matrix.shape[1], padded.shape[1]))
    _scatter(matrix.indptr, matrix.indices, matrix.data, padded.ravel(), sums.ravel(), padded.shape[1])
    return sums[:, : dense.shape[1]].astype(float)


@njit(cache=True, nogil=True)
def _scatter(bounds: Ints, columns: Ints, values: Floats, dense: Floats, sums: Floats, width: int) -> None:
    for row in range(len(bounds) - 1):
        for line in range(0, width, LINE):
            for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
                add_line(sums, columns[at] * width + line, values[at], ((dense, row * width + line),))
