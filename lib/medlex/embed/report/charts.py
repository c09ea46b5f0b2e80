"""This draws the charts of the vectors' report. Each has its own key, so that it can be used apart from the page."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from medlex.embed.classify.tables import FoldScores, LabelCountScore
from medlex.embed.report.verdicts import MARKS
from medlex.embed.tables import AnalogyAccuracy
from medlex.pages.charts import INK, new_axes, to_svg

_WIDTH = 5.2  # At this width in inches, the text can still be read on a phone.
_PANELS_ACROSS = 3
_FEWEST_CHARTED = 10  # The accuracy on fewer documents than this is noise.


@dataclass(frozen=True)
class AnalogyPanel:
    """A panel has one or two models' accuracy in each category that is drawn, and for two the verdicts on the first."""

    accuracies: Mapping[str, Sequence[AnalogyAccuracy]]
    verdicts: Sequence[str]


def loss_chart(losses: Mapping[int, Sequence[float]]) -> Markup:
    with new_axes(_WIDTH, 2.6) as axes:
        for (dim, curve), ink, dash in zip(losses.items(), cycle(INK), cycle(("-", "--", "-.", ":"))):
            axes.plot(range(1, len(curve) + 1), curve, dash, marker=".", color=ink, label=f"{dim}-d")
        axes.set(xlabel="Epoch", ylabel="GloVe’s loss", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
        return to_svg(axes, "GloVe's loss by epoch")


def analogy_chart(k: int, labels: Sequence[str], panels: Sequence[AnalogyPanel], notes: Sequence[str]) -> Markup:
    key = ["Lines: 95% intervals from a bootstrap over word pairs.", *notes]
    if any(panel.verdicts for panel in panels):
        key.insert(1, "Verdict on the first model: " + ", ".join(f"{mark} {name}" for name, mark in MARKS.items()))
    across, down = min(len(panels), _PANELS_ACROSS), math.ceil(len(panels) / _PANELS_ACROSS)
    height = down * (1.1 + 0.34 * len(labels)) + 0.2 * len(key)
    with new_axes(_WIDTH + 2.6 * (across - 1), height) as blank:
        figure: Any = blank.figure
        blank.remove()
        grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
        for axes, panel in zip(grid, panels, strict=False):
            _draw_panel(axes, panel)
            axes.set_xlabel(f"Top-{k} accuracy, per cent")
        for axes in grid[len(panels) :]:
            axes.remove()
        grid[0].set_yticks(range(len(labels)), labels)
        grid[0].set(ylim=(len(labels) - 0.5, -0.5), xlim=(0, None))
        figure.supxlabel("\n".join(key), x=0.01, ha="left", fontsize=10)
        return to_svg(grid[0], f"Top-{k} accuracy on analogies by category, with 95% intervals")


def _draw_panel(axes: Axes, panel: AnalogyPanel) -> None:
    looks: list[dict[str, Any]] = [{"color": "#7fa8cf"}, {"color": "white", "hatch": "////"}]
    bars = []
    for at, (rows, look) in enumerate(zip(panel.accuracies.values(), looks, strict=False)):
        places = [place + 0.4 * (at - (len(panel.accuracies) - 1) / 2) for place in range(len(rows))]
        bars.append(axes.barh(places, [100 * row.accuracy for row in rows], 0.36, edgecolor=INK[at], **look))
        axes.hlines(places, [100 * row.low for row in rows], [100 * row.high for row in rows], "black", lw=0.9)
    for place, verdict in enumerate(panel.verdicts):
        axes.text(1.02, place, MARKS[verdict], transform=axes.get_yaxis_transform(), va="center")
    axes.legend(
        bars,
        [shortened(name, 26) for name in panel.accuracies],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        borderaxespad=0,
    )


def folds_chart(models: Sequence[str], folds: Sequence[FoldScores]) -> Markup:
    with new_axes(_WIDTH, 0.8 + 0.3 * len(models)) as axes:
        shares, places = [100 * row.exact_match for row in folds], [models.index(row.model) for row in folds]
        axes.plot(shares, places, "o", color=INK[0], alpha=0.45, clip_on=False)
        axes.set_yticks(range(len(models)), [shortened(model, 36) for model in models])
        axes.set(xlabel="Exact match in each fold, per cent", xlim=(0, None), ylim=(len(models) - 0.5, -0.5))
        axes.grid(axis="y", alpha=0.3)
        return to_svg(axes, "Each model's exact match in each of the ten folds")


def label_counts_chart(models: Mapping[str, Sequence[LabelCountScore]]) -> Markup:
    with new_axes(_WIDTH, 2.6 + 0.2 * len(models)) as axes:
        for (name, rows), ink, marker, dash in zip(models.items(), cycle(INK), cycle("os^vD"), cycle(("-", "--", ":"))):
            shown = [row for row in rows if row.documents >= _FEWEST_CHARTED] or rows
            places, shares = [row.true_labels for row in shown], [100 * row.exact_match for row in shown]
            axes.plot(places, shares, dash, marker=marker, color=ink, label=shortened(name, 50), clip_on=False)
        axes.set(xlabel="True labels of a document", ylabel="Exact match, per cent", xticks=places, ylim=(0, None))
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1))
        return to_svg(axes, "Exact match by the number of true labels")


def shortened(name: str, most: int) -> str:
    """Shorten a name in the middle, because names differ at their start or at their end."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[most // 2 + 1 - most :]}"
