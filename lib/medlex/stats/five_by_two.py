"""5x2 cross-validation: its splits, Dietterich's (1998) paired t-test and Alpaydin's (1999) combined F-test."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

REPEATS = 5
_LARGE_GROUP = 0.02  # of the rows
FOLDS = [(repeat, half) for repeat in range(REPEATS) for half in (0, 1)]
"""Each fold is tested on that half of that repeat, and trained on the other half."""


@dataclass(frozen=True)
class Difference:
    """Two models compared. `deviation` is that of one fold's difference, and without any, `t` and `f` are None."""

    difference: float
    first_difference: float
    deviation: float
    t: float | None
    t_p: float
    f: float | None
    f_p: float


def halves(groups: ArrayLike, seed: int) -> NDArray[np.int8]:
    """Return each row's half, 0 or 1, in each repeat. Rows of one group stay together."""
    distinct, group = np.unique(groups, return_inverse=True)
    rng = np.random.default_rng(seed)
    return np.stack([rng.permutation(len(distinct))[group] % 2 for _ in range(REPEATS)]).astype(np.int8)


def even_halves(groups: ArrayLike, seed: int) -> NDArray[np.int8]:
    """Return `halves` for groups of unequal sizes: each goes, in a random order, to the half that has fewer rows.

    Large groups go first, so that the small ones can even the halves out.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rng, sides = np.random.default_rng(seed), np.zeros((REPEATS, len(sizes)), np.int8)
    for side in sides:
        lead = 0
        for one in np.lexsort((rng.permutation(len(sizes)), sizes <= max(_LARGE_GROUP * len(group), 1))).tolist():
            side[one] = lead > 0
            lead += -sizes[one] if lead > 0 else sizes[one]
    return sides[:, group]


def compare_folds(one: ArrayLike, other: ArrayLike) -> Difference:
    """Test two models' ten scores, given in the order of `FOLDS`."""
    # Equal differences of unequal scores must not differ by a rounding error, which would pass for their variance.
    differences = np.subtract(one, other, dtype=float).round(12).reshape(REPEATS, 2)
    mean, first = float(differences.mean()), float(differences[0, 0])
    variance = float(differences.var(axis=1, ddof=1).mean())
    if not variance:
        return Difference(mean, first, 0.0, None, float(not first), None, float(not differences.any()))
    deviation, f = math.sqrt(variance), float(np.mean(differences**2)) / variance
    t = first / deviation
    return Difference(mean, first, deviation, t, t_test_p(t), f, float(stats.f.sf(f, 2 * REPEATS, REPEATS)))


def t_test_p(t: float) -> float:
    return float(2 * stats.t.sf(abs(t), REPEATS))
