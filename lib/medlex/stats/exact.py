"""The exact conditional test over stratified 2x2 tables, as in R's `mantelhaen.test(exact = TRUE)`.

One stratum's table is `[[group with the wording, group without], [others with, others without]]`.
A p-value too small for a float is reported as the smallest normal float, never as zero.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from medlex.core.arrays import Doubles, Longs
from medlex.stats.exact_kernels import common_odds, estimated_odds, is_above_interval, scan_columns, table_p

_LEVEL = 0.95
_STILL_THERE = 0.01
_NEGLIGIBLE_ODDS, _LARGE_ODDS = 1.5, 2


@dataclass(frozen=True)
class Tests:
    """The results of `stratified_test`. Each array has one value for each term."""

    __test__ = False  # pytest would collect a class of this name

    in_group: Longs
    in_others: Longs
    expected: Doubles
    """The mean of `in_group` if the wording were unrelated to the group within each stratum."""
    p_value: Doubles
    min_p: Doubles
    """The smallest p-value that the margins allow. It does not depend on which items are in the group."""


@dataclass(frozen=True)
class Strata:
    """Items sorted into strata, which are numbered from 0 in the order of their labels."""

    in_group: NDArray[np.bool_]
    number: Longs
    group_sizes: Longs
    other_sizes: Longs

    @classmethod
    def of(cls, in_group: ArrayLike, stratum: ArrayLike) -> "Strata":
        member = np.array(in_group, dtype=bool)
        labels, number = np.unique(np.asarray(stratum), return_inverse=True)
        if member.ndim != 1 or member.shape != number.shape:
            raise ValueError("in_group and stratum need one value for each item")
        group, others = (np.bincount(number[side], minlength=len(labels)) for side in (member, ~member))
        return cls(member, number, group, others)


def stratified_test(presence: Any, in_group: ArrayLike, stratum: ArrayLike) -> Tests:
    """Test every column of a sparse items x terms matrix, in which any non-zero value means presence.

    A CSC matrix is used as it is, so convert once when one matrix is tested many times.
    """
    strata = Strata.of(in_group, stratum)
    columns = presence if sparse.issparse(presence) and presence.format == "csc" else sparse.csc_array(presence)
    if columns.shape[0] != len(strata.number):
        raise ValueError("presence needs one row for each item")
    if not (columns.has_canonical_format and columns.data.all()):
        columns = columns.copy()
        columns.sum_duplicates()
        columns.eliminate_zeros()
    starts, rows = columns.indptr.astype(np.int64), columns.indices.astype(np.int64)
    observed, expected, p_value, min_p = scan_columns(
        starts, rows, strata.in_group, strata.number, strata.group_sizes, strata.other_sizes
    )
    return Tests(observed, np.diff(starts) - observed, expected, p_value, min_p)


def exact_p(tables: ArrayLike) -> float:
    """Return the two-sided p-value: the total probability of all outcomes no likelier than the observed one."""
    return table_p(_checked(tables), 0.0)


def is_significant(tables: ArrayLike, level: float) -> bool:
    """Tell whether `exact_p` is at most `level`. This is quicker, as a p-value far below that need not be exact."""
    return table_p(_checked(tables), float(level)) <= level


def shows_excess(tables: ArrayLike, level: float) -> bool:
    """Tell whether the odds ratio is above 1, and significant at `level`."""
    return odds_estimate(tables, against=1) > 1 and is_significant(tables, level)


def odds_estimate(tables: ArrayLike, against: float = 0) -> float:
    """Return the estimate of `odds_ratio` without the cost of its interval.

    A caller that only compares it with one number gives that as `against`. The result then compares as the estimate
    would, but is rough, and takes a fraction of the time.
    """
    return estimated_odds(_checked(tables), float(against))


def rules_out(tables: ArrayLike, odds: float) -> bool:
    """Tell whether the interval of `odds_ratio` ends below these odds. This is far quicker than finding its end."""
    return is_above_interval(_checked(tables), float(odds), (1 - _LEVEL) / 2)


def odds_ratio(tables: ArrayLike, level: float = _LEVEL) -> tuple[float, float, float]:
    """Return the conditional maximum-likelihood common odds ratio, and the ends of its exact interval.

    At an end of the possible counts, the estimate and one limit are 0 or infinite. When the margins allow only
    one outcome, the estimate is NaN (R says 0) and the interval is everything.
    """
    if not 0 < level < 1:
        raise ValueError("level must lie between 0 and 1")
    return common_odds(_checked(tables), (1 - level) / 2)


def _checked(tables: ArrayLike) -> Longs:
    counts = np.ascontiguousarray(tables, dtype=np.int64)
    if counts.ndim != 3 or counts.shape[1:] != (2, 2):
        raise ValueError("tables must be counts of shape strata x 2 x 2")
    return counts


def accounts_for(unadjusted: ArrayLike, adjusted: ArrayLike) -> bool:
    """Tell whether the `adjusted` tables show that an excess in the `unadjusted` ones is gone.

    A test that is no longer significant does not show it, since few items may be left. The adjusted interval must also
    rule out the unadjusted odds ratio, and the adjusted estimate must be below 2 and below that ratio's square root.
    Being below 1.5 suffices for either condition.
    """
    if not odds_estimate(adjusted, against=_LARGE_ODDS) < _LARGE_ODDS:
        return False
    before, after = odds_estimate(unadjusted), odds_estimate(adjusted)
    halved = min(math.sqrt(before), _LARGE_ODDS)
    if not (after < max(_NEGLIGIBLE_ODDS, halved) and rules_out(adjusted, max(_NEGLIGIBLE_ODDS, before))):
        return False
    return after <= 1 or not is_significant(adjusted, _STILL_THERE)
