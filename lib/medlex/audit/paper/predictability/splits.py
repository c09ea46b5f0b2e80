"""Which items train and which are predicted, and evening out the groups in training."""

import warnings

import numpy as np
from sklearn.model_selection import ShuffleSplit, StratifiedKFold
from sklearn.utils.class_weight import compute_sample_weight

from medlex.audit.paper.predictability.settings import Balance, PredictabilitySettings
from medlex.core.arrays import Ints, Reals

FEWEST_ITEMS, FEWEST_IN_GROUP = 20, 5


def obstacle(labels: Ints, duplicate_sets: Ints, folds: int) -> str | None:
    """Why these items cannot be tested, if they cannot. Near-duplicates count once."""
    sizes = np.sort(np.bincount(labels[np.unique(duplicate_sets, return_index=True)[1]], minlength=2))
    if sizes.sum() < FEWEST_ITEMS or sizes[-1] < folds:
        return "too few items"
    if len(np.unique(labels)) < 2:
        return "only one group"
    return "too few items outside one group" if sizes[-2] < FEWEST_IN_GROUP else None


def splits(
    labels: Ints, duplicate_sets: Ints, settings: PredictabilitySettings, folds: int, seed: int
) -> list[tuple[Ints, Ints]]:
    """Training and test items. Near-duplicates go to one side together, so none is predicted from another."""
    _, first, duplicate_set = np.unique(duplicate_sets, return_index=True, return_inverse=True)
    dealer = (
        StratifiedKFold(folds, shuffle=True, random_state=seed)
        if settings.split == "folds"
        else ShuffleSplit(1, test_size=settings.test_share, random_state=seed)
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        tested = [np.isin(duplicate_set, test) for _, test in dealer.split(first, labels[first])]
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tested]


def balanced(labels: Ints, balance: Balance, seed: int) -> tuple[Ints, Reals | None]:
    """The training items to use, perhaps repeated, and their weights."""
    everything = np.arange(len(labels))
    if balance in ("none", "weights"):
        return everything, compute_sample_weight("balanced", labels) if balance == "weights" else None
    random = np.random.default_rng(seed)
    groups = [random.permutation(everything[labels == label]) for label in np.unique(labels)]
    sizes = [len(group) for group in groups]
    if balance == "oversample":
        return np.concatenate([np.resize(group, max(sizes)) for group in groups]), None
    # A stray item or two of a rare band must not shrink every group to that size.
    size = min((size for size in sizes if size >= FEWEST_IN_GROUP), default=max(sizes))
    return np.concatenate([group[:size] for group in groups]), None
