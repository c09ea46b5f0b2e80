"""An attribute's items by stratum and group, so that the tables of a term cost no more than its own items do."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from medlex.audit.attributes import Attribute
from medlex.core.arrays import Bools, Ints, Longs


class Tallies:
    """`within` divides the items further than the attribute's covariates do: by cluster, or by another attribute."""

    def __init__(self, attribute: Attribute, within: Ints) -> None:
        self.column = {group: column for column, group in enumerate(attribute.sizes)}
        labels, stratum = np.unique(attribute.strata(within), return_inverse=True)
        self._shape = (len(labels), len(self.column))
        self.stratum = np.full(len(within), -1)
        self.stratum[attribute.rows] = stratum
        self._cell = np.where(self.stratum < 0, -1, self.stratum * len(self.column) + attribute.codes).astype(np.int32)
        self._every = np.ones(len(self.column), bool)
        self._sizes = self.count(attribute.rows)

    def count(self, items: Ints) -> Ints:
        """Strata by groups. Items that the tests leave out are not counted."""
        return _count(self._cell, items, self._shape[0] * self._shape[1]).reshape(self._shape)

    def tables(self, items: Ints, group: str, among: Sequence[str] | None = None, without: Bools | None = None) -> Ints:
        """Strata x 2 x 2 for the wording of these items: a group against the others, or against those `among`.

        The items that `without` marks are left out of every cell.
        """
        having, sizes = self.count(items), self._sizes
        if without is not None:
            having, sizes = self.count(items[~without[items]]), sizes - self.count(np.flatnonzero(without))
        compared = self._every if among is None else np.array([name in among for name in self.column], bool)
        return _tables(having, sizes, self.column.get(group, -1), compared)


@njit(cache=True)
def _count(cell: Ints, items: Ints, cells: int) -> Longs:
    counts = np.zeros(cells + 1, np.int64)  # the last is for -1
    for item in items:
        counts[cell[item]] += 1
    return counts[:cells]


@njit(cache=True)
def _tables(having: Ints, sizes: Ints, own: int, compared: Bools) -> Longs:
    tables = np.zeros((len(having), 2, 2), np.int64)
    for stratum in range(len(having)):
        for column in range(len(compared)):
            if column == own or compared[column]:
                side = 0 if column == own else 1
                tables[stratum, side, 0] += having[stratum, column]
                tables[stratum, side, 1] += sizes[stratum, column] - having[stratum, column]
    return tables
