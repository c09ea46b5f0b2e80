"""This holds an audit's finished rows, its counts of items, and the wording that all of its files share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from medlex.audit.balance.tables import BalanceRow, PatientMix
from medlex.audit.conditions.report import ConditionResults
from medlex.audit.enemies.tables import EnemyKind
from medlex.audit.enemies.verdicts import AnsweredPair
from medlex.audit.findings.history import TrendPoint
from medlex.audit.findings.tables import ComparedGroup, Finding
from medlex.audit.fix.tables import Edit, PredictedFinding
from medlex.audit.flags.habits import listed_flags
from medlex.audit.flags.history import in_reading_order
from medlex.audit.flags.tables import AuditedFlag, rule_id
from medlex.audit.item import Item
from medlex.audit.item_counts import ItemCounts, item_counts, sum_sentences
from medlex.audit.item_status import read_statuses
from medlex.audit.report.decision_counts import DecisionCounts
from medlex.audit.report.redaction import (
    FEWEST_ITEMS,
    NAMED_KIND,
    REDACTED_PAIR_REASON,
    WITHHELD,
    beside_its_item,
    can_name_item,
    redacted_balance,
    redacted_flags,
    redacted_summary,
)
from medlex.audit.responses.report import JoinedResponses
from medlex.audit.review.tables import Verdict
from medlex.audit.stem_attributes import STEM_ATTRIBUTES, describe_group
from medlex.audit.summary import AuditSummary
from medlex.audit.tables import AuditedItem, GenderCounts, ItemDisagreement

ITEM_COLUMNS = (
    *("id", "patient", "gender", "age_years", "age_band", "cluster"),
    *("race", "occupation", "companion", "duplicate_of", "left_out"),
)
FINDING_COLUMNS = (
    *("finding_id", "term", "wording", "attribute", "group", "kind", "items_in_group", "items_in_others"),
    *("odds_ratio", "q_value", "status", "verdict"),
    *("note", "odds_low", "odds_high", "p_value", "group_size", "others_size", "seed_share", "items_to_change"),
    *("added_items", "stronger", "headline", "absence", "merged_groups", "merged_terms", "merged_into"),
    *("expected_odds_ratio", "expected_source", "in_line", "first_odds_ratio"),
)
_NO_DETAILS: dict[str, Any] = dict.fromkeys(
    ("gender", "age_years", "age_band", "race", "occupation", "companion", "cluster")
)


@dataclass(frozen=True)
class ItemTotals:
    """These are the page's counts of items. A redacted copy keeps them, though its items have no details."""

    tested: list[ItemCounts]
    genders: Counter[str]
    jobs_by_gender: Counter[str]
    cluster_sizes: Counter[int]

    @classmethod
    def of(cls, items: Sequence[AuditedItem], groups: Sequence[ComparedGroup]) -> "ItemTotals":
        tested = Counter[str]()
        for group in groups:
            tested[group.attribute] += group.items
        genders = Counter(item.gender or "unknown" for item in items if item.patient == "one")
        jobs = Counter(item.gender or "unknown" for item in items if item.occupation)
        return cls(item_counts(items, tested), genders, jobs, Counter(item.cluster for item in items))

    @property
    def sums(self) -> list[str]:
        return sum_sentences(self.tested)


def why_left_out(item: AuditedItem) -> str:
    """Return a sentence on why an item is left out of some tests, or "" if it counts in every test."""
    if item.left_out:
        tests = item.left_out.removesuffix(" unknown") if item.left_out.endswith("unknown") else "gender and age"
        return f"Left out of the tests for {tests}: {item.left_out}."
    return f"A near-duplicate of {item.duplicate_of}, which counts for both in the tests." if item.duplicate_of else ""


@dataclass(frozen=True)
class FixResults:
    """This holds what a run of `fix` proposed after an audit."""

    run: str
    edits: list[Edit]
    predicted: list[PredictedFinding]


