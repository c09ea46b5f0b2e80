"""The clusters' names, their map and the elbow curve."""

from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
from markupsafe import Markup

from medlex.audit.clusters.tables import Cluster, ClusterMapPoint, ClusterTrial
from medlex.audit.report.redaction import FEWEST_ITEMS, WITHHELD
from medlex.audit.summary import ClusterDetails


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


def elbow_chart(choice: list[ClusterTrial], k: int) -> Markup:
    from medlex.pages.charts import INK, new_axes, to_svg  # It loads matplotlib.

    with new_axes(4.4, 2.8) as axes:
        ks = [row.k for row in choice]
        axes.plot(ks, [row.squared_distance for row in choice], marker="o", color=INK[0])
        axes.axvline(k, color=INK[1], linestyle="--", label=f"k = {k}, as used")
        axes.set(xlabel="Clusters (k)", ylabel="Sum of squared distances", xticks=ks)
        axes.legend()
        return to_svg(axes, "The sum of squared distances for each number of clusters")


def map_chart(points: list[ClusterMapPoint]) -> Markup:
    """Draw the map of items. Each cluster's number stands on it, so that it can be read without colour."""
    from matplotlib import colormaps

    from medlex.pages.charts import new_axes, to_svg

    with new_axes(4.4, 4.4) as axes:
        looks = zip(cycle(colormaps["tab10"](range(10))), cycle("os^"))
        for cluster, (ink, marker) in zip(sorted({point.cluster for point in points}), looks, strict=False):
            places = np.array([(point.x, point.y) for point in points if point.cluster == cluster])
            axes.plot(*places.T, marker, color=ink, markersize=2.5, markeredgewidth=0, alpha=0.75)
            middle = places[np.linalg.norm(places[:, None] - places, axis=2).sum(axis=1).argmin()]
            box = {"boxstyle": "round,pad=.2", "facecolor": "white", "edgecolor": ink, "alpha": 0.85}
            axes.text(middle[0], middle[1], str(cluster), ha="center", va="center", weight="bold", bbox=box)
        axes.set_axis_off()
        axes.set_position((0, 0, 1, 1))
        return to_svg(axes, "A map of the items, on which those that are alike lie together")
