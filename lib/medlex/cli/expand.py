"""Building term lists."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from medlex.api import expand as api
from medlex.cli import model_flags
from medlex.cli import options as flags
from medlex.cli.terminal import Lines, finish, table

if TYPE_CHECKING:
    from medlex.embed.terms.job import ExpandSummary

app = typer.Typer()


@app.command(epilog='Example: medlex expand "heart attack" --name articles --out terms.csv')
def expand(
    terms: Annotated[list[str], Argument(metavar="TERM...", help="Words, abbreviations, or phrases in quotes.")],
    name: Annotated[str | None, Option(help="Which corpus, if several have a model.")] = None,
    dim: model_flags.Dim = None,
    top: Annotated[int, Option(help="How many phrases for each term.")] = 20,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Write the table to this file too.")] = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Build a term list for a cohort search: spellings, abbreviations, synonyms and related phrases."""
    summary = api.expand(terms, flags.options(warehouse, config), name=name, dim=dim, top=top, out=out)
    model_flags.show_notes(summary["notes"])
    finish(summary, expand_lines, json)


def expand_lines(summary: ExpandSummary) -> Lines:
    for at, term in enumerate(summary["terms"]):
        rows = [row for row in summary["phrases"] if row["term"] == term]
        cells = [(row["phrase"], row["kind"], f"{row['count']:,}", f"{row['cosine']:.2f}") for row in rows]
        examples = ["Example", *(row["example"] for row in rows)]
        yield from [""] * (at > 0)
        for line, example in zip(table([("Phrase", "Kind", "Count", "Cosine"), *cells]), examples, strict=True):
            yield f"{line}  {example}".rstrip()
