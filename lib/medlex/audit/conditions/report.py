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
from medlex.pages.html import fragment
from medlex.pages.numbers import scale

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
        real = np.linspace(0.02, 0.98, 49)
        curve = list(zip(real, expit(line["intercept"] + line["slope"] * logit(real)), strict=True)) if line else []
        labels = [
            (shorten(display_name(row.condition), _LABEL_LENGTH, placeholder="…"), row, height)
            for row, height in _label_heights([row for row in self.women if row.flagged])
        ]
        x, y = scale([0, 1], 50, 440), scale([0, 1], 358, 48)
        return fragment("chart_women.html", rows=self.women, curve=curve, labels=labels, x=x, y=y, radius=_radius)


def _radius(row: ConditionShare) -> float:
    """Return the size of a condition's mark, which grows with its items up to a limit. A diamond looks smaller."""
    return round(min(1.5 * row.items**0.25, 8.7) * (1.2 if row.flagged else 1), 1)


def _label_heights(flagged: Sequence[ConditionShare]) -> list[tuple[ConditionShare, float]]:
    """Return the largest gaps, each with a height for its label at which it covers no other label."""
    largest = sorted(flagged, key=lambda row: row.position)[:_MOST_LABELS]
    placed: list[tuple[ConditionShare, float]] = []
    for row in largest:
        taken = [height for other, height in placed if abs(other.real_share - row.real_share) < 0.6]
        heights = ((row.share or 0) + 0.04 * step for step in sorted(range(-20, 21), key=abs))
        placed.append((row, next(y for y in heights if 0 <= y <= 1 and all(abs(y - one) > 0.035 for one in taken))))
    return placed