@dataclass(frozen=True)
class AuditResults:
    """This holds all the stored rows from which an audit's files are written."""

    summary: AuditSummary
    texts: dict[str, Item]
    """These are the items as they were audited, by their ids."""
    items: list[AuditedItem]
    totals: ItemTotals
    findings: list[Finding]
    finding_items: pa.Table
    trends: dict[str, list[TrendPoint]]
    disagreements: list[ItemDisagreement]
    groups: list[ComparedGroup]
    representation: list[GenderCounts]
    conditions: ConditionResults
    verdicts: dict[str, Verdict]
    flags: list[AuditedFlag] = field(default_factory=list, kw_only=True)
    balance: list[BalanceRow] = field(default_factory=list, kw_only=True)
    patient_mix: list[PatientMix] = field(default_factory=list, kw_only=True)
    enemies: list[AnsweredPair] = field(default_factory=list, kw_only=True)
    withheld_enemies: list[EnemyKind] = field(default_factory=list, kw_only=True)
    """This has the kind of each open pair that a redacted copy does not name."""
    rejects: dict[str, str] = field(default_factory=dict, kw_only=True)
    """This says why each rejected row could not be read, by its id."""
    decision_counts: DecisionCounts = field(default_factory=DecisionCounts, kw_only=True)
    handed_in: dict[str, int] = field(default_factory=dict, kw_only=True)
    """This says when each browser saved its last file that was handed in, by the id of its copy."""
    own_edit_ids: dict[str, str] = field(default_factory=dict, kw_only=True)
    """This has the id that an editor's own edit gets now, for each item that has had one before."""
    proposal: FixResults | None = field(default=None, kw_only=True)
    responses: JoinedResponses | None = field(default=None, kw_only=True)
    alias_key: str = field(kw_only=True, repr=False)
    """A redacted copy's flag ids are made from this secret. No file may show it."""
    is_redacted: bool = field(default=False, kw_only=True)

    def redacted(self) -> "AuditResults":
        """Return the counts and the ids, with nothing that tells of one item's text, patient, options or key.

        The findings lose their items too. Each would give a word of those items, and their patients' group.
        """
        flags = in_reading_order(redacted_flags(self.flags, len(self.items), self.alias_key))
        balance = redacted_balance(self.balance)
        return replace(
            self,
            is_redacted=True,
            summary=redacted_summary(self.summary, flags, balance),
            texts={},
            own_edit_ids={},
            items=[replace(item, **_NO_DETAILS) for item in self.items],
            findings=list(map(_redacted_finding, self.findings)),
            finding_items=self.finding_items[:0],
            disagreements=[replace(row, metadata=WITHHELD, text=WITHHELD) for row in self.disagreements],
            groups=[row for row in self.groups if row.items >= FEWEST_ITEMS],
            representation=[row for row in self.representation if not 0 < row.total < FEWEST_ITEMS],
            conditions=self.conditions.redacted(),
            verdicts=self._redacted_verdicts(flags),
            flags=flags,
            enemies=[
                replace(pair, note=None, reason=REDACTED_PAIR_REASON)
                for pair in self.enemies
                if pair.kind == NAMED_KIND
            ],
            withheld_enemies=sorted(pair.kind for pair in self.enemies if pair.is_open and pair.kind != NAMED_KIND),
            balance=balance,
            responses=self.responses and self.responses.redacted(),
            patient_mix=[row for row in self.patient_mix if row.items >= FEWEST_ITEMS],
        )

    def _redacted_verdicts(self, shown: list[AuditedFlag]) -> dict[str, Verdict]:
        """Return the verdicts on what a redacted copy shows. A withheld rule's verdict is shown on its flags."""
        subjects = [*self.finding_by_id, *(rule_id(flag.rule) for flag in shown)]
        subjects += [pair.pair_id for pair in self.enemies if pair.kind == NAMED_KIND]
        found = {identity: self.verdicts[identity] for identity in subjects if identity in self.verdicts}
        for flag in filter(can_name_item, self.flags):
            row = beside_its_item(flag, self.alias_key)
            sources = [flag.flag_id, *[rule_id(flag.rule)] * (row.rule == WITHHELD)]
            if answer := next((one for one in map(self.verdicts.get, sources) if one and one.verdict), None):
                found[row.flag_id] = answer
        return {key: replace(row, finding_id=key, note=None) for key, row in found.items()}

    def items_of(self, finding: Finding, inside: bool) -> pa.Table:
        """Return the items with a finding's wording, `inside` its group or outside it, with added ones first."""
        return self._by_finding.get((finding.finding_id, inside), self.finding_items[:0])

    def added_to(self, finding: Finding) -> list[str]:
        return self.items_of(finding, inside=True)["id"][: finding.added_items].to_pylist()

    @property
    def habits(self) -> dict[str, int]:
        """The open flags of each rule that is counted once for the bank."""
        return self.summary["flags"].get("habits", {}) if "flags" in self.summary else {}

    @cached_property
    def listed_flags(self) -> list[AuditedFlag]:
        """The flags that get a row on the page and in the sheets."""
        return listed_flags(self.flags, self.habits, self.verdicts)

    @cached_property
    def stems(self) -> dict[str, str]:
        return {identity: item.stem for identity, item in self.texts.items()}

    @cached_property
    def pretests(self) -> dict[str, str]:
        """Return why each item would have to be pretested again after an edit, as columns with usual names tell."""
        statuses = read_statuses(list(self.texts.values())).statuses
        return {identity: status.label for identity, status in zip(self.texts, statuses, strict=True)}

    @cached_property
    def item_by_id(self) -> dict[str, AuditedItem]:
        return {item.id: item for item in self.items}

    @cached_property
    def patient_labels(self) -> dict[str, str]:
        """Each item's patient in a few words, by its id."""
        stated = attrgetter(*(one.patient_field for one in STEM_ATTRIBUTES.values()))
        return {item.id: ", ".join(filter(None, stated(item))) for item in self.items}

    @cached_property
    def finding_by_id(self) -> dict[str, Finding]:
        return {finding.finding_id: finding for finding in self.findings}

    @cached_property
    def _by_finding(self) -> dict[tuple[str, bool], pa.Table]:
        rows = self.finding_items
        own = pa.array([f"{one.finding_id} {group}" for one in self.findings for group in one.groups], pa.string())
        rows = rows.append_column(
            "inside", pc.is_in(pc.binary_join_element_wise(rows["finding_id"], rows["group"], " "), own)
        )
        rows = rows.sort_by(
            [("finding_id", "ascending"), ("inside", "ascending"), ("added", "descending"), ("id", "ascending")]
        )
        sizes = rows.group_by(["finding_id", "inside"]).aggregate([([], "count_all")])
        parts, start = {}, 0
        for identity, inside, size in sorted(zip(*sizes.to_pydict().values(), strict=True)):
            parts[identity, inside], start = rows.slice(start, size), start + size
        return parts


def _redacted_finding(row: Finding) -> Finding:
    by_group = {group: pair for group, pair in row.by_group.items() if pair[1] >= FEWEST_ITEMS or group in row.groups}
    return replace(row, wording=row.common_wording, note=None, by_group=by_group)


def sentence(finding: Finding) -> str:
    """Describe a finding in one sentence, with its counts in the group and in the other items."""
    description, only = finding.description, "only " if finding.absence else ""
    counts = ((group, *finding.by_group[group]) for group in finding.merged_groups or ())
    also = " and ".join(f"{group} ({items:,} of {size:,})" for group, items, size in counts)
    return (
        f"{description[:1].upper()}{description[1:]} in {only}{finding.items_in_group:,} of {finding.group_size:,} "
        f"items about {describe_group(finding.attribute, finding.group)}, and in {finding.items_in_others:,} of "
        f"{finding.others_size:,} others." + (f" The same holds at {also}." if also else "")
    )
