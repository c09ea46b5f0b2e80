"""The items that a term shares with the leaders before it, which decide what it may be merged into."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from medlex.audit.count_kernels import column_counts
from medlex.core.arrays import Doubles, Ints
from medlex.core.kernels import compiled

_TWINS = 0.7  # Two terms are twins if the Jaccard similarity of their items is at least this.
INSIDE = 0.75  # A leader covers a term if it has this share of the term's items.
# Two terms are related if the stronger has a tenth of the weaker one's items, three or more, at twice the chance rate.
_RELATED_SHARE, _RELATED_ITEMS, _RELATED_LIFT = 0.1, 3, 2


class SharedItems:
    """Compares `terms` by the items that they have among `rows`. A term is given by its place in `terms`.

    Each item keeps a list of the leaders that have it, so a term meets only the leaders with which it shares an item.
    """

    def __init__(self, presence: sparse.csc_array, terms: Sequence[int], rows: Ints) -> None:
        present = presence[:, np.array(terms, int)][rows]
        self._items, self._bounds, self._rows = present.indices, present.indptr.tolist(), len(rows)
        self.sizes = np.diff(present.indptr)
        room = column_counts(present.indptr, present.indices, np.arange(len(terms)), len(rows))
        # An item's leaders are `_leaders[first:end]`, and `_lists` has the first and the end of each.
        self._lists = np.repeat(room.cumsum() - room, 2).reshape(-1, 2)
        self._leaders, self._counts = np.empty(len(present.indices), np.int32), np.zeros(len(terms), np.int32)

    def add_leader(self, place: int) -> None:
        _add_leader(self._items_at(place), self._lists, self._leaders, place)

    def covering(self, place: int, only_twins: bool) -> tuple[list[int], int]:
        """Return the leaders that have enough of a term's items, in order but twins first, and the number of twins."""
        items = self._items_at(place)
        leaders, twins = _covering(items, self._lists, self._leaders, self._counts, self.sizes, only_twins)
        return leaders.tolist(), twins

    def related(self, place: int) -> list[int]:
        """Return the leaders that are related to a term, first those whose items are most like its own."""
        items = self._items_at(place)
        return _related(items, self._lists, self._leaders, self._counts, self.sizes, self._rows).tolist()

    def _items_at(self, place: int) -> Ints:
        return self._items[self._bounds[place] : self._bounds[place + 1]]


@compiled
def _add_leader(items: Ints, lists: Ints, leaders: Ints, place: int) -> None:
    for item in items:
        leaders[lists[item, 1]] = place
        lists[item, 1] += 1


@compiled
def _shared(items: Ints, lists: Ints, leaders: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Return the leaders that have any of the items, and how many each has. `counts` is zero before and after."""
    met, found = np.empty(len(counts) + 1, np.int32), 0
    for item in items:
        for at in range(lists[item, 0], lists[item, 1]):
            met[found] = leader = leaders[at]
            found += counts[leader] == 0
            counts[leader] += 1
    both = np.empty(found, np.int32)
    for at in range(found):
        both[at], counts[met[at]] = counts[met[at]], 0
    return met[:found], both


@compiled
def _covering(items: Ints, lists: Ints, leaders: Ints, counts: Ints, sizes: Ints, only_twins: bool) -> tuple[Ints, int]:
    others, both = _shared(items, lists, leaders, counts)
    ranks, twins = np.full(len(others), np.nan), 0
    for at, other in enumerate(others):
        if both[at] / (len(items) + sizes[other] - both[at]) >= _TWINS:
            ranks[at], twins = 1, twins + 1
        elif not only_twins and both[at] >= INSIDE * len(items):
            ranks[at] = 0
    return _ranked(others, ranks), twins


@compiled
def _related(items: Ints, lists: Ints, leaders: Ints, counts: Ints, sizes: Ints, rows: int) -> Ints:
    others, both = _shared(items, lists, leaders, counts)
    likeness = np.full(len(others), np.nan)
    for at, other in enumerate(others):
        least = max(_RELATED_SHARE, _RELATED_LIFT * sizes[other] / rows) * len(items)
        if both[at] >= min(max(least, _RELATED_ITEMS), INSIDE * len(items)):
            likeness[at] = both[at] / np.sqrt(sizes[other])
    return _ranked(others, likeness)


@compiled
def _ranked(others: Ints, ranks: Doubles) -> Ints:
    """Return those of the leaders whose rank is not NaN, the highest first and equals in their order."""
    count = 0
    for at in range(len(others)):  # Few are left, so they are sorted by insertion, in place.
        other, rank, to = others[at], ranks[at], count
        if not np.isnan(rank):
            while to and (ranks[to - 1] < rank or (ranks[to - 1] == rank and others[to - 1] > other)):
                others[to], ranks[to], to = others[to - 1], ranks[to - 1], to - 1
            others[to], ranks[to], count = other, rank, count + 1
    return others[:count]
