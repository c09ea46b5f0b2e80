"""The stage that tests the wording, and stores the findings with their evidence."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from medlex.audit.attributes import Attribute
from medlex.audit.bank_changes import BankChanges
from medlex.audit.findings.associations import detectable
from medlex.audit.findings.attribute_tests import run_tests
from medlex.audit.findings.blocks import Blocks
from medlex.audit.findings.evidence import items_behind
from medlex.audit.findings.history import Past
from medlex.audit.findings.listing import list_findings, load_tests
from medlex.audit.findings.stored_history import items_before, read_past
from medlex.audit.findings.untested import not_tested
from medlex.audit.study import Study
from medlex.audit.summary import NotTested, PreviousAudit
from medlex.audit.tables import FINDING_ITEMS, FINDINGS, GROUPS, Finding
from medlex.context import Context
from medlex.core.arrays import Ints
from medlex.inputs.ingest import Dataset
from medlex.store.ledger import CompleteRun

_ITEMS_FOR_SPARK = 20_000  # with fewer, Spark's jobs would take longer than the tests
_BLOCKS_A_CORE = 2


@dataclass(frozen=True)
class StoredFindings:
    """`tests` has the number of tests of each attribute."""

    findings: list[Finding]
    tests: dict[str, int]
    not_tested: list[NotTested]
    previous: PreviousAudit | None


def find(
    study: Study,
    compared: list[Attribute],
    clusters: Ints,
    name: str | None,
    previous: CompleteRun | None,
    changes: BankChanges,
    same_clusters: bool,
) -> StoredFindings:
    """`clusters` is items by seeds. `previous` is the last audit of the bank, if it has a `name`."""
    bank, settings, warehouse, progress = study.bank, study.settings, study.context.warehouse, study.context.progress
    blocks, groups = _blocks(study), []
    with progress.step("Testing wording", len(compared)) as advance:
        tested = run_tests(bank, compared, clusters, settings.findings, blocks)
        for done, tests in enumerate(tested.values(), 1):
            groups += detectable(tests.attribute, study.clusters, tests.associations, settings.findings, settings.seed)
            advance(done)
    with progress.step("Listing the findings"):
        past = replace(read_past(warehouse, name, previous), changed=changes.changed) if name else Past()
        touched = {*changes.changed, *changes.successors, *changes.removed}
        before = items_before(warehouse, previous, past, touched) if previous else {}
        earlier_items = {key: {changes.successors.get(one, one) for one in ids} for key, ids in before.items()}
        listed = list_findings(tested, study.wording, past, same_clusters, blocks=blocks)
        listed, evidence = items_behind(listed, bank, compared, changes.changed, earlier_items)
        listed = [
            replace(row, removed_items=len(changes.removed & before.get(row.finding_id, set()))) for row in listed
        ]
        warehouse.append(FINDINGS, listed, run_id=study.run.id)
        warehouse.append(FINDING_ITEMS, evidence, run_id=study.run.id)
        warehouse.append(GROUPS, [replace(row, position=at) for at, row in enumerate(groups, 1)], run_id=study.run.id)
    counts = {attribute: tests.associations.tests for attribute, tests in tested.items()}
    return StoredFindings(listed, counts, not_tested(bank, tested, settings), changes.counts)


@contextmanager
def preparing_tests(context: Context, dataset: Dataset) -> Iterator[None]:
    """The executors would be idle while the driver loads the bank, so during the block they load the tests' code."""
    where = _where(context, dataset)
    if where.on_driver:
        yield
        return
    with where.run_beside("Preparing the executors", load_tests, range(where.partitions), where.partitions) as wait:
        yield
        wait()


def _blocks(study: Study) -> Blocks:
    where = _where(study.context, study.dataset)
    if where.on_driver:
        return Blocks()
    return Blocks(_BLOCKS_A_CORE * where.partitions, partial(where.run_tasks, at_once=where.partitions))


def _where(context: Context, dataset: Dataset) -> Context:
    return context.executors_if(dataset.summary["current"] >= _ITEMS_FOR_SPARK)
