"""Erasing from the stored counts, which are sums of segments that each hold one run's changes."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.counting.tables import COOCCURRENCES, WORD_COUNTS
from medlex.store.schema import Table
from medlex.store.warehouse import Warehouse

SEGMENT_TABLES = (WORD_COUNTS, COOCCURRENCES)


def segments_to_fold(details: Mapping[int, Any], kept: Set[int]) -> dict[int, list[int]]:
    """Return, for each kept segment of counts, the erased segments just before it together with itself.

    A corpus's counts are the sum of a chain of stored segments, each of which holds one run's changes. The sum of the
    returned segments replaces the kept one. Every chain through it then has its former total, so no chain is rewritten.
    """
    folds = {}
    for stage in kept:
        chain = details[stage].get("segments", [])
        first = max((at for at, segment in enumerate(chain[:-1], 1) if segment in kept), default=0)
        if any(segment in details for segment in chain[first:-1]):
            folds[stage] = chain[first:]
    return folds


def folded_rows(warehouse: Warehouse, table: Table, folds: Mapping[int, list[int]]) -> Iterator[pa.Table]:
    """Yield the summed counts of each fold. Its segments come to the driver, about 50 bytes for each pair of words."""
    for stage, segments in folds.items():
        rows = warehouse.read(table, stage_id=segments)
        yield table.conform(_summed_words(rows) if table == WORD_COUNTS else _summed_pairs(rows), {"stage_id": stage})


def _summed_words(rows: pa.Table) -> pa.Table:
    summed = rows.group_by(["word", "word_key"]).aggregate([("count", "sum")])
    return summed.rename_columns({"count_sum": "count"}).filter(pc.field("count") != 0)


def _summed_pairs(rows: pa.Table) -> pa.Table:
    words = np.repeat(rows["word_key"].to_numpy(), pc.list_value_length(rows["weights"]).to_numpy())
    pairs = {"word": words, "other": pc.list_flatten(rows["other_keys"]), "weight": pc.list_flatten(rows["weights"])}
    summed = pa.table(pairs).group_by(["word", "other"]).aggregate([("weight", "sum")])
    summed = summed.filter(pc.field("weight_sum") != 0).sort_by([("word", "ascending"), ("other", "ascending")])
    keys, starts = np.unique(summed["word"].to_numpy(), return_index=True)
    offsets = pa.array([*starts, len(summed)], pa.int32())
    others, weights = (
        pa.ListArray.from_arrays(offsets, summed[one].combine_chunks()) for one in ("other", "weight_sum")
    )
    return pa.table({"word_key": keys, "other_keys": others, "weights": weights})
