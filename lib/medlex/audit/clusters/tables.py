"""The audit's encodings and clusters."""

from dataclasses import dataclass
from typing import Annotated

import pyarrow as pa

from medlex.store.schema import FLAG, FLOATS, INT, REAL, TEXT, TEXTS, table, table_of
from medlex.store.tables import STAGE_ID

ENCODINGS = table(
    "encodings",
    "Clean stems as a transformer encodes them. Shared by every bank.",
    2,
    ("model", TEXT, "Fingerprint of the model."),
    ("clean_hash", TEXT, "Fingerprint of the clean stem."),
    ("vector", FLOATS, "The mean of its last hidden states, at unit length."),
    ("windows", INT, "More than 1 if it was longer than the model takes at once."),
)


@dataclass(frozen=True)
class Centroid:
    clustering: Annotated[int, INT, "0 is the main clustering. The others have other seeds."]
    cluster: Annotated[int, INT, "Clusters are numbered from 1, by their size when they were fitted."]
    vector: Annotated[list[float], FLOATS, "The centre."]


CENTROIDS = table_of(Centroid, "centroids", "The k-means centres, which stay frozen until a refit.", 3, STAGE_ID)


ASSIGNMENTS = table(
    "assignments",
    "Each stem's nearest centres. Later audits add the stems that are new.",
    2,
    STAGE_ID,
    ("text_hash", TEXT, "The stem."),
    ("clusters", pa.list_(INT), "Its cluster in each clustering, the main one first."),
    ("distance", REAL, "To its centre in the main clustering."),
    ("fitted", FLAG, "It was in the bank when the centres were fitted."),
)


@dataclass(frozen=True)
class Cluster:
    cluster: Annotated[int, INT, "Clusters are numbered from 1, by their size when they were fitted."]
    items: Annotated[int, INT, "Its size."]
    value: Annotated[str | None, TEXT, "Its value in the metadata column, if the clusters are that column."]
    terms: Annotated[list[str], TEXTS, "Its most distinctive words."]


CLUSTERS = table_of(Cluster, "clusters", "The main clustering as it was fitted.", 2, STAGE_ID)


@dataclass(frozen=True)
class ClusterTrial:
    k: Annotated[int, INT, "The number of clusters."]
    squared_distance: Annotated[float, REAL, "The sum of squared distances to the centres."]
    silhouette: Annotated[float | None, REAL, "The mean silhouette of up to 3,000 items. Empty for one cluster."]
    stability: Annotated[float | None, REAL, "The mean adjusted Rand index between clusterings with different seeds."]
    eligible: Annotated[bool, FLAG, "The rule could have chosen it."]


CLUSTER_CHOICE = table_of(
    ClusterTrial,
    "cluster_choice",
    "How well each number of clusters fits, on up to 10,000 items: the elbow curve and the silhouette table.",
    2,
    STAGE_ID,
)


@dataclass(frozen=True)
class ClusterMapPoint:
    id: Annotated[str, TEXT, "The item."]
    cluster: Annotated[int, INT, "Clusters are numbered from 1, by their size when they were fitted."]
    x: Annotated[float, REAL, "Across."]
    y: Annotated[float, REAL, "Up."]


CLUSTER_MAP = table_of(ClusterMapPoint, "cluster_map", "Up to 1,200 items, laid out by t-SNE.", 2, STAGE_ID)
