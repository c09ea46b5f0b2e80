"""The commands. Each gathers its flags, calls one verb and shows the summary."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from medlex import api
from medlex.cli import flags, summaries
from medlex.cli.terminal import TerminalProgress, finish

app = typer.Typer(
    help="Train word vectors on a medical corpus, and audit an exam item bank for stereotyped wording.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
evaluate = typer.Typer(help="Test vector files, ours or anyone's.", no_args_is_help=True)
app.add_typer(evaluate, name="evaluate")


class Kind(StrEnum):
    corpus = "corpus"
    items = "items"


def _options(warehouse: str | None, config: Path | None, **settings: Any) -> api.Options:
    return api.Options(warehouse, config, settings, TerminalProgress())


def _reading(encoding: str | None, ignore_ids: bool, *columns: str | None) -> dict[str, Any]:
    roles = ("text_column", "id_column", "labels_column", "options_column", "answer_column")
    return {"encoding": encoding, "ignore_ids": ignore_ids or None, **dict(zip(roles, columns, strict=False))}


@app.command(epilog="Example: medlex demo --out medlex-demo")
def demo(
    out: flags.Out = Path("medlex-demo"),
    seed: flags.Seed = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Run both jobs on a built-in synthetic sample. The default warehouse is inside --out."""
    options = _options(warehouse, config, embed={"seed": seed, "dims": [50]}, audit={"seed": seed})
    finish(api.demo(out, options), summaries.demo, json)


