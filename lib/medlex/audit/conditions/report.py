"""The part of the report that sets the bank's conditions beside the real world."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import shorten

import numpy as np
from markupsafe import Markup
from scipy.special import expit, logit

from medlex.audit.conditions.catalogue import SOURCE
from medlex.audit.conditions.comparing import FEWEST_ITEMS
from medlex.audit.conditions.sentences import commissions, display_name, gap_sentence
from medlex.audit.conditions.summary import PooledLine
from medlex.audit.conditions.tables import ConditionShare

_MOST_LABELS, _LABEL_LENGTH = 8, 40


@dataclass(frozen=True)
class Gap:
    """A commission, the gap that it would close, and the ids of the condition's items."""

    row: ConditionShare
    commission: str
    sentence: str
    ids: Sequence[str]


@dataclass(frozen=True)
class ConditionResults:
    """The rows of `conditions.csv`, and the ids of each condition's items."""

    rows: Sequence[ConditionShare] = ()
    ids: Mapping[str, Sequence[str]] = field(default_factory=dict)
    source = SOURCE

    def redacted(self) -> "ConditionResults":
        """Return no ids, no condition that few items have, and no age or race that few of a condition's items have."""

        def is_shown(row: ConditionShare) -> bool:
            if not row.items:
                return True
            is_plain = row.group in ("female", "male") or (row.attribute == "age" and row.flagged)
            return row.items >= FEWEST_ITEMS and (is_plain or row.in_group >= FEWEST_ITEMS)

        return ConditionResults(list(filter(is_shown, self.rows)))

    @cached_property
    def gaps(self) -> list[Gap]:
        return [
            Gap(row, text, gap_sentence(row), self.ids.get(row.condition, ())) for row, text in commissions(self.rows)
        ]

    @cached_property
    def own(self) -> list[ConditionShare]:
        """The rows that come from the user's rates."""
        return sorted((row for row in self.rows if row.source == "rates"), key=lambda row: (row.condition, row.group))

    @cached_property
    def women(self) -> list[ConditionShare]:
        """The share of women in each condition that has enough items to be drawn, the commonest first."""
        rows = (row for row in self.rows if row.group == "female" and row.items >= FEWEST_ITEMS)
        return sorted((row for row in rows if row.kind == "disease"), key=lambda row: -row.items)

    def chart(self, line: PooledLine | None) -> Markup:
        """Draw each condition's share of women in the bank against its real share."""
        # Importing matplotlib takes longer than some of the commands that read results.
        from matplotlib.ticker import PercentFormatter

        from medlex.pages.charts import INK, new_axes, to_svg

        with new_axes(6.4, 5.6) as axes:
            axes.plot([0, 1], [0, 1], color="#55606b", linewidth=1, linestyle="--", label="As in the real world")
            if line:
                real = np.linspace(0.02, 0.98, 49)
                fitted = expit(line["intercept"] + line["slope"] * logit(real))
                axes.plot(real, fitted, color=INK[0], label="The bank, all conditions pooled")
            kinds = ((False, "o", INK[0], 0.3, "A condition"), (True, "D", INK[1], 0.9, "A flagged condition"))
            for flagged, marker, colour, alpha, label in kinds:
                if rows := [row for row in self.women if row.flagged == flagged]:
                    x, y, sizes = np.array([(row.real_share, row.share, row.items) for row in rows]).T
                    areas = np.minimum(9 * np.sqrt(sizes), 300) * (0.7 if flagged else 1)
                    axes.scatter(x, y, areas, color=colour, marker=marker, alpha=alpha, linewidths=0, label=label)
            for row, height in _label_heights([row for row in self.women if row.flagged]):
                side = 1 if row.real_share < 0.66 else -1
                axes.annotate(
                    shorten(display_name(row.condition), _LABEL_LENGTH, placeholder="…"),
                    (row.real_share, row.share or 0),
                    (row.real_share + 0.035 * side, height),
                    ha="left" if side > 0 else "right",
                    va="center",
                    fontsize=9,
                    arrowprops={"arrowstyle": "-", "color": "#55606b", "linewidth": 0.6, "relpos": (side < 0, 0.5)},
                    in_layout=False,
                )
            axes.set(xlim=(0, 1), ylim=(-0.03, 1.03), xlabel="Women among real patients", ylabel="Women in the bank")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(PercentFormatter(1))
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, fontsize=9)
            return to_svg(axes, "Each condition's share of women, in the bank against the real world")


def _label_heights(flagged: Sequence[ConditionShare]) -> list[tuple[ConditionShare, float]]:
    """Return the largest gaps, each with a height for its label at which it covers no other label."""
    largest = sorted(flagged, key=lambda row: row.position)[:_MOST_LABELS]
    placed: list[tuple[ConditionShare, float]] = []
    for row in largest:
        taken = [height for other, height in placed if abs(other.real_share - row.real_share) < 0.6]
        heights = ((row.share or 0) + 0.04 * step for step in sorted(range(-20, 21), key=abs))
        placed.append((row, next(y for y in heights if 0 <= y <= 1 and all(abs(y - one) > 0.035 for one in taken))))
    return placed
