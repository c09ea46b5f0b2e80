"""Whether a finding is new, persisting or resolved, and whether it has grown stronger since its verdict."""

from collections.abc import Iterator, Set
from dataclasses import replace

from scipy.special import bdtrc

from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.history import FindingHistory, WordingCounts
from medlex.audit.findings.sections import FOLDED_KINDS, in_headline
from medlex.audit.findings.tables import Finding

_BY_CHANCE = 0.01


def resolved_rows(tests: AttributeTests, history: FindingHistory, gone: Set[str]) -> Iterator[Finding]:
    """Yield as resolved the last audit's findings whose ids are in `gone`, unless their group is too small to test.

    A finding has gone once its wording has, or once its q-value is above `tests.leave_q`.
    """
    for identity, row in history.open.items():
        if identity in gone and row.attribute == tests.attribute.name and row.group in tests.attribute.groups:
            evidence = tests.evidence(row.terms[0], row.group, bool(row.absence))
            yield replace(row, **evidence, status="resolved", merged_groups=[], merged_into=None)


def open_status(row: Finding, before: Finding | None) -> str:
    """Return `new` for a finding that is listed, unfolded or in the headline for the first time, or `persisting`."""
    if row.merged_into or (before and before.merged_into):
        return "persisting"
    if not before:
        return "new"
    unfolded = before.kind in FOLDED_KINDS and row.kind not in FOLDED_KINDS
    promoted = in_headline(row) and not in_headline(before) and not before.verdict
    return "new" if unfolded or promoted else "persisting"


def with_verdict(row: Finding, history: FindingHistory, factor: float) -> Finding:
    """Return the row with its stored verdict, marked as stronger if its gap has grown by `factor` since then."""
    answer = history.verdicts.get(row.finding_id)
    verdict, note = (answer.verdict, answer.note) if answer else (None, None)
    then = history.counts_when_answered.get(row.finding_id) if verdict else None
    watched = row.status != "resolved" and row.kind not in FOLDED_KINDS and not row.merged_into
    stronger = bool(then and watched and has_grown(then, WordingCounts.of(row), factor, bool(row.absence)))
    items = then.items_in_group if then else None
    return replace(row, verdict=verdict, note=note, items_when_answered=items, stronger=stronger)


def has_grown(then: WordingCounts, now: WordingCounts, factor: float, absence: bool = False) -> bool:
    """Tell whether the gap between the group and the others is `factor` times as wide, by a rise beyond chance.

    P-values are not compared, because a bank that only grows makes all of them smaller.
    """
    if absence:
        then, now = then.lacking(), now.lacking()
    wider = now.share_in_group - now.share_in_others >= factor * (then.share_in_group - then.share_in_others)
    return bool(wider and bdtrc(now.items_in_group - 1, now.group_size, then.share_in_group) < _BY_CHANCE)
