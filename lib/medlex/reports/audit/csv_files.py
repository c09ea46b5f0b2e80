"""The CSV files of an audit."""

from dataclasses import fields
from pathlib import Path

from medlex.reports.audit.results import FINDING_COLUMNS, ITEM_COLUMNS, AuditResults
from medlex.reports.sheets import write_csv
from medlex.storage.tables.balance import BalanceRow, PatientMix
from medlex.storage.tables.flags import AuditedFlag

FLAG_COLUMNS = tuple(field.name for field in fields(AuditedFlag))
BALANCE_COLUMNS = tuple(field.name for field in fields(BalanceRow) if field.name != "position")
MIX_COLUMNS = tuple(field.name for field in fields(PatientMix))


def write_sheets(out: Path, results: AuditResults) -> list[Path]:
    return [
        write_csv(out / "items.csv", ITEM_COLUMNS, map(vars, results.items)),
        write_csv(out / "findings.csv", FINDING_COLUMNS, map(vars, results.findings)),
        *_write_flag_files(out, results),
    ]


def _write_flag_files(out: Path, results: AuditResults) -> list[Path]:
    """An audit by an earlier release has none."""
    if "flags" not in results.summary:
        return []
    balance = (vars(row) | {"flagged": str(row.flagged).lower()} for row in results.balance)
    mix = (vars(row) | {"unbalanced": str(row.unbalanced).lower()} for row in results.patient_mix)
    return [
        write_csv(out / "flags.csv", FLAG_COLUMNS, map(vars, results.flags)),
        write_csv(out / "balance.csv", BALANCE_COLUMNS, balance),
        *([write_csv(out / "patient_mix.csv", MIX_COLUMNS, mix)] if results.patient_mix else []),
    ]
