"""This writes the audit's report, which is one page on which its findings, flags and edits are read and answered."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from markupsafe import Markup

from medlex.audit.balance.report import describe, flagged_gaps
from medlex.audit.clusters.report import ClusterResults, elbow_chart, map_chart
from medlex.audit.findings.report import certainty, group_label
from medlex.audit.report.overview import overview
from medlex.audit.report.page_data import page_data
from medlex.audit.report.results import AuditResults, sentence
from medlex.audit.settings import AuditSettings
from medlex.audit.tables import GenderCounts
from medlex.pages.html import write_page


def write_report(
    path: Path, results: AuditResults, topics: ClusterResults, studies: Mapping[str, Markup], settings: AuditSettings
) -> Path:
    views: dict[str, list[GenderCounts]] = {}
    for counts in results.representation:
        views.setdefault(counts.view, []).append(counts)
    data = page_data(results, settings)
    return write_page(
        path,
        "audit.html",
        **{key: value for key, value in results.summary.items() if key in ("run", "preset", "seed", "synthetic")},
        summary=results.summary,
        results=results,
        settings=settings,
        overview=overview(results),
        item_counts=results.totals.tested,
        gaps=[describe(row) for row in flagged_gaps(results.balance)],
        shares=[describe(row) for row in results.balance if not (row.within or row.flagged)],
        views=views,
        jobs=results.totals.jobs_by_gender,
        topics=topics,
        studies=studies,
        cluster_sizes=results.totals.cluster_sizes,
        cluster_map=map_chart(topics.points),
        elbow=elbow_chart(topics.choice, results.summary["clusters"]) if topics.choice else None,
        data=data,
        # Within a script element, only "<" can end it or start a comment.
        data_json=Markup(json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")),
        sentence=sentence,
        group_label=group_label,
        certainty=partial(certainty, entering_q=settings.findings.q),
    )
