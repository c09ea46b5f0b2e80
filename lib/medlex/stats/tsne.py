"""Maps of points on a plane, by scikit-learn's t-SNE."""

import numpy as np
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from medlex.core.arrays import Floats

_ANGLE = 0.8  # Barnes-Hut's coarsest advised setting, which keeps neighbours together as well as its default does


def tsne(points: Floats, perplexity: float, steps: int, seed: int) -> Floats:
    """Return a place on a plane for each of two or more points. The same seed gives the same places."""
    # t-SNE divides by the points' spread, which would be zero if they were all equal.
    spread = points + np.random.default_rng(seed).normal(0, 1e-6, points.shape).astype(np.float32)
    model = TSNE(perplexity=min(perplexity, (len(points) - 1) / 3), max_iter=steps, angle=_ANGLE, random_state=seed)
    with threadpool_limits(1):  # t-SNE magnifies the rounding errors that depend on the number of threads
        return model.fit_transform(spread)
