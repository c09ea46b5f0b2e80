"""Grouping items by topic, so that patients are compared only within similar items.

Everything here runs seeded, on rows in a fixed order and on one thread, so the clusters are repeatable.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score
from threadpoolctl import threadpool_limits

from medlex.audit.settings import ClusterSettings
from medlex.storage.schema import Row
from medlex.vectors.table import WordVectors, unit_rows

Floats = NDArray[np.float32]

_SIF_SMOOTHING = 1e-3
_MOST_CLUSTERS, _ITEMS_A_CLUSTER = 15, 50
_SILHOUETTE_KS = range(2, 8)


def word_matrix(tokens: pa.ChunkedArray, words: Sequence[str]) -> sparse.csr_array:
    """Items by words: how often each item has each word."""
    item = np.repeat(np.arange(len(tokens)), pc.list_value_length(tokens).to_numpy())
    word = pc.index_in(pc.list_flatten(tokens), pa.array(words, pa.string())).fill_null(-1).to_numpy()
    known = word >= 0
    ones = np.ones(int(known.sum()), np.float32)
    return sparse.csr_array((ones, (item[known], word[known])), shape=(len(tokens), len(words)))


def encode(counts: sparse.csr_array, vectors: WordVectors) -> Floats:
    """Smooth inverse frequency (Arora et al. 2017): a mean that favours rare words, less what all items share."""
    assert vectors.counts is not None
    weights = _SIF_SMOOTHING / (_SIF_SMOOTHING + vectors.counts / max(vectors.counts.sum(), 1))
    with threadpool_limits(1):
        items = unit_rows(counts @ (vectors.unit * weights[:, None].astype(np.float32)))
        common = np.linalg.eigh(items.T @ items)[1][:, -1]
        return unit_rows(items - np.outer(items @ common, common))


def cluster(items: Floats, settings: ClusterSettings, seed: int) -> NDArray[np.int32]:
    """Items by seeds: the cluster of each, numbered from 1 by size. The first column is the main clustering."""
    with threadpool_limits(1):
        k = min(settings.k or _choose_k(items, settings, seed), len(items))
        seeds = np.random.SeedSequence(seed).generate_state(settings.seeds)
        return np.stack([_k_means(items, k, int(state)) for state in seeds], axis=1)


def describe(counts: sparse.csr_array, words: Sequence[str], clusters: NDArray[np.int32], min_items: int) -> list[Row]:
    """Each cluster's size, and the words that are both common in it and rare elsewhere."""
    present = counts.sign()
    overall = present.sum(axis=0)
    rows = []
    for number in np.unique(clusters):
        members = clusters == number
        inside = present[members].sum(axis=0)
        lift = (inside / members.sum()) / np.maximum(overall / len(clusters), 1e-9)
        score = np.where(inside >= min_items, inside * np.log(np.maximum(lift, 1)), 0)
        best = [words[word] for word in np.argsort(-score, kind="stable")[:6] if score[word] > 0]
        rows.append({"cluster": int(number), "items": int(members.sum()), "terms": best})
    return rows


def _choose_k(items: Floats, settings: ClusterSettings, seed: int) -> int:
    if settings.rule == "size":
        return min(max(len(items) // _ITEMS_A_CLUSTER, 2), _MOST_CLUSTERS)
    sample = np.random.default_rng(seed).permutation(len(items))[:5000]

    def silhouette(k: int) -> float:
        labels = _k_means(items, k, seed)[sample]
        return silhouette_score(items[sample], labels) if len(set(labels)) > 1 else -1

    return max(_SILHOUETTE_KS, key=silhouette)


def _k_means(items: Floats, k: int, seed: int) -> NDArray[np.int32]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct items than clusters
        labels = KMeans(k, n_init=5, random_state=seed).fit_predict(items)
    by_size = np.argsort(-np.bincount(labels, minlength=k), kind="stable")
    return (np.argsort(by_size)[labels] + 1).astype(np.int32)
