"""What a named bank's earlier audits and reviews mean for its next list of findings."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from medlex.audit.findings.labels import in_headline
from medlex.audit.review.tables import Verdict
from medlex.audit.tables import Finding


@dataclass(frozen=True)
class WordingCounts:
    """How many items have a finding's wording, in its group and outside it, and the sizes of both sides."""

    items_in_group: int
    group_size: int
    items_in_others: int
    others_size: int

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(finding.items_in_group, finding.group_size, finding.items_in_others, finding.others_size)

    def lacking(self) -> Self:
        """Return the counts of the items that lack the wording."""
        in_group, in_others = self.group_size - self.items_in_group, self.others_size - self.items_in_others
        return replace(self, items_in_group=in_group, items_in_others=in_others)

    @property
    def share_in_group(self) -> float:
        return self.items_in_group / max(self.group_size, 1)

    @property
    def share_in_others(self) -> float:
        return self.items_in_others / max(self.others_size, 1)


@dataclass(frozen=True)
class Past:
    """What earlier audits and reviews of a bank left behind. The defaults are those of a first audit."""

    findings: Sequence[Finding] = ()
    """The findings of the last audit."""
    verdicts: Mapping[str, Verdict] = field(default_factory=dict)
    counts_when_answered: Mapping[str, WordingCounts] = field(default_factory=dict)
    tested: Set[str] = frozenset()
    """The attributes that the last audit could test."""
    changed: Set[str] = frozenset()
    """The ids of the items that are new or edited since the last audit."""

    @cached_property
    def open(self) -> dict[str, Finding]:
        """The last audit's unresolved findings, by id."""
        return {row.finding_id: row for row in self.findings if row.status != "resolved"}

    @cached_property
    def watched(self) -> set[str]:
        """The ids of the findings that are in the headline or have a verdict or a note."""
        return {row.finding_id for row in self.open.values() if in_headline(row)} | self.answered

    @cached_property
    def answered(self) -> set[str]:
        """The ids of the findings that have a verdict or a note."""
        return {identity for identity, answer in self.verdicts.items() if answer.verdict or answer.note}


@dataclass(frozen=True)
class TrendPoint:
    """A finding's counts in one audit."""

    date: str
    counts: WordingCounts
