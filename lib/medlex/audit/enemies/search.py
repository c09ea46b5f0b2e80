"""The candidates for an item's enemies, found through an index of terms at a fixed cost for each item."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from medlex.core.arrays import Floats, Ints
from medlex.core.machine import in_threads

_BUDGET = 1200  # entries of the index that one query may read
_WINDOW = 300  # of those, for one term
_QUERIES_AT_ONCE = 1000


class TermIndex:
    """The items that have each term. `holders` has a row for each item, with the weights of its terms."""

    def __init__(self, holders: sparse.csr_array) -> None:
        self._items, self._lists = holders.shape[0], holders.tocsc()
        self._sizes = np.diff(self._lists.indptr)
        self._places = np.repeat(np.arange(len(self._sizes)) * self._items, self._sizes)
        self._places += self._lists.indices

    def best(self, queries: sparse.csr_array, rows: Ints, ranks: Sequence[int]) -> tuple[Ints, Ints]:
        """Return pairs of one of `rows` and an item that has one of these ranks by the terms that the two share.

        A query reads the lists of its rarest terms until its budget is spent. Of a long list it reads the part around
        its own row, and a tie goes to the nearer row, so that any number of clones are still connected.
        """
        parts = (rows[first : first + _QUERIES_AT_ONCE] for first in range(0, len(rows), _QUERIES_AT_ONCE))
        found = [(rows[:0], rows[:0]), *in_threads(partial(self._best_of_part, queries, ranks), parts)]
        return np.concatenate([one for one, _ in found]), np.concatenate([other for _, other in found])

    def _best_of_part(self, queries: sparse.csr_array, ranks: Sequence[int], own: Ints) -> tuple[Ints, Ints]:
        scores = self._scores(queries[own].tocoo(), own)
        query = np.repeat(np.arange(len(own)), np.diff(scores.indptr))
        apart = np.abs(scores.indices - own[query])
        table: Floats = np.zeros((len(own), max(np.diff(scores.indptr).max(), 1)))
        table[query, np.arange(len(query)) - scores.indptr[query]] = (apart > 0) * scores.data * (1 - 1e-12 * apart)
        places = np.argsort(-table, axis=1)[:, [rank for rank in ranks if rank < table.shape[1]]]
        query, rank = np.nonzero(np.take_along_axis(table, places, axis=1))
        return own[query], scores.indices[scores.indptr[query] + places[query, rank]]

    def _scores(self, terms: sparse.coo_array, own: Ints) -> sparse.csr_array:
        order = np.lexsort((terms.col, self._sizes[terms.col], terms.row))
        query, term, weight = terms.row[order], terms.col[order].astype(np.int64), terms.data[order]
        size = np.minimum(self._sizes[term], _WINDOW)
        spent = np.cumsum(size) - size
        is_read = spent - spent[query.searchsorted(query)] < _BUDGET
        query, term, weight, size = query[is_read], term[is_read], weight[is_read], size[is_read]
        middle, bounds = self._places.searchsorted(term * self._items + own[query]), self._lists.indptr
        start = np.clip(middle - size // 2, bounds[term], bounds[term + 1] - size)
        ends = np.append(0, np.cumsum(size))
        entries = np.arange(ends[-1]) + np.repeat(start - ends[:-1], size)
        read = (self._lists.data[entries], self._lists.indices[entries], ends)
        weights = sparse.csr_array((weight, (query, np.arange(len(query)))), shape=(len(own), len(query)))
        return weights @ sparse.csr_array(read, shape=(len(query), self._items))
