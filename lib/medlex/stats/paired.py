"""Two models on the same questions: McNemar's test, and intervals for questions that share their parts."""

import numpy as np
from scipy.special import ndtr, stdtr

from medlex.core.arrays import Doubles, Ints

Interval = tuple[float, float]
_Z = 1.959963984540054
_WEIGHTS_IN_MEMORY = 1 << 22


def mcnemar_p(only_first: int, only_second: int, exact_below: int = 0) -> float:
    """Return McNemar's p-value from the counts that only one model got right.

    The test is exact if the counts sum to less than `exact_below`, and otherwise has the continuity correction.
    """
    from statsmodels.stats.contingency_tables import mcnemar  # It takes about a second to import.

    disagreements = only_first + only_second
    if only_first == only_second:  # the continuity correction would turn a tie into a difference
        return 1.0
    return float(mcnemar([[0, only_first], [only_second, 0]], exact=disagreements < exact_below).pvalue)


def resampled_sums(parts: Ints, values: Doubles, resamples: int, random: np.random.Generator) -> Doubles:
    """Return the column sums of `values` in each resample of a bootstrap over parts.

    Each row of `values` is a question made of the two parts in that row of `parts`. The parts are drawn with
    replacement, and a question counts once for each way of making it from those drawn.
    """
    # A question that shares neither part is one unit. Drawing it twice over would triple its variance.
    alone = (np.bincount(parts.ravel())[parts] == 1).all(axis=1)
    units, numbered = np.unique(np.where(alone[:, None], parts[:, :1], parts), return_inverse=True)
    first, second = numbered.reshape(parts.shape).T
    step = max(1, _WEIGHTS_IN_MEMORY // max(len(parts), len(units)))
    sums = []
    for done in range(0, resamples, step):
        drawn = random.multinomial(len(units), np.full(len(units), 1 / len(units)), min(step, resamples - done))
        sums.append((drawn[:, first] * np.where(first == second, 1.0, drawn[:, second])) @ values)
    return np.concatenate(sums)


def resampled_p(difference: float, resampled: Doubles, parts: int) -> float:
    """Return the p-value of a t-test of the difference against its spread in a bootstrap over so many parts.

    Percentiles are too narrow with the 10 or 20 parts of a category, and too coarse for a family of tests.
    """
    if not difference or parts < 2 or len(resampled) < 2:
        return 1.0
    error = resampled.std(ddof=1) * np.sqrt(parts / (parts - 1))
    p = 2 * stdtr(parts - 1, -abs(difference) / error) if error else 0.0
    return max(float(p), 0.5 ** (parts - 1))  # Even if every part agrees, the sign test allows no less.


def share_interval(right: int, total: int, resampled: Doubles) -> Interval:
    """Return a 95% interval for a share, from its resamples. It is never narrower than Wilson's."""
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    reach = _Z * np.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return _widened(resampled, max(centre - reach, 0), min(centre + reach, 1))


def difference_interval(only_first: int, only_second: int, total: int, resampled: Doubles) -> Interval:
    """Return a 95% interval for a difference of paired shares. It is never narrower than Agresti and Min's."""
    lead, padded = only_first - only_second, total + 2
    reach = _Z * np.sqrt(only_first + only_second + 1 - lead**2 / padded) / padded
    return _widened(resampled, max(lead / padded - reach, -1), min(lead / padded + reach, 1))


def mean_interval(mean: float, resampled: Doubles, least_error: float, lowest: float) -> Interval:
    """Return a 95% interval for a mean of shares or of their differences, with an error of at least `least_error`."""
    return _widened(resampled, max(mean - _Z * least_error, lowest), min(mean + _Z * least_error, 1))


def normal_p(difference: float, error: float) -> float:
    return float(2 * ndtr(-abs(difference) / error))


def _widened(resampled: Doubles, low: float, high: float) -> Interval:
    """Return the bootstrap's interval, widened to `low` and `high`. Alone it has no width if all questions agree."""
    ends = np.quantile(resampled, [0.025, 0.975]) if len(resampled) else (low, high)
    return float(min(ends[0], low)), float(max(ends[1], high))
