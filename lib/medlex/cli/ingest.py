"""Loading a corpus or a bank."""

from enum import StrEnum
from typing import Annotated, cast

import typer
from typer import Argument, Option

from medlex.api import ingest as api
from medlex.cli import options as flags
from medlex.cli.terminal import Lines, finish, labelled
from medlex.core.errors import InputError
from medlex.inputs.summary import DryRunSummary, IngestSummary, ShownItem, ShownPatient

app = typer.Typer()


class InputKind(StrEnum):
    corpus = "corpus"
    items = "items"


@app.command(epilog="Example: medlex ingest items bank.csv --name bank")
def ingest(
    kind: InputKind,
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files, folders or globs, local or s3a://.")],
    name: Annotated[str | None, Option(help="What embed or audit will call it. A dry run needs none.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show how the input is read, and write nothing.")] = False,
    append: flags.Append = False,
    allow_retire: flags.AllowRetire = False,
    max_rejected: flags.MaxRejected = None,
    sheet: flags.Sheet = None,
    text_column: flags.Column = None,
    id_column: flags.Column = None,
    labels_column: flags.Column = None,
    options_column: flags.OptionsColumn = None,
    answer_column: flags.Column = None,
    key_base: flags.KeyBase = None,
    ignore_ids: flags.IgnoreIds = False,
    encoding: flags.Encoding = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Only load a corpus or a bank. embed and audit then take --name with no PATH."""
    columns = text_column, id_column, labels_column, options_column, answer_column
    reading = flags.reading(
        encoding,
        ignore_ids,
        *columns,
        key_base=key_base,
        sheet=sheet,
        append=append,
        allow_retire=allow_retire,
        max_rejected=max_rejected,
    )
    summary = api.ingest(kind.value, paths, name, flags.options(warehouse, config, input=reading), dry_run)
    if not dry_run:
        return finish(summary, ingest_lines, json)
    preview = cast(DryRunSummary, summary)
    finish(preview, _dry_run_lines, json)
    if preview["refusal"]:
        raise InputError(*preview["refusal"])


def ingest_lines(summary: IngestSummary, versions: bool = True) -> Lines:
    """An edit adds one version and retires another. An audit counts edited items itself, and asks for no `versions`."""
    stored = f" Versions added: {summary['added']:,}; retired: {summary['retired']:,}." if versions else ""
    yield (
        f"Read {summary['read']:,} rows: kept {summary['kept']:,}, rejected {summary['rejected']:,}, and "
        f"{summary['duplicates']:,} were duplicates.{stored}"
    )
    for reason, count in summary["reject_reasons"].items():
        more = f" (and {count - 1:,} more like it)" if count > 1 else ""
        yield f"  Rejected: {summary['first_rejects'][reason]} {reason}{more}."
    if summary["rejected"] and "run" in summary:
        yield f"  The table `rejects` lists them, under the run {summary['run']}."
    if summary["ignored_files"]:
        yield f"Files passed over for being in no format that medlex reads: {summary['ignored_files']:,}."


def _dry_run_lines(summary: DryRunSummary) -> Lines:
    if summary["columns"]:
        yield "Columns:"
    yield from (f"  {role:<9}{', '.join(headers)}" for role, headers in summary["columns"].items())
    for item in summary["first_items"]:
        yield from _item_lines(item)
    yield from ingest_lines(summary)
    yield "This was a dry run: nothing was written."


def _item_lines(item: ShownItem) -> Lines:
    yield f"{item['source']}:"
    yield labelled("Id", item["id"] or "(none, so its content identifies it)")
    yield labelled("Stem" if item["patient"] else "Text", item["text"], most_words=200 if item["patient"] else 80)
    yield from (labelled(label, text) for label, text in item["options"].items())
    if item["patient"]:
        yield labelled("Key", item["key"])
        yield labelled("Patient", _patient(item["patient"]))
    if item["labels"]:
        yield labelled("Labels", "; ".join(item["labels"]))


def _patient(patient: ShownPatient) -> str:
    if patient["count"] != "one":
        return patient["count"]
    years = patient["age_years"]
    age = patient["age_band"] if years is None else f"{round(years, 2):g} years"
    return ", ".join(filter(None, (patient["gender"] or "gender unknown", age or "age unknown", patient["race"])))
