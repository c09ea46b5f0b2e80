"""The clusters' distinctive words, and their map."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from medlex.audit.clusters.encoders import vocabulary, word_matrix
from medlex.core.arrays import Floats, Ints
from medlex.stats.tsne import tsne
from medlex.storage.tables.clusters import Cluster

_MAPPED = 1200


def describe(tokens: pa.ChunkedArray, clusters: Ints, values: Sequence[str], min_items: int) -> list[Cluster]:
    """Each cluster's size, and the words that are both common in it and rare elsewhere."""
    words = vocabulary(tokens)[0]
    present = word_matrix(tokens, words).sign()
    overall = present.sum(axis=0)
    rows = []
    for number in np.unique(clusters).tolist():
        members = clusters == number
        inside = present[members].sum(axis=0)
        lift = (inside / members.sum()) / np.maximum(overall / len(clusters), 1e-9)
        score = np.where(inside >= min_items, inside * np.log(np.maximum(lift, 1)), 0)
        best = [words[word] for word in np.argsort(-score, kind="stable")[:6] if score[word] > 0]
        value = values[number - 1] if values else None
        rows.append(Cluster(number, int(members.sum()), value, best))
    return rows


def lay_out(items: Floats, seed: int) -> tuple[Ints, Floats]:
    """A sample of the rows, and their places on a plane."""
    rng = np.random.default_rng(seed)
    shown = np.sort(rng.permutation(len(items))[:_MAPPED])
    if len(shown) < 4:
        return shown, np.zeros((len(shown), 2), np.float32)
    # t-SNE divides by the items' spread, which is zero when their clean stems are all alike.
    points = items[shown] + rng.normal(0, 1e-6, items[shown].shape).astype(np.float32)
    return shown, tsne(points, min(20, (len(shown) - 1) / 3), steps=400)
