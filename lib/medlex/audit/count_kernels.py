"""Compiled loops that count a bank's items and mentions. Importing this loads numba, which `check` cannot wait for."""

import numpy as np

from medlex.core.arrays import Ints
from medlex.core.kernels import compiled, count_bits

_count_bits = compiled(count_bits)


@compiled
def count_near(item: Ints, start: Ints, end: Ints, item_bounds: Ints, places: Ints, others: Ints, reach: int) -> int:
    """Return what `Mentions.count_near` does. `item_bounds` has the place of each item's first mention."""
    count = first = 0
    for place in places:
        low, high = item_bounds[item[place]], item_bounds[item[place] + 1]
        step = 1
        while step:  # The steps double and then halve, so skipping n mentions takes about log n of them.
            if first + step <= len(others) and others[first + step - 1] < low:
                first, step = first + step, 2 * step
            else:
                step //= 2
        for at in range(first, len(others)):
            other = others[at]
            if other >= high:
                break
            if start[other] < end[place] + reach and end[other] + reach > start[place]:
                count += 1
                break
    return count


@compiled
def column_counts(bounds: Ints, columns: Ints, rows: Ints, width: int) -> Ints:
    """Count how many of these rows of a CSR matrix have each column."""
    counts = np.zeros(width, np.int32)
    for row in rows:
        for column in columns[bounds[row] : bounds[row + 1]]:
            counts[column] += 1
    return counts


@compiled
def two_by_two(cell: Ints, sizes: Ints, side: Ints, items: Ints) -> Ints:
    """Return the tables of `StratumCounts.tables`. `side` has each group's row in a table, or -1 if it has none."""
    strata, groups = sizes.shape
    having = np.zeros(1 + sizes.size, np.int64)
    for item in items:
        having[cell[item]] += 1
    tables = np.zeros((strata, 2, 2), np.int64)
    for stratum in range(strata):
        for group in range(groups):
            if side[group] >= 0:
                count = having[1 + stratum * groups + group]
                tables[stratum, side[group], 0] += count
                tables[stratum, side[group], 1] += sizes[stratum, group] - count
    return tables


@compiled
def item_bits(rank: Ints, items: Ints) -> Ints:
    """Return words of 64 bits, in which the bit at each of these items' `rank` is set."""
    bits = np.zeros(len(rank) // 64 + 1, np.int64)
    for item in items:
        bits[rank[item] >> 6] |= 1 << (rank[item] & 63)
    return bits


@compiled
def leave_out(bits: Ints, rank: Ints, sizes: Ints, items: Ints) -> tuple[Ints, Ints]:
    """Return the cells' `sizes` and the `items`, both without those in `bits`. `rank` orders the items by cell."""
    left, end, word, in_words, before = sizes.copy().ravel(), 0, 0, 0, 0
    for cell in range(len(left)):
        end += left[cell]
        while word < end >> 6:
            in_words, word = in_words + _count_bits(bits[word]), word + 1
        so_far = in_words + _count_bits(bits[word] & ((1 << (end & 63)) - 1))
        left[cell], before = left[cell] - (so_far - before), so_far
    kept, count = np.empty_like(items), 0
    for item in items:
        kept[count] = item
        count += not (bits[rank[item] >> 6] >> (rank[item] & 63)) & 1
    return left.reshape(sizes.shape), kept[:count]
