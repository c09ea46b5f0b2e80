"""Storing the verdicts that an editor typed into the workbook. No JVM."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from medlex.core.errors import InputError
from medlex.storage.ledger import Run, complete_runs, require_name
from medlex.storage.schema import Row
from medlex.storage.tables.audit import FINDINGS, VERDICTS
from medlex.storage.warehouse import Warehouse

_BLANK = {"verdict": None, "note": None}


def current_verdicts(warehouse: Warehouse, name: str) -> dict[str, Row]:
    """The last stored row of each finding."""
    order = {run["run_id"]: run["sequence"] for run in complete_runs(warehouse, "review", name)}
    rows = warehouse.rows(VERDICTS, name=name, run_id=list(order))
    return {row["finding_id"]: row for row in sorted(rows, key=lambda row: order[row["run_id"]])}


def review(warehouse: Warehouse, file: Path, name: str | None) -> dict[str, Any]:
    """Store what the editor changed. A row left as it was issued changes nothing, so an old copy undoes nothing."""
    from medlex.audit.returned import read_returned

    require_name(name)
    returned = read_returned(file)
    if name and returned.name and name != returned.name:
        raise InputError(f"{file} belongs to the bank '{returned.name}', not '{name}'.", "Leave out --name.")
    if not (name := name or returned.name):
        raise InputError(
            f"{file} came from an audit with no name, and verdicts are kept by the bank's name.",
            "Give --name here, and the same --name to later audits.",
        )
    audits = {run["run_id"]: run for run in complete_runs(warehouse, "audit")}
    if returned.name and not any(run["name"] == name for run in audits.values()):
        raise InputError(
            f"The warehouse {warehouse.location} has no audit of '{name}'.",
            "Give --warehouse the folder that the audit used.",
        )
    columns = ["finding_id", "verdict", "note"]
    issued = {row["finding_id"]: row for row in warehouse.rows(FINDINGS, columns, run_id=returned.run or "")}
    redacted = returned.run in audits and audits[returned.run]["config"]["audit"]["redact"]
    current, changes = current_verdicts(warehouse, name), []
    for identity, typed in returned.answers.items():
        stored = current.get(identity, _BLANK)
        # Once this very workbook has been taken in, the editor's starting point is what was stored from it.
        start = stored if stored.get("audit_run", "") == returned.run else issued.get(identity, _BLANK)
        changed = {key: value for key, value in typed.items() if value != start[key]}
        if redacted and not typed.get("note"):
            changed.pop("note", None)  # a redacted workbook was issued without its notes
        answer = {key: changed.get(key, stored[key]) for key in _BLANK}
        if any(answer[key] != stored[key] for key in _BLANK):
            changes.append({"finding_id": identity, **answer})
    run = Run(warehouse, "review", name, {"file": str(file), "audit_run": returned.run})
    warehouse.append(VERDICTS, changes, name=name, run_id=run.id, audit_run=returned.run, at=datetime.now(UTC))
    standing = sum(bool(row["verdict"]) for row in (current | {row["finding_id"]: row for row in changes}).values())
    return run.complete({"name": name, "rows": len(returned.answers), "stored": len(changes), "verdicts": standing})
