"""This plans a bank's edits. They are chosen by an approximation, and then corrected with the audit's own test."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.sections import in_headline
from medlex.audit.findings.tables import Finding
from medlex.audit.fix.choosing import ChosenEdit, EditChooser, ItemState, possible_changes
from medlex.audit.fix.tables import Edit, Outcome, PredictedFinding
from medlex.audit.item import Item
from medlex.audit.stem_attributes import describe_group

_ROUNDS = 5
# Edits that close less of a finding's gap than this are not worth an editor's time, unless it was asked for by name.
_WORTHWHILE = 0.5
_CREATES = "an edit that would create another finding"


class RetestedBank(Protocol):
    @property
    def tests(self) -> Mapping[str, AttributeTests]: ...

    def findings(self, headline_only: bool = False) -> list[Finding]: ...


@dataclass(frozen=True)
class EditPlan:
    """A plan holds the edits and their predicted effect. `created` has the findings that they would still cause."""

    edits: list[Edit]
    predicted: list[PredictedFinding]
    created: list[Finding]


class EditPlanner:
    """The planner chooses edits in rounds, and tests the edited bank after each round.

    `retest` tests the bank with some of its items replaced. `named` are the ids of findings asked for by name.
    """

    def __init__(
        self,
        chooser: EditChooser,
        retest: Callable[[Sequence[Item]], RetestedBank],
        targets: Sequence[Finding],
        named: Set[str] = frozenset(),
    ) -> None:
        self._chooser, self._retest, self._targets, self._named = chooser, retest, targets, named
        self._known = {one.finding_id: one for one in targets}
        self._given_up: dict[str, str] = {}

    def plan(self) -> EditPlan:
        first = tested = self._retest([])
        pending = [one for one in self._targets if possible_changes(one)]
        checked: dict[int, ChosenEdit] = {}
        created: list[Finding] = []
        anyway = cache(lambda: {one.finding_id for one in first.findings(headline_only=True) if in_headline(one)})
        for attempt in range(_ROUNDS):
            if pending and attempt < _ROUNDS - 2:
                self._choose(pending, tested, is_first=not attempt)
            if self._chooser.chosen == checked:
                break
            checked = dict(self._chooser.chosen)
            tested = self._retest([edit.proposal.edited for edit in checked.values()])
            new = (one for one in tested.findings(headline_only=True) if one.status == "new" and in_headline(one))
            created = [one for one in new if one.finding_id not in anyway()]
            pending = [one for one in self._known.values() if self._needs_edits(one, tested)]
            if attempt < _ROUNDS - 1:
                pending += self._undo_created(created)
        return EditPlan(self._edits(), self._predictions(first, tested), created)

    def _choose(self, findings: Sequence[Finding], tested: RetestedBank, is_first: bool) -> None:
        still_open = self._chooser.choose(findings, tested.tests)
        for finding in findings:
            is_wanted = finding.finding_id in self._named or self._chooser.is_full
            if is_first and still_open[finding.finding_id] > _WORTHWHILE and not is_wanted:
                self._give_up(finding, self._why_not(finding, tested, "Too few of its items can be edited safely."))

    def _give_up(self, finding: Finding, reason: str) -> None:
        """Stop pursuing a finding, and withdraw the edits that help nothing else."""
        self._given_up[finding.finding_id] = reason
        for row, edit in list(self._chooser.chosen.items()):
            if not edit.rules and edit.shifts.keys() <= self._given_up.keys():
                self._chooser.withdraw(row)

    def _needs_edits(self, finding: Finding, tested: RetestedBank) -> bool:
        is_pursued = bool(possible_changes(finding)) and finding.finding_id not in self._given_up
        return is_pursued and not _is_resolved(finding, tested)

    def _undo_created(self, created: Sequence[Finding]) -> list[Finding]:
        """Withdraw edits that create these findings. Return those that edits only uncover, to be resolved too."""
        uncovered, chooser = [], self._chooser
        states = cache(lambda row: (chooser.state(row), chooser.state(row, chooser.chosen[row].proposal)))
        for finding in created:
            parent = next((one for one in self._targets if finding.finding_id in (one.merged_ids or ())), None)
            causes = [] if parent else [row for row in chooser.chosen if _adds_to(finding, *states(row))]
            if causes:
                # The least useful edits are withdrawn first, and half of them is usually more than enough.
                causes.sort(
                    key=lambda row: (
                        bool(self._chooser.chosen[row].rules),
                        sum(self._chooser.chosen[row].shifts.values()),
                    )
                )
                for row in causes[: max(1, len(causes) // 2)]:
                    self._chooser.withdraw(row, _CREATES)
            elif finding.finding_id not in self._known and possible_changes(finding):
                self._known[finding.finding_id] = finding
                uncovered.append(finding)
            elif parent:
                self._give_up(parent, f"Resolving it would leave '{finding.term}', now part of it, as a new finding.")
        return uncovered

    def _why_not(self, finding: Finding, tested: RetestedBank, opening: str) -> str:
        if finding.absence:
            return "The group lacks the wording, and only an editor can write it into an item."
        if not possible_changes(finding):
            return f"No safe edit changes an item's {finding.attribute}, and the wording is no job, drink or sport."
        if self._chooser.is_full:
            return "The limit on edits was reached."
        reasons = self._chooser.refusals(finding, tested.tests).most_common(3)
        listed = "; ".join(f"{reason} ({items})" for reason, items in reasons)
        return f"{opening} The items that were left have, most often: {listed}." if listed else opening

    def _edits(self) -> list[Edit]:
        """Return the edits in the order of their findings, then rewordings. Items with no key come last."""
        rank = {identity: place for place, identity in enumerate(self._known)}

        def place(edit: ChosenEdit) -> tuple[bool, int, str]:
            return (
                not edit.proposal.item.key,
                min(map(rank.__getitem__, edit.shifts), default=len(rank)),
                edit.proposal.item.id,
            )

        return [
            self._row(position, edit)
            for position, edit in enumerate(sorted(self._chooser.chosen.values(), key=place), 1)
        ]

    def _row(self, position: int, edit: ChosenEdit) -> Edit:
        proposal, item = edit.proposal, edit.proposal.item
        findings = [self._known[identity] for identity in edit.shifts]
        helps = [f"{one.term} in {describe_group(one.attribute, one.group)}" for one in findings]
        helps += [f"the flag {rule}" for rule in edit.rules] + ([edit.balance] if edit.balance else [])
        return Edit(
            position=position,
            edit_id=proposal.edit_id,
            id=item.id,
            action=proposal.action,
            before=item.stem,
            options=dict(item.options),
            key=item.key,
            changes=proposal.changes,
            findings=list(edit.shifts),
            rules=list(edit.rules),
            helps="; ".join(helps),
            why_safe=proposal.why_safe,
            caution=proposal.caution,
            metadata=dict(item.metadata),
            metadata_changes=dict(proposal.metadata_changes),
        )

    def _predictions(self, first: RetestedBank, last: RetestedBank) -> list[PredictedFinding]:
        edits = Counter(identity for edit in self._chooser.chosen.values() for identity in edit.shifts)
        rows = []
        for position, finding in enumerate(self._targets, 1):
            after = last.tests[finding.attribute].evidence(finding.terms[0], finding.group, bool(finding.absence))
            outcome: Outcome = "reduced" if edits[finding.finding_id] else "unchanged"
            reason = self._given_up.get(finding.finding_id)
            if _is_resolved(finding, last):
                outcome, reason = "resolved", None
            elif not reason:
                reason = self._why_not(finding, first, "The safe edits are not enough.")
            rows.append(
                PredictedFinding(
                    position=position,
                    finding_id=finding.finding_id,
                    term=finding.term,
                    attribute=finding.attribute,
                    group=finding.group,
                    edits=edits[finding.finding_id],
                    items_in_group=finding.items_in_group,
                    items_in_others=finding.items_in_others,
                    q_value=finding.q_value,
                    items_in_group_after=after["items_in_group"],
                    items_in_others_after=after["items_in_others"],
                    q_value_after=after["q_value"],
                    outcome=outcome,
                    reason=reason,
                )
            )
        return rows


def _is_resolved(finding: Finding, tested: RetestedBank) -> bool:
    test = tested.tests[finding.attribute]
    return test.q_value(finding.terms[0], finding.group) > test.leave_q


def _adds_to(finding: Finding, unedited: ItemState, edited: ItemState) -> bool:
    """Say whether an edit strengthens a finding, as by giving the group its term or taking it from the others."""
    before, after = (
        (finding.terms[0] in state.terms) * (1 if state.groups.get(finding.attribute) == finding.group else -1)
        for state in (unedited, edited)
    )
    return after < before if finding.absence else after > before
