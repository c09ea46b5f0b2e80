"""Compiled loops that count a bank's items and mentions. Importing this loads numba, which `check` cannot wait for."""

import numpy as np

from medlex.core.arrays import Bools, Ints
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
            if _are_near(start, end, place, other, reach):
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
def mostly_near(
    term: Ints, start: Ints, end: Ints, item_bounds: Ints, items: Ints, is_wanted: Bools, reach: int
) -> Bools:
    """Return what `Mentions.mostly_near` does."""
    lead, wanted = np.zeros(len(is_wanted), np.int32), np.empty(len(term), np.int32)
    for item in items:
        found = 0
        for place in range(item_bounds[item], item_bounds[item + 1]):
            wanted[found] = place
            found += is_wanted[term[place]]
        for place in range(item_bounds[item], item_bounds[item + 1]):
            lead[term[place]] -= 1
            for at in range(found):
                if _are_near(start, end, place, wanted[at], reach):
                    lead[term[place]] += 2
                    break
    return lead > 0


@compiled
def _are_near(start: Ints, end: Ints, place: int, other: int, reach: int) -> bool:
    return start[other] < end[place] + reach and end[other] + reach > start[place]


@compiled
def neighbours(
    item: Ints, term: Ints, start: Ints, end: Ints, places: Ints, skipped: tuple[int, int], around: int, gap: int
) -> Ints:
    """Find the mentions that at most `gap` characters part from one at `places`, among the `around` on either side.

    Each has a column of the result: the place that it is beside, its item, its term, and where the gap starts and ends.
    The terms in the range `skipped` are left out.
    """
    found, count = np.empty((5, len(places) * (2 * around + 1)), np.int64), 0
    for place in places:
        for other in range(max(place - around, 0), min(place + around + 1, len(item))):
            first, last = end[min(place, other)], start[max(place, other)]
            if item[other] == item[place] and 0 <= last - first <= gap and not skipped[0] <= term[other] < skipped[1]:
                found[0, count], found[1, count], found[2, count] = place, item[other], term[other]
                found[3, count], found[4, count] = first, last
                count += 1
    return found[:, :count]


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
