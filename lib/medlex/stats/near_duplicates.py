"""Sets of near-duplicate items, by MinHash with banding over word pairs."""

import math
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit
from numpy.typing import NDArray

from medlex.core.arrays import Longs
from medlex.core.arrow import TokenLists, number_tokens

Hashes = NDArray[np.uint64]

HASHES = 128
_MISS_RATE = 1e-5
_LARGE_CORE = 16


class _Items(NamedTuple):
    starts: Longs
    pairs: Hashes
    # One byte of each minimum is a cheap first check. By Hoeffding's bound, a pair at the threshold has `agree`
    # equal bytes or more.
    sketches: NDArray[np.uint8]
    agree: int
    jaccard: float


class _Cores(NamedTuple):
    """Groups of items that are already known to be linked, which are then compared with other items as a whole."""

    label: Longs
    shortest: Longs  # by label: the fewest pairs that a member has
    tagged_pairs: Hashes  # sorted: every pair in a large core, plus that core's label


def near_duplicate_sets(token_lists: TokenLists | Sequence[Sequence[str]], jaccard: float = 0.8) -> Longs:
    """Label each item with the first row of its set of near-duplicates.

    Two items are linked when their sets of adjacent word pairs have a Jaccard similarity of at least `jaccard`,
    and a set is all that links connect. Every link is verified. A pair exactly at the threshold
    is overlooked about once in 100,000 at most, and which ones does not depend on the order of the rows.
    An item of one word is matched by that word; an item with no words stays alone.
    """
    if not 0 < jaccard <= 1:
        raise ValueError("jaccard must be above 0 and at most 1")
    if not isinstance(token_lists, TokenLists):
        token_lists = pa.array(token_lists, pa.list_(pa.string()))
    starts, pairs = _pair_sets(token_lists)
    signatures = _signatures(starts, pairs)
    agree = int(HASHES * jaccard - math.sqrt(HASHES * -math.log(_MISS_RATE) / 2))
    items = _Items(starts, pairs, signatures.astype(np.uint8), agree, float(jaccard))
    rows, width = np.flatnonzero(np.diff(starts)), _band_width(jaccard)
    bands = [_band_keys(signatures, band * width, width)[rows] for band in range(HASHES // width)]
    parent = np.arange(len(starts) - 1)

    # Comparing only the neighbours in each bucket gathers clones in linear time. The full pass then takes each
    # gathered core as a whole, so that neither one large set nor two similar ones cost a comparison a pair.
    for keys in bands:
        order = np.argsort(keys, kind="stable")
        _link_neighbours(rows[order], keys[order], items, parent)
    cores = _cores(_roots(parent), items)
    for keys in bands:
        order = np.lexsort((cores.label[rows], keys))
        _link_buckets(rows[order], keys[order], items, cores, parent)
    return _roots(parent)


def _cores(label: Longs, items: _Items) -> _Cores:
    lengths = np.diff(items.starts)
    shortest = lengths.copy()
    np.minimum.at(shortest, label, lengths)
    large = np.bincount(label, minlength=len(label))[label] >= _LARGE_CORE
    pairs = items.pairs[np.repeat(large, lengths)]
    tagged = pairs + np.repeat(label[large], lengths[large]).astype(np.uint64)
    return _Cores(label, shortest, np.unique(tagged))


def _band_width(jaccard: float) -> int:
    """Return the width of the most selective bands that still bring a pair at the threshold together."""
    safe = (width for width in range(1, HASHES + 1) if (1 - jaccard**width) ** (HASHES // width) <= _MISS_RATE)
    return max(safe, default=1)


def _pair_sets(token_lists: TokenLists) -> tuple[Longs, Hashes]:
    words, row, word = number_tokens(token_lists)
    # Python's own string hash changes with each process.
    hashes = np.frombuffer(b"".join(blake2b(one.encode(), digest_size=8).digest() for one in words), "<u8")
    return _hash_pairs(row.searchsorted(np.arange(len(token_lists) + 1, dtype=row.dtype)), hashes[word])


@njit(cache=True, inline="always")
def _mix(x: np.uint64) -> np.uint64:
    """Scramble 64 bits with the SplitMix64 finaliser."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@njit(cache=True)
def _hash_pairs(word_starts: Longs, words: Hashes) -> tuple[Longs, Hashes]:
    """Return where each item's hashes start, and the sorted hashes of each item's distinct word pairs."""
    starts, pairs = np.zeros_like(word_starts), np.empty_like(words)
    for item in range(len(starts) - 1):
        own = words[word_starts[item] : word_starts[item + 1]].copy()
        for i in range(len(own) - 1):
            own[i] = _mix(_mix(own[i]) + own[i + 1])
        if len(own) > 1:
            own = own[:-1]
        own.sort()
        end = starts[item]
        for i in range(len(own)):
            if i == 0 or own[i] != own[i - 1]:
                pairs[end] = own[i]
                end += 1
        starts[item + 1] = end
    return starts, pairs[: starts[-1]]


@njit(cache=True)
def _signatures(starts: Longs, pairs: Hashes) -> NDArray[np.uint32]:
    # The pairs are hashes already, so an odd multiplier and an offset are enough to order them afresh.
    factors, offsets = np.empty(HASHES, np.uint32), np.empty(HASHES, np.uint32)
    for h in range(HASHES):
        bits = _mix(np.uint64(h + 1))
        factors[h], offsets[h] = np.uint32(bits | np.uint64(1)), np.uint32(bits >> np.uint64(32))
    signatures = np.full((len(starts) - 1, HASHES), 0xFFFFFFFF, np.uint32)
    for item in range(len(signatures)):
        least = signatures[item]
        for pair in pairs[starts[item] : starts[item + 1]]:
            value = np.uint32(pair)
            for h in range(HASHES):
                least[h] = min(least[h], np.uint32(value * factors[h] + offsets[h]))
    return signatures


@njit(cache=True)
def _band_keys(signatures: NDArray[np.uint32], first: int, width: int) -> Hashes:
    keys = np.zeros(len(signatures), np.uint64)
    for item in range(len(keys)):
        for h in range(first, first + width):
            keys[item] = _mix(keys[item] + np.uint64(signatures[item, h]))
    return keys


@njit(cache=True)
def _root(parent: Longs, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@njit(cache=True)
def _roots(parent: Longs) -> Longs:
    return np.array([_root(parent, item) for item in range(len(parent))], np.int64)


@njit(cache=True, inline="always")
def _link_if_similar(one: int, other: int, items: _Items, parent: Longs) -> bool:
    agreed = 0
    for h in range(HASHES):
        agreed += items.sketches[one, h] == items.sketches[other, h]
    if agreed < items.agree:
        return False
    i, i_end, j, j_end = items.starts[one], items.starts[one + 1], items.starts[other], items.starts[other + 1]
    total, shared = i_end - i + j_end - j, 0
    while i < i_end and j < j_end:
        a, b = items.pairs[i], items.pairs[j]
        shared += a == b
        i += a <= b
        j += b <= a
    if shared / (total - shared) < items.jaccard:
        return False
    mine, theirs = _root(parent, one), _root(parent, other)
    parent[max(mine, theirs)] = min(mine, theirs)
    return True


@njit(cache=True)
def _link_neighbours(rows: Longs, keys: Hashes, items: _Items, parent: Longs) -> None:
    for i in range(1, len(rows)):
        if keys[i] == keys[i - 1] and _root(parent, rows[i]) != _root(parent, rows[i - 1]):
            _link_if_similar(rows[i], rows[i - 1], items, parent)


@njit(cache=True)
def _within_reach(item: int, core: int, items: _Items, cores: _Cores) -> bool:
    """Tell whether an item could be similar to a member of a core, judging by its pairs shared with the whole core."""
    tagged = items.pairs[items.starts[item] : items.starts[item + 1]] + np.uint64(core)
    at = np.minimum(np.searchsorted(cores.tagged_pairs, tagged), len(cores.tagged_pairs) - 1)
    shared = (cores.tagged_pairs[at] == tagged).sum()
    return shared / (len(tagged) + max(cores.shortest[core] - shared, 0)) >= items.jaccard


@njit(cache=True)
def _link_buckets(rows: Longs, keys: Hashes, items: _Items, cores: _Cores, parent: Longs) -> None:
    """Join all similar items that have equal keys. The rows are sorted by key and then by core."""
    run_starts = np.zeros(len(rows) + 1, np.int64)
    earlier_runs = 0
    for position, item in enumerate(rows):
        if position and keys[position] != keys[position - 1]:
            earlier_runs = 0
            run_starts[0] = position
        elif position and cores.label[item] != cores.label[rows[position - 1]]:
            earlier_runs += 1
            run_starts[earlier_runs] = position
        for run in range(earlier_runs):
            first, end = run_starts[run], run_starts[run + 1]
            core = cores.label[rows[first]]
            if _root(parent, item) == _root(parent, core):
                continue
            if end - first >= _LARGE_CORE and not _within_reach(item, core, items, cores):
                continue
            for other in range(first, end):
                if _link_if_similar(item, rows[other], items, parent):
                    break
