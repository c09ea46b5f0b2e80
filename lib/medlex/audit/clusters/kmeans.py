"""Grouping items by topic, so that patients are compared only within similar items, and describing those groups.

Each fit is seeded, on rows in a fixed order and on one thread, so the clusters are repeatable.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import combinations

import numpy as np
import pyarrow as pa
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_score
from threadpoolctl import ThreadpoolController

from medlex.audit.clusters.centres import nearest
from medlex.audit.clusters.tables import Cluster, ClusterTrial
from medlex.audit.clusters.word_encoders import vocabulary, word_matrix
from medlex.audit.settings import ClusterSettings
from medlex.core.arrays import Floats, Ints
from medlex.core.machine import in_threads
from medlex.stats.tsne import tsne

ELBOW_KS, SILHOUETTE_KS, STABLE = range(1, 10), range(2, 8), 0.6
_FINER_KS, _ITEMS_A_CLUSTER = range(12, 25, 3), 75
_TRIED_ON, _SILHOUETTE_OF, _FITTED_ON = 10_000, 3000, 30_000
_thread_pools = cache(ThreadpoolController)
_MAPPED = 1200


def try_sizes(items: Floats, settings: ClusterSettings, seed: int) -> list[ClusterTrial]:
    """Try each number of clusters, and return its point on the elbow curve, its silhouette and its stability."""
    most = max(len(items) // _ITEMS_A_CLUSTER, 2)
    finer = [k for k in _FINER_KS if k <= most and settings.rule == "stability"]
    sample = _sample(items, _TRIED_ON, seed)

    def trial(k: int) -> ClusterTrial:
        fits = [_k_means(sample, k, state, starts=1) for state in _seeds(seed, 3)]
        best = min(fits, key=lambda fit: fit.inertia_)
        labels = best.labels_[:_SILHOUETTE_OF]
        defined = 1 < len(set(labels)) < len(labels)
        return ClusterTrial(
            k=k,
            squared_distance=float(best.inertia_),
            silhouette=float(silhouette_score(distances, labels, metric="precomputed")) if defined else None,
            stability=agreement(fit.labels_ for fit in fits) if defined else None,
            eligible=defined and (k <= most if settings.rule == "stability" else k in SILHOUETTE_KS),
        )

    with _fitting():
        distances = pairwise_distances(sample[:_SILHOUETTE_OF])
        return in_threads(trial, [k for k in (*ELBOW_KS, *finer) if k <= len(sample)])


def choose_k(tried: Sequence[ClusterTrial], settings: ClusterSettings) -> int:
    """Return the number of clusters. `stability` takes the most on which seeds agree, as finer topics confound less."""
    eligible = [row for row in tried if row.eligible]
    if settings.k or not eligible:
        return settings.k or 1
    if settings.rule == "stability" and (stable := [row.k for row in eligible if (row.stability or 0) >= STABLE]):
        return max(stable)
    return max(eligible, key=lambda row: getattr(row, settings.rule)).k


def fit_centres(items: Floats, k: int, seeds: int, seed: int) -> list[Floats]:
    """Return each seed's centres, largest cluster first. The first seed gives the main clustering."""
    sample, states = _sample(items, _FITTED_ON, seed), _seeds(seed, seeds)

    def centres(place: int) -> Floats:
        fit = _k_means(sample, min(k, len(sample)), states[place], starts=3 if place else 10)
        sizes = np.bincount(nearest(items, [fit.cluster_centers_])[0][:, 0] - 1)
        return fit.cluster_centers_[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]

    with _fitting():
        return in_threads(centres, range(seeds))


def agreement(clusterings: Iterable[Ints]) -> float | None:
    """Return the mean adjusted Rand index over all pairs of the clusterings."""
    scores = [adjusted_rand_score(one, other) for one, other in combinations(clusterings, 2)]
    return float(np.mean(scores)) if scores else None


def _sample(items: Floats, size: int, seed: int) -> Floats:
    return items[np.random.default_rng(seed).permutation(len(items))[:size]]


def _seeds(seed: int, count: int) -> list[int]:
    return np.random.SeedSequence(seed).generate_state(count).tolist()


@contextmanager
def _fitting() -> Iterator[None]:
    """Limit native threads and silence warnings. Both affect the whole process, so do this outside any threads."""
    with _thread_pools().limit(limits=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct items than clusters
        yield


def _k_means(items: Floats, k: int, seed: int, starts: int) -> KMeans:
    with _thread_pools().limit(limits=1, user_api="openmp"):  # each thread has a limit of its own
        return KMeans(k, n_init=starts, random_state=seed).fit(items)


def describe(tokens: pa.ChunkedArray, clusters: Ints, values: Sequence[str], min_items: int) -> list[Cluster]:
    """Return each cluster's size, and the words that are both common in it and rare elsewhere."""
    words = vocabulary(tokens)[0]
    present = word_matrix(tokens, words).sign()
    overall = present.sum(axis=0)
    rows = []
    for number in np.unique(clusters).tolist():
        members = clusters == number
        inside = present[members].sum(axis=0)
        lift = (inside / members.sum()) / np.maximum(overall / len(clusters), 1e-9)
        score = np.where(inside >= min_items, inside * np.log(np.maximum(lift, 1)), 0)
        best = [words[word] for word in np.argsort(-score, kind="stable")[:6] if score[word] > 0]
        value = values[number - 1] if values else None
        rows.append(Cluster(number, int(members.sum()), value, best))
    return rows


@contextmanager
def laying_out(items: Floats, seed: int) -> Iterator[Callable[[], tuple[Ints, Floats]]]:
    """Lay out the map of clusters in a thread while the block runs, and yield a function that waits for it."""
    with _fitting(), ThreadPoolExecutor(1) as thread:
        yield thread.submit(lay_out, items, seed).result


def lay_out(items: Floats, seed: int) -> tuple[Ints, Floats]:
    """Return the rows of a sample of the items, and their places on the map of clusters."""
    shown = np.sort(np.random.default_rng(seed).permutation(len(items))[:_MAPPED])
    if len(shown) < 4:
        return shown, np.zeros((len(shown), 2), np.float32)
    return shown, tsne(items[shown], perplexity=20, steps=400, seed=seed)
