"""What the report says of the corpus, and of the vectors that were trained on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from medlex.embed.report.charts import loss_chart
from medlex.embed.settings import EmbedSettings
from medlex.embed.summary import EmbedSummary
from medlex.pages.exports import Exports


@dataclass(frozen=True)
class TrainingResults:
    """`losses` are by size and epoch. `neighbours` has some frequent words' nearest, with their cosines."""

    summary: EmbedSummary
    losses: Mapping[int, Sequence[float]]
    neighbours: Mapping[str, Sequence[tuple[str, float]]]


@dataclass(frozen=True)
class TrainingSection:
    summary: EmbedSummary
    corpus: dict[str, int]
    neighbours: Mapping[str, Sequence[tuple[str, float]]]
    chart: Markup | None
    corpus_csv: Markup
    neighbours_csv: Markup


def training_section(exports: Exports, results: TrainingResults, settings: EmbedSettings) -> TrainingSection:
    corpus = _corpus_counts(results.summary, settings)
    near = [
        {"word": word, "neighbour": other, "cosine": cosine}
        for word, others in results.neighbours.items()
        for other, cosine in others
    ]
    counts = [{"measure": label, "count": count} for label, count in corpus.items()]
    return TrainingSection(
        results.summary,
        corpus,
        results.neighbours,
        chart=exports.chart("loss", loss_chart(results.losses)) if all(results.losses.values()) else None,
        corpus_csv=exports.table("corpus", ("measure", "count"), counts),
        neighbours_csv=exports.table("neighbours", ("word", "neighbour", "cosine"), near),
    )


def _corpus_counts(summary: EmbedSummary, settings: EmbedSettings) -> dict[str, int]:
    read = summary["input"]
    return {
        f"Rows read, from {read['files']:,} file{'s' if read['files'] != 1 else ''}": read["read"],
        "Left out as exact duplicates": read["duplicates"],
        "Rejected as faulty or empty": read["rejected"],
        "Documents": read["current"],
        "Tokens, after stop words": summary["tokens"],
        "Words" + (f" seen {settings.min_count} times or more" if settings.min_count > 1 else ""): summary["words"],
        f"Co-occurrence cells, window {settings.window}": summary["models"][-1]["cells"],
    }
