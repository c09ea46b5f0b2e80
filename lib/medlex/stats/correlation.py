"""Spearman's rho of several models against the same ratings, in the data and in a paired bootstrap."""

import numpy as np

from medlex.core.arrays import Doubles

_WEIGHTS_IN_MEMORY = 1 << 19


def spearman(ratings: Doubles, scores: Doubles) -> float | None:
    """Return Spearman's rho, or None with fewer than three rows or when either side is constant."""
    if len(ratings) < 3:
        return None
    rho = _weighted_spearman(ratings, scores[None], np.ones((1, len(ratings))))[0, 0]
    return None if np.isnan(rho) else float(rho)


def resampled_spearman(ratings: Doubles, scores: Doubles, resamples: int, seed: int) -> Doubles:
    """Return rho for each model (a row of `scores`) in each resample, or NaN where a side is constant.

    Every model meets the same resamples, so the difference between two models is paired.
    """
    random, rows = np.random.default_rng(seed), len(ratings)
    step, parts = max(1, _WEIGHTS_IN_MEMORY // rows), []
    for done in range(0, resamples, step):
        drawn = random.integers(rows, size=(min(step, resamples - done), rows))
        counts = np.stack([np.bincount(one, minlength=rows) for one in drawn]).astype(np.float64)
        parts.append(_weighted_spearman(ratings, scores, counts))
    return np.hstack(parts)


def _weighted_spearman(ratings: Doubles, scores: Doubles, counts: Doubles) -> Doubles:
    """Return rho for each model in each sample. A row of `counts` says how often a sample has each rating."""
    rated, rhos = _centred_ranks(ratings, counts), []
    rated_squares = (counts * rated**2).sum(axis=1)
    for one in scores:
        ranks = _centred_ranks(one, counts)
        with np.errstate(invalid="ignore"):
            rhos.append((counts * rated * ranks).sum(axis=1) / np.sqrt(rated_squares * (counts * ranks**2).sum(axis=1)))
    return np.clip(rhos, -1, 1)


def _centred_ranks(values: Doubles, counts: Doubles) -> Doubles:
    """Return each value's rank in each sample, less the mean rank. Ties share a rank. The values are sorted once."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(counts[:, np.argsort(group)], np.cumsum(sizes) - sizes, axis=1)
    return (tied.cumsum(axis=1) - tied / 2 - len(values) / 2)[:, group]
