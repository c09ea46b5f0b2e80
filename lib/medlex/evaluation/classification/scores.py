"""Measuring predicted labels against true ones. Both are arrays of documents by labels."""

import numpy as np
from numpy.typing import NDArray

from medlex.core.arrays import Bools, Longs
from medlex.evaluation.classification.errors import SORTED_KINDS

METRICS = ("exact_match", "hamming_loss", "micro_f1", "macro_f1")


def score(truth: Bools, predicted: Bools) -> tuple[float, float, float, float]:
    """In the order of `METRICS`."""
    wrong, (right, true, given) = truth != predicted, _label_counts(truth, predicted)
    return (
        float((~wrong.any(axis=1)).mean()),
        float(wrong.mean()),
        float(2 * right.sum() / max(true.sum() + given.sum(), 1)),
        float(np.mean(2 * right / np.maximum(true + given, 1))),
    )


def score_labels(truth: Bools, predicted: Bools) -> list[tuple[float, float, float]]:
    """Each label's precision, recall and F1. One that is undefined is 0."""
    right, true, given = _label_counts(truth, predicted)
    precision, recall, f1 = np.divide([right, right, 2 * right], np.maximum([given, true, true + given], 1)).tolist()
    return list(zip(precision, recall, f1, strict=True))


def _label_counts(truth: Bools, predicted: Bools) -> tuple[Longs, Longs, Longs]:
    return (truth & predicted).sum(axis=0), truth.sum(axis=0), predicted.sum(axis=0)


def score_by_size(truth: Bools, predicted: Bools) -> dict[int, float]:
    """Exact match, by the number of true labels."""
    sizes, right = truth.sum(axis=1), (truth == predicted).all(axis=1)
    return {int(size): float(right[sizes == size].mean()) for size in np.unique(sizes)}


def error_kinds(truth: Bools, predicted: Bools) -> NDArray[np.object_]:
    """None for an exact match. A close error shares a label with the truth, and a distant one does not."""
    tests = [(truth == predicted).all(axis=1), ~predicted.any(axis=1), (truth & predicted).any(axis=1)]
    return np.array([None, *SORTED_KINDS], object)[np.select(tests, [0, 1, 2], 3)]
