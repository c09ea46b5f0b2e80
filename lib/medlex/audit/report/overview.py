"""The overview is the report's first screen and summary. It says what needs an editor, and what has been decided."""

from collections import Counter
from dataclasses import dataclass

from medlex.audit.balance.report import describe, largest_gaps
from medlex.audit.findings.labels import HEADLINE, changes, section
from medlex.audit.findings.report import group_label
from medlex.audit.flags.history import is_open
from medlex.audit.flags.tables import SEVERITIES, AuditedFlag, rule_id
from medlex.audit.report.results import AuditResults
from medlex.audit.review.tables import Verdict
from medlex.audit.tables import Finding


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
    flags = list(filter(is_open, results.flags))
    return Overview(
        findings=[row for row in results.findings if section(row) in HEADLINE],
        news=changes(results.findings),
        severities=Counter(flag.severity for flag in flags),
        flag_changes=Counter(flag.status for flag in results.flags if flag.severity != "note"),
        rules=_rule_counts(flags),
        gaps=[describe(row) for row in largest_gaps(results.balance)],
        decisions=_decisions(results),
        flags_to_revise=sum(flag.verdict == "revise" for flag in flags),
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
    for edit in results.proposal.edits if results.proposal else ():
        subjects[edit.edit_id] = f"The edit of {edit.id}"
    answered = [row for identity, row in results.verdicts.items() if row.verdict and identity in subjects]
    answered.sort(key=lambda row: (row.decided_at or row.at, row.finding_id), reverse=True)
    return [DescribedAnswer(subjects[row.finding_id], row) for row in answered]
