"""t-SNE (van der Maaten and Hinton 2008), with scikit-learn's schedule.

The repulsion is summed over all pairs. Up to tens of thousands of points, that vectorised sum is quicker than a
Barnes-Hut tree. Each point's sum is one thread's, so the number of threads changes nothing.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numba import njit
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from medlex.core.arrays import Doubles, Floats, Ints
from medlex.core.machine import usable_cores

_EARLY_STEPS, _EXAGGERATION = 250, 12
_POINTS_A_TASK = 500


def tsne(points: Floats, perplexity: float, steps: int = 1000) -> Floats:
    """Places on a plane for two or more points. Nothing is random: they start from their principal components."""
    with threadpool_limits(1):
        links = affinities(points, perplexity)
        places = np.ascontiguousarray(PCA(2, svd_solver="full").fit_transform(points).T, np.float32)
    places *= 1e-4 / (places[0].std() or 1)
    rate, starts = max(len(points) / _EXAGGERATION / 4, 50), range(0, len(points), _POINTS_A_TASK)
    pull, push, nearness = np.empty_like(places), np.empty_like(places), np.empty(len(points))
    forces = partial(_forces, places, links.indptr, links.indices, links.data, pull, push, nearness)
    with ThreadPoolExecutor(usable_cores()) as pool:
        for exaggeration, momentum, count in ((_EXAGGERATION, 0.5, _EARLY_STEPS), (1, 0.8, steps - _EARLY_STEPS)):
            move, gains = np.zeros_like(places), np.ones_like(places)
            for _ in range(count):
                list(pool.map(forces, starts))
                gradient = 4 * (exaggeration * pull - push / float(nearness.sum()))
                gains = np.maximum(np.where(move * gradient < 0, gains + 0.2, gains * 0.8), 0.01)
                move = momentum * move - rate * gains * gradient
                places += move
    return places.T


def affinities(points: Floats, perplexity: float) -> sparse.csr_array:
    """The joint probabilities of near points, which sum to 1."""
    count = min(int(3 * perplexity + 1), len(points) - 1)
    distances, near = NearestNeighbors(n_neighbors=count).fit(points).kneighbors()
    beyond = np.square(distances, dtype=float) - np.square(distances[:, :1], dtype=float)
    log_sharpness = np.zeros((len(points), 1))
    for step in 32 / 2 ** np.arange(26):  # bisection, for an entropy of log(perplexity)
        energy = beyond * np.exp(log_sharpness)
        chances = np.exp(-energy)
        total = chances.sum(axis=1, keepdims=True)
        entropy = np.log(total) + (energy * chances).sum(axis=1, keepdims=True) / total
        log_sharpness += np.where(entropy > np.log(perplexity), step, -step)
    cells = (chances / total).ravel(), near.ravel(), np.arange(0, near.size + 1, count)
    given = sparse.csr_array(cells, shape=(len(points), len(points)))
    return ((given + given.T) / (2 * len(points))).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _forces(
    places: Floats, bounds: Ints, linked: Ints, links: Floats, pull: Floats, push: Floats, nearness: Doubles, first: int
) -> None:
    x, y, one = places[0], places[1], np.float32(1)
    for point in range(first, min(first + _POINTS_A_TASK, len(x))):
        own_x, own_y = x[point], y[point]
        along_x = along_y = total = np.float32(0)
        for other in range(len(x)):
            dx, dy = own_x - x[other], own_y - y[other]
            near = one / (one + dx * dx + dy * dy) if other != point else np.float32(0)
            along_x, along_y, total = along_x + near * near * dx, along_y + near * near * dy, total + near
        push[0, point], push[1, point], nearness[point] = along_x, along_y, total
        along_x = along_y = np.float32(0)
        for at in range(np.uint64(bounds[point]), np.uint64(bounds[point + 1])):
            dx, dy = own_x - x[np.uint32(linked[at])], own_y - y[np.uint32(linked[at])]
            force = links[at] / (one + dx * dx + dy * dy)
            along_x, along_y = along_x + force * dx, along_y + force * dy
        pull[0, point], pull[1, point] = along_x, along_y
