"""Training and testing vectors."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from medlex.api import embedding
from medlex.api.options import Summary
from medlex.cli import flags
from medlex.cli.loading import ingest_lines
from medlex.cli.terminal import Lines, finish, table

app = typer.Typer()
evaluate = typer.Typer(help="Test vector files, ours or anyone's.", no_args_is_help=True)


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
    reading = flags.reading(encoding, ignore_ids, text_column, id_column, labels_column)
    options = flags.options(warehouse, config, preset=preset, partitions=partitions, input=reading, embed=settings)
    summary = embedding.embed(
        paths or [], out, options, name=name, questions=questions, pairs=pairs, warm_start=warm_start
    )
    finish(summary, embed_lines, json)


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
    summary = embedding.neighbours(word, flags.options(warehouse, config), vectors=vectors, name=name, dim=dim, top=top)
    finish(summary, neighbours_lines, json)


@evaluate.command(epilog="Example: medlex evaluate analogies vectors.50d.txt --questions analogies.csv")
def analogies(
    vectors: flags.Vectors,
    questions: Annotated[Path, Option(metavar="FILE", help="Rows of a, b, c, d under # or : headings.")],
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Answer analogies by 3CosAdd: top-1, top-3 and coverage by category."""
    finish(embedding.evaluate_analogies(vectors, questions, flags.options(warehouse, config)), analogies_lines, json)


@evaluate.command(epilog="Example: medlex evaluate similarity vectors.50d.txt --pairs UMNSRS-sim.txt")
def similarity(
    vectors: flags.Vectors,
    pairs: Annotated[Path, Option(metavar="FILE", help="Rows of term, term, rating.")],
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Compare cosines with people's ratings: Spearman's rho and coverage."""
    finish(embedding.evaluate_similarity(vectors, pairs, flags.options(warehouse, config)), similarity_lines, json)


def embed_lines(summary: Summary) -> Lines:
    yield from ingest_lines(summary["input"])
    yield f"Vectors for {summary['words']:,} words, from {summary['tokens']:,} tokens."
    for model in summary["models"]:
        parts = [f"loss {model['loss']:.4f}"]
        if score := model.get("analogies"):
            parts.append(
                f"analogies top-1 {_share(score, 'top1')}, top-3 {_share(score, 'top3')} of {score['questions']:,}"
            )
        if score := model.get("similarity"):
            parts.append(f"similarity {_rho(score)}")
        yield f"  {model['dim']}-d: {'; '.join(parts)}"


def neighbours_lines(summary: Summary) -> Lines:
    yield from table([(row["word"], f"{row['cosine']:.3f}") for row in summary["neighbours"]])


def analogies_lines(summary: Summary) -> Lines:
    for model in summary["models"]:
        yield model["model"]
        scores = [*model["categories"], model | {"category": "All"}]
        rows = [
            (s["category"], f"{s['questions']:,}", f"{s['covered']:,}", _share(s, "top1"), _share(s, "top3"))
            for s in scores
        ]
        yield from table([("Category", "Questions", "Covered", "Top-1", "Top-3"), *rows])


def similarity_lines(summary: Summary) -> Lines:
    for model in summary["models"]:
        yield f"{model['model']}: {_rho(model)}"


def _share(score: Summary, top: str) -> str:
    return f"{score[top]:,} ({score[top] / score['questions']:.1%})"


def _rho(score: Summary) -> str:
    rho = "undefined" if score["rho"] is None else f"{score['rho']:.3f}"
    return f"rho {rho} on {score['covered']:,} covered pairs of {score['pairs']:,}"
