"""Arrow lists of words as numbers."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.core.arrays import Int32s

TokenLists: TypeAlias = pa.Array | pa.ChunkedArray


class NumberedTokens(NamedTuple):
    """`words` are distinct and sorted. Each token has its list's place in `row`, and its word's place in `word`."""

    words: list[str]
    row: Int32s
    word: Int32s


def number_tokens(lists: TokenLists) -> NumberedTokens:
    row = np.repeat(np.arange(len(lists), dtype=np.int32), pc.list_value_length(lists).to_numpy())
    if not len(row):
        return NumberedTokens([], row, row)
    encoded = pc.list_flatten(lists).dictionary_encode()
    encoded = encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded
    order = pc.sort_indices(encoded.dictionary)
    place = np.argsort(order.to_numpy()).astype(np.int32)
    return NumberedTokens(encoded.dictionary.take(order).to_pylist(), row, place[encoded.indices.to_numpy()])
