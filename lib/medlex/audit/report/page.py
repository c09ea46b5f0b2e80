"""This writes the audit's report, one page on which its findings, flags, enemy pairs and edits are read and answered.

Its first screen, the overview, says what needs an editor and what has been decided.
"""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from markupsafe import Markup

from medlex.audit.balance.report import describe, flagged_gaps, largest_gaps
from medlex.audit.clusters.report import ClusterResults
from medlex.audit.findings.report import certainty, group_label, standing
from medlex.audit.findings.sections import HEADLINE, changes, section
from medlex.audit.findings.tables import Finding
from medlex.audit.flags.history import is_open
from medlex.audit.flags.tables import SEVERITIES, AuditedFlag, rule_id
from medlex.audit.report.charts import ChartData, PageCharts
from medlex.audit.report.counted_links import PageList, pair_facets
from medlex.audit.report.page_data import page_data
from medlex.audit.report.page_edits import page_dispute
from medlex.audit.report.results import AuditResults, sentence
from medlex.audit.responses.report import group_words, lean_sentence, outcome
from medlex.audit.review.disputes import Dispute
from medlex.audit.review.tables import Verdict
from medlex.audit.settings import AuditSettings
from medlex.audit.tables import GenderCounts
from medlex.pages.html import write_page


@dataclass(frozen=True)
class RuleCount:
    """This counts the open flags of one rule and severity."""

    rule: str
    severity: str
    flags: int
    examples: list[str]


@dataclass(frozen=True)
class DescribedAnswer:
    subject: str
    answer: Verdict


@dataclass(frozen=True)
class Overview:
    findings: list[Finding]
    """These are the findings to read first."""
    news: dict[str, list[Finding]]
    severities: Counter[str]
    flag_changes: Counter[str]
    rules: list[RuleCount]
    gaps: list[str]
    decisions: list[DescribedAnswer]
    """The newest decision comes first."""
    flags_to_revise: int
    unanswered_errors: int


def overview(results: AuditResults) -> Overview:
    flags = list(filter(is_open, results.listed_flags))
    return Overview(
        findings=[row for row in results.findings if section(row) in HEADLINE],
        news=changes(results.findings),
        severities=Counter(flag.severity for flag in flags),
        flag_changes=Counter(flag.status for flag in results.flags if flag.severity != "note"),
        rules=_rule_counts(flags),
        gaps=[describe(row) for row in largest_gaps(results.balance)],
        decisions=_decisions(results),
        flags_to_revise=sum(flag.verdict == "revise" for flag in filter(is_open, results.flags)),
        unanswered_errors=sum(flag.severity == "error" and not flag.verdict for flag in flags),
    )


def _rule_counts(flags: list[AuditedFlag]) -> list[RuleCount]:
    wordings: dict[tuple[str, str], Counter[str]] = {}
    for flag in flags:
        wordings.setdefault((flag.rule, flag.severity), Counter())[(flag.text or "").lower()] += 1
    counts = [
        RuleCount(rule, severity, texts.total(), [text for text, _ in texts.most_common(3) if 0 < len(text) <= 30])
        for (rule, severity), texts in wordings.items()
    ]
    order: tuple[str, ...] = SEVERITIES
    return sorted(counts, key=lambda one: (order.index(one.severity), -one.flags, one.rule))


def _decisions(results: AuditResults) -> list[DescribedAnswer]:
    """Return the answers to what this audit lists. Those whose subject has since gone are in `medlex verdicts`."""
    subjects = {row.finding_id: f"{row.term} ({group_label(row)})" for row in results.findings}
    for flag in results.flags:
        subjects[flag.flag_id] = f"{flag.rule.replace('_', ' ')} in {flag.id}"
        subjects[rule_id(flag.rule)] = f"Every flag of {flag.rule.replace('_', ' ')}"
    subjects |= {pair.pair_id: f"The pair {pair.id} and {pair.other_id}" for pair in results.enemies}
    for edit in results.proposal.edits if results.proposal else ():
        subjects[edit.edit_id] = f"The edit of {edit.id}"
    answered = [row for identity, row in results.verdicts.items() if row.verdict and identity in subjects]
    answered.sort(key=lambda row: (row.decided_at or row.at, row.finding_id), reverse=True)
    return [DescribedAnswer(subjects[row.finding_id], row) for row in answered]


def write_report(
    path: Path,
    results: AuditResults,
    topics: ClusterResults,
    studies: Mapping[str, Markup],
    settings: AuditSettings,
    disputes: Sequence[Dispute] = (),
    charts: Callable[[], PageCharts] | None = None,
) -> Path:
    """Write the page. `charts` waits for its charts, if a task is drawing them already."""
    charts = charts or ChartData.of(topics, results.conditions, results.summary.get("conditions")).drawn
    views: dict[str, list[GenderCounts]] = {}
    for counts in results.representation:
        views.setdefault(counts.view, []).append(counts)
    data = page_data(results, settings)
    for_scripts = {**data, "disputes": list(map(page_dispute, disputes))}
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
        data=data,
        disputes=disputes,
        findings_list=PageList("findings", [row["facets"] for row in data["findings"]]),
        flags_list=PageList("flags", [data["flag_kinds"][flag.kind]["facets"] for flag in data["flags"]]),
        open_pairs=PageList("enemies", list(map(pair_facets, results.enemies))).having(status="open"),
        # Within a script element, only "<" can end it or start a comment.
        data_json=Markup(json.dumps(for_scripts, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")),
        sentence=sentence,
        outcome=outcome,
        lean_sentence=lean_sentence,
        group_words=group_words,
        standing=partial(standing, settings=settings),
        group_label=group_label,
        certainty=partial(certainty, entering_q=settings.findings.q),
        charts=charts(),
    )
