"""Storing editors' answers, and listing them."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from medlex.api import review as api
from medlex.audit.review.summary import AnswerDifference, ReviewSummary, VerdictList
from medlex.cli import options as flags
from medlex.cli.terminal import Lines, finish

app = typer.Typer()
Reviewer = Annotated[
    str | None, Option(help="Who gave these answers. Default: the name in the file, or else your login.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="In a conflict, take this file's answer over the stored one.")]
_OUTDATED_SHOWN = 5


@app.command(epilog="Example: medlex review audit/review.xlsx")
def review(
    file: Annotated[Path, Argument(help="The workbook, filled in, or the decisions file that the report saved.")],
    name: Annotated[str | None, Option(help="The bank. Needed only if the audit had no --name.")] = None,
    reviewer: Reviewer = None,
    overwrite: Overwrite = False,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Store verdicts on findings and flags, and decisions on edits, for later runs to show."""
    summary = api.review(file, flags.options(warehouse, config), name=name, reviewer=reviewer, overwrite=overwrite)
    finish(summary, review_lines, json)


@app.command(epilog="Example: medlex verdicts --name bank")
def verdicts(
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="Only these findings, flags or edits, or rule:NAME.")
    ] = None,
    name: Annotated[str | None, Option(help="The bank. Default: the one audited or reviewed last.")] = None,
    current: Annotated[bool, Option("--current", help="Only the answers that hold now.")] = False,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """List the history of a bank's verdicts and decisions, with who gave each and when."""
    finish(
        api.list_verdicts(flags.options(warehouse, config), name=name, ids=ids or (), current=current), _history, json
    )


def review_lines(summary: ReviewSummary) -> Lines:
    by = f" for {summary['reviewer']}" if summary["reviewer"] else ""
    yield (
        f"New or changed answers stored{by}: {summary['stored']:,}, of which {summary['replaced']:,} replace a verdict."
    )
    yield from difference_lines(summary)
    yield (
        f"'{summary['name']}' now has verdicts on {summary['verdicts']:,} findings and {summary['flag_verdicts']:,} "
        f"flags or rules, and decisions on {summary['edit_decisions']:,} edits. The next audit will show them."
    )


def difference_lines(summary: ReviewSummary) -> Lines:
    for one in summary["corrections"]:
        yield f"  {one['id']} {one['part']}: {_quoted(one['stored'])} is now {_quoted(one['in_file'])}"
    if conflicts := summary["conflicts"]:
        yield f"Conflicts: {len(conflicts):,}. The stored answer stays. To take this file's instead, add --overwrite."
        yield from map(_both_values, conflicts)
    if outdated := summary["outdated"]:
        yield (
            f"Cells left as they were issued that have been answered since: {len(outdated):,}. Those answers stay. To "
            "withdraw one, clear it in the next audit's workbook."
        )
        yield from map(_both_values, outdated[:_OUTDATED_SHOWN])
        yield from ["  (--json has them all)"] * (len(outdated) > _OUTDATED_SHOWN)


def _both_values(one: AnswerDifference) -> str:
    source = ", ".join(filter(None, (one["stored_by"], one["stored_at"])))
    return (
        f"  {one['id']} {one['part']}: stored {_quoted(one['stored'])} ({source}), this file {_quoted(one['in_file'])}"
    )


def _history(summary: VerdictList) -> Lines:
    yield f"Answers for '{summary['name']}', oldest first: {len(summary['verdicts']):,}. Times are in UTC."
    for one in summary["verdicts"]:
        when, about = one["at"][:16].replace("T", " "), f" {one['about']}" if one["about"] else ""
        note = f", note {_quoted(one['note'])}" if one["note"] else ""
        note += f" by {one['noted_by']}" if one["noted_by"] not in (None, one["reviewer"]) else ""
        answer = f"{one['verdict'] or 'no verdict'}{note}"
        yield f"  {when}  {one['state']:8}  {one['reviewer'] or '(unknown)':14}  {one['id']}{about}: {answer}"


def _quoted(value: str | None) -> str:
    return f'"{" ".join(value.split())}"' if value else "blank"
