"""Word and co-occurrence counts of (tokens, copies) rows. `copies` is negative for a text that is taken away.

On Spark, both cross one shuffle together. A row there is a pair list, a `word` and its `count`, or a `file` of tokens.
The lists travel as bytes, which the JVM copies whole where it would convert an array number by number.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from medlex.core.arrays import Longs
from medlex.core.fingerprints import SPARKS_SEED
from medlex.core.machine import in_threads, usable_cores
from medlex.counting.combiner import combine, merge, pair_counters
from medlex.counting.tables import COOCCURRENCES, WORD_COUNTS
from medlex.counting.tokenising import token_rows
from medlex.store.data_files import Convert, DataFile, TableWriter, counted
from medlex.store.schema import LONG, TEXT, Table
from medlex.store.scratch import Meter

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_SHUFFLED = pa.schema(
    {"word_key": LONG, "other_keys": pa.binary(), "weights": pa.binary(), "word": TEXT, "count": LONG, "file": TEXT}
)
_LISTS = ("other_keys", "weights")
_WORD_ROWS_HELD = 1_000_000


def word_keys(words: Iterable[str]) -> Longs:
    """Return each word's key, which is the same as Spark's `xxhash64` of it."""
    digests = (xxhash.xxh64_intdigest(word.encode(), SPARKS_SEED) for word in words)
    return np.fromiter(digests, np.uint64).view(np.int64)


def whole_counts(
    batches: Iterable[pa.RecordBatch], window: int | None, writer: Callable[[], TableWriter]
) -> Iterator[tuple[Table, pa.RecordBatch] | DataFile]:
    """Count rows that one process can hold, with no shuffle. Each core gives some words' pairs to a `writer`."""
    words = _WordSums()
    counters = pair_counters(list(_keyed(batches, words)), window)
    threads = min(usable_cores(), len(counters))

    def write(thread: int) -> list[DataFile]:
        pairs = writer()
        for count in counters[thread::threads]:
            for lists in count():
                pairs.write(lists)
        return pairs.close()

    yield from (file for files in in_threads(write, range(threads)) for file in files)
    yield from ((WORD_COUNTS, batch) for batch in words.total().to_batches())


def partial_counts(texts: DataFrame, count: Convert) -> DataFrame:
    """Return a frame of each task's own counts. `count` is `count_batches`, or a function that ends by calling it."""
    from pyspark.sql.pandas.types import from_arrow_schema

    return texts.mapInArrow(count, from_arrow_schema(_SHUFFLED))


def by_word(counts: Sequence[DataFrame], partitions: int) -> DataFrame:
    """Shuffle the partial counts so that each word's come together, as `total_counts` needs."""
    together = reduce(type(counts[0]).unionByName, counts)
    return together.repartition(partitions, "word_key").sortWithinPartitions("word_key")


def store_and_count(
    batches: Iterable[pa.RecordBatch], add_tokens: Convert, writer: Callable[[], TableWriter], count: Convert
) -> Iterator[pa.RecordBatch]:
    """Tokenise (text_hash, text, copies) rows, write their tokens and count them, which spares a trip through the JVM.

    The names of the files cross the shuffle with the counts, so both come from the same attempt of the task.
    """
    tokens = writer()

    def written() -> Iterator[pa.RecordBatch]:
        for batch in add_tokens(batches):
            tokens.write(token_rows(batch))
            yield batch

    yield from count(written())
    for file in tokens.close():
        yield _as_shuffled(pa.record_batch({"word_key": [0], "file": [json.dumps(vars(file))]}))


def count_batches(
    batches: Iterable[pa.RecordBatch], window: int | None, meter: Meter | None = None
) -> Iterator[pa.RecordBatch]:
    words = _WordSums()
    for lists in combine(_keyed(counted(batches, meter) if meter else batches, words), window):
        packed = {name: _as_bytes(lists[name]) for name in _LISTS}
        yield _as_shuffled(pa.record_batch({"word_key": lists["word_key"], **packed}))
    yield from map(_as_shuffled, words.total().to_batches())


