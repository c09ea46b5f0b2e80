"""The chi-square test of homogeneity."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


@dataclass(frozen=True)
class Homogeneity:
    chi_square: float
    degrees: int
    p: float
    least_expected: float | None


def homogeneity(counts: ArrayLike) -> Homogeneity:
    """Do the rows have one distribution over the columns? Empty rows and columns are left out, and cost no degree."""
    table = np.asarray(counts)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return Homogeneity(0.0, 0, 1.0, None)
    test = stats.chi2_contingency(table, correction=False)
    return Homogeneity(float(test.statistic), int(test.dof), float(test.pvalue), float(test.expected_freq.min()))
