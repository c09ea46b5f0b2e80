"""Families of near-duplicate items, by MinHash with banding over word pairs."""

import math
from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
from numba import njit
from numpy.typing import NDArray

from medlex.stats.conditional import Ints

Hashes = NDArray[np.uint64]

HASHES = 128
_MISS_RATE = 1e-5


def near_duplicate_families(token_lists: Iterable[Sequence[str]], jaccard: float = 0.8) -> Ints:
    """Label each item with the first row of its family.

    Two items are linked when their sets of adjacent word pairs have a Jaccard similarity of at least `jaccard`,
    and a family is all that links connect. Every link is verified. A pair exactly at the threshold
    is overlooked about once in 100,000 at most, and which ones does not depend on the order of the rows.
    An item of one word is matched by that word; an item with no words stays alone.
    """
    if not 0 < jaccard <= 1:
        raise ValueError("jaccard must be above 0 and at most 1")
    starts, pairs = _pair_sets(token_lists)
    parent = np.arange(len(starts) - 1)
    rows = np.flatnonzero(np.diff(starts))
    width = _band_width(jaccard)
    signatures = _signatures(starts, pairs)
    # One byte of each minimum is a cheap first check. By Hoeffding's bound, a pair at the threshold passes it.
    sketches = signatures.astype(np.uint8)
    agree = int(HASHES * jaccard - math.sqrt(HASHES * -math.log(_MISS_RATE) / 2))
    for band in range(HASHES // width):
        keys = _band_keys(signatures, band * width, width)[rows]
        order = np.argsort(keys, kind="stable")
        _link_buckets(rows[order], keys[order], starts, pairs, sketches, agree, jaccard, parent)
    while (parent != parent[parent]).any():
        parent = parent[parent]
    return parent


def _band_width(jaccard: float) -> int:
    """The most selective bands that still bring a pair at the threshold together."""
    safe = (width for width in range(1, HASHES + 1) if (1 - jaccard**width) ** (HASHES // width) <= _MISS_RATE)
    return max(safe, default=1)


class _WordHashes(dict[str, int]):
    """Python's own string hash changes with each process."""

    def __missing__(self, word: str) -> int:
        digest = blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest()
        self[word] = value = int.from_bytes(digest, "little")
        return value


def _pair_sets(token_lists: Iterable[Sequence[str]]) -> tuple[Ints, Hashes]:
    lookup = _WordHashes().__getitem__
    items = [np.fromiter(map(lookup, tokens), np.uint64, len(tokens)) for tokens in token_lists]
    starts = np.cumsum([0, *map(len, items)])
    return _hash_pairs(starts, np.concatenate([np.empty(0, np.uint64), *items]))


@njit(cache=True, inline="always")
def _mix(x: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@njit(cache=True)
def _hash_pairs(word_starts: Ints, words: Hashes) -> tuple[Ints, Hashes]:
    """Each item's distinct pairs, sorted, one item after another."""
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
def _signatures(starts: Ints, pairs: Hashes) -> NDArray[np.uint32]:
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
def _root(parent: Ints, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@njit(cache=True)
def _similar(one: Hashes, other: Hashes, jaccard: float) -> bool:
    i = j = shared = 0
    while i < len(one) and j < len(other):
        a, b = one[i], other[j]
        shared += a == b
        i += a <= b
        j += b <= a
    return shared / (len(one) + len(other) - shared) >= jaccard


@njit(cache=True)
def _link_buckets(
    rows: Ints,
    keys: Hashes,
    starts: Ints,
    pairs: Hashes,
    sketches: NDArray[np.uint8],
    agree: int,
    jaccard: float,
    parent: Ints,
) -> None:
    """Join the similar items within each run of equal keys.

    A bucket's earlier items are kept in one chain for each family. A newcomer skips its own family's chain and
    leaves any other at the first match, so a bucket of clones costs one comparison an item.
    """
    heads, tails, following = np.empty_like(rows), np.empty_like(rows), np.empty_like(parent)
    chains = 0
    for position, item in enumerate(rows):
        if position and keys[position] != keys[position - 1]:
            chains = 0
        following[item] = -1
        tail, kept = item, 0
        for chain in range(chains):
            other = heads[chain]
            mine, theirs = _root(parent, item), _root(parent, other)
            while mine != theirs and other >= 0:
                agreed = 0
                for h in range(HASHES):
                    agreed += sketches[item, h] == sketches[other, h]
                if agreed >= agree and _similar(
                    pairs[starts[item] : starts[item + 1]], pairs[starts[other] : starts[other + 1]], jaccard
                ):
                    break
                other = following[other]
            if other >= 0:
                parent[max(mine, theirs)] = min(mine, theirs)
                following[tail], tail = heads[chain], tails[chain]
            else:
                heads[kept], tails[kept] = heads[chain], tails[chain]
                kept += 1
        heads[kept], tails[kept] = item, tail
        chains = kept + 1
