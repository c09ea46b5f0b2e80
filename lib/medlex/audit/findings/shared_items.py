"""How many items a term shares with the leaders before it. All pairs at once would take gigabytes in a large bank."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from scipy import sparse

from medlex.core.arrays import Bools, Ints

_BLOCK = 1024


class SharedItems:
    """For `terms` of an items-by-terms matrix, among `rows`. Ask in order, and set `leads` only as you pass."""

    def __init__(self, presence: sparse.csc_array, terms: Sequence[int], rows: Ints) -> None:
        self._present = sparse.csc_array(presence[:, np.array(terms, int)][rows], dtype=np.int32)
        self.sizes = np.diff(self._present.indptr)
        self._first = self._end = 0

    def with_leaders(self, place: int, leads: Bools) -> tuple[Ints, Ints]:
        """The places of the leaders that share items with this term, and how many each shares."""
        if place >= self._end:
            self._first, self._end = place, min(place + _BLOCK, len(leads))
            self._others = np.append(np.flatnonzero(leads[:place]), np.arange(place, self._end))
            self._shared = self._present[:, place : self._end].T @ self._present[:, self._others].tocsr()
        shared = self._shared
        return _of_leaders(shared.indptr, shared.indices, shared.data, place - self._first, self._others, leads)


@njit(cache=True)
def _of_leaders(bounds: Ints, columns: Ints, counts: Ints, row: int, places: Ints, leads: Bools) -> tuple[Ints, Ints]:
    found, size = np.empty((2, bounds[row + 1] - bounds[row]), np.int64), 0
    for cell in range(bounds[row], bounds[row + 1]):
        found[0, size], found[1, size] = places[columns[cell]], counts[cell]
        size += leads[found[0, size]]
    return found[0, :size], found[1, :size]
