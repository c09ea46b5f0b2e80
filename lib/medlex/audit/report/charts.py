"""The charts of the audit's page. Loading matplotlib and drawing them is slow, so a side process can do both."""

import sys
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from medlex.audit.clusters.report import elbow_chart, map_chart
from medlex.audit.clusters.tables import ClusterMapPoint, ClusterTrial
from medlex.audit.conditions.report import ConditionResults
from medlex.audit.conditions.summary import PooledLine


def chart_seconds() -> float:
    """Return about how long the charts would take in this process."""
    return 0.15 if "matplotlib" in sys.modules else 0.6


class PageCharts(NamedTuple):
    cluster_map: Markup
    elbow: Markup | None
    women: Markup | None


@dataclass(frozen=True)
class ChartData:
    """What the charts show. `k` is the number of clusters that was used."""

    points: list[ClusterMapPoint]
    choice: list[ClusterTrial]
    k: int
    conditions: ConditionResults
    pooled: PooledLine | None

    def drawn(self) -> PageCharts:
        return PageCharts(
            map_chart(self.points),
            elbow_chart(self.choice, self.k) if self.choice else None,
            self.conditions.chart(self.pooled) if self.conditions.women else None,
        )
