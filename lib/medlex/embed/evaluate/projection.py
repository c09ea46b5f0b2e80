"""A map of the frequent words: PCA, then t-SNE for their places, and k-means for their colours."""

import warnings
from dataclasses import replace

import numpy as np
from pydantic import Field

from medlex.core.config import Settings
from medlex.core.errors import InputError
from medlex.embed.tables import MapPoint
from medlex.vectors.table import WordVectors, unit_rows

NEIGHBOURS, NEIGHBOURS_AMONG = 8, 50_000
_WORDS_AT_ONCE = 256
_TSNE_STEPS = 500


class MapSettings(Settings):
    words: int = Field(3000, ge=2, le=20_000, description="How many of the most frequent words the map shows.")
    components: int = Field(30, ge=2, description="PCA's dimensions, before t-SNE.")
    perplexity: float = Field(30, gt=0, description="t-SNE's number of neighbours.")
    clusters: int = Field(20, ge=1, le=100, description="The k of k-means.")


def require_mappable(vectors: WordVectors, settings: MapSettings) -> None:
    if vectors.dim < 2 or not np.ptp(unit_rows(vectors.matrix[: settings.words]), axis=0).any():
        raise InputError("These vectors have no two directions to map.", "Use vectors of more words and dimensions.")


def project(vectors: WordVectors, settings: MapSettings, seed: int) -> list[MapPoint]:
    """Map the first words of the vectors, which are the most frequent. k-means sees the whole vectors."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    from medlex.stats.tsne import tsne

    # At unit length nearness is the cosine; a vector's length mostly tells how frequent its word is.
    unit = unit_rows(vectors.matrix[: settings.words])
    state = seed % 2**32
    # t-SNE magnifies the rounding that the order of threads brings.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct vectors than clusters
        reduced = PCA(min(settings.components, *unit.shape), svd_solver="full").fit_transform(unit)
        labels = KMeans(min(settings.clusters, len(unit)), n_init=3, max_iter=1000, random_state=state).fit_predict(
            unit
        )
    places = tsne(reduced, settings.perplexity, _TSNE_STEPS, state)
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels), 1)}
    points = [
        MapPoint(rank, vectors.words[rank], x, y, numbers[label])
        for rank, ((x, y), label) in enumerate(zip(places.tolist(), labels, strict=True))
    ]
    return with_neighbours(points, vectors)


def with_neighbours(points: list[MapPoint], vectors: WordVectors) -> list[MapPoint]:
    """Add each word's nearest frequent words by cosine, which often are not those that t-SNE puts beside it."""
    unit, found = unit_rows(vectors.matrix[:NEIGHBOURS_AMONG]), []
    most = min(NEIGHBOURS, len(unit) - 1)
    for start in range(0, len(points), _WORDS_AT_ONCE):
        batch = points[start : start + _WORDS_AT_ONCE]
        for point, cosines in zip(batch, unit[[point.rank for point in batch]] @ unit.T, strict=True):
            cosines[point.rank] = -np.inf
            rows = sorted(np.argpartition(cosines, -most)[-most:], key=lambda row: (-cosines[row], row))
            found.append(
                replace(point, neighbours=[vectors.words[row] for row in rows], cosines=cosines[rows].tolist())
            )
    return found
