"""The options and the lines for flags and balance, which `audit` and `check` share."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Exit, Option

from medlex.audit.summary import AuditSummary
from medlex.cli.terminal import Lines, table

C = TypeVar("C", bound=str)

Style = Annotated[
    Path | None, Option(metavar="FILE.toml", help="A house style: rules to switch off, severities and further terms.")
]
Targets = Annotated[Path | None, Option(metavar="FILE", help="Shares that balance expects: attribute, group, share.")]

_MIX_COLUMNS = ("items", "female", "male", "under_18", "from_65", "race_stated", "errors", "warnings", "notes")


def exit_if_met(conditions: Sequence[C] | None, counts: Mapping[C, int]) -> None:
    for condition in conditions or []:
        if count := counts[condition]:
            what = {"flag": "Open errors and warnings", "balance": "Gaps"}.get(condition, "Such findings")
            print(f"medlex: --fail-on {condition} is met. {what}: {count:,}.", file=sys.stderr)
            raise Exit(3)


def severity_counts(counts: Mapping[str, Any]) -> str:
    found = [(counts[severity], severity) for severity in ("error", "warning", "note") if counts[severity]]
    return ", ".join(f"{count:,} {severity}{'s' * (count > 1)}" for count, severity in found) or "none"


def gap_lines(largest: Sequence[str], gaps: int) -> Lines:
    if not gaps:
        yield "Balance: no gap is both large and significant."
        return
    ending = "." if not largest else ", among them:" if gaps > len(largest) else ":"
    yield f"Balance: {gaps:,} large gap{'s' * (gaps > 1)}{ending}"
    yield from (f"  {sentence}" for sentence in largest)


def flag_and_balance_lines(summary: AuditSummary) -> Lines:
    if "flags" not in summary or "balance" not in summary:  # an audit by an earlier release
        return
    flags, balance = summary["flags"], summary["balance"]
    yield (
        f"Open flags: {severity_counts(flags)}. Items with an error or a warning: {flags['items']:,}."
        + (f" New: {flags['new']:,}. Resolved: {flags['resolved']:,}." if summary["previous"] else "")
        + (f" Gone with removed items: {flags['removed']:,}." if flags.get("removed") else "")
    )
    yield from gap_lines(balance["largest"], balance["gaps"])
    for attribute in dict.fromkeys(row["attribute"] for row in balance["patient_mix"]):
        rows = [row for row in balance["patient_mix"] if row["attribute"] == attribute]
        cells = [
            [row["group"][:30], *(f"{row[name]:,}" for name in _MIX_COLUMNS), "uneven" * row["unbalanced"]]
            for row in rows
        ]
        yield from map(str.rstrip, table([[attribute, *_MIX_COLUMNS, ""], *cells]))
        if sum(row["items"] for row in rows) < summary["items"]:
            yield "  patient_mix.csv has the rest."
