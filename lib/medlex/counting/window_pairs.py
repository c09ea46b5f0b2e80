"""Summing the pairs of words within a window.

Taking one word at a time keeps the sums in the cache and needs no sort.
"""

import numpy as np
from numba import njit
from scipy import sparse

from medlex.core.arrays import Int32s, Longs


def window_pairs(ids: Longs, text: Int32s, weights: Longs, words: int) -> sparse.csr_array:
    """Return the summed weight of each pair, with row <= column.

    `text` has the number of each token's text, and `weights` the weight of each distance.
    """
    every = np.arange(len(ids) + 1)
    places = sparse.csr_array((np.ones(len(ids), bool), ids, every), shape=(len(ids), words)).tocsc()
    firsts = np.searchsorted(text, np.arange(text[-1] + 2, dtype=text.dtype))
    sums = _sum_neighbours(
        ids.astype(np.int32), text, firsts, places.indices.astype(np.int64), places.indptr.astype(np.int64), weights
    )
    return sparse.csc_array(sums, shape=(words, words)).tocsr()


@njit(cache=True, nogil=True)
def _sum_neighbours(
    ids: Int32s, text: Int32s, firsts: Longs, places: Longs, starts: Longs, weights: Longs
) -> tuple[Longs, Int32s, Int32s]:
    """Return the upper triangle of the sums, column by column.

    `firsts` has the bounds of the texts, and `starts` says where each word's positions begin in `places`.
    """
    words, most = len(starts) - 1, len(ids) * len(weights)
    values, rows = np.empty(most, np.int64), np.empty(most, np.int32)  # pages cost nothing until they are written
    ends, sums, met = np.zeros(words + 1, np.int32), np.zeros(words, np.int64), np.empty(words + 1, np.uint32)
    size = 0
    for word in range(words):
        count = np.uint64(0)
        for at in places[starts[word] : starts[word + 1]]:
            for step, reach in ((-1, at - firsts[text[at]]), (1, firsts[text[at] + 1] - at - 1)):
                for gap in range(min(reach, len(weights))):
                    met[count] = other = np.uint32(ids[np.uint64(at + step * (gap + 1))])
                    count += np.uint64(sums[other] == 0)
                    sums[other] += weights[gap]
        sums[word] //= 2  # a pair of the word with itself was met from both ends
        for other in met[:count]:
            if other <= word:
                values[size], rows[size] = sums[other], other
                size += 1
            sums[other] = 0
        ends[word + 1] = size
    return values[:size], rows[:size], ends
