"""The exact binomial test. scipy.stats takes longer to import than `check` may take in all."""

import numpy as np


def binomial_p(successes: int, trials: int, chance: float) -> float:
    """Return the exact two-sided p-value: the probability of any count that is no more likely than this one."""
    if chance in (0, 1):
        return float(successes == trials * chance)
    counts = np.arange(trials + 1)
    log_factorial = np.concatenate([[0.0], np.cumsum(np.log(counts[1:]))])
    log_ways = log_factorial[-1] - log_factorial - log_factorial[::-1]
    log_mass = log_ways + counts * np.log(chance) + counts[::-1] * np.log1p(-chance)
    return min(1.0, float(np.exp(log_mass[log_mass <= log_mass[successes] + 1e-7]).sum()))
