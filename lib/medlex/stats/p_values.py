"""The exact binomial test, and Benjamini-Hochberg q-values. `check` uses both, and cannot wait for scipy.stats."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def binomial_p(successes: int, trials: int, chance: float) -> float:
    """Return the exact two-sided p-value: the probability of any count that is no more likely than this one."""
    if chance in (0, 1):
        return float(successes == trials * chance)
    counts = np.arange(trials + 1)
    log_factorial = np.concatenate([[0.0], np.cumsum(np.log(counts[1:]))])
    log_ways = log_factorial[-1] - log_factorial - log_factorial[::-1]
    log_mass = log_ways + counts * np.log(chance) + counts[::-1] * np.log1p(-chance)
    return min(1.0, float(np.exp(log_mass[log_mass <= log_mass[successes] + 1e-7]).sum()))


def q_values(p_values: ArrayLike) -> NDArray[np.float64]:
    """Return Benjamini-Hochberg q-values in the shape and order given. All the p-values form one family."""
    p = np.asarray(p_values, dtype=np.float64)
    if not ((p >= 0) & (p <= 1)).all():
        raise ValueError("p-values must lie between 0 and 1")
    # Not from statsmodels or scipy.stats, which take longer to import than `check` may take in all.
    order, q = np.argsort(p, axis=None), np.empty(p.size)
    scaled = p.ravel()[order] / (np.arange(1, p.size + 1) / max(1, p.size))
    q[order] = np.minimum(1, np.minimum.accumulate(scaled[::-1])[::-1])
    return q.reshape(p.shape)
