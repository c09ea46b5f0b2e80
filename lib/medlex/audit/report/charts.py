"""The charts of the audit's page. Loading matplotlib and drawing them is slow, so a side process can do both."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple, Self

from markupsafe import Markup

from medlex.audit.clusters.report import ClusterResults, elbow_chart, map_chart
from medlex.audit.clusters.tables import ClusterMapPoint, ClusterTrial
from medlex.audit.conditions.report import ConditionResults
from medlex.audit.conditions.summary import ConditionSummary, PooledLine
from medlex.audit.conditions.tables import ConditionShare
from medlex.context import Context

_SECONDS_TO_LOAD, _SECONDS_TO_DRAW = 0.4, 0.25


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
    women: list[ConditionShare]
    pooled: PooledLine | None

    @classmethod
    def of(cls, clusters: ClusterResults, conditions: ConditionResults, compared: ConditionSummary | None) -> Self:
        pooled = compared["pooled"] if compared else None
        return cls(clusters.points, clusters.choice, clusters.details["clusters"], conditions.women, pooled)

    def drawn(self) -> PageCharts:
        return PageCharts(
            map_chart(self.points),
            elbow_chart(self.choice, self.k) if self.choice else None,
            ConditionResults(self.women).chart(self.pooled) if self.women else None,
        )


NO_CHARTS = ChartData([], [], 0, [], None)
"""Drawing this loads all that real charts need."""


class ChartDrawer(ExitStack):
    """Draws charts as tasks, which last as long as its block."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._last: tuple[ChartData, Callable[[], list[PageCharts]]] | None = None

    def start(self, data: ChartData) -> Callable[[], PageCharts]:
        """Start drawing, unless these very charts were the last to be started, and return a function that waits."""
        if not self._last or self._last[0] != data:
            seconds = _SECONDS_TO_DRAW + _SECONDS_TO_LOAD * ("matplotlib" not in sys.modules)
            executor = self._context.local_executor(seconds)
            self._last = data, self.enter_context(executor.start_tasks("Writing the report", ChartData.drawn, [data]))
        results = self._last[1]
        return lambda: results()[0]
