import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_blobs
from sklearn.manifold import TSNE, trustworthiness

from medlex.stats import tsne as module
from medlex.stats.tsne import affinities, tsne


def blobs(size):
    return make_blobs(size, 12, centers=6, cluster_std=3, random_state=0)[0].astype(np.float32)


def divergence(points, places):
    wanted, nearness = affinities(points, 20).toarray(), squareform(1 / (1 + pdist(places, "sqeuclidean")))
    linked = wanted > 0
    return (wanted[linked] * np.log(wanted[linked] * nearness.sum() / nearness[linked])).sum()


def test_the_map_is_as_good_as_scikit_learns_by_its_own_measure():
    points, peer = blobs(200), TSNE(perplexity=20, max_iter=500, angle=0, random_state=0)
    theirs, ours = peer.fit_transform(points), tsne(points, 20, 500)
    assert divergence(points, theirs) == pytest.approx(peer.kl_divergence_, rel=0.005)
    assert divergence(points, ours) < 1.05 * peer.kl_divergence_
    assert trustworthiness(points, ours) > trustworthiness(points, theirs) - 0.01


def test_threads_change_no_bit(monkeypatch):
    maps = []
    for cores in (1, 3):
        monkeypatch.setattr(module, "usable_cores", lambda cores=cores: cores)
        maps.append(tsne(blobs(1100), 20, 260).tobytes())
    assert maps[0] == maps[1]


@pytest.mark.parametrize("points", [blobs(2), np.repeat(blobs(3), 20, axis=0), blobs(30) * 1e-6])
def test_few_equal_or_very_close_points_get_places(points):
    places = tsne(points, min(5, (len(points) - 1) / 3), 300)
    assert places.shape == (len(points), 2) and np.isfinite(places).all() and places.std() > 0
