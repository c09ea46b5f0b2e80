"""The stage that tests the wording, and stores the findings with their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from medlex.audit.attributes import Attribute
from medlex.audit.audit_run import ClusteredRun
from medlex.audit.bank_changes import BankChanges
from medlex.audit.findings.associations import detectable
from medlex.audit.findings.attribute_tests import run_tests
from medlex.audit.findings.expectations import Expectations
from medlex.audit.findings.finding_items import items_behind
from medlex.audit.findings.history import FindingHistory, items_before, read_history
from medlex.audit.findings.listing import list_findings
from medlex.audit.findings.rates import Rate
from medlex.audit.findings.tables import FINDING_ITEMS, FINDINGS, GROUPS, Finding
from medlex.audit.findings.untested import not_tested
from medlex.audit.summary import NotTested, PreviousAudit
from medlex.core.arrays import Ints

_SECONDS_AN_ITEM, _SECONDS_A_FINDING = 0.00025, 0.0002


@dataclass(frozen=True)
class StoredFindings:
    """The findings of a run, and what the summary says about them. `tests` counts each attribute's tests."""

    findings: list[Finding]
    tests: dict[str, int]
    not_tested: list[NotTested]
    previous: PreviousAudit | None


def store_findings(
    audit: ClusteredRun, compared: list[Attribute], clusters: Ints, changes: BankChanges, rates: Sequence[Rate]
) -> StoredFindings:
    """Test the wording, and store the findings. `clusters` has a row for each item and a column for each seed."""
    name, previous, same_clusters = audit.name, audit.previous, audit.is_carried_over("clusters")
    bank, settings, warehouse, progress = audit.bank, audit.settings, audit.context.warehouse, audit.context.progress
    executor, groups = audit.context.executor(len(bank.ids) * _SECONDS_AN_ITEM, thread_safe=True), []
    with progress.step("Testing wording", len(compared)) as advance:
        tested = run_tests(bank, compared, clusters, settings.findings, executor, Expectations(audit.wording, rates))
        for done, tests in enumerate(tested.values(), 1):
            groups += detectable(tests.attribute, audit.clusters, tests.associations, settings.findings, settings.seed)
            advance(done)
    with progress.step("Listing the findings"):
        past = replace(read_history(warehouse, name, previous), changed=changes.changed) if name else FindingHistory()
        touched = {*changes.changed, *changes.successors, *changes.removed}
        before = items_before(warehouse, previous, past, touched) if previous else {}
        earlier_items = {key: {changes.successors.get(one, one) for one in ids} for key, ids in before.items()}
        aside = audit.context.executor(len(past.findings) * _SECONDS_A_FINDING)
        listed = list_findings(tested, audit.wording, past, same_clusters, executor=executor, aside=aside)
        listed, evidence = items_behind(listed, bank, compared, changes.changed, earlier_items)
        listed = [
            replace(row, removed_items=len(changes.removed & before.get(row.finding_id, set()))) for row in listed
        ]
        warehouse.append(FINDINGS, listed, run_id=audit.run.id)
        warehouse.append(FINDING_ITEMS, evidence, run_id=audit.run.id)
        warehouse.append(GROUPS, [replace(row, position=at) for at, row in enumerate(groups, 1)], run_id=audit.run.id)
    counts = {attribute: tests.associations.tests for attribute, tests in tested.items()}
    return StoredFindings(listed, counts, not_tested(bank, tested, settings), changes.counts)
