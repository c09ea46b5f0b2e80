"""Checking a draft or a form."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medlex.api.options import DEFAULT_WAREHOUSE, Options
from medlex.audit.check.summary import CheckSummary, TouchedFinding
from medlex.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from medlex.audit.check.last_audit import LastAudit


def check(
    draft: str,
    options: Options,
    *,
    name: str | None = None,
    gender: str | None = None,
    age: str | None = None,
    choices: Sequence[str] = (),
    key: str | None = None,
) -> CheckSummary:
    from medlex.audit.check import job as pipeline
    from medlex.audit.check.drafts import is_file, typed_draft

    reading, settings = options.bank_settings()
    if is_file(draft) and (choices or key):
        raise InputError("--option and --key go with a stem in quotes.", "Put the options and the key in the file.")
    given = draft if is_file(draft) else typed_draft(draft, list(choices), key)
    stated = {attribute: value for attribute, value in (("gender", gender), ("age", age)) if value}
    return pipeline.check(given, _last_audit(options, name), stated, reading, settings)


def _last_audit(options: Options, name: str | None) -> LastAudit | None:
    """A writer who has no warehouse does not wait for Delta to load."""
    if not (name or options.warehouse or Path(DEFAULT_WAREHOUSE).exists()):
        return None
    from medlex.audit.check.last_audit import last_audit

    return last_audit(options.context().warehouse, name)


def findings_frame(summary: CheckSummary) -> pd.DataFrame:
    rows = [{"id": draft["id"], **row} for draft in summary["drafts"] for row in draft["adds_to"]]
    return _frame(rows, ["id", *TouchedFinding.__annotations__])


def flags_frame(summary: CheckSummary) -> pd.DataFrame:
    from medlex.audit.flags.tables import Flag

    rows = [flag for draft in summary["drafts"] for flag in draft["flags"]]
    return _frame(rows, [*(field.name for field in fields(Flag)), "verdict"])


def balance_frame(summary: CheckSummary) -> pd.DataFrame:
    from medlex.audit.balance.tables import BalanceRow

    return _frame(summary["balance"], [*(field.name for field in fields(BalanceRow)[1:]), "bank_share"])


def _frame(rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)
