"""The audit's encodings and clusters."""

import pyarrow as pa

from medlex.storage.schema import FLAG, FLOATS, INT, REAL, TEXT, TEXTS, table
from medlex.storage.tables.ledger import STAGE_ID

_CLUSTER = ("cluster", INT, "Clusters are numbered from 1, by their size when they were fitted.")

ENCODINGS = table(
    "encodings",
    "Clean stems as a transformer encodes them. Shared by every bank.",
    2,
    ("model", TEXT, "Fingerprint of the model."),
    ("clean_hash", TEXT, "Fingerprint of the clean stem."),
    ("vector", FLOATS, "The mean of its last hidden states, at unit length."),
    ("windows", INT, "More than 1 if it was longer than the model takes at once."),
)

CENTROIDS = table(
    "centroids",
    "The k-means centres, which stay frozen until a refit.",
    3,
    STAGE_ID,
    ("clustering", INT, "0 is the main clustering. The others have other seeds."),
    _CLUSTER,
    ("vector", FLOATS, "The centre."),
)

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

CLUSTERS = table(
    "clusters",
    "The main clustering as it was fitted.",
    2,
    STAGE_ID,
    _CLUSTER,
    ("items", INT, "Its size."),
    ("value", TEXT, "Its value in the metadata column, if the clusters are that column."),
    ("terms", TEXTS, "Its most distinctive words."),
)

CLUSTER_CHOICE = table(
    "cluster_choice",
    "How well each number of clusters fits, on up to 10,000 items: the elbow curve and the silhouette table.",
    2,
    STAGE_ID,
    ("k", INT, "The number of clusters."),
    ("squared_distance", REAL, "The sum of squared distances to the centres."),
    ("silhouette", REAL, "The mean silhouette of up to 3,000 items. Empty for one cluster."),
    ("stability", REAL, "The mean adjusted Rand index between clusterings with different seeds."),
    ("eligible", FLAG, "The rule could have chosen it."),
)

CLUSTER_MAP = table(
    "cluster_map",
    "Up to 1,200 items, laid out by t-SNE.",
    2,
    STAGE_ID,
    ("id", TEXT, "The item."),
    _CLUSTER,
    ("x", REAL, "Across."),
    ("y", REAL, "Up."),
)
