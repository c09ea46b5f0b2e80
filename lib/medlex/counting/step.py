"""Tokens and counts in the warehouse, for both jobs. Only texts that are new to it are tokenised and counted."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medlex.context import Context
from medlex.core.errors import MedlexError
from medlex.counting.counts import (
    by_word,
    count_batches,
    partial_counts,
    store_and_count,
    total_counts,
    whole_counts,
)
from medlex.counting.local_tokens import TEXT_BYTES_A_SECOND, store_tokens_here
from medlex.counting.new_texts import NewTexts
from medlex.counting.tables import COOCCURRENCES, TOKENS, WORD_COUNTS
from medlex.counting.tokenising import Tokeniser, runs_anywhere, token_rows, tokenising
from medlex.runtime.tasks import Frame
from medlex.store.data_files import Convert, TableWriter
from medlex.store.schema import LONG, TEXTS, Table
from medlex.store.scratch import metered
from medlex.store.versions import Snapshot
from medlex.store.warehouse import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_LISTS_A_BATCH = 2048
_BROADCAST_TEXTS = 100_000
BYTES_A_SECOND = 5_000_000  # of tokens that one core counts, at the least
COUNTED = pa.schema({"tokens": TEXTS, "copies": LONG})


@dataclass(frozen=True)
class Vocabulary:
    """The words to train on, most frequent first and then alphabetically. `tokens` counts all of the corpus's words."""

    words: list[str]
    keys: NDArray[np.int64]
    counts: NDArray[np.int64]
    tokens: int
    withheld: int = 0
    """How many words were frequent enough, and were left out as identifiers."""


class StoredTokens:
    """The token table as it stands now. Another job may add to it, and a text must then be either in or out."""

    def __init__(self, context: Context, tokens_key: str) -> None:
        self.is_empty, self._partitions = context.warehouse.is_empty(TOKENS), context.partitions
        self._rows = context.frame(TOKENS).where(f"rules = '{tokens_key}'").select("text_hash", "tokens")

    def missing(self, texts: DataFrame) -> DataFrame:
        return texts if self.is_empty else texts.join(self._rows, "text_hash", "left_anti")

    def of(self, texts: DataFrame, count: int | None = None) -> DataFrame:
        """Return the stored (tokens, copies) of distinct (text_hash, copies) rows, leaving out the `missing` ones.

        If their `count` is known to be small, the tokens of other texts are not shuffled.
        """
        from pyspark.sql import functions as F

        wanted = texts.select("text_hash", "copies")
        if count is not None and count <= _BROADCAST_TEXTS:
            rows = self._rows.join(F.broadcast(wanted), "text_hash").repartition(self._partitions, "text_hash")
        else:
            rows = self._rows.repartition(self._partitions, "text_hash").join(wanted, "text_hash")
        # Two runs at once may both have stored a text, and it must not count twice.
        return rows.dropDuplicates(["text_hash"]).select("tokens", "copies")


