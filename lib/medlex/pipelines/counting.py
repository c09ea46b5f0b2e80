"""Tokens and counts in the warehouse, for both jobs. Only texts that are new to it are tokenised and counted."""

from __future__ import annotations

from collections.abc import Iterator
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


def with_tokens(context: Context, texts: DataFrame, rules: TokenRules, few: bool = False) -> DataFrame:
    """Rows with a distinct `text_hash` and its `text`, with its `tokens` added.

    `few` says that the rows are a small change to what is stored, so the token table need not be shuffled to meet them.
    """
    from pyspark.sql import functions as F

    from medlex.distributed.text import tokenise

    def stored() -> DataFrame:
        tokens = context.frame(TOKENS).where(F.col("rules") == rules.key).drop("rules")
        return tokens.join(F.broadcast(texts.select("text_hash")), "text_hash", "left_semi") if few else tokens

    with context.progress.step("Tokenising"):
        new = texts if context.warehouse.is_empty(TOKENS) else texts.join(stored(), "text_hash", "left_anti")
        context.warehouse.append_frame(TOKENS, tokenise(new, rules), rules=rules.key)
    # Two runs at once may both have stored a text, and it must not count twice.
    once = stored().repartition(context.partitions, "text_hash").dropDuplicates(["text_hash"])
    return once.join(texts, "text_hash", "inner")


def write_counts(context: Context, texts: DataFrame, window: int | None, stage_id: int) -> None:
    """Store the word and pair counts of (tokens, copies) rows as one segment."""
    from medlex.distributed.counts import count_pairs, count_words

    with context.progress.step("Counting"):
        texts = texts.select("tokens", "copies").persist()
        try:
            pairs = count_pairs(texts, window, context.partitions)
            context.warehouse.append_frame(COOCCURRENCES, pairs, stage_id=stage_id)
            context.warehouse.append_frame(WORD_COUNTS, count_words(texts), stage_id=stage_id)
        finally:
            texts.unpersist()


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
