"""Summing count segments into one, so that the words of a document which came and went leave no trace."""

from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.storage.schema import Table
from medlex.storage.tables.text import COOCCURRENCES, WORD_COUNTS
from medlex.storage.warehouse import Warehouse

SEGMENT_TABLES = (WORD_COUNTS, COOCCURRENCES)


def segments_to_fold(details: Mapping[int, Any], kept: Set[int]) -> dict[int, list[int]]:
    """For each kept segment that follows erased ones in its chain, return those and itself.

    Their sum takes its place. Every chain through it then has the total that it had, so no list of segments changes.
    """
    folds = {}
    for stage in kept:
        chain = details[stage].get("segments", [])
        first = max((at for at, segment in enumerate(chain[:-1], 1) if segment in kept), default=0)
        if any(segment in details for segment in chain[first:-1]):
            folds[stage] = chain[first:]
    return folds


def folded_rows(warehouse: Warehouse, table: Table, folds: Mapping[int, list[int]]) -> Iterator[pa.Table]:
    """Yield each fold's rows. Its segments come to the driver, about 50 bytes for each pair of words."""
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