@app.command(epilog="Example: medlex embed articles/ --out vectors --questions analogies.csv")
def embed(
    out: flags.Out,
    paths: flags.Inputs = None,
    name: flags.Name = None,
    preset: flags.Preset = None,
    dim: Annotated[list[int] | None, Option(help="A vector size. Repeat it for more.")] = None,
    seed: flags.Seed = None,
    questions: Annotated[Path | None, Option(metavar="FILE", help="Analogies to test the vectors on.")] = None,
    pairs: Annotated[Path | None, Option(metavar="FILE", help="Rated pairs to test the vectors on.")] = None,
    format: Annotated[
        list[str] | None, Option(help="Also write word2vec, word2vec-binary, parquet or projector. Repeat for more.")
    ] = None,
    phrases: Annotated[bool, Option("--phrases", help="Join phrases, such as squamous_cell_carcinoma.")] = False,
    warm_start: Annotated[bool, Option("--warm-start", help="Start from the last vectors of this --name.")] = False,
    epochs: Annotated[int | None, Option(help="GloVe's passes over the counts.")] = None,
    device: Annotated[str | None, Option(metavar="auto|cpu|cuda", help="Where GloVe trains.")] = None,
    threads: Annotated[int | None, Option(help="Training threads. Default: one for each core.")] = None,
    partitions: flags.Partitions = None,
    text_column: flags.Column = None,
    id_column: flags.Column = None,
    labels_column: flags.Column = None,
    ignore_ids: flags.IgnoreIds = False,
    encoding: flags.Encoding = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Train word vectors on a corpus."""
    settings: dict[str, Any] = {"seed": seed, "dims": dim, "formats": format, "device": device, "threads": threads}
    settings |= {"phrases": {"passes": 2 if phrases else None}, "recipe": {"glove": {"epochs": epochs}}}
    reading = _reading(encoding, ignore_ids, text_column, id_column, labels_column)
    options = _options(warehouse, config, preset=preset, partitions=partitions, input=reading, embed=settings)
    summary = api.embed(paths or [], out, options, name=name, questions=questions, pairs=pairs, warm_start=warm_start)
    finish(summary, summaries.embed, json)


@app.command(epilog="Example: medlex audit bank.csv --name bank --out audit")
def audit(
    out: flags.Out,
    paths: flags.Inputs = None,
    name: flags.Name = None,
    preset: flags.Preset = None,
    seed: flags.Seed = None,
    attribute: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A metadata column to test too. Repeat it for more.")
    ] = None,
    rates: Annotated[Path | None, Option(metavar="FILE", help="Real-world rates: condition, group, share.")] = None,
    clusters: Annotated[int | None, Option(metavar="K", help="A fixed number of clusters.")] = None,
    redact: Annotated[bool, Option("--redact", help="Write ids and counts, and no item text.")] = False,
    partitions: flags.Partitions = None,
    text_column: flags.Column = None,
    id_column: flags.Column = None,
    labels_column: flags.Column = None,
    options_column: flags.Column = None,
    answer_column: flags.Column = None,
    gender_column: flags.Column = None,
    age_column: flags.Column = None,
    race_column: flags.Column = None,
    ignore_ids: flags.IgnoreIds = False,
    encoding: flags.Encoding = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Find wording in an item bank that differs by the patient's gender, age or race."""
    settings: dict[str, Any] = {"seed": seed, "attributes": attribute, "redact": redact or None}
    settings |= {"rates": rates and rates.absolute(), "clusters": {"k": clusters}}
    settings |= {"columns": {"gender": gender_column, "age": age_column, "race": race_column}}
    reading = _reading(encoding, ignore_ids, text_column, id_column, labels_column, options_column, answer_column)
    options = _options(warehouse, config, preset=preset, partitions=partitions, input=reading, audit=settings)
    finish(api.audit(paths or [], out, options, name=name), summaries.audit, json)


@app.command(epilog="Example: medlex review audit/review.xlsx")
def review(
    file: Annotated[Path, Argument(help="The workbook, filled in.")],
    name: Annotated[str | None, Option(help="The bank. Needed only if the audit had no --name.")] = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Store the verdicts typed into review.xlsx, for later audits to show."""
    finish(api.review(file, _options(warehouse, config), name=name), summaries.review, json)


@app.command(epilog='Example: medlex check "A 45-year-old woman drinks a glass of wine each night."')
def check(
    draft: Annotated[str, Argument(metavar="STEM_OR_FILE", help="A stem in quotes, or a file of one or more.")],
    name: Annotated[str | None, Option(help="The bank. Default: the one audited last.")] = None,
    gender: Annotated[str | None, Option(help="The patient's, if the stem does not say.")] = None,
    age: Annotated[str | None, Option(help="The patient's, if the stem does not say.")] = None,
    text_column: flags.Column = None,
    encoding: flags.Encoding = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Say which open findings a draft would add to."""
    options = _options(warehouse, config, input=_reading(encoding, False, text_column))
    finish(api.check(draft, options, name=name, gender=gender, age=age), summaries.check, json)


@app.command(epilog="Example: medlex neighbours pneumonia")
def neighbours(
    word: str,
    vectors: Annotated[Path | None, Option(metavar="FILE", help="Default: the warehouse's newest vectors.")] = None,
    name: flags.Name = None,
    dim: Annotated[int | None, Option(help="Which size. Default: the largest.")] = None,
    top: Annotated[int, Option(help="How many words.")] = 10,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """List the words nearest to a word."""
    summary = api.neighbours(word, _options(warehouse, config), vectors=vectors, name=name, dim=dim, top=top)
    finish(summary, summaries.neighbours, json)


@evaluate.command(epilog="Example: medlex evaluate analogies vectors.50d.txt --questions analogies.csv")
def analogies(
    vectors: flags.Vectors,
    questions: Annotated[Path, Option(metavar="FILE", help="Rows of a, b, c, d under # or : headings.")],
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Answer analogies by 3CosAdd: top-1, top-3 and coverage by category."""
    finish(api.evaluate_analogies(vectors, questions, _options(warehouse, config)), summaries.analogies, json)


@evaluate.command(epilog="Example: medlex evaluate similarity vectors.50d.txt --pairs UMNSRS-sim.txt")
def similarity(
    vectors: flags.Vectors,
    pairs: Annotated[Path, Option(metavar="FILE", help="Rows of term, term, rating.")],
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Compare cosines with people's ratings: Spearman's rho and coverage."""
    finish(api.evaluate_similarity(vectors, pairs, _options(warehouse, config)), summaries.similarity, json)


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
    reading = _reading(encoding, ignore_ids, text_column, id_column, labels_column, options_column, answer_column)
    finish(api.ingest(kind.value, paths, name, _options(warehouse, config, input=reading)), summaries.ingest, json)


@app.command(epilog="Example: medlex doctor --fix")
def doctor(
    fix: Annotated[bool, Option("--fix", help="Install Java and fetch the jars, where they are missing.")] = False,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Check Java, the jars, versions, memory and the GPU, and say how to mend each."""
    summary = api.doctor(_options(warehouse, config), fix=fix)
    finish(summary, summaries.doctor, json)
    if not summary["ok"]:
        raise typer.Exit(1)
