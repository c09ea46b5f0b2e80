"""Tokens and counts in the warehouse, for both jobs. Only texts that are new to it are tokenised and counted."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medlex.core.errors import MedlexError
from medlex.core.tokens import TokenRules
from medlex.distributed.combiner import unpack
from medlex.pipelines.context import Context
from medlex.storage.tables.text import COOCCURRENCES, TOKENS, WORD_COUNTS
from medlex.storage.warehouse import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_LISTS_A_BATCH = 2048


@dataclass(frozen=True)
class Vocabulary:
    """Most frequent first, ties in the order of the words. `tokens` is the corpus's length before the cut."""

    words: list[str]
    keys: NDArray[np.int64]
    counts: NDArray[np.int64]
    tokens: int


@contextmanager
def tokenised(context: Context, texts: DataFrame, rules: TokenRules, keep: list[str]) -> Iterator[DataFrame]:
    """Rows with a distinct `text_hash` and its `text`, as their `tokens` and the columns in `keep`.

    Texts that the token table lacks are tokenised and stored. The frame is cached while the block lasts.
    """
    from pyspark.sql import functions as F

    from medlex.distributed.text import tokenise

    columns = ["text_hash", "tokens", *keep]
    with context.progress.step("Tokenising"):
        stored = context.frame(TOKENS).where(F.col("rules") == rules.key).select("text_hash", "tokens")
        # Reading the stored hashes is cheap and reading the stored tokens is not, so first see if any is wanted.
        if context.warehouse.is_empty(TOKENS) or texts.join(stored, "text_hash", "left_semi").isEmpty():
            rows = tokenise(texts, rules).select(*columns, F.lit(True).alias("new"))
        else:
            new = tokenise(texts.join(stored, "text_hash", "left_anti"), rules)
            # Two runs at once may both have stored a text, and it must not count twice.
            known = texts.select("text_hash", *keep).join(stored, "text_hash", "inner").dropDuplicates(["text_hash"])
            rows = new.select(*columns, F.lit(True).alias("new")).union(known.select(*columns, F.lit(False)))
        rows = rows.persist()
    try:
        with context.progress.step("Tokenising"):
            context.warehouse.append_frame(TOKENS, rows.where("new").select("text_hash", "tokens"), rules=rules.key)
        yield rows.drop("new")
    finally:
        rows.unpersist()


def write_counts(context: Context, texts: DataFrame, window: int | None, stage_id: int) -> None:
    """Store the word and pair counts of (tokens, copies) rows as one segment."""
    from medlex.distributed.counts import count_pairs, count_words

    with context.progress.step("Counting"):
        context.warehouse.append_frame(COOCCURRENCES, count_pairs(texts, window, context.partitions), stage_id=stage_id)
        context.warehouse.append_frame(WORD_COUNTS, count_words(texts), stage_id=stage_id)


def read_vocabulary(warehouse: Warehouse, segments: list[int], min_count: int) -> Vocabulary:
    """Every distinct word comes to the driver: about 100 bytes each."""
    rows = warehouse.read(WORD_COUNTS, ["word", "word_key", "count"], stage_id=segments)
    summed = rows.group_by(["word", "word_key"]).aggregate([("count", "sum")])
    if pc.count_distinct(summed["word_key"]).as_py() < summed.num_rows:
        raise MedlexError("Two words have the same 64-bit key.", "Please report this; it happens once in millions.")
    kept = summed.filter(pc.field("count_sum") >= min_count).sort_by(
        [("count_sum", "descending"), ("word", "ascending")]
    )
    tokens = pc.sum(summed["count_sum"]).as_py() or 0
    return Vocabulary(kept["word"].to_pylist(), kept["word_key"].to_numpy(), kept["count_sum"].to_numpy(), tokens)


def read_pairs(warehouse: Warehouse, segments: list[int], vocabulary: Vocabulary) -> Iterator[tuple[Any, Any, Any]]:
    """Stream (id, id, weight) arrays of the pairs within the vocabulary. A pair comes once for each segment."""
    import pandas as pd

    ids = pd.Index(vocabulary.keys)
    batch: pa.RecordBatch
    for batch in warehouse.batches(COOCCURRENCES, _LISTS_A_BATCH, stage_id=segments):
        pairs = unpack(batch)
        first, second = (ids.get_indexer(keys).astype(np.int32) for keys in pairs[:2])
        known = (first >= 0) & (second >= 0)
        yield first[known], second[known], pairs.weight[known]
