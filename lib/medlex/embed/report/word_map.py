"""This builds the map section of a report: the data for the page's script, and a still picture to export."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from matplotlib import colormaps, colors

from medlex.embed.summary import WordMap
from medlex.embed.tables import MapPoint
from medlex.pages.charts import new_axes, to_svg
from medlex.pages.exports import Exports

_COLOURS = [colors.to_hex(colormaps["tab20"](at)) for at in (*range(0, 20, 2), *range(1, 20, 2))]


@dataclass(frozen=True)
class MapResults:
    """These are a map's stored rows. The `points` come with the most frequent word first."""

    about: WordMap
    points: list[MapPoint]


@dataclass(frozen=True)
class MapCluster:
    colour: str
    points: list[MapPoint]


@dataclass(frozen=True)
class MapSection:
    about: WordMap
    clusters: list[MapCluster]
    data: dict[str, object]
    """`scripts/map.js` draws the map from this."""
    links: Markup


def map_section(exports: Exports, results: MapResults) -> MapSection:
    points = results.points
    clusters = [
        MapCluster(_COLOURS[at % len(_COLOURS)], [point for point in points if point.cluster == at + 1])
        for at in range(results.about["clusters"])
    ]
    rows = [
        [
            one.word,
            round(one.x, 3),
            round(one.y, 3),
            one.cluster,
            one.neighbours,
            [round(c, 2) for c in one.cosines or ()],
        ]
        for one in points
    ]
    links = exports.chart_link("map", _picture(clusters)) + exports.table(
        "map", ("word", "rank", "x", "y", "cluster"), points
    )
    return MapSection(results.about, clusters, {"colours": [one.colour for one in clusters], "points": rows}, links)


def _picture(clusters: Sequence[MapCluster]) -> Markup:
    """Draw the map. Each cluster's number stands at its middle, so that it can be found without its colour."""
    with new_axes(12, 7.5) as axes:
        for number, cluster in enumerate(clusters, 1):
            members, colour = cluster.points, cluster.colour
            places = np.array([(point.x, point.y) for point in members])
            label = f"{number}: {', '.join(point.word[:20] for point in members[:3])}"
            axes.plot(*places.T, ".", color=colour, markersize=5, label=label)
            box = {"boxstyle": "circle", "facecolor": "white", "edgecolor": colour}
            x, y = np.median(places, axis=0)
            axes.text(x, y, str(number), ha="center", va="center", bbox=box)
        axes.autoscale_view()  # With no axis to draw, the layout would meet the numbers outside the limits.
        axes.set_axis_off()
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), markerscale=2.5, ncols=1 + len(clusters) // 35)
        return to_svg(axes, "Frequent words placed by t-SNE and coloured by their k-means cluster")
