"""Summing the pairs of words within a window.

Taking one word at a time keeps the sums in the cache, and ranges of words can be summed by different threads.
"""

import math

import numpy as np
from scipy import sparse

from medlex.core.arrays import Int32s, Ints, Longs
from medlex.core.kernels import compiled


class WindowPairs:
    """The pairs of some texts, whose tokens are `ids`.

    `text` has the number of each token's text, `copies` how often each text counts, and `weights` the weight of each
    distance.
    """

    def __init__(self, ids: Longs, text: Int32s, copies: Longs, weights: Longs, words: int) -> None:
        every = np.arange(len(ids) + 1)
        places = sparse.csr_array((np.ones(len(ids), bool), ids, every), shape=(len(ids), words)).tocsc()
        firsts = np.searchsorted(text, np.arange(len(copies) + 1, dtype=text.dtype))
        self._texts = ids.astype(np.uint32), text, firsts, np.array(copies), weights
        self._places, self._starts = places.indices.astype(np.int64), places.indptr.astype(np.int64)
        self.most: Longs = np.minimum(np.diff(self._starts) * 2 * len(weights), words)
        """No word has more pairs than this."""

    def sums(self, first: int, last: int) -> tuple[Longs, Int32s, Longs]:
        """Return the rows from `first` up to `last` of the upper triangle, as the three arrays of a CSR matrix."""
        return _sum_neighbours(*self._texts, self._places, self._starts, first, last, self.most[first:last].sum())


@compiled
def _lowest_bit(bits: int) -> int:
    return math.frexp(float(bits & -bits))[1] - 1


@compiled
def _sum_neighbours(
    ids: Ints,
    text: Int32s,
    firsts: Ints,
    copies: Longs,
    weights: Longs,
    places: Longs,
    starts: Longs,
    first: int,
    last: int,
    most: int,
) -> tuple[Longs, Int32s, Longs]:
    """`firsts` has the bounds of the texts, and `starts` says where each word's positions begin in `places`."""
    words = len(starts) - 1
    values, columns = np.empty(most, np.int64), np.empty(most, np.int32)  # pages cost nothing until they are written
    ends, sums = np.zeros(last - first + 1, np.int64), np.zeros(words, np.int64)
    # A bit for each word that was met, and one for each 64 of those bits, give the words in order without a sort.
    met, groups = np.zeros(words // 64 + 1, np.int64), np.zeros(words // 4096 + 1, np.int64)
    later, size = np.empty(2 * len(weights) + 1, np.uint32), 0
    weighed = np.empty(len(later), np.int64)
    for word in range(first, last):
        for at in places[starts[word] : starts[word + 1]]:
            own, count = text[at], np.uint64(0)
            # A pair of the word with itself is taken only from its first end.
            for step, reach, least in ((-1, at - firsts[own], word + 1), (1, firsts[own + 1] - at - 1, word)):
                for gap in range(min(reach, len(weights))):
                    later[count], weighed[count] = ids[np.uint64(at + step * (gap + 1))], weights[gap]
                    count += np.uint64(later[count] >= least)
            times = copies[own]
            for found in range(count):
                other = later[found]
                sums[other] += weighed[found] * times
                met[np.uint32(other >> 6)] |= 1 << (other & 63)
                groups[np.uint32(other >> 12)] |= 1 << (other >> 6 & 63)
        for group in range(word >> 12, len(groups)):
            while groups[group]:
                part = group * 64 + _lowest_bit(groups[group])
                groups[group] &= groups[group] - 1
                while met[part]:
                    column = part * 64 + _lowest_bit(met[part])
                    met[part] &= met[part] - 1
                    values[size], columns[size] = sums[column], column
                    size += sums[column] != 0
                    sums[column] = 0
        ends[word - first + 1] = size
    return values[:size], columns[:size], ends
