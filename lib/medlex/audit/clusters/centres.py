"""Fitted cluster centres: reading them, placing items among them, and noticing when they no longer fit the bank."""

from collections.abc import Sequence

import numpy as np

from medlex.audit.clusters.tables import CENTROIDS
from medlex.audit.summary import Drift
from medlex.core.arrays import Bools, Doubles, Floats, Ints
from medlex.store.warehouse import Warehouse

FAR_QUANTILE = 0.95
# Items like the fitted ones are far about one time in ten, not in twenty: the encoder has never seen their words.
_FAR_SHARE, _UNSEEN_SHARE, _SHIFT = 0.25, 0.5, 0.15
_ENOUGH = 50


def nearest(items: Floats, centres: Sequence[Floats]) -> tuple[Ints, Floats]:
    """Return each item's cluster (from 1) under each seed's centres, and its distance to its main cluster's centre."""
    # In double precision, the size of the batch that an item comes in cannot tip it into another cluster.
    points, clusters = items.astype(np.float64), []
    for vectors in (vectors.astype(np.float64) for vectors in centres):
        clusters.append(((vectors**2).sum(axis=1) - 2 * points @ vectors.T).round(9).argmin(axis=1))
    return np.stack(clusters, axis=1).astype(np.int32) + 1, np.linalg.norm(items - centres[0][clusters[0]], axis=1)


def drift(clusters: Ints, distances: Doubles, fitted: Bools, sizes: Ints, far: float) -> Drift:
    """Measure how far the bank has moved since the clusters were fitted, and give any reason to fit them again.

    `fitted` marks the items of that fit, `sizes` are its clusters' sizes, and a twentieth of its items lay beyond
    `far`.
    """
    unseen, distant = int((~fitted).sum()), int((distances[~fitted] > far).sum())
    shares = np.bincount(clusters, minlength=len(sizes) + 1)[1:] / len(clusters)
    shift = float(np.abs(shares - sizes / sizes.sum()).sum() / 2)
    reason = None
    if unseen >= _ENOUGH and distant > _FAR_SHARE * unseen:
        reason = f"{distant:,} of the {unseen:,} items added or edited since the fit lie far from every cluster"
    elif shift > _SHIFT:
        reason = f"{shift:.0%} of the bank has shifted between clusters since the fit"
    elif unseen > _UNSEEN_SHARE * len(clusters):
        reason = f"{unseen / len(clusters):.0%} of the items were added or edited since the fit"
    return {"unseen": unseen, "far": distant, "shift": round(shift, 4), "refit_because": reason}


def stored_centres(warehouse: Warehouse, stage_id: int) -> list[Floats]:
    """Read the centres of each clustering, starting with the main one."""
    vectors: dict[int, list[list[float]]] = {}
    for row in warehouse.load(CENTROIDS, stage_id=stage_id):
        vectors.setdefault(row.clustering, []).append(row.vector)
    return [np.array(rows, np.float32) for rows in vectors.values()]
