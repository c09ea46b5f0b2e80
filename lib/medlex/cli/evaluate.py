"""Testing vector files, ours or anyone's."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from medlex.api import evaluate as api
from medlex.cli import options as flags
from medlex.cli.embed_output import analogies_lines, classification_lines, errors_lines, map_lines, similarity_lines
from medlex.cli.ingest import ingest_lines
from medlex.cli.terminal import finish

app = typer.Typer(
    help="Test vector files, ours or anyone's.",
    epilog="Example: medlex evaluate analogies ours.txt glove.txt --questions analogies.csv",
    no_args_is_help=True,
)

Method = Annotated[str | None, Option(metavar="3cosadd|3cosmul", help="How analogies are answered. Default: 3cosadd.")]


@app.command(epilog="Example: medlex evaluate analogies ours.txt glove.txt --questions analogies.csv --out report")
def analogies(
    vectors: flags.Vectors,
    questions: Annotated[Path, Option(metavar="FILE", help="Rows of a, b, c, d under # or : headings.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Write a report, with its charts and tables.")] = None,
    method: Method = None,
    preset: flags.Preset = None,
    seed: flags.Seed = None,
    encoding: flags.Encoding = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Answer analogies, top-1 and top-3 by category, and compare the models of each size."""
    settings = {"seed": seed, "analogies": {"method": method}}
    options = flags.options(warehouse, config, preset=preset, input={"encoding": encoding}, embed=settings)
    finish(api.evaluate_analogies(vectors, questions, options, out), analogies_lines, json)


@app.command(epilog="Example: medlex evaluate similarity model.200d.npz glove.txt --pairs UMNSRS-sim.txt")
def similarity(
    vectors: flags.Vectors,
    pairs: Annotated[Path, Option(metavar="FILE", help="Rows of two terms or sentences and a rating.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Write a report, with its tables.")] = None,
    seed: flags.Seed = None,
    encoding: flags.Encoding = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Compare cosines with people's ratings: Spearman's rho with its interval, and a paired test between models."""
    options = flags.options(warehouse, config, input={"encoding": encoding}, embed={"seed": seed})
    finish(api.evaluate_similarity(vectors, pairs, options, out), similarity_lines, json)


@app.command("map", epilog="Example: medlex evaluate map vectors.50d.txt --out map")
def word_map(
    vectors: Annotated[Path, Argument(help="A vector file, with its most frequent words first.")],
    out: flags.Out,
    words: Annotated[int | None, Option(help="How many of its first words. Default: 3,000.")] = None,
    seed: flags.Seed = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Draw a map of words that can be searched: PCA, t-SNE and k-means."""
    options = flags.options(warehouse, config, embed={"seed": seed, "map": {"words": words}})
    finish(api.evaluate_map(vectors, out, options), map_lines, json)


@app.command(
    epilog="Example: medlex evaluate classification articles.jsonl --vectors ours.txt --vectors glove.txt --out results"
)
def classification(
    vectors: Annotated[list[Path], Option(metavar="FILE", help="Yours first. Repeat it for those to compare with.")],
    paths: flags.Inputs = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For the report, the classifier and errors.xlsx.")] = None,
    name: flags.Name = None,
    preset: flags.Preset = None,
    seed: flags.Seed = None,
    within_fold: Annotated[
        bool, Option("--within-fold", help="Also test a twin of the first file, trained without each test half.")
    ] = False,
    train_on: Annotated[
        list[str] | None, Option(metavar="PATH", help="The twin's corpus. Default: the labelled one.")
    ] = None,
    device: Annotated[
        str | None, Option(metavar="auto|cpu|cuda", help="Where the network, and vectors within folds, train.")
    ] = None,
    partitions: flags.Partitions = None,
    text_column: flags.Column = None,
    id_column: flags.Column = None,
    labels_column: flags.Column = None,
    group_column: flags.GroupColumn = None,
    allow_retire: flags.AllowRetire = False,
    ignore_ids: flags.IgnoreIds = False,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    max_rejected: flags.MaxRejected = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Compare vectors by how well they label documents, in 5x2 cross-validation, and save a classifier."""
    columns = (text_column, id_column, labels_column)
    more = {"group_column": group_column, "allow_retire": allow_retire}
    reading = flags.reading(encoding, ignore_ids, *columns, sheet=sheet, max_rejected=max_rejected, **more)
    embed = {"seed": seed, "device": device}
    options = flags.options(warehouse, config, preset=preset, partitions=partitions, input=reading, embed=embed)
    summary = api.evaluate_classification(
        paths or [], vectors, options, out=out, name=name, within_fold=within_fold, train_on=train_on or ()
    )
    finish(summary, lambda summary: [*ingest_lines(summary["input"]), *classification_lines(summary)], json)


@app.command(epilog="Example: medlex evaluate errors results/errors.xlsx")
def errors(
    file: Annotated[Path, Argument(help="errors.xlsx with a person's verdicts, or its sheet saved as CSV.")],
    encoding: flags.Encoding = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Take back a reviewed sample of errors, and test whether the models err alike."""
    options = flags.options(warehouse, config, input={"encoding": encoding})
    finish(api.evaluate_errors(file, options), errors_lines, json)
