"""The stage that tests the wording, and stores the findings with their evidence."""

from dataclasses import dataclass, replace
from functools import partial

from medlex.audit.attributes import Attribute
from medlex.audit.findings.associations import detectable
from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.blocks import Blocks
from medlex.audit.findings.evidence import items_behind
from medlex.audit.findings.listing import list_findings
from medlex.audit.findings.past import Past
from medlex.audit.findings.untested import not_tested
from medlex.audit.summary import NotTested, PreviousAudit
from medlex.core.arrays import Ints
from medlex.pipelines.audit.history import changed_items, items_before, read_past
from medlex.pipelines.audit.study import Study
from medlex.storage.ledger import CompleteRun
from medlex.storage.tables.audit import FINDING_ITEMS, FINDINGS, GROUPS, Finding

# With fewer mentions than this, which is about 20,000 vignettes, Spark's jobs would take longer than the tests.
_MENTIONS_FOR_SPARK = 2_000_000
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
    same_clusters: bool,
) -> StoredFindings:
    """`clusters` is items by seeds. `previous` is the last audit of the bank, if it has a `name`."""
    bank, settings, warehouse, progress = study.bank, study.settings, study.context.warehouse, study.context.progress
    blocks = _blocks(study)
    tested = {one.name: AttributeTests(bank, one, clusters, settings.findings, blocks) for one in compared}
    groups = []
    with progress.step("Testing wording", len(compared)) as advance:
        for done, tests in enumerate(tested.values(), 1):
            groups += detectable(tests.attribute, study.clusters, tests.associations, settings.findings, settings.seed)
            advance(done)
    with progress.step("Listing the findings"):
        changed, since = changed_items(warehouse, study.dataset, previous) if previous else (set(), None)
        past = replace(read_past(warehouse, name, previous), changed=changed) if name else Past()
        earlier_items = items_before(warehouse, previous, past) if previous else {}
        listed = list_findings(tested, study.wording, past, same_clusters)
        listed, evidence = items_behind(listed, bank, compared, changed, earlier_items)
        warehouse.append(FINDINGS, listed, run_id=study.run.id)
        warehouse.append(FINDING_ITEMS, evidence, run_id=study.run.id)
        warehouse.append(GROUPS, [replace(row, position=at) for at, row in enumerate(groups, 1)], run_id=study.run.id)
    counts = {attribute: tests.associations.tests for attribute, tests in tested.items()}
    return StoredFindings(listed, counts, not_tested(bank, tested, settings), since)


def _blocks(study: Study) -> Blocks:
    if len(study.bank.mentions.item) < _MENTIONS_FOR_SPARK:
        return Blocks()
    context = study.context
    return Blocks(_BLOCKS_A_CORE * context.partitions, partial(context.run_tasks, at_once=context.partitions))
