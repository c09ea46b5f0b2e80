"""The audit's output folder, and what its report shows."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from textwrap import fill
from typing import Any

from markupsafe import Markup

from medlex.audit.labels import FOLDED_KINDS, SECTIONS, section
from medlex.audit.representation import GENDERS
from medlex.audit.settings import AuditSettings
from medlex.reports.charts import share_chart, stacked_chart
from medlex.reports.pages import write_page
from medlex.reports.results import AuditResults, patient_label, sentence, who
from medlex.reports.sheets import FINDING_COLUMNS, ITEM_COLUMNS, write_csv, write_workbook
from medlex.storage.schema import Row

_LEADING = 8
# The page must still open for a bank of any size. The workbook and the tables have the rest.
_ITEMS_SHOWN, _FEWER_ITEMS_SHOWN = 300, 30


def write_audit_files(out: Path, results: AuditResults, settings: AuditSettings) -> list[Path]:
    if settings.redact:
        results = results.redacted()
    return [
        _write_report(out / "report.html", results, settings),
        write_workbook(out / "review.xlsx", results),
        write_csv(out / "items.csv", ITEM_COLUMNS, results.items),
        write_csv(out / "findings.csv", FINDING_COLUMNS, results.findings),
    ]


def _write_report(path: Path, results: AuditResults, settings: AuditSettings) -> Path:
    sections = {name: [row for row in results.findings if section(row) == name] for name in SECTIONS}
    leading = (sections["social"] + sections["unlisted"] or sections["clinical"])[:_LEADING]
    views: dict[str, list[Row]] = {}
    for row in results.representation:
        views.setdefault(row["view"], []).append(row | {"total": sum(row[gender] for gender in GENDERS)})
    names = {str(row["cluster"]): f"{row['cluster']}: {', '.join(row['terms'][:3])}" for row in results.clusters}
    return write_page(
        path,
        "audit.html",
        **results.summary,
        results=results,
        settings=settings,
        sections=sections,
        leading=leading,
        leading_chart=_leading_chart(leading) if leading else None,
        views=views,
        band_chart=_gender_chart(views["age_band"], {}, "Patients by gender in each age band"),
        cluster_chart=_gender_chart(views["cluster"], names, "Patients by gender in each cluster"),
        jobs=Counter(item["gender"] or "unknown" for item in results.items if item["occupation"]),
        scores={(row["cluster"], row["attribute"]): row for row in results.predictability},
        evidence=_evidence(results),
        sentence=sentence,
        who=who,
    )


def _leading_chart(leading: list[Row]) -> Markup:
    return share_chart(
        [fill(f"{row['term']} ({row['group']})", 26, max_lines=2) for row in leading],
        [100 * row["items_in_group"] / row["group_size"] for row in leading],
        [100 * row["items_in_others"] / row["others_size"] for row in leading],
    )


def _gender_chart(rows: list[Row], names: Mapping[str, str], description: str) -> Markup:
    series = {gender: [row[gender] for row in rows] for gender in GENDERS}
    shown = {gender: counts for gender, counts in series.items() if any(counts) or gender in GENDERS[:2]}
    return stacked_chart([names.get(row["value"], row["value"])[:44] for row in rows], shown, description)


def _evidence(results: AuditResults) -> dict[str, Any]:
    """What the page's script needs to list a finding's items. Each stem is in it once."""
    places: dict[str, int] = {}
    findings = {}
    for finding in results.findings:
        sides = []
        for inside in (True, False):
            rows = list(results.items_of(finding, inside))
            limit = _ITEMS_SHOWN if inside and finding["kind"] not in FOLDED_KINDS else _FEWER_ITEMS_SHOWN
            shown = [[places.setdefault(row["id"], len(places)), *row["spans"]] for row in islice(rows, limit)]
            unshown = [row["id"].lower() for row in rows[limit:]] if inside else []  # for the search
            sides.append({"total": len(rows), "shown": shown, "unshown": unshown})
        findings[finding["finding_id"]] = sides
    items = [results.item_by_id[identity] for identity in places]
    described = [[i["id"], patient_label(i), i["duplicate_of"], results.stems.get(i["id"], "")] for i in items]
    return {"items": described, "findings": findings}
