"""Whether the rows and columns of a table of counts are independent, and how far from it they are."""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads scipy.stats, most of a second, only at its first use
from numpy.typing import ArrayLike, NDArray

_DRAWS, _MOST_DRAWS, _ENOUGH = 250, 5000, 20


@dataclass(frozen=True, eq=False)
class Independence:
    chi_square: float
    freedom: int
    simulated: bool
    p_value: float
    cramers_v: float
    residuals: NDArray[np.float64]
    """Each cell's excess over independence, in standard errors."""


@dataclass(frozen=True)
class Homogeneity:
    chi_square: float
    degrees: int
    p: float
    least_expected: float | None


def homogeneity(counts: ArrayLike) -> Homogeneity:
    """Run Pearson's test as Chen et al. do, however small the counts. Empty rows and columns are left out."""
    table = np.asarray(counts)[_filled(counts)]
    if min(table.shape) < 2:
        return Homogeneity(0.0, 0, 1.0, None)
    test = scipy.stats.chi2_contingency(table, correction=False)
    return Homogeneity(float(test.statistic), int(test.dof), float(test.pvalue), float(test.expected_freq.min()))


def independence(counts: ArrayLike, seed: int) -> Independence | None:
    """Return Pearson's test and Cramér's V with Bergsma's correction, or None without two filled rows and columns.

    Where the counts are too small for the chi-square distribution (Cochran's rule), p comes from random tables.
    """
    whole, filled = np.asarray(counts), _filled(counts)
    table = whole[filled]
    if min(table.shape) < 2:
        return None
    test, total = scipy.stats.chi2_contingency(table, correction=False), table.sum()
    expected = test.expected_freq
    simulated = bool(expected.min() < 1 or (expected < 5).mean() > 0.2)
    p_value = _simulate(table, expected, test.statistic, seed) if simulated else test.pvalue
    # Uncorrected, V is far from 0 in a small or sparse table whose rows and columns are independent.
    beyond_chance = max(0, test.statistic / total - test.dof / (total - 1))
    reach = min(size - 1 - (size - 1) ** 2 / (total - 1) for size in table.shape)
    cramers_v = min(1, np.sqrt(beyond_chance / reach)) if reach > 0 else 0
    residuals = np.zeros(whole.shape)
    variance = expected * np.outer(1 - table.sum(axis=1) / total, 1 - table.sum(axis=0) / total)
    residuals[filled] = (table - expected) / np.sqrt(variance)
    return Independence(float(test.statistic), int(test.dof), simulated, float(p_value), float(cramers_v), residuals)


def _filled(counts: ArrayLike) -> tuple[NDArray[np.intp], ...]:
    return np.ix_(np.any(counts, axis=1), np.any(counts, axis=0))


def _simulate(table: NDArray[np.integer], expected: NDArray[np.float64], observed: float, seed: int) -> float:
    """Return Besag and Clifford's sequential p-value, which stops once enough random tables are as uneven."""
    tables = scipy.stats.random_table(table.sum(axis=1), table.sum(axis=0), seed=seed)
    as_uneven = np.zeros(0, bool)
    while len(as_uneven) < _MOST_DRAWS:
        statistics = ((tables.rvs(_DRAWS) - expected) ** 2 / expected).sum(axis=(1, 2))
        as_uneven = np.append(as_uneven, statistics >= observed * (1 - 1e-9))
        if as_uneven.sum() >= _ENOUGH:
            return _ENOUGH / (np.flatnonzero(as_uneven)[_ENOUGH - 1] + 1)
    return (as_uneven.sum() + 1) / (_MOST_DRAWS + 1)
