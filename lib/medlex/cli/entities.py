"""Training, scoring and trying a source of biomedical entities."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from medlex.api.entities import score_entities, tag_entities, train_tagger
from medlex.audit.paper.entities.summary import OverallScores, TaggerSummary, TaggingSummary
from medlex.cli import options as flags
from medlex.cli.terminal import Lines, finish, table

app = typer.Typer(
    help="Train, score or try a source of biomedical entities.",
    epilog="Example: medlex entities train train.tsv --out tagger.npz",
    no_args_is_help=True,
)

Files = Annotated[list[Path], Argument(metavar="FILE...", help="IOB files: a token and its tag on each line.")]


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
    finish(train_tagger(files, out, options, dev or ()), _train_lines, json)


@app.command(epilog="Example: medlex entities score test.tsv --entities tagger.npz")
def score(
    files: Files,
    entities: flags.Entities = None,
    device: flags.Device = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Give a source's entity-level precision, recall and F1 on IOB files."""
    options = flags.options(warehouse, config, audit=flags.entity_source(entities, device))
    finish(score_entities(files, options), lambda summary: _score_lines(summary["scores"]), json)


@app.command(epilog='Example: medlex entities tag "She takes tamoxifen for breast cancer." --entities tagger.npz')
def tag(
    text: Annotated[str, Argument(help="In quotes.")],
    entities: flags.Entities = None,
    device: flags.Device = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """List the entities that a source finds in a text."""
    options = flags.options(warehouse, config, audit=flags.entity_source(entities, device))
    finish(tag_entities(text, options), partial(_tag_lines, text), json)


def _train_lines(summary: TaggerSummary) -> Lines:
    yield "Trained on {sentences:,} sentences with {entities:,} entities.".format_map(summary)
    if summary["scores"]:
        yield from _score_lines(summary["scores"])


def _score_lines(scores: OverallScores) -> Lines:
    rows = [
        [row["type"], f"{row['gold']:,}", *(f"{share:.4f}" for share in (row["precision"], row["recall"], row["f1"]))]
        for row in (*scores["types"], scores)
    ]
    yield from table([["Type", "Entities", "Precision", "Recall", "F1"], *rows])


def _tag_lines(text: str, summary: TaggingSummary) -> Lines:
    yield f"Entities found by the {summary['source']} ({summary['source_name']}): {len(summary['entities']):,}."
    for entity in summary["entities"]:
        yield f"  {text[entity['start'] : entity['end']]}: {entity['type']}"
