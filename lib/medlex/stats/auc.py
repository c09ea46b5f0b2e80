"""The AUC of held-out scores, with an interval and a permutation test.

With more than two classes it is each class against the rest, weighted by the class's size. Items are ranked only
within their test set: scores from different fitted models are not on one scale, and pooling them biases the AUC down.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm, rankdata

_Z = float(norm.ppf(0.975))
_CELLS_AT_ONCE = 2_000_000


class HeldOut(NamedTuple):
    """One test set. `scores` is items by classes, and `labels` number its columns. Near-duplicates are dependent."""

    labels: NDArray[np.integer]
    scores: NDArray[np.floating]
    duplicate_sets: NDArray[np.integer]


def auc_interval(tests: Sequence[HeldOut]) -> tuple[float, float, float] | None:
    """Return the AUC and its 95% interval, or None if no test set has two classes.

    The variance is DeLong's, summed by set of near-duplicates. The interval is Wilson's at the sample size that gives
    this variance, so it stays between 0 and 1.

    Several test sets are taken to be folds. Two items in different folds then each help to score the other, so what
    they share by chance counts twice. That doubles the variance if the scores are all noise, and adds less otherwise.
    """
    tests = [test for test in tests if len(np.unique(test.labels)) > 1]
    if not tests:
        return None
    items = sum(len(test.labels) for test in tests)
    auc = variance = 0.0
    for test in tests:
        influence = np.zeros(len(test.labels))
        for label, inside in _classes(test.labels):
            scores, size, others = test.scores[:, label], inside.sum(), (~inside).sum()
            beats = _share_below(scores[inside], scores[~inside])
            beaten = 1 - _share_below(scores[~inside], scores[inside])
            auc += beats.sum() / items
            influence[inside] += (beats - beats.mean()) / items
            influence[~inside] += (beaten - beats.mean()) * size / others / items
        variance += (np.bincount(np.unique(test.duplicate_sets, return_inverse=True)[1], influence) ** 2).sum()
    auc, variance = min(float(auc), 1.0), variance * min(len(tests), 2)
    # Perfect or constant scores show no variance. The items outside the largest class then stand for the sample.
    minority = sum(len(test.labels) - np.bincount(test.labels).max() for test in tests)
    pull = _Z**2 * (variance / (auc * (1 - auc)) if variance > 1e-15 else 1 / minority)
    middle, reach = auc + pull / 2, np.sqrt(pull * auc * (1 - auc) + pull**2 / 4)
    return auc, float(max((middle - reach) / (1 + pull), 0)), float(min((middle + reach) / (1 + pull), 1))


def permutation_ps(models: Sequence[Sequence[HeldOut]], permutations: int, seed: int) -> list[float]:
    """Return each model's one-sided p-value against its scores being unrelated to the labels of the shared test sets.

    Within one test set the labels are exchangeable, as the model never saw them, so that test is exact with no refit.
    But each fold trains the others' models, and shuffling all at once would reject too often. Bonferroni's bound over
    the folds holds whatever their dependence.
    """
    random = np.random.default_rng(seed)
    by_fold = [_ps_within(tests, permutations, random) for tests in zip(*models, strict=True)]
    return np.minimum(1.0, len(by_fold) * np.min(by_fold, axis=0)).tolist()


def _ps_within(tests: Sequence[HeldOut], permutations: int, random: np.random.Generator) -> NDArray[np.floating]:
    """Return each model's p-value within one test set. The models share the shuffles, which are most of the work."""
    first = np.unique(tests[0].duplicate_sets, return_index=True)[1]
    labels, size = tests[0].labels[first], len(first)
    if len(np.unique(labels)) < 2:
        return np.ones(len(tests))
    # Items by classes by models. The AUC is a constant plus the sum of what each item gains under its label.
    ranks = rankdata(np.stack([test.scores[first] for test in tests], axis=-1), axis=0)
    gains = ranks / (size - np.bincount(labels, minlength=ranks.shape[1]))[:, None]
    observed = gains[np.arange(size), labels].sum(axis=0) * (1 - 1e-12)
    as_high, step = np.zeros(len(tests)), max(_CELLS_AT_ONCE // size, 1)
    for done in range(0, permutations, step):
        shuffled = random.permuted(np.tile(labels, (min(step, permutations - done), 1)), axis=1)
        sums = np.sum([(shuffled == label) @ gains[:, label] for label in np.unique(labels)], axis=0)
        as_high += (sums >= observed).sum(axis=0)
    return (1 + as_high) / (1 + permutations)


def _share_below(scores: NDArray[np.floating], others: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return, for each score, the share of the others that are lower. A tie counts as half."""
    others = np.sort(others)
    return (others.searchsorted(scores, "left") + others.searchsorted(scores, "right")) / (2 * len(others))


def _classes(labels: NDArray[np.integer]) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    return ((label, labels == label) for label in np.unique(labels))
