"""The audit's output folder."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from markupsafe import Markup

from medlex.audit.settings import AuditSettings
from medlex.reports.answer_books import AnswerBook, write_book
from medlex.reports.audit.clusters import ClusterResults
from medlex.reports.audit.flag_files import write_flag_files
from medlex.reports.audit.page import write_report
from medlex.reports.audit.results import FINDING_COLUMNS, ITEM_COLUMNS, AuditResults
from medlex.reports.audit.review_workbook import review_book
from medlex.reports.sheets import write_csv


def write_audit_files(
    out: Path,
    results: AuditResults,
    topics: ClusterResults,
    studies: Mapping[str, Markup],
    settings: AuditSettings,
    making: Callable[[AnswerBook], AbstractContextManager[Callable[[], list[bytes]]]],
) -> list[Path]:
    """`studies` are finished sections, by the name of the fit that each shows.

    `making` starts on a workbook, and yields what waits for its content.
    """
    if settings.redact:
        results = results.redacted()
    with making(review_book(results)) as contents:
        page = write_report(out / "report.html", results, topics, studies, settings)
        sheets = [
            write_csv(out / "items.csv", ITEM_COLUMNS, map(vars, results.items)),
            write_csv(out / "findings.csv", FINDING_COLUMNS, map(vars, results.findings)),
            *write_flag_files(out, results),
        ]
        return [page, write_book(out / "review.xlsx", *contents()), *sheets]
