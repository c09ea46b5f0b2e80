"""What a named bank's earlier audits and reviews mean for the next list of findings."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property

from medlex.audit.findings.counts import WordingCounts
from medlex.audit.findings.labels import in_headline
from medlex.storage.tables.audit import Finding
from medlex.storage.tables.verdicts import Verdict


@dataclass(frozen=True)
class Past:
    findings: Sequence[Finding] = ()
    """Those of the last audit."""
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    counts_when_answered: Mapping[str, WordingCounts] = field(default_factory=dict)
    tested: Set[str] = frozenset()
    """The attributes that the last audit could test."""
    changed: Set[str] = frozenset()
    """The ids of the items that are new or edited since."""

    @cached_property
    def open(self) -> dict[str, Finding]:
        return {row.finding_id: row for row in self.findings if row.status != "resolved"}

    @cached_property
    def watched(self) -> set[str]:
        """The ids that are in the headline or have an answer."""
        return {row.finding_id for row in self.open.values() if in_headline(row)} | self.answered

    @cached_property
    def answered(self) -> set[str]:
        """The ids that have a verdict or a note."""
        return {identity for identity, answer in self.verdicts.items() if answer.verdict or answer.note}
