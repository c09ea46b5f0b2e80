"""Training vectors, and comparing them with baselines."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from medlex.api import embed as api
from medlex.cli import options as flags
from medlex.cli.embed_output import embed_lines
from medlex.cli.evaluate import Method
from medlex.cli.terminal import finish

app = typer.Typer()


@app.command(
    epilog="Example: medlex embed articles/ --out vectors --baseline glove.6B.200d.txt --questions analogies.csv"
)
def embed(
    out: flags.Out,
    paths: flags.Inputs = None,
    name: flags.Name = None,
    preset: flags.Preset = None,
    dim: Annotated[list[int] | None, Option(help="A vector size. Repeat it for more.")] = None,
    seed: flags.Seed = None,
    baseline: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Vectors to compare with. Repeat it for more.")
    ] = None,
    questions: Annotated[Path | None, Option(metavar="FILE", help="Analogies to test the vectors on.")] = None,
    pairs: Annotated[Path | None, Option(metavar="FILE", help="Rated pairs to test the vectors on.")] = None,
    method: Method = None,
    classify: Annotated[
        bool | None, Option(help="Test the vectors on the corpus's labels. Default: with --baseline, if it has any.")
    ] = None,
    labelled: Annotated[
        list[str] | None, Option(metavar="PATH", help="Classify these documents, and not the corpus. Repeat for more.")
    ] = None,
    within_fold: Annotated[
        bool,
        Option("--within-fold", help="Test vectors trained without each fold's test half. `recommended` always does."),
    ] = False,
    map: Annotated[bool | None, Option(help="Draw a map of the frequent words. Default: with --baseline.")] = None,
    format: Annotated[
        list[str] | None, Option(help="Also write word2vec, word2vec-binary, parquet or projector. Repeat for more.")
    ] = None,
    phrases: Annotated[bool, Option("--phrases", help="Join phrases, such as squamous_cell_carcinoma.")] = False,
    warm_start: Annotated[bool, Option("--warm-start", help="Start from the last vectors of this --name.")] = False,
    epochs: Annotated[int | None, Option(help="GloVe's passes over the counts.")] = None,
    device: Annotated[str | None, Option(metavar="auto|cpu|cuda", help="Where GloVe trains.")] = None,
    placement: Annotated[
        str | None, Option(metavar="driver|task", help="task: train in a Spark task that asks for a GPU.")
    ] = None,
    threads: Annotated[int | None, Option(help="Training threads. Default: one for each core.")] = None,
    partitions: flags.Partitions = None,
    text_engine: flags.TextEngine = None,
    text_column: flags.Column = None,
    id_column: flags.Column = None,
    labels_column: flags.Column = None,
    group_column: flags.GroupColumn = None,
    ignore_ids: flags.IgnoreIds = False,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    append: flags.Append = False,
    allow_retire: flags.AllowRetire = False,
    max_rejected: flags.MaxRejected = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Train word vectors on a corpus, and compare them with others."""
    settings: dict[str, Any] = {"seed": seed, "dims": dim, "formats": format, "device": device, "threads": threads}
    settings |= {"phrases": {"passes": 2 if phrases else None}, "recipe": {"glove": {"epochs": epochs}}}
    settings["analogies"] = {"method": method}
    columns = (text_column, id_column, labels_column)
    batch = {"append": append, "allow_retire": allow_retire, "max_rejected": max_rejected}
    reading = flags.reading(encoding, ignore_ids, *columns, group_column=group_column, sheet=sheet, **batch)
    options = flags.options(
        warehouse,
        config,
        preset=preset,
        partitions=partitions,
        text_engine=text_engine,
        placement=placement,
        input=reading,
        embed=settings,
    )
    summary = api.embed(
        paths or [],
        out,
        options,
        name=name,
        questions=questions,
        pairs=pairs,
        warm_start=warm_start,
        baselines=baseline or (),
        classify=classify,
        labelled=labelled or (),
        within_fold=within_fold,
        map=map,
    )
    finish(summary, embed_lines, json)
