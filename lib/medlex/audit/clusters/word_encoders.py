"""The encoders that sum word vectors. Each is fitted into one table of weighted vectors, which is all that is frozen.

Everything here runs seeded, on rows in a fixed order and on one thread, so the clusters are repeatable.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import threadpool_limits

from medlex.core.arrays import Floats, Longs
from medlex.core.errors import InputError
from medlex.vectors.table import WordVectors, unit_rows

MIN_COUNT = 3
_SIF_SMOOTHING = 1e-3
_LEAST_COVERAGE = 0.2


def vocabulary(tokens: pa.ChunkedArray) -> tuple[list[str], Longs]:
    """Return the words that are frequent enough, commonest first, and their counts."""
    counted = pa.Table.from_struct_array(pc.value_counts(pc.list_flatten(tokens)))
    kept = counted.filter(pc.field("counts") >= MIN_COUNT).sort_by([("counts", "descending"), ("values", "ascending")])
    return kept["values"].to_pylist(), kept["counts"].to_numpy()


def word_matrix(tokens: pa.ChunkedArray, words: Sequence[str]) -> sparse.csr_array:
    """Return how often each item has each word, as a matrix of items by words."""
    item = np.repeat(np.arange(len(tokens)), pc.list_value_length(tokens).to_numpy())
    word = pc.index_in(pc.list_flatten(tokens), pa.array(words, pa.string())).fill_null(-1).to_numpy()
    known = word >= 0
    ones = np.ones(int(known.sum()), np.float32)
    return sparse.csr_array((ones, (item[known], word[known])), shape=(len(tokens), len(words)))


def encode(tokens: pa.ChunkedArray, fitted: WordVectors) -> Floats:
    """Return each item's vector. It depends on the item's own words alone, so every later audit gets the same one."""
    return unit_rows(word_matrix(tokens, fitted.words) @ fitted.matrix)


def weighted(tokens: pa.ChunkedArray, vectors: WordVectors) -> WordVectors:
    """Weigh each word by how rare it is, and by how alike the items that have it are.

    "Murmur" stands in items that resemble each other and "weekend" does not, though both are rare. The likeness comes
    from a first encoding by smooth inverse frequency (Arora et al. 2017).
    """
    assert vectors.counts is not None
    counts = word_matrix(tokens, vectors.words)
    present = counts.sign()
    items = np.maximum(present.sum(axis=0), 1)
    with threadpool_limits(1):
        rarity = _SIF_SMOOTHING / (_SIF_SMOOTHING + vectors.counts / max(vectors.counts.sum(), 1))
        first = unit_rows(counts @ _without_common_part(counts, vectors.unit * rarity[:, None]))
        mean_cosine = (((present.T @ first) ** 2).sum(axis=1) - items) / np.maximum(items * (items - 1), 1)
        weights = np.clip(mean_cosine, 0, 1) * np.log(len(tokens) / items)
        return WordVectors(vectors.words, _without_common_part(counts, vectors.unit * weights[:, None]), vectors.counts)


def from_file(tokens: pa.ChunkedArray, vectors: WordVectors, name: str) -> WordVectors:
    """Cut a user's word vectors down to the bank's words, and weight them as the bank's own would be."""
    words, counts = vocabulary(tokens)
    rows = {place: found[0] for place, word in enumerate(words) if (found := vectors.rows_of(word))}
    if (covered := counts[list(rows)].sum()) < _LEAST_COVERAGE * counts.sum():
        raise InputError(
            f"{name} has vectors for only {covered / counts.sum():.0%} of the bank's words.",
            "Give --encoder vectors of English words, or leave it out.",
        )
    kept = WordVectors([words[place] for place in rows], vectors.matrix[list(rows.values())], counts[list(rows)])
    return weighted(tokens, kept)


def tf_idf(tokens: pa.ChunkedArray, dim: int, seed: int) -> WordVectors:
    """Return word vectors whose sum over an item's words is the item's TF-IDF, reduced by SVD."""
    from sklearn.utils.extmath import randomized_svd  # It takes a second to import, and `fix` only encodes.

    words, frequencies = vocabulary(tokens)
    counts, matrix = word_matrix(tokens, words), np.zeros((len(words), dim), np.float32)
    if words:
        idf = 1 + np.log((1 + len(tokens)) / (1 + counts.sign().sum(axis=0)))
        scores = counts * idf
        scores = scores * (1 / np.maximum(np.sqrt((scores * scores).sum(axis=1)), 1e-9))[:, None]
        with threadpool_limits(1):
            axes = randomized_svd(scores.tocsr(), min(dim, *scores.shape), random_state=seed)[2]
        matrix[:, : len(axes)] = axes.T * idf[:, None]
    return WordVectors(words, matrix, frequencies)


def _without_common_part(counts: sparse.csr_array, matrix: NDArray[Any]) -> Floats:
    """Remove the direction that all items share."""
    items = unit_rows(counts @ matrix.astype(np.float32))
    common = np.linalg.eigh(items.T @ items)[1][:, -1]
    return (matrix - np.outer(matrix @ common, common)).astype(np.float32)
