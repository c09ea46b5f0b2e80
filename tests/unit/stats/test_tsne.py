import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.manifold import trustworthiness
from threadpoolctl import threadpool_limits

from medlex.stats.tsne import tsne


def blobs(size):
    return make_blobs(size, 12, centers=6, cluster_std=3, random_state=0)[0].astype(np.float32)


def test_neighbours_stay_together_and_threads_change_no_bit():
    points, maps = blobs(200), []
    for threads in (1, 3):
        with threadpool_limits(threads):
            maps.append(tsne(points, 20, 400, 1))
    assert maps[0].tobytes() == maps[1].tobytes()
    assert trustworthiness(points, maps[0]) > 0.97


@pytest.mark.parametrize(
    "points", [blobs(2), blobs(3)[:, :2], np.repeat(blobs(3), 20, axis=0), blobs(30) * 1e-6, np.ones((9, 4), "f")]
)
def test_few_equal_or_very_close_points_get_places(points):
    places = tsne(points, 30, 300, 1)
    assert places.shape == (len(points), 2) and np.isfinite(places).all() and places.std() > 0
