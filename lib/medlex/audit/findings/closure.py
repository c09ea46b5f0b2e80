"""The one rule for when a finding is resolved, which audits, `fix` and `items_to_change` share."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

import numpy as np

from medlex.audit.findings.tables import Finding
from medlex.core.arrays import Ints
from medlex.stats.exact import odds_estimate, odds_ratio, rules_out

_LARGE = 2  # A gap is large from this many times the tolerance.


@dataclass(frozen=True)
class Gap:
    """An odds ratio and its interval as multiples of what is expected, turned so that above 1 is the finding's side.

    `items` counts the group's items that have the wording or, for an absence, lack it.
    """

    ratio: float
    low: float
    high: float
    items: int

    @classmethod
    def of(cls, row: Finding, expected: float | None = None) -> Self:
        """Return a finding's gap from `expected`, or else from what its own audit expected."""
        odds = row.odds_ratio, row.odds_low, row.odds_high
        items = row.group_size - row.items_in_group if row.absence else row.items_in_group
        return cls._turned(odds, expected or row.expected_odds_ratio or 1.0, items, bool(row.absence))

    @classmethod
    def in_tables(cls, tables: Ints, expected: float, absence: bool = False) -> Self:
        """Return the gap in a term's 2 x 2 tables, as `TermTests.tables` gives them."""
        return cls._turned(odds_ratio(tables), expected, int(tables[:, 0, int(absence)].sum()), absence)

    @classmethod
    def _turned(cls, odds: tuple[float, float, float], expected: float, items: int, absence: bool) -> Self:
        ratio, low, high = (multiple(one, expected, absence) for one in odds)
        return cls(ratio, high, low, items) if absence else cls(ratio, low, high, items)

    def is_resolved(self, tolerance: float) -> bool:
        """Tell whether the wording is gone, or the ratio is within the tolerance and a large gap is ruled out.

        A ratio on the far side of what is expected resolves the finding too. A gap there is another finding.
        """
        return not self.items or (self.ratio <= tolerance and self.high < _LARGE * tolerance)

    def has_returned(self, tolerance: float) -> bool:
        """Tell whether a resolved finding is back. This lies well beyond `is_resolved`, so none comes and goes."""
        return self.low > (1 if self.ratio > tolerance**2 else tolerance)


def is_resolved(tables: Ints, expected: float, tolerance: float, absence: bool = False) -> bool:
    """Return `Gap.is_resolved` of the gap in these tables, without the cost of finding the gap."""
    if absence:
        tables, expected = tables[:, :, ::-1], 1 / expected
    most = tolerance * expected
    if (ratio := odds_estimate(tables, against=most)) > most:
        return False
    return (ratio <= most and rules_out(tables, _LARGE * most)) or not tables[:, 0, 0].any()


def multiple(odds: float, expected: float, absence: bool) -> float:
    """Return an odds ratio as a multiple of the expected one, or the inverse of that for an absence."""
    if not absence:
        return odds / expected
    return expected / odds if odds else math.inf


def items_to_resolve(tables: Ints, expected: float, tolerance: float, absence: bool = False) -> int:
    """Return how many of the group's items must lose the wording, or for an absence gain it, to resolve a finding.

    An editor does not know which items weigh most, so they are taken evenly from all the strata.
    """
    side = int(absence)
    counts = tables[:, 0, side]
    strata = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(strata)) - np.repeat(counts.cumsum() - counts, counts)
    order = strata[np.argsort((place + 0.5) / counts[strata], kind="stable")]

    def is_enough(items: int) -> bool:
        edited, moved = tables.copy(), np.bincount(order[:items], minlength=len(counts))
        edited[:, 0, side] -= moved
        edited[:, 0, 1 - side] += moved
        return is_resolved(edited, expected, tolerance, absence)

    return bisect_left(range(len(order)), True, key=is_enough)
