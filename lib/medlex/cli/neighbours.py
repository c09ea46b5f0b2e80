"""Looking up the words nearest to terms."""

from typing import Annotated

import typer
from typer import Argument, Option

from medlex.api import neighbours as api
from medlex.cli import model_flags
from medlex.cli import options as flags
from medlex.cli.terminal import Lines, finish, table

app = typer.Typer()


@app.command(epilog='Example: medlex neighbours pneumonia "heart attack"')
def neighbours(
    word: Annotated[str, Argument(metavar="TERM", help="A word, a phrase in quotes, or a misspelling.")],
    more: Annotated[list[str] | None, Argument(metavar="[TERM]...", help="More terms, each with its own list.")] = None,
    vectors: model_flags.ModelFile = None,
    name: flags.Name = None,
    dim: model_flags.Dim = None,
    top: Annotated[int, Option(help="How many words.")] = 10,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """List the words nearest to a term."""
    options = flags.options(warehouse, config)
    summary = api.neighbours([word, *(more or ())], options, vectors=vectors, name=name, dim=dim, top=top)
    model_flags.show_notes(summary["notes"])
    finish(summary, neighbours_lines, json)


def neighbours_lines(summary: api.NeighboursSummary) -> Lines:
    for term in summary["terms"]:
        yield from [f"{term}:"] * (len(summary["terms"]) > 1)
        yield from table(
            [(row["word"], f"{row['cosine']:.3f}") for row in summary["neighbours"] if row["term"] == term]
        )
