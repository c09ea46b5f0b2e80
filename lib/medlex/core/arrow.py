"""Converting Arrow's rows to Python's, and Arrow's lists of words to numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.core.arrays import Int32s, Ints

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Row = dict[str, Any]
TokenLists: TypeAlias = pa.Array | pa.ChunkedArray
ArrowRows = TypeVar("ArrowRows", pa.Table, pa.RecordBatch)


def cells(row: Mapping[str, Any] | DataclassInstance) -> Mapping[str, Any]:
    """Return the values of a dict or a dataclass by column name."""
    return {name: getattr(row, name) for name in _field_names(type(row))} if is_dataclass(row) else row


@cache
def _field_names(row_type: type[DataclassInstance]) -> list[str]:
    return [field.name for field in fields(row_type)]


def python_rows(data: pa.Table | pa.RecordBatch) -> list[dict[str, Any]]:
    """Return each row as a dict, in which a map is a dict too."""
    names = data.column_names
    return [dict(zip(names, row, strict=True)) for row in zip(*map(_values, data.columns), strict=True)]


def _values(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Return a column's values. Arrow's option for dicts is several times as slow, so only a nested map gets it."""
    if "map<" in (kind := str(column.type))[1:]:
        return column.to_pylist(maps_as_pydicts="strict")
    values = column.to_pylist()
    return [pairs if pairs is None else dict(pairs) for pairs in values] if kind.startswith("map<") else values


def release_memory() -> None:
    """Give the system what has been freed. The second pool is the C library's, which numpy and Python use too."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


def first_of_each(rows: pa.Table, column: str) -> pa.Table:
    """Return the first row that has each value of the column."""
    return rows.take(pc.index_in(pc.unique(rows[column]), rows[column]))


def copied_parts(rows: ArrowRows, most: int) -> Iterator[ArrowRows]:
    """Cut rows into copies of at most `most`. A slice would be sent to another process with all the other rows."""
    return (rows.take(np.arange(first, min(first + most, len(rows)))) for first in range(0, len(rows), most))


def table_within(batches: Iterable[pa.RecordBatch], schema: pa.Schema, most_bytes: float) -> pa.Table | None:
    """Return these columns of the batches as one table, or None as soon as they prove to have too many bytes."""
    held, size = [], 0
    for batch in batches:
        size += batch.nbytes
        if size > most_bytes:
            return None
        held.append(batch.select(schema.names).cast(schema))
    return pa.Table.from_batches(held, schema)


class NumberedTokens(NamedTuple):
    """Lists of tokens as numbers.

    `words` are distinct and sorted. For each token, `row` has the place of its list and `word` has its place in
    `words`.
    """

    words: list[str]
    row: Int32s
    word: Int32s


def python_lists(lists: pa.Array) -> list[list[str]]:
    """Return lists of words in which each distinct word is one string object, which is then hashed only once."""
    encoded, ends = lists.flatten().dictionary_encode(), np.cumsum(pc.list_value_length(lists).to_numpy())
    words = np.array(encoded.dictionary.to_pylist(), object)[encoded.indices.to_numpy()].tolist()
    return [words[start:end] for start, end in pairwise([0, *ends.tolist()])]


def number_tokens(lists: TokenLists, rows: Ints | None = None) -> NumberedTokens:
    """Number the tokens of the lists, or of `lists.take(rows)` but in a fraction of the memory that it would take."""
    lengths = pc.list_value_length(lists).to_numpy()
    taken = lengths if rows is None else lengths[rows]
    row = np.repeat(np.arange(len(taken), dtype=np.int32), taken)
    if not len(row):
        return NumberedTokens([], row, row)
    encoded = pc.list_flatten(lists).dictionary_encode()
    encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    word, order = encoded.indices.to_numpy(), pc.sort_indices(encoded.dictionary).to_numpy()
    if rows is not None:
        word = pa.LargeListArray.from_arrays(np.append(0, np.cumsum(lengths)), word).take(rows).flatten().to_numpy()
        is_used = np.zeros(len(order), bool)
        is_used[word] = True
        order = order[is_used[order]]
    place = np.empty(len(encoded.dictionary), np.int32)
    place[order] = np.arange(len(order))
    return NumberedTokens(encoded.dictionary.take(order).to_pylist(), row, place[word])
