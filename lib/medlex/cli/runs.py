"""Listing, showing and comparing past runs, and writing their reports again."""

import json as json_format
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from medlex.admin.summary import RewrittenReport, RunComparison, RunList, ShownRun
from medlex.api import runs as verbs
from medlex.cli import options as flags
from medlex.cli.terminal import Lines, finish
from medlex.core.errors import InputError

app = typer.Typer()
_FINDINGS_SHOWN = 25


class Action(StrEnum):
    list = "list"
    show = "show"
    compare = "compare"
    report = "report"


_DEFAULT_RUNS = {"list": [], "show": ["latest"], "compare": ["previous", "latest"], "report": ["latest"]}


@app.command(epilog="Example: medlex runs report 20260114T020000-5f3a9c --out january")
def runs(
    action: Annotated[Action, Argument(case_sensitive=False)] = Action.list,
    ids: Annotated[
        list[str] | None, Argument(metavar="[RUN]...", help="An id, its start or end, `latest` or `previous`.")
    ] = None,
    name: Annotated[str | None, Option(help="Only the runs of this corpus or bank.")] = None,
    job: Annotated[str | None, Option(help="For list: only this job's runs, such as audit.")] = None,
    limit: Annotated[int, Option(min=1, help="For list: how many of the latest runs.")] = 30,
    out: Annotated[Path | None, Option(metavar="DIR", help="For report: the folder for the files.")] = None,
    redact: Annotated[
        bool, Option("--redact", help="For report: ids and counts, and nothing that one item says.")
    ] = False,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """List, show or compare past runs, or write the report of one again. `show` says why each stage ran."""
    options, wanted = flags.options(warehouse, config), ids or _DEFAULT_RUNS[action]
    if len(wanted) != len(_DEFAULT_RUNS[action]):
        takes = ("no run", "one run", "two runs")[len(_DEFAULT_RUNS[action])]
        raise InputError(f"`runs {action}` takes {takes}.", "See `medlex runs --help`.")
    if action == Action.list:
        finish(verbs.list_runs(options, name=name, job=job, limit=limit), _list_lines, json)
    elif action == Action.show:
        finish(verbs.show_run(wanted[0], options, name=name), _show_lines, json)
    elif action == Action.compare:
        finish(verbs.compare_runs(wanted[0], wanted[1], options, name=name), _compare_lines, json)
    elif out is None:
        raise InputError("`runs report` needs a folder for its files.", "Give --out.")
    else:
        finish(verbs.rewrite_report(wanted[0], out, options, name=name, redact=redact), _report_lines, json)


def _list_lines(summary: RunList) -> Lines:
    yield f"{len(summary['runs']):,} of {summary['total']:,} runs in {summary['warehouse']}:"
    for run in summary["runs"]:
        outcome: str = run["status"]
        if changes := run["changes"]:
            outcome += ": " + ", ".join(f"{changes[key]:,} {key}" for key in ("new", "resolved", "unreviewed"))
        yield f"  {run['run']}  {run['job']:14}  {run['name'] or '(no name)':16}  {outcome}"


def _show_lines(run: ShownRun) -> Lines:
    yield f"Run {run['run']}: {run['job']} of {run['name'] or '(no name)'}, by medlex {run['medlex_version']}."
    yield f"It ended at {run['ended']}. --json adds its settings and the versions of the tables that it read."
    for key, value in run["summary"].items():
        yield f"  {key}: {value if isinstance(value, str) else json_format.dumps(value, ensure_ascii=False)}"
    if run["stage_log"]:
        yield "Stages:"
        yield from (f"  {one['stage']:16}{one['outcome']:14}{one['reason']}" for one in run["stage_log"])


def _compare_lines(summary: RunComparison) -> Lines:
    yield f"From {summary['first']} to {summary['second']}:"
    for part, differences in (("Settings", summary["settings"]), ("Figures", summary["figures"])):
        yield f"{part} that differ:{'' if differences else ' none'}"
        yield from (f"  {key}: {one} -> {other}" for key, (one, other) in differences.items())
    if not (findings := summary.get("findings")):
        return
    for heading, rows in (
        ("only in the second", findings["only_second"]),
        ("only in the first", findings["only_first"]),
        ("that changed", findings["changed"]),
    ):
        yield f"Findings {heading}: {len(rows):,}" + (" (--json has them all)" if len(rows) > _FINDINGS_SHOWN else "")
        for row in rows[:_FINDINGS_SHOWN]:
            items = " -> ".join(f"{count:,}" for count in row["items_in_group"] if count is not None)
            yield f"  {row['finding_id']}  {row['term']} ({row['group']}, {row['kind']}): {items} items"


def _report_lines(summary: RewrittenReport) -> Lines:
    yield f"The files of run {summary['run']}, as they stood then."
    if kept := summary.get("unreviewed_workbook"):
        yield f"The folder's workbook held work that was never stored, and is kept. Run: medlex review {kept}"
