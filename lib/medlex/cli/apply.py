"""Writing accepted edits into a copy of the bank's file."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from medlex.api import apply as api
from medlex.audit.review.summary import ApplySummary, EditsInBank
from medlex.cli import options as flags
from medlex.cli.review import Overwrite, Reviewer, difference_lines
from medlex.cli.terminal import Lines, finish

app = typer.Typer()


@app.command(epilog="Example: medlex apply fixes/edits.xlsx bank.xlsx --name bank --out fixed.xlsx")
def apply(
    edits: Annotated[Path, Argument(help="edits.xlsx or edits.csv, filled in, or the decisions that the page saved.")],
    bank: Annotated[Path, Argument(help="The bank's own file. It is read as the last audit read it, and not changed.")],
    out: Annotated[Path, Option(metavar="FILE", help="The copy to write, in the same format.")],
    name: Annotated[str | None, Option(help="The bank. Default: the one that the edits were proposed for.")] = None,
    take_all: Annotated[bool, Option("--all", help="Take every row that is not rejected.")] = False,
    reviewer: Reviewer = None,
    overwrite: Overwrite = False,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Write a copy of the bank's file with the edits that were accepted, and store the decisions."""
    options = flags.options(warehouse, config)
    summary = api.apply(edits, bank, out, options, name=name, take_all=take_all, reviewer=reviewer, overwrite=overwrite)
    finish(summary, _lines_with_next_step, json)


def apply_lines(summary: ApplySummary) -> Lines:
    yield (
        f"Edits applied: {len(summary['applied']):,} of {summary['edits']:,}. Rejected: {summary['rejected']:,}. "
        f"Undecided: {summary['undecided']:,}. Skipped: {len(summary['skipped']):,}."
    )
    yield from (f"  Item {one['id']} {one['reason']}." for one in summary["skipped"])
    if any("waits" in one["reason"] for one in summary["skipped"]):
        yield "To settle an edit that waits, hand in a changed decision, or add --overwrite to take this file's."
    if elsewhere := summary["accepted_elsewhere"]:
        yield f"Of the undecided, {elsewhere:,} were accepted in another copy. Apply that copy to the new file."


def edits_in_bank_lines(edits: EditsInBank) -> Lines:
    """For the summary of the audit that follows."""
    if edits["in_bank"] or edits["not_in_bank"]:
        missing = f" Not found in this export: {edits['not_in_bank']:,}." if edits["not_in_bank"] else ""
        yield f"Edits applied since the last audit that are in the bank: {edits['in_bank']:,}.{missing}"
    yield f"Findings that applied edits resolved: {len(edits['resolved']):,}."
    for one in edits["resolved"]:
        by = f", accepted by {', '.join(one['accepted_by'])}" if one["accepted_by"] else ""
        yield f"  {one['term']} ({one['group']}): {one['edits']:,} edit{'s' * (one['edits'] > 1)}{by}"


def _lines_with_next_step(summary: ApplySummary) -> Lines:
    yield from apply_lines(summary)
    if "review" in summary:
        yield from difference_lines(summary["review"])
    if summary["applied"]:
        command = shlex.join(["medlex", "audit", *summary["files"], "--name", summary["name"], "--out", "DIR"])
        yield f"To see what they resolve: {command}"
    elif summary["undecided"]:
        yield "The copy is the same as the bank. Choose accept under `decision` and save, or add --all."
