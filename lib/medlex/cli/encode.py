"""Giving texts their vectors."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from medlex.api import encode as api
from medlex.cli import model_flags
from medlex.cli import options as flags
from medlex.cli.terminal import Lines, finish

if TYPE_CHECKING:
    from medlex.embed.encode.job import EncodeSummary

app = typer.Typer()


@app.command(epilog="Example: medlex encode notes.csv --name articles --out notes.parquet")
def encode(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Terms, sentences or documents, in any format.")],
    out: Annotated[
        Path | None, Option(metavar="FILE.parquet", help="Default: the warehouse's Delta table `encoded`.")
    ] = None,
    name: Annotated[str | None, Option(help="Which corpus, if several have a model.")] = None,
    vectors: model_flags.ModelFile = None,
    dim: model_flags.Dim = None,
    blend: Annotated[
        str | None, Option(metavar="MODEL", help="Set a Hugging Face sentence encoder's vector beside each of ours.")
    ] = None,
    blend_share: Annotated[float | None, Option(help="That encoder's share of each cosine. Default: 0.45.")] = None,
    lines: Annotated[bool, Option("--lines", help="Each line of a text file is a text of its own.")] = False,
    partitions: Annotated[int | None, Option(help="Use Spark, with this many tasks, even for a small input.")] = None,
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
    """Give each term, sentence or document a vector."""
    reading = flags.reading(encoding, ignore_ids, text_column, id_column, sheet=sheet, max_rejected=max_rejected)
    options = flags.options(warehouse, config, partitions=partitions, input=reading)
    summary = api.encode(
        paths, options, out=out, vectors=vectors, name=name, dim=dim, blend=blend, blend_share=blend_share, lines=lines
    )
    if summary["texts"] == 1 and not lines and Path(paths[0]).suffix.lower() in (".txt", ".text"):
        model_flags.show_notes(["A text file is one document. If each of its lines is a text, give --lines."])
    finish(summary, encode_lines, json)


def encode_lines(summary: EncodeSummary) -> Lines:
    texts = f"{summary['texts']:,} text{'s' * (summary['texts'] != 1)}"
    yield f"Encoded {texts} at {summary['dim']}-d. The model knew {summary['known_share']:.0%} of their tokens."
    yield f"The model's fingerprint is {summary['model_fingerprint']}."
    if summary["empty"]:
        yield f"With no token, and so a vector of zeros: {summary['empty']:,}."
    if summary["rejected"]:
        yield f"Rows left out: {summary['rejected']:,}. The first: {summary['first_reject']}"
    if summary["table"]:
        yield f"They are in the Delta table {summary['table']}, where run_id = '{summary['run']}'."
