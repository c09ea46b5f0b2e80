"""The numpy half of co-occurrence counting: what executors do before and after the shuffle.

Pairs travel as lists (a word's key, the keys it occurs with, their weights), so that Spark handles a row for each word
and not for each pair.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.core.arrays import Int32s, Ints, Longs

MAX_WINDOW = 20
_PAIRS_A_FLUSH = 24_000_000  # about 0.5 GB at the peak, for each task
_LOAD_WITHOUT_WINDOW = 8  # With no window, a batch is sized as if each token made this many pairs at once.
_LONGEST_LIST = 512  # before the shuffle, so that an Arrow batch of 10,000 rows stays under 100 MB
_PAIRS_A_PART = 3_000_000  # at most
_ID_BITS = 28


class Pairs(NamedTuple):
    """Sorted, distinct pairs of word keys with `first <= second`, and their weights."""

    first: Longs
    second: Longs
    weight: Longs


def weight_unit(window: int | None) -> int:
    """Return the stored weight of two adjacent words. It makes every 1/distance an integer, so sums are exact."""
    return 1 if window is None else math.lcm(*range(1, max(window, 10) + 1))


def combine(batches: Iterable[pa.RecordBatch], window: int | None) -> Iterator[pa.RecordBatch]:
    """Count the pairs of (keys, copies) rows. With no window, each pair of distinct words counts once a text."""
    held: list[pa.RecordBatch] = []
    load = 0
    for batch in batches:
        lengths = pc.list_value_length(batch["keys"]).to_numpy().astype(np.int64)
        loads = lengths * (window or _LOAD_WITHOUT_WINDOW)
        start = 0
        while start < len(batch):
            stop = start + 1 + int(np.searchsorted(np.cumsum(loads[start:]), _PAIRS_A_FLUSH - load))
            held.append(batch[start:stop])
            load += int(loads[start:stop].sum())
            start = stop
            if load >= _PAIRS_A_FLUSH:
                yield from _flush(held, window)
                held, load = [], 0
    if held:
        yield from _flush(held, window)


def merge(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Sum pair lists that arrive sorted by `word_key` into one row a word."""
    open_word = Pairs(*np.empty((3, 0), np.int64))
    for batch in batches:
        pairs = _summed(Pairs(*map(np.concatenate, zip(open_word, unpack(batch), strict=True))))
        # The last word may go on in the next batch.
        cut = int(np.searchsorted(pairs.first, batch["word_key"][-1].as_py()))
        open_word = Pairs(*(column[cut:] for column in pairs))
        yield from _pack(Pairs(*(column[:cut] for column in pairs)))
    yield from _pack(open_word)


def unpack(batch: pa.RecordBatch) -> Pairs:
    first = np.repeat(batch["word_key"].to_numpy(), pc.list_value_length(batch["other_keys"]).to_numpy())
    return Pairs(first, batch["other_keys"].flatten().to_numpy(), batch["weights"].flatten().to_numpy())


def pair_counters(
    batches: list[pa.RecordBatch], window: int | None, longest: int | None = None
) -> list[Callable[[], Iterator[pa.RecordBatch]]]:
    """Return functions that each count the pairs of some of the words in these (keys, copies) rows, in any thread.

    A word's pairs are one sorted list, or several if it has more than `longest`.
    """
    if not batches:
        return []
    texts = pa.Table.from_batches(batches)
    lists, copies = texts["keys"].combine_chunks(), texts["copies"].to_numpy()
    keys, ids = _rank(lists.flatten())
    if not len(ids):
        return []
    text = np.repeat(np.arange(len(lists), dtype=np.int32), pc.list_value_length(lists).to_numpy())
    pairs: WindowPairs | _TextPairs
    if window is None:
        pairs = _TextPairs(ids, text, copies, len(keys))
    else:
        from medlex.counting.window_pairs import WindowPairs  # It loads numba, which only this count needs.

        pairs = WindowPairs(ids, text, copies, weight_unit(window) // np.arange(1, window + 1), len(keys))

    def count(first: int, last: int) -> Iterator[pa.RecordBatch]:
        weights, others, bounds = pairs.sums(first, last)
        starts = np.union1d(bounds, np.arange(0, len(weights), longest or len(weights) + 1))[:-1]
        return _as_lists(keys[first + bounds.searchsorted(starts, "right") - 1], starts, keys[others], weights)

    firsts = _run_starts(np.cumsum(pairs.most) // _PAIRS_A_PART).tolist()
    return [partial(count, *span) for span in pairwise([*firsts, len(keys)])]


def _flush(batches: list[pa.RecordBatch], window: int | None) -> Iterator[pa.RecordBatch]:
    for count in pair_counters(batches, window, _LONGEST_LIST):
        yield from count()


class _TextPairs:
    """The pairs of distinct words that share a text. Its members are those of `WindowPairs`."""

    def __init__(self, ids: Longs, text: Int32s, copies: Longs, words: int) -> None:
        from scipy import sparse

        cells = (np.ones(len(ids), np.int32), (text, ids.astype(np.int32)))
        self._present = sparse.csr_array(cells, shape=(len(copies), words)).sign()
        self._by_word = self._present.T.tocsr()
        self.most: Longs = np.minimum(self._by_word @ np.diff(self._present.indptr).astype(np.int64), words)
        self._by_word.data = copies.astype(np.int32)[self._by_word.indices]

    def sums(self, first: int, last: int) -> tuple[Longs, Ints, Ints]:
        from scipy import sparse

        together = sparse.triu(self._by_word[first:last] @ self._present[:, first:], k=1, format="csr")
        together.sort_indices()
        return together.data.astype(np.int64), together.indices + first, together.indptr


def _summed(pairs: Pairs) -> Pairs:
    firsts, first = _rank(pa.array(pairs.first))
    seconds, second = _rank(pa.array(pairs.second))
    packed = first << _ID_BITS | second
    order = np.argsort(packed, kind="stable")  # the input is a series of sorted runs, which this sort exploits
    first, second, weight = _sum_runs(packed[order], pairs.weight[order])
    kept = weight != 0
    return Pairs(firsts[first[kept]], seconds[second[kept]], weight[kept])


def _rank(keys: pa.Array) -> tuple[Longs, Longs]:
    """Return the distinct keys in ascending order, and each key's place among them."""
    encoded = keys.dictionary_encode()
    distinct = encoded.dictionary.to_numpy()
    order = np.argsort(distinct)
    place = np.empty(len(order), np.int64)
    place[order] = np.arange(len(order))
    return distinct[order], place[encoded.indices.to_numpy()]


def _run_starts(values: Longs) -> Longs:
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return np.flatnonzero(starts)


def _sum_runs(packed: Longs, weights: Longs) -> tuple[Longs, Longs, Longs]:
    starts = _run_starts(packed)
    distinct = packed[starts]
    return distinct >> _ID_BITS, distinct & (1 << _ID_BITS) - 1, np.add.reduceat(weights, starts)


def _pack(pairs: Pairs) -> Iterator[pa.RecordBatch]:
    starts = _run_starts(pairs.first)
    return _as_lists(pairs.first[starts], starts, pairs.second, pairs.weight)


def _as_lists(words: Longs, starts: Ints, others: Longs, weights: Longs) -> Iterator[pa.RecordBatch]:
    if len(words):
        offsets = pa.array(np.append(starts, len(others)), pa.int32())
        lists = [pa.ListArray.from_arrays(offsets, pa.array(column, pa.int64())) for column in (others, weights)]
        yield pa.record_batch([words, *lists], names=["word_key", "other_keys", "weights"])
