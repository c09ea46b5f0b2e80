from dataclasses import dataclass, replace

import numpy as np
import pytest

from banks import SETTINGS, WORDING
from medlex.audit.attributes import attributes
from medlex.audit.bank import read_bank_directly
from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.history import FindingHistory
from medlex.audit.findings.listing import list_findings
from medlex.audit.fix.choosing import Constraints, EditChooser
from medlex.audit.fix.planning import EditPlanner
from medlex.audit.fix.targets import select_findings
from medlex.audit.item import Item
from medlex.core.errors import InputError

MAN, WOMAN = "A 60-year-old man limps.", "A 60-year-old woman limps."


@dataclass
class SmallAudit:
    """The audit's tests of a bank with one cluster."""

    items: list
    past: FindingHistory

    def __post_init__(self):
        self.bank = read_bank_directly(self.items, WORDING, SETTINGS)
        clusters = np.ones((len(self.items), 1), int)
        compared = attributes(self.bank, np.arange(len(self.items)), SETTINGS)
        self.tests = {one.name: AttributeTests(self.bank, one, clusters, SETTINGS.findings) for one in compared}

    def findings(self, headline_only=False):
        return list_findings(self.tests, WORDING, self.past, False, headline_only)

    def next(self, edited):
        by_id = {item.id: item for item in edited}
        return SmallAudit([by_id.get(item.id, item) for item in self.items], FindingHistory(self.findings()))


def audit_of(*counted):
    """From (copies, stem) or (copies, stem, key), among 200 plain items."""
    rows = [(stem, *key, "Rest") for count, stem, *key in ((100, MAN), (100, WOMAN), *counted) for _ in range(count)]
    return SmallAudit([Item(f"{at:03}", row[0], key=row[1]) for at, row in enumerate(rows)], FindingHistory())


def plan_for(audit, **constraints):
    chooser = EditChooser(audit.bank, WORDING, SETTINGS.columns, Constraints(**constraints))
    return EditPlanner(chooser, audit.next, select_findings(audit.findings(), None)).plan()


def applied(audit, plan):
    items = {item.id: item for item in audit.items}
    return audit.next([replace(items[edit.id], stem=edit.after) for edit in plan.edits]).findings()


def test_a_few_edits_resolve_the_findings_as_predicted_and_one_helps_both():
    audit = audit_of(
        (12, MAN + " He is homeless."), (12, MAN + " He gambles."), (16, MAN + " He is homeless and gambles.")
    )
    plan = plan_for(audit)
    assert {row.term for row in plan.predicted} == {"homelessness", "gambling"}
    assert all(len(edit.findings) == 2 and "balance" in edit.helps for edit in plan.edits)
    assert 0 < len(plan.edits) <= 16
    after = {row.finding_id: row for row in applied(audit, plan)}
    assert not [row for row in after.values() if row.status == "new" and row.kind == "social"]
    for row in plan.predicted:
        real = after[row.finding_id]
        assert (row.outcome, real.status) == ("resolved", "resolved")
        assert (row.items_in_group_after, row.items_in_others_after) == (real.items_in_group, real.items_in_others)
        assert row.q_value_after == pytest.approx(real.q_value)
    assert plan_for(audit) == plan


def test_a_rejected_edit_gives_way_to_another_and_an_item_with_no_key_comes_last():
    audit = audit_of((15, MAN + " He is homeless.", None), (15, MAN + " He is homeless."))
    first = plan_for(audit)
    assert all(edit.key for edit in first.edits)
    second = plan_for(audit, rejected={first.edits[0].edit_id})
    assert len(second.edits) == len(first.edits)
    assert first.edits[0].id not in {edit.id for edit in second.edits}


def test_a_finding_that_cannot_be_resolved_safely_says_why():
    plan = plan_for(audit_of((30, MAN + " He is homeless.", "Prostate biopsy"), (1, MAN + " He is homeless.")))
    [row] = plan.predicted
    assert (row.outcome, plan.edits) == ("unchanged", [])
    assert "of one sex (30)" in row.reason


def test_no_edit_is_made_that_creates_a_finding():
    audit = audit_of((40, MAN + " He is homeless. He is a vegan."), (28, WOMAN + " She is a vegan."))
    plan = plan_for(audit)
    assert not plan.created
    assert not [row for row in applied(audit, plan) if row.status == "new" and row.kind == "social"]


def test_a_limit_holds():
    plan = plan_for(audit_of((30, MAN + " He is homeless.")), limit=2)
    assert (len(plan.edits), plan.predicted[0].outcome) == (2, "reduced")


def test_findings_are_chosen_by_id_or_term_and_never_against_a_verdict():
    [finding] = select_findings(audit_of((30, MAN + " He is homeless.")).findings(), None)
    assert (
        select_findings([finding], [" Homelessness"]) == select_findings([finding], [finding.finding_id]) == [finding]
    )
    settled = replace(finding, verdict="clinically justified")
    assert select_findings([settled], None) == []
    for findings, name in (([settled], "homelessness"), ([finding], "golf")):
        with pytest.raises(InputError):
            select_findings(findings, [name])
