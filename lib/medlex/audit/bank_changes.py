"""Which of a bank's items are new, edited or removed since its last audit."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace

from medlex.audit.fix.applied_edits import APPLY_JOB
from medlex.audit.item import Item
from medlex.audit.review.tables import APPLIED_EDITS
from medlex.audit.successors import successors
from medlex.audit.summary import PreviousAudit
from medlex.inputs.ingest import Dataset
from medlex.inputs.tables import ITEMS
from medlex.store.ledger import CompleteRun, complete_runs
from medlex.store.warehouse import Warehouse

_COLUMNS = ["id", "content_hash", "text_hash", "text", "options", "answer", "metadata"]


@dataclass(frozen=True)
class BankChanges:
    """How a bank has changed since its last audit. The defaults are those of a first audit."""

    counts: PreviousAudit | None = None
    changed: Set[str] = frozenset()
    """The ids that are new or edited."""
    successors: Mapping[str, str] = field(default_factory=dict)
    """The new id of each item whose id was its content's fingerprint and changed with an edit, by its old id."""
    removed: Set[str] = frozenset()
    """The ids that have gone and have no successor."""


def bank_changes(warehouse: Warehouse, dataset: Dataset, previous: CompleteRun | None) -> BankChanges:
    if not previous:
        return BankChanges()
    then = dataset.snapshot.runs[: dataset.snapshot.runs.index(previous.summary["ingest_run"]) + 1]
    before, now = (
        dict(zip(*snapshot.read(warehouse, ["id", "content_hash"]).to_pydict().values(), strict=True))
        for snapshot in (replace(dataset.snapshot, runs=then), dataset.snapshot)
    )
    changed = {identity for identity, content in now.items() if before.get(identity) != content}
    gone = {identity: content for identity, content in before.items() if identity not in now}
    come = {identity: now[identity] for identity in changed if identity not in before}
    edited, date = len(changed) - len(come), previous.summary["date"]
    counts = PreviousAudit(run=previous.run_id, date=date, added=len(come), edited=edited, retired=len(gone))
    later = _successors(warehouse, dataset.name, gone, come)
    return BankChanges(counts, changed, later, gone.keys() - later.keys())


def _successors(warehouse: Warehouse, name: str, gone: dict[str, str], come: dict[str, str]) -> dict[str, str]:
    """Return the new id of each edited item whose id changed. Two ids that both came from the user never match."""
    versions = gone | come
    unnamed = {identity for identity, content in versions.items() if identity == content}
    if not (gone and come and unnamed):
        return {}
    stored = warehouse.rows(ITEMS, _COLUMNS, name=name, id=list(versions))
    rows = {row["id"]: row for row in stored if versions[row["id"]] == row["content_hash"] and row["text"]}
    old, new = ([Item.from_record(row) for key, row in rows.items() if key in side] for side in (gone, come))
    with_stem: dict[str, list[str]] = {}
    for item in new:
        with_stem.setdefault(rows[item.id]["text_hash"], []).append(item.id)
    runs = [run.run_id for run in complete_runs(warehouse, APPLY_JOB, name)]
    edits = warehouse.load(APPLIED_EDITS, run_id=runs, id=list(gone))
    applied = [(edit.id, later) for edit in edits for later in with_stem.get(edit.text_hash, ())]
    return {one: other for one, other in successors(old, new, applied).items() if unnamed & {one, other}}
