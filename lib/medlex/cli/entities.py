"""Training, scoring and trying a source of biomedical entities."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from medlex.api import entities
from medlex.api.options import Summary
from medlex.cli import flags
from medlex.cli.terminal import Lines, finish, table

app = typer.Typer(
    help="Train, score or try a source of biomedical entities.",
    epilog="Example: medlex entities train train.tsv --out tagger.npz",
    no_args_is_help=True,
)

Files = Annotated[list[Path], Argument(metavar="FILE...", help="IOB files: a token and its tag on each line.")]
Source = Annotated[
    str | None,
    Option(
        "--entities",
        metavar="SOURCE",
        help="dictionary (the default), a file from `entities train`, or a Hugging Face model's name or folder.",
    ),
]


def source_setting(source: str | None) -> dict[str, Any]:
    """A path in a flag starts at the working folder, and not at the config file's."""
    is_path = source and source.lower() != "dictionary" and Path(source).exists()
    return {"source": str(Path(source).absolute()) if source and is_path else source}


@app.command(epilog="Example: medlex entities train train.tsv --dev devel.tsv --out tagger.npz")
def train(
    files: Files,
    out: Annotated[Path, Option(metavar="FILE.npz", help="The tagger, for --entities.")],
    dev: Annotated[list[Path] | None, Option(metavar="FILE", help="IOB files to score it on afterwards.")] = None,
    seed: flags.Seed = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Fit a tagger on IOB files."""
    options = flags.options(warehouse, config, audit={"entities": {"tagger": {"seed": seed}}})
    finish(entities.train_tagger(files, out, options, dev or ()), _train_lines, json)


@app.command(epilog="Example: medlex entities score test.tsv --entities tagger.npz")
def score(
    files: Files,
    source: Source = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Give a source's entity-level precision, recall and F1 on IOB files."""
    options = flags.options(warehouse, config, audit={"entities": source_setting(source)})
    finish(entities.score_entities(files, options), _score_lines, json)


@app.command(epilog='Example: medlex entities tag "She takes tamoxifen for breast cancer." --entities tagger.npz')
def tag(
    text: Annotated[str, Argument(help="In quotes.")],
    source: Source = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """List the entities that a source finds in a text."""
    options = flags.options(warehouse, config, audit={"entities": source_setting(source)})
    finish(entities.tag_entities(text, options), partial(_tag_lines, text), json)


def _train_lines(summary: Summary) -> Lines:
    yield f"Trained on {summary['sentences']:,} sentences, {summary['entities']:,} entities, {len(summary['types'])} types."
    if summary["scores"]:
        yield from _score_lines(summary)


def _score_lines(summary: Summary) -> Lines:
    rows = [
        [row["type"], f"{row['gold']:,}", *(f"{row[name]:.4f}" for name in ("precision", "recall", "f1"))]
        for row in (*summary["scores"]["types"], summary["scores"])
    ]
    yield from table([["Type", "Entities", "Precision", "Recall", "F1"], *rows])


def _tag_lines(text: str, summary: Summary) -> Lines:
    yield f"Entities found by the {summary['source']} ({summary['source_name']}): {len(summary['entities']):,}."
    for entity in summary["entities"]:
        yield f"  {text[entity['start'] : entity['end']]}: {entity['type']}"
