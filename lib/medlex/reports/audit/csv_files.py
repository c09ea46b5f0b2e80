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
    """A file that this audit has no rows for is written only to empty the one that an earlier audit left there."""
    balance = (vars(row) | {"flagged": str(row.flagged).lower()} for row in results.balance)
    mix = (vars(row) | {"unbalanced": str(row.unbalanced).lower()} for row in results.patient_mix)
    has_flags = "flags" in results.summary  # an audit by the first release has neither flags nor balance
    sheets = (
        ("items.csv", ITEM_COLUMNS, map(vars, results.items), True),
        ("findings.csv", FINDING_COLUMNS, map(vars, results.findings), True),
        ("flags.csv", FLAG_COLUMNS, map(vars, results.flags), has_flags),
        ("balance.csv", BALANCE_COLUMNS, balance, has_flags),
        ("patient_mix.csv", MIX_COLUMNS, mix, bool(results.patient_mix)),
    )
    return [
        write_csv(out / name, columns, rows)
        for name, columns, rows, wanted in sheets
        if wanted or (out / name).exists()
    ]
