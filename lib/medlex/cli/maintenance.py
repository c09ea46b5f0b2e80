"""Looking after a warehouse."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from medlex.admin.summary import CompactSummary, CopySummary, ForgetSummary, RenameSummary, StoredSize, erased_in_words
from medlex.api import maintenance as api
from medlex.cli import options as flags
from medlex.cli.terminal import Lines, finish
from medlex.core.files import open_text

app = typer.Typer()


@app.command(epilog="Example: medlex compact")
def compact(warehouse: flags.Warehouse = None, config: flags.ConfigFile = None, json: flags.Json = False) -> None:
    """Merge small files and delete replaced ones now. Jobs do this as it falls due. No row is lost."""
    finish(api.compact(flags.options(warehouse, config)), compact_lines, json)


@app.command(epilog="Example: medlex backup backups/monday")
def backup(
    target: Annotated[str, Argument(metavar="DIR_OR_URI", help="A new or empty place for the copy.")],
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Verify the warehouse and copy it, with its history and verdicts, while no job writes to it."""
    finish(api.backup(target, flags.options(warehouse, config)), copy_lines, json)


@app.command(epilog="Example: medlex restore backups/monday --warehouse medlex-warehouse")
def restore(
    source: Annotated[str, Argument(metavar="DIR_OR_URI", help="The backup.")],
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Verify a backup and copy it to --warehouse, which must be new or empty."""
    finish(api.restore(source, flags.options(warehouse, config)), copy_lines, json)


@app.command(epilog="Example: medlex forget Q17 Q203 --name bank --yes")
def forget(
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="Documents or items to erase, in every version.")
    ] = None,
    name: Annotated[str | None, Option(help="The corpus or bank to erase from.")] = None,
    unnamed: Annotated[bool, Option("--unnamed", help="Erase from the runs that had no --name.")] = False,
    ids_from: Annotated[Path | None, Option(metavar="FILE", help="A text file with an id on each line.")] = None,
    retired: Annotated[bool, Option("--retired", help="Erase every version that is no longer current.")] = False,
    everything: Annotated[bool, Option("--all", help="Erase the whole corpus or bank, with its answers.")] = False,
    yes: Annotated[bool, Option("--yes", help="Do it. Without this, only say what would be erased.")] = False,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Erase documents or items for good, with all that was made from them, from every table and old file."""
    wanted = list(ids or ())
    if ids_from:
        with open_text(ids_from) as lines:
            wanted += filter(str.strip, lines)
    options = flags.options(warehouse, config)
    summary = api.forget(
        wanted, options, name=name, unnamed=unnamed, retired=retired, everything=everything, confirm=yes
    )
    finish(summary, forget_lines, json)


@app.command(epilog="Example: medlex rename bank step-1-bank")
def rename(
    old: Annotated[str, Argument(metavar="OLD", help="The name that the corpus or bank has had.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new name. If that has runs, the two histories are joined.")],
    merge: Annotated[bool, Option("--merge", help="Join them even if they share under half of their texts.")] = False,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Give a corpus or bank another name. Its history and verdicts go with it, and its workbooks stay valid."""
    finish(api.rename(old, new, flags.options(warehouse, config), merge=merge), rename_lines, json)


def forget_lines(summary: ForgetSummary) -> Lines:
    yield f"Erased {erased_in_words(summary)}"
    yield "Not erased, so deal with these yourself:"
    yield "  Output folders, model and vector files, and the workbooks that editors hold."
    yield "  Backups and other copies of the warehouse, and snapshots or old object versions of its storage."
    if summary["current"]:
        yield "  Your input. If it still has this text, the next run or crawl stores it again."
    for name in summary["same_text_in"]:
        yield f"  Some of the same text, which '{name}' holds too."
    if summary["same_text_unnamed"]:
        yield "  Some of the same text, which a run with no name read. See --unnamed."
    if summary["unknown_tables"]:
        yield f"  Tables that this release does not know: {', '.join(summary['unknown_tables'])}."
    if summary["name"] and summary["stages"]:
        yield f"Run `audit` or `embed` again to renew the results of whatever remains of '{summary['name']}'."


def rename_lines(summary: RenameSummary) -> Lines:
    old, new = summary["old_name"], summary["name"]
    yield f"'{old}' is now '{new}'. Runs moved: {summary['runs']:,}. Answers moved: {summary['answers']:,}."
    if summary["merged"]:
        yield f"'{new}' had runs of its own, and the two histories are now one. The next audit shows all the answers."
    if count := summary["flags_with_new_ids"]:
        yield f"Flags that took their earlier ids: {count:,}. Answer those in the next audit's workbook."
    if both := summary["answered_under_both"]:
        yield f"These had another answer under each name, and the later one holds: {', '.join(both)}."
    yield f"Give --name {new} from now on, in scheduled jobs too. Workbooks made as '{old}' can still be handed in."


def compact_lines(summary: CompactSummary) -> Lines:
    yield f"{summary['warehouse']} had {_size(summary['before'])}, and now has {_size(summary['after'])}."


def copy_lines(summary: CopySummary) -> Lines:
    yield f"Copied {summary['runs']:,} complete runs to {summary['to']}: {_size(summary['copied'])}."


def _size(size: StoredSize) -> str:
    return f"{size['bytes'] / 1e6:,.1f} MB in {size['files']:,} files"