def store_tokens(context: Context, snapshot: Snapshot, tokeniser: Tokeniser) -> None:
    """Tokenise those of the corpus's texts that the token table lacks."""
    if store_tokens_if_few(context, snapshot, tokeniser):
        return
    new = NewTexts(context, snapshot, TOKENS, rules=tokeniser.key)
    with context.progress.step("Tokenising", len(new)) as advance:
        frame, add_tokens = tokenising(new.on_spark(), tokeniser, context.text_engine)

        def convert(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return map(token_rows, add_tokens(batches))

        context.warehouse.append_frame(TOKENS, frame, convert, advance, rules=tokeniser.key)


def store_tokens_if_few(context: Context, snapshot: Snapshot, tokeniser: Tokeniser) -> bool:
    """Do `store_tokens` unless that needs Spark, and say whether all of the corpus's tokens are stored now."""
    if not (new := NewTexts(context, snapshot, TOKENS, rules=tokeniser.key)):
        return True
    if not runs_anywhere(tokeniser) or (texts := new.if_few(TEXT_BYTES_A_SECOND)) is None:
        return False
    store_tokens_here(context, texts, tokeniser)
    return True


def stored_batches(warehouse: Warehouse, tokens_key: str, copies: Mapping[str, int]) -> Iterator[pa.RecordBatch]:
    """Yield the stored (text_hash, tokens, copies) of the texts in `copies`, each once, with no JVM."""
    unread = dict(copies)
    for batch in warehouse.batches(TOKENS, _LISTS_A_BATCH, rules=tokens_key, text_hash=list(copies)):
        rows = {one: at for at, one in enumerate(batch["text_hash"].to_pylist()) if one in unread}
        found = batch.select(["text_hash", "tokens"]).take(pa.array(rows.values(), LONG))
        yield found.append_column("copies", pa.array(map(unread.pop, rows), LONG))


def write_counts(context: Context, texts: Frame, window: int | None, stage_id: int, rows: int | None = None) -> None:
    """Store the word and pair counts of (tokens, copies) rows, of which there are about `rows`, as one segment."""
    if isinstance(texts, pa.Table):
        writer = partial(TableWriter, context.warehouse.root, COOCCURRENCES, {"stage_id": stage_id})
        with context.progress.step("Counting"):
            context.warehouse.append_to_several(
                _segment(stage_id), texts, partial(whole_counts, window=window, writer=writer)
            )
        return
    with _counting(context, window, rows) as count:
        _store_counts(context, [partial_counts(texts.select(COUNTED.names), count)], _segment(stage_id))


def tokenise_and_count(
    context: Context, texts: Frame, tokeniser: Tokeniser, window: int, stage_id: int, rows: int
) -> None:
    """Do `store_tokens` and `write_counts` for distinct (text_hash, text, copies) rows.

    Spark does both in one pass, which a summary's `seconds` time as "Counting".
    """
    if isinstance(texts, pa.Table):
        with context.progress.step("Tokenising"):
            tokens = _with_tokens(context, texts, tokeniser)
        write_counts(context, tokens, window, stage_id)
        return
    with context.progress.step("Tokenising"):
        stored = StoredTokens(context, tokeniser.key)
        frame, add_tokens = tokenising(stored.missing(texts), tokeniser, context.text_engine)
    with _counting(context, window, rows) as count:
        constants = {"rules": tokeniser.key}
        writer = partial(TableWriter, context.warehouse.root, TOKENS, constants)
        counts = [partial_counts(frame, partial(store_and_count, add_tokens=add_tokens, writer=writer, count=count))]
        if not stored.is_empty:
            counts.append(partial_counts(stored.of(texts, rows), count))
        _store_counts(context, counts, {TOKENS: constants, **_segment(stage_id)})


def _with_tokens(context: Context, texts: pa.Table, tokeniser: Tokeniser) -> pa.Table:
    """Return the (tokens, copies) of the texts, after storing any tokens that are missing."""
    known = context.warehouse.read(TOKENS, ["text_hash"], rules=tokeniser.key)["text_hash"]
    if new := texts.filter(pc.invert(pc.is_in(texts["text_hash"], known))):
        store_tokens_here(context, new, tokeniser)
    copies = dict(zip(texts["text_hash"].to_pylist(), texts["copies"].to_pylist(), strict=True))
    batches = stored_batches(context.warehouse, tokeniser.key, copies)
    return pa.Table.from_batches((batch.select(COUNTED.names).cast(COUNTED) for batch in batches), COUNTED)


@contextmanager
def _counting(context: Context, window: int | None, rows: int | None) -> Iterator[Convert]:
    # Summing and writing, after the last row was read, take about half as long again.
    with (
        context.progress.step("Counting", rows and rows * 3 // 2) as advance,
        metered(context.warehouse.root, advance) as meter,
    ):
        yield partial(count_batches, window=window, meter=meter)


def _segment(stage_id: int) -> dict[Table, dict[str, Any]]:
    return {table: {"stage_id": stage_id} for table in (COOCCURRENCES, WORD_COUNTS)}


def _store_counts(context: Context, counts: list[DataFrame], tables: Mapping[Table, Mapping[str, Any]]) -> None:
    context.warehouse.append_to_several(tables, by_word(counts, context.partitions), total_counts)


def read_vocabulary(
    warehouse: Warehouse, segments: list[int], min_count: int, keeps: Callable[[str], bool] | None = None
) -> Vocabulary:
    """Return the words that are frequent enough and that `keeps` accepts.

    Every distinct word comes to the driver: about 100 bytes each.
    """
    rows = warehouse.read(WORD_COUNTS, ["word", "word_key", "count"], stage_id=segments)
    summed = rows.group_by(["word", "word_key"]).aggregate([("count", "sum")])
    if pc.count_distinct(summed["word_key"]).as_py() < summed.num_rows:
        raise MedlexError("Two words have the same 64-bit key.", "Please report this; it happens once in millions.")
    kept = summed.filter(pc.field("count_sum") >= min_count).sort_by(
        [("count_sum", "descending"), ("word", "ascending")]
    )
    frequent = len(kept)
    if keeps:
        kept = kept.filter(pa.array(map(keeps, kept["word"].to_pylist()), pa.bool_()))
    tokens = pc.sum(summed["count_sum"]).as_py() or 0
    words, keys, counts = kept["word"].to_pylist(), kept["word_key"].to_numpy(), kept["count_sum"].to_numpy()
    return Vocabulary(words, keys, counts, tokens, frequent - len(words))


def read_pairs(warehouse: Warehouse, segments: list[int], vocabulary: Vocabulary) -> Iterator[tuple[Any, Any, Any]]:
    """Stream (id, id, weight) arrays of the pairs within the vocabulary. A pair comes once for each segment."""
    import pandas as pd

    ids = pd.Index(vocabulary.keys)
    batch: pa.RecordBatch
    for batch in warehouse.batches(COOCCURRENCES, _LISTS_A_BATCH, stage_id=segments):
        lengths, weight = pc.list_value_length(batch["weights"]).to_numpy(), batch["weights"].flatten().to_numpy()
        keys = batch["word_key"], batch["other_keys"].flatten()
        words, second = (ids.get_indexer(column.to_numpy()).astype(np.int32) for column in keys)
        first = np.repeat(words, lengths)
        known = (first >= 0) & (second >= 0)
        yield (first, second, weight) if known.all() else (first[known], second[known], weight[known])
