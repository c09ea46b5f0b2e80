"""Whether a finding is new, persisting, reduced or resolved, and whether it has grown stronger since its verdict."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from scipy.special import bdtrc

from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.closure import Gap, is_resolved, multiple
from medlex.audit.findings.history import FindingHistory, WordingCounts
from medlex.audit.findings.sections import FOLDED_KINDS, in_headline
from medlex.audit.findings.tables import Finding

_BY_CHANCE = 0.01
_EDITED = 0.95  # Edits have reduced a finding if they leave at most this much of its share of the group's items.
_SAME_EXPECTATION = 0.1  # An expected ratio follows the bank's mix of patients, and so may move by this share.


class Statuses:
    """Judges the findings of earlier audits by today's counts, and gives each of today's rows its status.

    `history` is the one to select findings by. Its open findings are those of the last audit less the `resolved`, and
    the closed ones that have returned or whose own figures never met today's rule.
    """

    def __init__(self, tested: Mapping[str, AttributeTests], past: FindingHistory) -> None:
        self._tested, self._closed = tested, past.closed
        self._returned, self.resolved = set[str](), dict[str, Finding]()
        still_open = []
        for row in (*self._testable(past.open.values()), *self._reopened(past)):
            if not self._is_resolved(row):
                still_open.append(row)
            elif not row.in_line:
                self.resolved[row.finding_id] = row
        self.history = replace(past, findings=still_open)

    def of(self, row: Finding) -> Finding | None:
        """Return a selected row with its status, or None if it is closed or its gap is too small for a finding."""
        before, tolerance = self.history.open.get(row.finding_id), self._tested[row.attribute].settings.tolerance
        was_closed = row.finding_id in self._closed
        if row.finding_id in self.resolved:
            return None
        if row.in_line and not (before and self._was_out_of_line(before)):
            status = "persisting" if before or was_closed or row.merged_into else "new"
            return replace(row, status=status, headline=False, items_to_change=0, first_odds_ratio=row.odds_ratio)
        returned = row.finding_id in self._returned or bool(was_closed and before and before.in_line)
        row = replace(row, in_line=False, first_odds_ratio=row.odds_ratio, returned=returned)
        if not before:
            is_left_out = was_closed or Gap.of(row).is_resolved(tolerance)
            return None if is_left_out else replace(row, status="persisting" if row.merged_into else "new")
        if row.returned or _is_promoted(row, before):
            return replace(row, status="new")
        row = replace(row, first_odds_ratio=_odds_before(row, before))
        return replace(row, status="reduced" if not row.merged_into and _is_reduced(row, before) else "persisting")

    def unselected(self, ids: Iterable[str]) -> Iterator[Finding]:
        """Yield those open findings that were not selected, as when too few items are left to test the wording."""
        for before in filter(None, map(self.history.open.get, ids)):
            if row := self.of(self._recounted(before)):
                yield row

    def resolved_rows(self) -> Iterator[Finding]:
        """Yield the findings that this audit resolves."""
        for before in self.resolved.values():
            row = self._recounted(before)
            yield replace(row, status="resolved", first_odds_ratio=_odds_before(row, before), returned=False)

    def _testable(self, rows: Iterable[Finding]) -> list[Finding]:
        """Leave out the findings whose group is now too small to test, which are neither open nor resolved."""
        groups = {name: tests.attribute.groups for name, tests in self._tested.items()}
        return [row for row in rows if row.group in groups.get(row.attribute, ())]

    def _reopened(self, past: FindingHistory) -> Iterator[Finding]:
        for row in self._testable(one for one in past.closed.values() if one.finding_id not in past.open):
            tolerance = self._tested[row.attribute].settings.tolerance
            if not Gap.of(row, self._expected(row)).is_resolved(tolerance):
                yield replace(row, status="reduced")
            elif self._gap(row).has_returned(tolerance):
                self._returned.add(row.finding_id)
                yield replace(row, status="new", in_line=False)

    def _is_resolved(self, before: Finding) -> bool:
        """Apply the rule, except to wording that a real rate accounts for and that was never found to exceed it."""
        tests, term, absence = self._tested[before.attribute], before.terms[0], bool(before.absence)
        if not is_resolved(tests.tables(term, before.group), self._expected(before), tests.settings.tolerance, absence):
            return False
        is_exempt = self._gap(before).items and tests.in_line(term, before.group, absence)
        return not is_exempt or self._was_out_of_line(before)

    def _was_out_of_line(self, before: Finding) -> bool:
        """Tell whether a finding exceeded the same expectation last time. Then it stays open until it is resolved."""
        then = before.expected_odds_ratio
        return bool(then and not before.in_line and abs(self._expected(before) / then - 1) <= _SAME_EXPECTATION)

    def _expected(self, row: Finding) -> float:
        return self._tested[row.attribute].expected(row.terms[0], row.group)

    def _gap(self, row: Finding) -> Gap:
        tables = self._tested[row.attribute].tables(row.terms[0], row.group)
        return Gap.in_tables(tables, self._expected(row), bool(row.absence))

    def _recounted(self, before: Finding) -> Finding:
        """Return an earlier row with today's evidence. What was merged into it is judged by itself from now on."""
        evidence = self._tested[before.attribute].evidence(before.terms[0], before.group, bool(before.absence))
        return replace(before, **evidence, merged_groups=[], merged_terms=[], merged_ids=[], merged_into=None)


def _is_promoted(row: Finding, before: Finding) -> bool:
    """Tell whether a known finding is unfolded or in the headline for the first time."""
    if row.merged_into or before.merged_into:
        return False
    unfolded = before.kind in FOLDED_KINDS and row.kind not in FOLDED_KINDS
    return unfolded or (in_headline(row) and not in_headline(before) and not before.verdict)


def _has_lost_items(row: Finding, before: Finding) -> bool:
    """Tell whether clearly fewer of the group's items make the finding than last time, with no rise in its ratio."""
    now, then = Gap.of(row), Gap.of(before, row.expected_odds_ratio)
    is_rarer = now.items * before.group_size <= _EDITED * then.items * row.group_size
    return now.items < then.items and is_rarer and not now.ratio > then.ratio


def _odds_before(row: Finding, before: Finding) -> float:
    """Return the odds ratio from just before the edits or, if there were none, from when the finding was found."""
    if before.first_odds_ratio is None or (before.status != "reduced" and _has_lost_items(row, before)):
        return before.odds_ratio
    return before.first_odds_ratio


def _is_reduced(row: Finding, before: Finding) -> bool:
    """Tell whether the gap is clearly narrower than it was. It then stays reduced until it is as wide again."""
    assert row.first_odds_ratio is not None
    gap, first = Gap.of(row), multiple(row.first_odds_ratio, row.expected_odds_ratio or 1.0, bool(row.absence))
    if before.status == "reduced" and (gap.items <= Gap.of(before).items or gap.ratio < first):
        return not gap.ratio > first
    return _has_lost_items(row, before) or (gap.ratio < first and (gap.low <= 1 or gap.high < first < math.inf))


def with_verdict(row: Finding, history: FindingHistory, factor: float) -> Finding:
    """Return the row with its stored verdict, marked as stronger if its gap has grown by `factor` since then."""
    answer = history.verdicts.get(row.finding_id)
    verdict, note = (answer.verdict, answer.note) if answer else (None, None)
    then = history.counts_when_answered.get(row.finding_id) if verdict else None
    watched = row.status != "resolved" and row.kind not in FOLDED_KINDS and not (row.merged_into or row.in_line)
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
