"""A fitted clustering's centres, read back from the warehouse."""

import numpy as np

from medlex.core.arrays import Floats
from medlex.storage.tables.clusters import CENTROIDS
from medlex.storage.warehouse import Warehouse


def stored_centres(warehouse: Warehouse, stage_id: int) -> list[Floats]:
    """The centres of each clustering, the main one's first."""
    vectors: dict[int, list[list[float]]] = {}
    for row in warehouse.load(CENTROIDS, stage_id=stage_id):
        vectors.setdefault(row.clustering, []).append(row.vector)
    return [np.array(rows, np.float32) for rows in vectors.values()]
