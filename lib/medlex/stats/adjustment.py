"""Whether adjusting for something accounts for an association."""

import math

from numpy.typing import ArrayLike

from medlex.stats.exact import is_significant, odds_estimate, odds_ratio

_STILL_THERE = 0.01
_NEGLIGIBLE_ODDS, _LARGE_ODDS = 1.5, 2


def accounts_for(unadjusted: ArrayLike, adjusted: ArrayLike) -> bool:
    """Do the `adjusted` tables show that an excess in the `unadjusted` ones is gone? Both are strata x 2 x 2.

    A test that is no longer significant does not show it, since few items may be left. The interval must also rule
    out the first odds ratio, and the estimate must be below 2 and below its square root. Below 1.5 suffices for both.
    """
    before, after = odds_estimate(unadjusted), odds_estimate(adjusted)
    halved = min(math.sqrt(before), _LARGE_ODDS)
    if not (after < max(_NEGLIGIBLE_ODDS, halved) and odds_ratio(adjusted)[2] < max(_NEGLIGIBLE_ODDS, before)):
        return False
    return after <= 1 or not is_significant(adjusted, _STILL_THERE)
