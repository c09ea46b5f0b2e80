"""Loading a corpus or a bank."""

from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

from medlex.api import loading
from medlex.api.options import Summary
from medlex.cli import flags
from medlex.cli.terminal import Lines, finish

app = typer.Typer()


class Kind(StrEnum):
    corpus = "corpus"
    items = "items"


@app.command(epilog="Example: medlex ingest items bank.csv --name bank")
def ingest(
    kind: Kind,
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files, folders or globs: the whole of it.")],
    name: Annotated[str, Option(help="What embed or audit will call it.")],
    text_column: flags.Column = None,
    id_column: flags.Column = None,
    labels_column: flags.Column = None,
    options_column: flags.Column = None,
    answer_column: flags.Column = None,
    ignore_ids: flags.IgnoreIds = False,
    encoding: flags.Encoding = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Only load a corpus or a bank. embed and audit then take --name with no PATH."""
    reading = flags.reading(encoding, ignore_ids, text_column, id_column, labels_column, options_column, answer_column)
    finish(loading.ingest(kind.value, paths, name, flags.options(warehouse, config, input=reading)), ingest_lines, json)


def ingest_lines(summary: Summary) -> Lines:
    yield (
        f"Read {summary['read']:,} rows: kept {summary['kept']:,}, {summary['duplicates']:,} were duplicates and "
        f"{summary['empty']:,} had no text. Versions added: {summary['added']:,}; retired: {summary['retired']:,}."
    )
    if summary["ignored_files"]:
        yield f"Files passed over for being in no format that medlex reads: {summary['ignored_files']:,}."