def total_counts(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Table, pa.RecordBatch] | DataFile]:
    """Sum the partial counts into rows of both count tables, and pass on the files of tokens.

    Each unordered pair comes once, under its smaller key.
    """
    words, files = _WordSums(), list[str]()

    def pair_lists() -> Iterator[pa.RecordBatch]:
        for batch in batches:
            files.extend(batch["file"].drop_null().to_pylist())
            words.add(pa.table(batch.select(_WordSums.SCHEMA.names).filter(batch["word"].is_valid())))
            if len(lists := batch.filter(batch["weights"].is_valid())):
                yield pa.record_batch(
                    {"word_key": lists["word_key"], **{name: _as_longs(lists[name]) for name in _LISTS}}
                )

    yield from ((COOCCURRENCES, batch) for batch in merge(pair_lists()))
    yield from ((WORD_COUNTS, batch) for batch in words.total().to_batches())
    yield from (DataFile(**json.loads(file)) for file in files)


class _WordSums:
    SCHEMA = pa.schema({"word": TEXT, "word_key": LONG, "count": LONG})

    def __init__(self) -> None:
        self._summed, self._added = self.SCHEMA.empty_table(), list[pa.Table]()

    def add(self, rows: pa.Table) -> None:
        self._added.append(rows.cast(self.SCHEMA))
        if sum(map(len, self._added)) > max(_WORD_ROWS_HELD, len(self._summed)):
            self._summed, self._added = self.total(), []

    def total(self) -> pa.Table:
        groups = pa.concat_tables([self._summed, *self._added]).group_by(["word", "word_key"], use_threads=False)
        sums = groups.aggregate([("count", "sum")]).rename_columns({"count_sum": "count"})
        return sums.select(self.SCHEMA.names).filter(pc.not_equal(sums["count"], 0))


def _keyed(batches: Iterable[pa.RecordBatch], words: _WordSums) -> Iterator[pa.RecordBatch]:
    """Turn (tokens, copies) rows into (keys, copies) rows, and add their words to the sums."""
    for batch in batches:
        lengths = pc.list_value_length(batch["tokens"]).to_numpy()
        tokens = batch["tokens"].flatten().dictionary_encode()
        ids, keys = tokens.indices.to_numpy(), word_keys(tokens.dictionary.to_pylist())
        counts = np.bincount(ids, np.repeat(batch["copies"].to_numpy(), lengths), len(keys)).astype(np.int64)
        words.add(pa.table({"word": tokens.dictionary.cast(TEXT), "word_key": keys, "count": counts}))
        lists = pa.ListArray.from_arrays(np.append(0, np.cumsum(lengths)).astype(np.int32), keys[ids])
        yield pa.record_batch([lists, batch["copies"]], ["keys", "copies"])


def _as_shuffled(batch: pa.RecordBatch) -> pa.RecordBatch:
    has = batch.schema.names
    return pa.record_batch(
        [batch[f.name] if f.name in has else pa.nulls(len(batch), f.type) for f in _SHUFFLED], _SHUFFLED
    )


def _as_bytes(lists: pa.ListArray) -> pa.BinaryArray:
    buffers = [None, pa.py_buffer(lists.offsets.to_numpy() * 8), pa.py_buffer(lists.values.to_numpy())]
    return pa.Array.from_buffers(pa.binary(), len(lists), buffers)


def _as_longs(packed: pa.BinaryArray) -> pa.ListArray:
    _, offsets, content = packed.cast(pa.binary()).buffers()
    starts = np.frombuffer(offsets, np.int32, len(packed) + 1, 4 * packed.offset) // 8
    return pa.ListArray.from_arrays(starts, np.frombuffer(content, np.int64, starts[-1]))
