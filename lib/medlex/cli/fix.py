"""Proposing edits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from medlex.api import fix as api
from medlex.cli import options as flags
from medlex.cli.terminal import Lines, finish, table

if TYPE_CHECKING:
    from medlex.audit.fix.job import FixSummary

app = typer.Typer()


@app.command(epilog="Example: medlex fix --name step1 --out fixes")
def fix(
    name: Annotated[str, Option(help="The bank. Its last audit is used.")],
    out: flags.Out,
    finding: Annotated[
        list[str] | None, Option(metavar="ID_OR_TERM", help="Only this finding, of any kind. Repeat it for more.")
    ] = None,
    rule: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this rule's or family's flags, of any severity. Repeatable."),
    ] = None,
    limit: Annotated[int | None, Option(metavar="N", help="Propose at most this many edits.")] = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Propose edits that would resolve the open social findings and the flags of severity error."""
    finish(
        api.fix(name, out, flags.options(warehouse, config), findings=finding, rules=rule, limit=limit), fix_lines, json
    )


def fix_lines(summary: FixSummary) -> Lines:
    findings, counts = summary["findings"], summary["flags"]
    actions = ", ".join(f"{count:,} {action}" for action, count in summary["actions"].items())
    yield f"Edits proposed for '{summary['name']}': {summary['edits']:,} of {summary['items']:,} items" + (
        f" ({actions})." if actions else "."
    )
    if summary["lapsed"]:
        yield f"Editors' texts that are left out, because their items have changed: {', '.join(summary['lapsed'])}."
    if summary["without_key"]:
        yield f"Items with no key, of which only the stem could be checked: {summary['without_key']:,}."
    yield f"Findings that would be resolved: {summary['resolved']:,} of {len(findings):,}."
    if edited := [row for row in findings if row["outcome"] != "unchanged"]:
        yield from table([("Finding", "Edits", "In group : others", "After", "Outcome"), *map(_cells, edited)])
    for reason in dict.fromkeys(row["reason"] for row in findings if row["reason"]):
        yield f"Not resolved: {'; '.join(_label(row) for row in findings if row['reason'] == reason)}."
        yield f"  {reason}"
    if summary["created"]:
        yield f"Findings that the next audit would add: {', '.join(summary['created'])}."
    if counts["open"]:
        yield f"Flags that would be cleared: {counts['cleared']:,} of {counts['open']:,}." + (
            " The others need an editor's wording." if counts["cleared"] < counts["open"] else ""
        )
    if summary["edits"]:
        yield "Accept, reject or rewrite each edit in edits.xlsx, and then run `medlex apply`."


def _label(row: dict[str, Any]) -> str:
    return f"{row['term']} ({row['attribute']} {row['group']})"


def _cells(row: dict[str, Any]) -> tuple[str, ...]:
    return (
        _label(row),
        f"{row['edits']:,}",
        f"{row['items_in_group']:,} : {row['items_in_others']:,}",
        f"{row['items_in_group_after']:,} : {row['items_in_others_after']:,}",
        row["outcome"],
    )
