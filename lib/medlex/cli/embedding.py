"""Training and testing vectors."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from medlex.api import embedding
from medlex.api.options import Summary
from medlex.cli import flags
from medlex.cli.loading import ingest_lines
from medlex.cli.terminal import Lines, finish, table

app = typer.Typer()
evaluate = typer.Typer(help="Test vector files, ours or anyone's.", no_args_is_help=True)

Method = Annotated[str | None, Option(metavar="3cosadd|3cosmul", help="How analogies are answered. Default: 3cosadd.")]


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
        bool, Option("--within-fold", help="Also classify with vectors trained in each fold: ten more trainings.")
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
    text_column: flags.Column = None,
    id_column: flags.Column = None,
    labels_column: flags.Column = None,
    ignore_ids: flags.IgnoreIds = False,
    encoding: flags.Encoding = None,
    sheet: flags.Sheet = None,
    append: flags.Append = False,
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
    reading = flags.reading(encoding, ignore_ids, *columns, sheet=sheet, append=append, max_rejected=max_rejected)
    options = flags.options(
        warehouse, config, preset=preset, partitions=partitions, placement=placement, input=reading, embed=settings
    )
    summary = embedding.embed(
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


@evaluate.command(epilog="Example: medlex evaluate analogies ours.txt glove.txt --questions analogies.csv --out report")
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
    finish(embedding.evaluate_analogies(vectors, questions, options, out), analogies_lines, json)


@evaluate.command(epilog="Example: medlex evaluate similarity vectors.50d.txt --pairs UMNSRS-sim.txt")
def similarity(
    vectors: flags.Vectors,
    pairs: Annotated[Path, Option(metavar="FILE", help="Rows of term, term, rating.")],
    encoding: flags.Encoding = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Compare cosines with people's ratings: Spearman's rho and coverage."""
    options = flags.options(warehouse, config, input={"encoding": encoding})
    finish(embedding.evaluate_similarity(vectors, pairs, options), similarity_lines, json)


@evaluate.command("map", epilog="Example: medlex evaluate map vectors.50d.txt --out map")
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
    finish(embedding.evaluate_map(vectors, out, options), map_lines, json)


def embed_lines(summary: Summary) -> Lines:
    yield from ingest_lines(summary["input"])
    yield f"Vectors for {summary['words']:,} words, from {summary['tokens']:,} tokens."
    for model in (*summary["models"], *summary["baselines"]):
        parts = [f"loss {model['loss']:.4f}" if "loss" in model else f"{model['words']:,} words at {model['dim']}-d"]
        if score := model.get("analogies"):
            parts.append(
                f"analogies top-1 {_share(score, 'top1')}, top-3 {_share(score, 'top3')} of {score['questions']:,}"
            )
        if score := model.get("similarity"):
            parts.append(f"similarity {_rho(score)}")
        yield f"  {model['model']}: {'; '.join(parts)}"
    if "classification" in summary:
        from medlex.cli.classifying import classification_lines  # That module adds to this one's commands.

        yield from classification_lines(summary["classification"])
    elif summary["not_classified"]:
        yield f"Classification was left out. {summary['not_classified']}"
    if summary["baselines"]:
        yield summary["answer"]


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
    for comparison in summary["comparisons"]:
        yield from _comparison_lines(comparison)
    yield summary["answer"]


def _comparison_lines(comparison: Summary) -> Lines:
    yield f"{comparison['model']} against {comparison['other']}"
    tests = [row for row in comparison["analogies"] if row["scope"] == "all"]
    rows = [
        (
            f"Top-{row['k']} {'All' if row['position'] == tests[-1]['position'] else row['category']}",
            f"{row['only_model']:,} : {row['only_other']:,}",
            *(f"{row[value]:.2g}" for value in ("p_value", "q_value", "pair_q_value")),
            f"{100 * row['low']:+.1f} to {100 * row['high']:+.1f}",
            row["verdict"],
        )
        for row in tests
    ]
    yield from table([("Category", "Right alone", "p", "q", "q by pairs", "95% interval", "Verdict"), *rows])


def map_lines(summary: Summary) -> Lines:
    yield f"Mapped {summary['map']['words']:,} words in {summary['map']['clusters']} clusters."


def similarity_lines(summary: Summary) -> Lines:
    for model in summary["models"]:
        shared = f"; {_number(model['shared_rho'])} on the {model['shared_pairs']:,} that all cover"
        yield f"{model['model']}: {_rho(model)}{shared if len(summary['models']) > 1 else ''}"


def _share(score: Summary, top: str) -> str:
    return f"{score[top]:,} ({score[top] / score['questions']:.1%})"


def _rho(score: Summary) -> str:
    return f"rho {_number(score['rho'])} on {score['covered']:,} covered pairs of {score['pairs']:,}"


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"
