"""The embed job's report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from medlex.embeddings.settings import EmbedSettings
from medlex.reports.charts import loss_chart
from medlex.reports.pages import write_page


def write_embed_report(
    out: Path,
    summary: Mapping[str, Any],
    settings: EmbedSettings,
    losses: Mapping[int, Sequence[float]],
    neighbours: Mapping[str, Sequence[tuple[str, float]]],
) -> Path:
    chart = loss_chart(losses) if all(losses.values()) else None
    return write_page(
        out / "report.html", "embed.html", **summary, settings=settings, chart=chart, neighbours=neighbours
    )
