"""Labelling new text with a saved classifier."""

import glob
import re
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from medlex.api import classify as api
from medlex.cli import options as flags
from medlex.cli.embed_output import table_lines, text_lines
from medlex.cli.terminal import finish

app = typer.Typer()
_FILE_NAME = re.compile(r"(\S+ ){0,3}\S+\.(jsonl?|ndjson|[ct]sv|txt|parquet|xlsx|xml|html?|gz|zip)|\S+/", re.IGNORECASE)


@app.command(epilog='Example: medlex classify "A spiculated nodule in the right upper lobe" --model classifier.npz')
def classify(
    given: Annotated[
        list[str], Argument(metavar="TEXT | PATH...", help="One text, - for standard input, or tables of texts.")
    ],
    model: Annotated[Path | None, Option(metavar="FILE", help="Default: the corpus's newest classifier.")] = None,
    name: Annotated[str | None, Option(help="Which corpus, if several have a classifier.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For a table's labels.csv.")] = None,
    partitions: flags.Partitions = None,
    text_column: flags.Column = None,
    id_column: flags.Column = None,
    ignore_ids: flags.IgnoreIds = False,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    max_rejected: flags.MaxRejected = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Label one text at once, or a table of texts on Spark."""
    reading = flags.reading(encoding, ignore_ids, text_column, id_column, sheet=sheet, max_rejected=max_rejected)
    options = flags.options(warehouse, config, partitions=partitions, input=reading)
    if out or all(map(_is_path, given)):
        finish(api.classify_table(given, options, model=model, name=name, out=out), table_lines, json)
    else:
        text = sys.stdin.read() if given == ["-"] else " ".join(given)
        finish(api.classify(text, options, model=model, name=name), text_lines, json)


def _is_path(given: str) -> bool:
    """What ends like a file's name counts too, so that a mistyped path is an error and is not labelled as a text."""
    return bool(_FILE_NAME.fullmatch(given) or next(glob.iglob(given, recursive=True), None))  # noqa: PTH207
