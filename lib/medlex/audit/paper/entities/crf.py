"""A linear-chain conditional random field (CRF) over spans, compiled with numba.

CRFsuite gives each tag its own weights and has no dropout. Here a feature has one weight for each entity type and one
for each place in a span, so a rare type learns its boundaries from the common ones. Training also hides features at
random, so that the tagger does not rely on the words that it has seen. benchmarks/numerics.py compares the two.
"""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from scipy import sparse

from medlex.audit.paper.entities.settings import TaggerSettings
from medlex.core.arrays import Floats, Longs
from medlex.core.progress import Advance

BEGIN, INSIDE, END, SINGLE = range(4)
_PLACES = 4
_LEARNT = 1e-3  # a token whose error is smaller moves no weight


def state(kind: int, place: int) -> int:
    """Return the state of a token at this place in an entity of this kind. State 0 is outside every entity."""
    return 1 + kind * _PLACES + place


def kind_and_place(inside: int) -> tuple[int, int]:
    return divmod(inside - 1, _PLACES)


def columns(kinds: int) -> int:
    """Return the number of weights that a feature has: one for outside, one for each place and one for each type."""
    return 1 + _PLACES + kinds


def _layout(kinds: int) -> tuple[Floats, Floats]:
    """Return two matrices of 0 and 1: the weights that each state adds up, and the states that may follow each."""
    kind, place = np.divmod(np.arange(kinds * _PLACES), _PLACES)
    uses = np.zeros((1 + len(kind), columns(kinds)), np.float32)
    states = list(map(state, kind, place))
    uses[0, 0] = uses[states, 1 + place] = uses[states, 1 + _PLACES + kind] = 1
    closes, opens = np.r_[True, np.isin(place, (END, SINGLE))], np.r_[True, np.isin(place, (BEGIN, SINGLE))]
    same = np.equal.outer(np.r_[-1, kind], np.r_[-1, kind])
    return uses, (np.outer(closes, opens) | (np.outer(~closes, ~opens) & same)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Field:
    """A trained CRF. `weights` has a row for each feature, and `moves` scores each step from one state to another."""

    weights: Floats  # features x columns
    moves: Floats  # states x states

    def best(self, features: sparse.csr_array, starts: Longs) -> Longs:
        """Return each token's likeliest state. `features` has a row a token, and sentence i starts at `starts[i]`."""
        uses, allowed = _layout(len(self.moves) // _PLACES)
        moves = np.where(allowed > 0, self.moves, -np.inf).astype(np.float32)
        return _viterbi((features @ self.weights) @ uses.T, moves, starts)


def fit(
    features: sparse.csr_array, starts: Longs, gold: Longs, kinds: int, settings: TaggerSettings, advance: Advance
) -> Field:
    """Train by AdaGrad on the softmax-margin loss, a sentence at a time, and return the mean of the later epochs."""
    uses, allowed = _layout(kinds)
    weights, moves = np.zeros((features.shape[1], uses.shape[1]), np.float32), np.zeros_like(allowed)
    learnt = (weights, np.ones_like(weights), moves, np.ones_like(moves))
    examples, random = (features.indptr, features.indices, starts, gold), np.random.default_rng(settings.seed)
    mean, late = (np.zeros_like(weights), np.zeros_like(moves)), range(settings.epochs // 2, settings.epochs)
    pace = np.array([settings.rate, settings.dropout, settings.margin], np.float32)
    for epoch in range(settings.epochs):
        _epoch(examples, random.permutation(len(starts) - 1), uses, allowed, learnt, pace, random)
        if epoch in late:
            for total, part in zip(mean, (weights, moves), strict=True):
                total += part / len(late)
        advance(epoch + 1)
    return Field(*mean)


@numba.njit(cache=True, fastmath=True)
def _expected(scores: Floats, moves: Floats, counts: Floats) -> Floats:
    """Return each token's chance of each state, and add the expected moves to `counts` (forward-backward)."""
    length, states = scores.shape
    odds = np.ones((length + 1, states), np.float32)
    for t in range(length):
        odds[t] = np.exp(np.maximum(scores[t] - scores[t].max(), np.float32(-30)))
    odds[length, 1:] = 0
    forward = np.zeros((length + 2, states), np.float32)
    forward[0, 0] = 1
    totals = np.empty(length + 1, np.float32)
    for t in range(length + 1):
        for i in range(states):
            for j in range(states):
                forward[t + 1, j] += forward[t, i] * moves[i, j]
        forward[t + 1] *= odds[t]
        totals[t] = forward[t + 1].sum()
        forward[t + 1] /= totals[t]
    backward = np.ones(states, np.float32)
    for t in range(length, -1, -1):
        ahead = backward * odds[t] / totals[t]
        forward[t + 1] *= backward
        for i in range(states):
            total = np.float32(0)
            for j in range(states):
                step = moves[i, j] * ahead[j]
                total += step
                counts[i, j] += forward[t, i] * step
            backward[i] = total
    return forward[1:-1]


@numba.njit(cache=True, fastmath=True)
def _epoch(examples: Any, order: Longs, uses: Floats, allowed: Floats, learnt: Any, pace: Floats, random: Any) -> None:
    bounds, features, starts, gold = examples
    weights, weight_squares, moves, move_squares = learnt
    rate, dropout, margin = pace
    boost = np.float32(1 / (1 - dropout))
    for sentence in order:
        first, last = starts[sentence], starts[sentence + 1]
        shown = random.random(bounds[last] - bounds[first]) >= dropout
        sums = np.zeros((last - first, weights.shape[1]), np.float32)
        for t in range(first, last):
            for at in range(bounds[t], bounds[t + 1]):
                if shown[at - bounds[first]]:
                    for column in range(weights.shape[1]):
                        sums[t - first, column] += boost * weights[features[at], column]
        scores = sums @ uses.T
        for t in range(first, last):
            scores[t - first, gold[t]] -= margin
        surplus = np.zeros_like(moves)
        errors = _expected(scores, np.exp(moves) * allowed, surplus)
        before = 0
        for t in range(first, last):
            errors[t - first, gold[t]] -= 1
            surplus[before, gold[t]] -= 1
            before = gold[t]
        surplus[before, 0] -= 1
        for i, j in np.ndindex(moves.shape):
            move_squares[i, j] += surplus[i, j] ** 2
            moves[i, j] -= rate * surplus[i, j] / np.sqrt(move_squares[i, j])
        slopes = errors @ uses
        for t in range(first, last):
            if errors[t - first, gold[t]] > -_LEARNT:
                continue
            for at in range(bounds[t], bounds[t + 1]):
                if shown[at - bounds[first]]:
                    for column in range(weights.shape[1]):
                        slope, row = boost * slopes[t - first, column], features[at]
                        weight_squares[row, column] += slope * slope
                        weights[row, column] -= rate * slope / np.sqrt(weight_squares[row, column])


@numba.njit(cache=True)
def _viterbi(scores: Floats, moves: Floats, starts: Longs) -> Longs:
    states = len(moves)
    path = np.zeros(len(scores), np.int64)
    for sentence in range(len(starts) - 1):
        first, last = starts[sentence], starts[sentence + 1]
        came_from = np.zeros((last - first, states), np.int64)
        best = np.full(states, -np.inf, np.float32)
        best[0] = 0
        for t in range(first, last):
            ahead = np.full(states, -np.inf, np.float32)
            for i in range(states):
                for j in range(states):
                    if best[i] + moves[i, j] > ahead[j]:
                        ahead[j], came_from[t - first, j] = best[i] + moves[i, j], i
            best = ahead + scores[t]
        current = np.argmax(best + moves[:, 0])
        for t in range(last - 1, first - 1, -1):
            path[t] = current
            current = came_from[t - first, current]
    return path
