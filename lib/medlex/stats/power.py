"""What a bank is too small to show."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from medlex.core.arrays import Longs
from medlex.stats.exact import Strata
from medlex.stats.exact_kernels import p_values


def smallest_imbalance(
    in_group: ArrayLike,
    stratum: ArrayLike,
    threshold: float,
    power: float = 0.8,
    seed: int = 1,
    against: Sequence[int] = (0, 5, 20),
    trials: int = 500,
) -> dict[int, int | None]:
    """Return how many of the group's items a term needs to be found, for each count of other items in `against`.

    The term is put in items drawn at random from each side. It is found when the group has more of it than
    expected and the exact p-value is at most `threshold`. The answer is the smallest count that is found in a
    share `power` of the trials, or None if no count is. With 500 trials that share has a standard error of .02.
    """
    if not 0 < power <= 1 or trials < 1 or any(count < 0 for count in against):
        raise ValueError("power must be in (0, 1], trials positive, and no count in against negative")
    strata = Strata.of(in_group, stratum)
    return {count: _smallest(strata, count, threshold, power, seed, trials) for count in against}


def _smallest(strata: Strata, in_others: int, threshold: float, power: float, seed: int, trials: int) -> int | None:
    group, others = strata.group_sizes, strata.other_sizes
    size = int(group.sum())
    if size == 0 or in_others > others.sum():
        return None
    share = group / (group + others)

    def draw(sizes: Longs, count: int, side: int) -> Longs:
        rng = np.random.default_rng([seed, side, count])
        return rng.multivariate_hypergeometric(sizes, count, size=trials, method="count")

    among_others = draw(others, in_others, 0)

    def found(count: int) -> bool:
        marked = draw(group, count, 1) + among_others
        marked = marked[(marked * share).sum(axis=1) < count - 1e-9]
        # Count the trials with an excess first: while they are too few, no test is needed.
        if len(marked) / trials < power:
            return False
        p = p_values(np.full(len(marked), count), group, others, marked, threshold)
        return bool((p <= threshold).sum() / trials >= power)

    # Doubling first keeps the simulated terms, and so the cost, near the size of the answer.
    low, high = 0, 1
    while not found(high):
        if high == size:
            return None
        low, high = high, min(2 * high, size)
    return bisect_left(range(high), True, lo=low + 1, key=found)
