"""False discovery rate."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def q_values(p_values: ArrayLike) -> NDArray[np.float64]:
    """Return Benjamini-Hochberg q-values in the shape and order given. All the p-values form one family."""
    p = np.asarray(p_values, dtype=np.float64)
    if not ((p >= 0) & (p <= 1)).all():
        raise ValueError("p-values must lie between 0 and 1")
    # Not from statsmodels or scipy.stats, which take longer to import than `check` may take in all.
    order, q = np.argsort(p, axis=None), np.empty(p.size)
    scaled = p.ravel()[order] / (np.arange(1, p.size + 1) / max(1, p.size))
    q[order] = np.minimum(1, np.minimum.accumulate(scaled[::-1])[::-1])
    return q.reshape(p.shape)
