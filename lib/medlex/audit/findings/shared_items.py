"""How many items a term shares with the leaders before it. All pairs at once would take gigabytes in a large bank."""

from collections.abc import Sequence

import numpy as np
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
        cells = slice(*self._shared.indptr[place - self._first :][:2])
        others = self._others.take(self._shared.indices[cells])
        kept = leads.take(others)
        return others[kept], self._shared.data[cells][kept]
