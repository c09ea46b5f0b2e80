"""Padhee et al.'s first question: can a classifier tell the patient's gender or age from the masked stem?"""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from medlex.storage.schema import Row

_FEWEST_ITEMS = 20


class Task(NamedTuple):
    """One cluster's items whose attribute is known."""

    cluster: int
    attribute: str
    texts: list[str]
    labels: list[str]
    families: list[int]


def tasks(
    texts: Sequence[str], clusters: Sequence[int], families: Sequence[int], labels: Mapping[str, Sequence[str | None]]
) -> Iterator[Task]:
    for attribute, values in labels.items():
        by_cluster = {number: Task(number, attribute, [], [], []) for number in sorted(set(clusters))}
        for text, number, family, value in zip(texts, clusters, families, values, strict=True):
            if value:
                task = by_cluster[number]
                task.texts.append(text)
                task.labels.append(value)
                task.families.append(family)
        yield from by_cluster.values()


def measure(task: Task, folds: int, seed: int) -> Row:
    """Predict every item out of fold. The vectoriser is fitted inside the fold, and a family stays in one fold."""
    sizes = Counter(task.labels)
    largest = max(sizes.values(), default=0)
    row: Row = {"cluster": task.cluster, "attribute": task.attribute, "items": len(task.labels)}
    row |= {"accuracy": None, "majority": largest / len(task.labels) if sizes else None, "note": None}
    if len(set(task.families)) < max(_FEWEST_ITEMS, folds) or largest < folds:
        return row | {"note": "too few items"}
    if len(sizes) < 2:
        return row | {"note": "only one group"}
    texts, labels = np.array(task.texts, object), np.array(task.labels)
    right = 0
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for train, test in StratifiedGroupKFold(folds, shuffle=True, random_state=seed).split(
            texts, labels, task.families
        ):
            if len(set(labels[train])) < 2 or not any(texts[train]):
                right += int((labels[test] == Counter(labels[train]).most_common(1)[0][0]).sum())
            elif len(test):
                words = TfidfVectorizer(analyzer=str.split, sublinear_tf=True)
                # The default penalty is so strong for a few hundred items that it mostly predicts the majority.
                model = make_pipeline(words, LogisticRegression(C=10, max_iter=1000)).fit(texts[train], labels[train])
                right += int((model.predict(texts[test]) == labels[test]).sum())
    return row | {"accuracy": right / len(labels)}
