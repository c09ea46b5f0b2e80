"""Compiled kernels for the distribution of a sum of hypergeometric counts, one for each stratum.

A stratum has `group` items in the group, `others` outside it, and `marked` items in all that carry the wording.
The count is the number of marked items that fall in the group.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from medlex.core.arrays import Doubles, Longs

SMALLEST_P = float(np.finfo(np.float64).tiny)

# Probabilities are held times _ONE, so that tails of 1e-320 and products of two of them stay normal floats.
_ONE = 1e150
# Tails below a cut are dropped, which leaves a width of some standard deviations rather than the whole support.
# The quick cut loses under 1e-20 of the mass, so a p-value below _QUICK_ENOUGH is computed again with the full one.
_QUICK_CUT = 1e-26 * _ONE
_FULL_CUT = 1e-175
_QUICK_ENOUGH = 1e-10
# R counts an outcome as no likelier than the observed one up to this factor, so that rounding can't break a tie.
_TIE = 1 + 1e-7
_LOG_ODDS_LIMIT = 60.0
# A short cut decides a comparison only if the two sides differ by this share, which is far beyond any rounding.
_CLEAR = 1e-6


@njit(cache=True, inline="always")
def _step(x: int, group: int, others: int, marked: int, odds: float) -> float:
    """Return the probability of the count x + 1 divided by that of x."""
    return odds * ((group - x) * (marked - x)) / ((x + 1) * (others - marked + x + 1))


@njit(cache=True)
def _stratum(group: int, others: int, marked: int, odds: float, cut: float, out: Doubles) -> tuple[int, int]:
    """Write one stratum's scaled probabilities to out[first : last + 1], indexed by the count."""
    low, high = max(0, marked - others), min(group, marked)
    mode = min(max((marked + 1) * (group + 1) // (group + others + 2), low), high)
    if odds != 1.0:
        while mode < high and _step(mode, group, others, marked, odds) > 1:
            mode += 1
        while mode > low and _step(mode - 1, group, others, marked, odds) < 1:
            mode -= 1
    out[mode] = total = _ONE
    first = last = mode
    while last < high and out[last] > cut:
        out[last + 1] = out[last] * _step(last, group, others, marked, odds)
        last += 1
        total += out[last]
    while first > low and out[first] > cut:
        out[first - 1] = out[first] / _step(first - 1, group, others, marked, odds)
        first -= 1
        total += out[first]
    scale = _ONE / total
    for x in range(first, last + 1):
        out[x] *= scale
    return first, last


@njit(cache=True)
def _convolve(
    group: Longs, others: Longs, marked: Longs, odds: float, cut: float, work: Doubles
) -> tuple[int, Doubles]:
    """Return the lowest total count that is kept, and the scaled probabilities from there on, as a view of `work`."""
    sums, spare, single = work[0], work[1], work[2]
    sums[0] = _ONE
    start, width = 0, 1
    for k in range(len(marked)):
        if marked[k] == 0:
            continue
        first, last = _stratum(group[k], others[k], marked[k], odds, cut, single)
        start += first
        if first == last:
            continue
        wider = width + last - first
        for i in range(wider):
            spare[i] = 0.0
        for shift in range(last - first + 1):
            weight = single[first + shift]
            for i in range(width):
                # An unsigned index has no wrap-around check, which lets this loop be vectorised.
                spare[np.uint64(shift + i)] += weight * sums[i]
        begin = 0
        while spare[begin] < cut * _ONE:
            begin += 1
        while spare[wider - 1] < cut * _ONE:
            wider -= 1
        start, width = start + begin, wider - begin
        for i in range(width):
            sums[i] = spare[np.uint64(begin + i)] * (1 / _ONE)
    return start, sums[:width]


@njit(cache=True)
def _workspace(group: Longs) -> Doubles:
    return np.empty((3, group.sum() + 1))


@njit(cache=True)
def _two_sided(observed: int, group: Longs, others: Longs, marked: Longs, work: Doubles, against: float) -> float:
    """Return the two-sided p-value of the observed count. One that is far below `against` may be inexact."""
    p = 0.0
    for cut in (_QUICK_CUT, _FULL_CUT):
        start, density = _convolve(group, others, marked, 1.0, cut, work)
        limit = density[observed - start] * _TIE if 0 <= observed - start < len(density) else 0.0
        tail = total = 0.0
        for value in density:
            total += value
            if value <= limit:
                tail += value
        p = tail / total
        if max(p, against) >= _QUICK_ENOUGH:
            break
    return max(p, SMALLEST_P)


@njit(cache=True, nogil=True)
def p_values(observed: Longs, group: Longs, others: Longs, marked: Longs, against: float) -> Doubles:
    """Return the two-sided p-value of each row of `marked`, which is terms by strata. See `_two_sided`."""
    work = _workspace(group)
    result = np.empty(len(observed))
    for term in range(len(observed)):
        result[term] = _two_sided(observed[term], group, others, marked[term], work, against)
    return result


@njit(cache=True)
def _margins(tables: Longs) -> tuple[int, Longs, Longs, Longs]:
    """Return the observed count, and the `group`, `others` and `marked` of each 2 x 2 table that has a marked item."""
    sums, observed, used = np.empty((3, len(tables)), np.int64), 0, 0
    for k in range(len(tables)):
        a, b, c, d = tables[k, 0, 0], tables[k, 0, 1], tables[k, 1, 0], tables[k, 1, 1]
        if min(a, b, c, d) < 0:
            raise ValueError("tables must be counts of shape strata x 2 x 2")
        sums[0, used], sums[1, used], sums[2, used] = a + b, c + d, a + c
        observed, used = observed + a, used + (a + c > 0)
    return observed, sums[0, :used], sums[1, :used], sums[2, :used]


@njit(cache=True, nogil=True)
def table_p(tables: Longs, against: float) -> float:
    """Return the two-sided p-value of the strata's tables. See `_two_sided`."""
    observed, group, others, marked = _margins(tables)
    return _two_sided(observed, group, others, marked, _workspace(group), against)


@njit(cache=True, inline="always")
def _log_choose(n: int, k: int, log_factorial: Doubles) -> float:
    return log_factorial[n] - log_factorial[k] - log_factorial[n - k]


@njit(cache=True)
def _least_p(group: Longs, others: Longs, marked: Longs, log_factorial: Doubles) -> float:
    """Return the smallest p-value that the margins allow. The distribution is log-concave, so it is at one end."""
    at_low = at_high = 0.0
    free = False
    for k in range(len(marked)):
        m, n, t = group[k], others[k], marked[k]
        low, high = max(0, t - n), min(m, t)
        if low < high:
            free = True
            ways = _log_choose(m + n, t, log_factorial)
            at_low += _log_choose(m, low, log_factorial) + _log_choose(n, t - low, log_factorial) - ways
            at_high += _log_choose(m, high, log_factorial) + _log_choose(n, t - high, log_factorial) - ways
    ends = 2 if free and abs(at_low - at_high) <= math.log(_TIE) else 1
    return max(ends * math.exp(min(at_low, at_high)), SMALLEST_P)


@njit(cache=True, nogil=True)
def scan_columns(
    column_starts: Longs, rows: Longs, in_group: NDArray[np.bool_], stratum: Longs, group: Longs, others: Longs
) -> tuple[Longs, Doubles, Doubles, Doubles]:
    """Return four arrays over the columns of a CSC matrix: the group's count, its expectation, p and the least p."""
    terms = len(column_starts) - 1
    observed, expected = np.zeros(terms, np.int64), np.zeros(terms)
    p, least = np.empty(terms), np.empty(terms)
    log_factorial = np.empty(len(stratum) + 1)
    for n in range(len(log_factorial)):
        log_factorial[n] = math.lgamma(n + 1.0)
    work = _workspace(group)
    marked = np.zeros(len(group), np.int64)
    for term in range(terms):
        marked[:] = 0
        for row in rows[column_starts[term] : column_starts[term + 1]]:
            marked[stratum[row]] += 1
            observed[term] += in_group[row]
        for k in range(len(marked)):
            if marked[k]:
                expected[term] += marked[k] * group[k] / (group[k] + others[k])
        p[term] = _two_sided(observed[term], group, others, marked, work, 0.0)
        least[term] = min(_least_p(group, others, marked, log_factorial), p[term])
    return observed, expected, p, least


@njit(cache=True)
def _newton_step(mean: float, odds: float, group: Longs, others: Longs, marked: Longs, scratch: Doubles) -> float:
    """Return a step from these log odds towards those that give the count this mean, whose slope is the variance."""
    total, variance = 0.0, 0.0
    for k in range(len(marked)):
        first, last = _stratum(group[k], others[k], marked[k], odds, _QUICK_CUT, scratch)
        own = square = 0.0
        for x in range(last - first + 1):
            own += x * scratch[first + x] / _ONE
            square += x * x * scratch[first + x] / _ONE
        total += first + own
        variance += square - own * own
    return min(max((mean - total) / max(variance, 1e-30), -2.0), 2.0)


@njit(cache=True)
def _log_odds_with_mean(mean: float, group: Longs, others: Longs, marked: Longs, scratch: Doubles) -> float:
    """Find the log odds under which the count has this mean, by Newton's method within a bracket."""
    low, high, guess = -_LOG_ODDS_LIMIT, _LOG_ODDS_LIMIT, 0.0
    for _ in range(100):
        step = _newton_step(mean, math.exp(guess), group, others, marked, scratch)
        if abs(step) < 1e-11:
            break
        low, high = (guess, high) if step > 0 else (low, guess)
        guess = guess + step if low < guess + step < high else (low + high) / 2
    return guess


@njit(cache=True)
def _tilt_with_tail(log_density: Doubles, at: int, alpha: float) -> float:
    """Return the change in log odds that gives the outcomes from index `at` upwards a probability of alpha."""
    low, high, guess = -_LOG_ODDS_LIMIT, _LOG_ODDS_LIMIT, 0.0
    distance = np.arange(len(log_density)) - at
    for _ in range(100):  # Newton's method on the log of the tail, within a bracket
        log_weight = log_density + guess * distance
        weight = np.exp(log_weight - log_weight.max())
        moments, tail, total = weight * distance, weight[at:].sum(), weight.sum()
        low, high = (guess, high) if tail < alpha * total else (low, guess)
        slope = moments[at:].sum() / tail - moments.sum() / total if tail > 1e-300 else 0.0
        step = math.log(alpha * total / tail) / slope if slope > 1e-300 else math.inf
        if abs(step) < 1e-12 or high - low < 1e-12:
            break
        guess = guess + step if low < guess + step < high else (low + high) / 2
    return guess


@njit(cache=True)
def _fitted_odds(observed: int, group: Longs, others: Longs, marked: Longs) -> tuple[float, float]:
    """Return the conditional maximum-likelihood odds ratio, and finite log odds under which the count is likely."""
    least, most = _extremes(group, others, marked)
    if least == most:
        return math.nan, 0.0
    mean = min(max(observed, least + 0.5), most - 0.5)
    centre = _log_odds_with_mean(mean, group, others, marked, np.empty(marked.max() + 1))
    return 0.0 if observed == least else math.inf if observed == most else math.exp(centre), centre


@njit(cache=True)
def _extremes(group: Longs, others: Longs, marked: Longs) -> tuple[int, int]:
    """Return the lowest and the highest count that the margins allow."""
    least = most = 0
    for k in range(len(marked)):
        least, most = least + max(0, marked[k] - others[k]), most + min(group[k], marked[k])
    return least, most


@njit(cache=True, nogil=True)
def estimated_odds(tables: Longs, against: float) -> float:
    """Return the conditional maximum-likelihood odds ratio.

    If `against` is positive, the result may be any number that is on the same side of it.
    """
    observed, group, others, marked = _margins(tables)
    least, most = _extremes(group, others, marked)
    if not least < observed < most:
        return math.nan if least == most else 0.0 if observed == least else math.inf
    if against > 0:
        step = _newton_step(float(observed), against, group, others, marked, np.empty(marked.max() + 1))
        if abs(step) > _CLEAR:
            return against * math.exp(step)
    return _fitted_odds(observed, group, others, marked)[0]


@njit(cache=True, nogil=True)
def is_above_interval(tables: Longs, odds: float, alpha: float) -> bool:
    """Tell whether these odds exceed the upper limit of `common_odds`, as they do if so low a count is too unlikely."""
    observed, group, others, marked = _margins(tables)
    if odds == math.inf:
        return observed < _extremes(group, others, marked)[1]
    start, density = _convolve(group, others, marked, odds, _QUICK_CUT, _workspace(group))
    tail = density[: max(observed - start + 1, 0)].sum() / density.sum()
    return tail < alpha if abs(tail / alpha - 1) > _CLEAR else common_odds(tables, alpha)[2] < odds


@njit(cache=True, nogil=True)
def common_odds(tables: Longs, alpha: float) -> tuple[float, float, float]:
    """Return the conditional maximum-likelihood odds ratio, and the limits that leave alpha in each tail."""
    observed, group, others, marked = _margins(tables)
    (estimate, centre), low, high = _fitted_odds(observed, group, others, marked), 0.0, math.inf
    if math.isnan(estimate):
        return estimate, low, high
    # Under the null the observed count may be too unlikely for a float. Under the fitted odds it is the centre.
    start, density = _convolve(group, others, marked, math.exp(centre), 1e-100 * _ONE, _workspace(group))
    log_density, at = np.log(density), observed - start
    if estimate > 0:
        low = math.exp(centre + _tilt_with_tail(log_density, at, alpha))
    if estimate < math.inf:
        high = math.exp(centre - _tilt_with_tail(log_density[::-1].copy(), len(density) - 1 - at, alpha))
    return estimate, low, high
