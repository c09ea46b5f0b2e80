"""This finds which of the edits that `apply` wrote have reached the bank, and which findings they resolved."""

from collections.abc import Collection, Sequence

from medlex.audit.review.summary import EditsInBank, ResolvedByEdits
from medlex.audit.review.tables import APPLIED_EDITS
from medlex.audit.tables import Finding
from medlex.store.ledger import CompleteRun, complete_runs
from medlex.store.warehouse import Warehouse

APPLY_JOB = "apply"


def edits_in_bank(
    warehouse: Warehouse, previous: CompleteRun | None, stem_hashes: Collection[str], findings: Sequence[Finding]
) -> EditsInBank | None:
    """Return what became of the applied edits, or None if there is nothing to tell.

    An edit is recognised by its new stem, since a bank may have no ids.
    """
    runs = complete_runs(warehouse, APPLY_JOB, previous.name) if previous else []
    if not previous or not runs:
        return None
    since = [run.run_id for run in runs if run.sequence > previous.sequence]
    recent = {edit.edit_id: edit for edit in warehouse.load(APPLIED_EDITS, run_id=since)}.values()
    applied = {edit.edit_id: edit for edit in warehouse.load(APPLIED_EDITS, run_id=[run.run_id for run in runs])}
    present, resolved = set(stem_hashes), list[ResolvedByEdits]()
    made = [edit for edit in applied.values() if edit.text_hash in present]
    for finding in findings:
        if finding.status == "resolved" and (helped := [edit for edit in made if finding.finding_id in edit.findings]):
            resolved.append(
                {
                    "finding_id": finding.finding_id,
                    "term": finding.term,
                    "group": finding.group,
                    "edits": len(helped),
                    "accepted_by": sorted({edit.accepted_by for edit in helped if edit.accepted_by}),
                }
            )
    arrived = sum(edit.text_hash in present for edit in recent)
    return (
        {"in_bank": arrived, "not_in_bank": len(recent) - arrived, "resolved": resolved} if recent or resolved else None
    )
