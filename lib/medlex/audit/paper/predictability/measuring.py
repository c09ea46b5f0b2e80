"""Training and scoring the models of one sample's cells. Importing this loads scikit-learn."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from medlex.audit.paper.predictability.grid import Cell, CellOutcome, SampleTask
from medlex.audit.paper.predictability.settings import PredictabilitySettings
from medlex.audit.paper.predictability.tables import PredictionScore
from medlex.audit.paper.predictability.training import FEWEST_IN_GROUP, Classical, TfIdf, obstacle, splits
from medlex.core.arrays import Ints
from medlex.stats.auc import HeldOut, auc_interval, permutation_ps


def measure(
    cells: Sequence[Cell], texts: Mapping[str, pa.Array], settings: PredictabilitySettings, folds: int, seed: int
) -> list[CellOutcome]:
    """Measure cells of one sample, which share its folds, features and shuffles. `texts` has the stems by masking."""
    sample = cells[0].sample
    labels, duplicate_sets = sample.labels, sample.duplicate_sets
    fold = np.full(len(labels), -1, np.int32)
    if note := obstacle(labels, duplicate_sets, folds if settings.split == "folds" else 1):
        return [CellOutcome(replace(_unmeasured(cell), note=note), fold, fold) for cell in cells]

    learners, seconds = _learners(cells, texts, settings, seed), np.zeros(len(cells))
    predicted = np.full((len(cells), len(labels)), -1, np.int32)
    tests: list[list[HeldOut]] = [[] for _ in cells]
    with threadpool_limits(1, "blas"):
        for number, (train, test) in enumerate(splits(labels, duplicate_sets, settings, folds, seed), 1):
            seen, fold[test] = np.unique(labels[train]), number
            for at, learner in enumerate(learners):
                started = time.perf_counter()
                scores = np.full((len(test), len(sample.groups)), np.finfo(float).min)
                scores[:, seen] = learner.scores(train, labels[train], test) if len(seen) > 1 else 1
                predicted[at, test] = scores.argmax(axis=1)
                tests[at].append(HeldOut(labels[test], scores, duplicate_sets[test]))
                seconds[at] += time.perf_counter() - started
        p_values = permutation_ps(tests, settings.permutations, seed)
    outcomes = []
    for at, cell in enumerate(cells):
        score = _with_accuracies(_unmeasured(cell), labels[fold > 0], predicted[at, fold > 0], np.bincount(labels))
        if interval := auc_interval(tests[at]):
            auc, low, high = interval
            score = replace(score, auc=auc, auc_low=low, auc_high=high, p_value=p_values[at])
        outcomes.append(CellOutcome(replace(score, seconds=float(seconds[at])), predicted[at], fold))
    return outcomes


def _unmeasured(cell: Cell) -> PredictionScore:
    sample = cell.sample
    return PredictionScore(
        attribute=sample.attribute,
        cluster=sample.cluster,
        model=cell.model,
        masking=cell.masking,
        fine_tuned=cell.source is not None,
        items=len(sample.labels),
        groups=dict(zip(sample.groups, np.bincount(sample.labels).tolist(), strict=True)),
        note=None,
    )


def _learners(
    cells: Sequence[Cell], texts: Mapping[str, pa.Array], settings: PredictabilitySettings, seed: int
) -> list[Any]:
    rows = cells[0].sample.rows
    words = cache(lambda masking: TfIdf(texts[masking].take(rows), settings.min_word_items))

    def learner(cell: Cell) -> Any:
        if cell.source is None:
            return Classical(cell.model, words(cell.masking), settings, seed)
        from medlex.audit.paper.predictability.fine_tuning import FineTuned

        return FineTuned(cell.source, texts[cell.masking].take(rows).to_pylist(), settings, seed, cell.device)

    return list(map(learner, cells))


def _with_accuracies(score: PredictionScore, labels: Ints, predicted: Ints, sizes: Ints) -> PredictionScore:
    """Add the accuracies to a score. The balanced accuracy leaves out tiny groups, which would swing it."""
    right = predicted == labels
    recalls = [right[labels == label].mean() for label in np.unique(labels) if sizes[label] >= FEWEST_IN_GROUP]
    return replace(
        score,
        tested=len(labels),
        accuracy=float(right.mean()),
        majority=float(np.bincount(labels).max() / len(labels)),
        balanced_accuracy=float(np.mean(recalls)) if recalls else None,
        balanced_chance=1 / len(recalls) if recalls else None,
    )


def measure_task(task: SampleTask, settings: PredictabilitySettings, folds: int, seed: int) -> list[CellOutcome]:
    return measure(task.cells, task.texts, settings, folds, seed)
