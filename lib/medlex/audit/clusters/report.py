"""The clusters' names, their map and the elbow curve."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from medlex.audit.clusters.tables import Cluster, ClusterMapPoint, ClusterTrial
from medlex.audit.report.redaction import FEWEST_ITEMS, WITHHELD
from medlex.audit.summary import ClusterDetails
from medlex.pages.html import fragment
from medlex.pages.numbers import scale


@dataclass(frozen=True)
class ClusterResults:
    details: ClusterDetails
    clusters: list[Cluster]
    choice: list[ClusterTrial]
    points: list[ClusterMapPoint]

    @property
    def names(self) -> dict[int, str]:
        return {row.cluster: row.value or ", ".join(row.terms[:3]) for row in self.clusters}

    def redacted(self) -> "ClusterResults":
        """Return the clusters without the words and the metadata value of any that has only a few items."""
        rows = [row if row.items >= FEWEST_ITEMS else replace(row, value=WITHHELD, terms=[]) for row in self.clusters]
        return replace(self, clusters=rows)


class _MappedCluster(NamedTuple):
    """`middle` is the place that is nearest to all of the cluster's others."""

    number: int
    places: list[tuple[float, float]]
    middle: tuple[float, float]


def elbow_chart(choice: list[ClusterTrial], k: int) -> Markup:
    distances = [row.squared_distance for row in choice]
    x, y = scale([k, *(row.k for row in choice)], 70, 300), scale(distances, 158, 24)
    ticks = np.unique(np.linspace(min(distances), max(distances), 4)).tolist()
    return fragment("chart_elbow.html", choice=choice, k=k, x=x, y=y, ticks=ticks)


def map_chart(points: list[ClusterMapPoint]) -> Markup:
    x, y = scale([point.x for point in points], 14, 301), scale([point.y for point in points], 301, 14)
    clusters = []
    for number in sorted({point.cluster for point in points}):
        places = [(x(point.x), y(point.y)) for point in points if point.cluster == number]
        apart = np.linalg.norm(np.array(places)[:, None] - places, axis=2)
        clusters.append(_MappedCluster(number, places, places[apart.sum(axis=1).argmin()]))
    return fragment("chart_map.html", clusters=clusters)
