"""Placing items among fitted centres, which needs no scikit-learn."""

from collections.abc import Sequence

import numpy as np

from medlex.core.arrays import Floats, Ints


def nearest(items: Floats, centres: Sequence[Floats]) -> tuple[Ints, Floats]:
    """Items by seeds: each one's cluster, from 1. And its distance to its centre in the main clustering."""
    # In double precision, the size of the batch that an item comes in cannot tip it into another cluster.
    points, clusters = items.astype(np.float64), []
    for vectors in (vectors.astype(np.float64) for vectors in centres):
        clusters.append(((vectors**2).sum(axis=1) - 2 * points @ vectors.T).round(9).argmin(axis=1))
    return np.stack(clusters, axis=1).astype(np.int32) + 1, np.linalg.norm(items - centres[0][clusters[0]], axis=1)
