"""False discovery rate."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def q_values(p_values: ArrayLike) -> NDArray[np.float64]:
    """Benjamini-Hochberg q-values, in the shape and order given. All the p-values form one family."""
    # statsmodels takes about a second to import, which commands that test nothing shouldn't pay.
    from statsmodels.stats.multitest import fdrcorrection

    p = np.asarray(p_values, dtype=np.float64)
    if not ((p >= 0) & (p <= 1)).all():
        raise ValueError("p-values must lie between 0 and 1")
    return fdrcorrection(p.ravel())[1].reshape(p.shape)
