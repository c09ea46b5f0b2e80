"""The vectors' report: one page for `embed` and for each `evaluate`, with the sections that its run has results for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

from medlex.evaluation.settings import EmbedSettings
from medlex.evaluation.summaries import ModelComparison, RunHeader, SimilarityScores
from medlex.reports import numbers
from medlex.reports.embed.analogies import AnalogyResults, analogy_section
from medlex.reports.embed.classification import ClassificationResults, classification_section
from medlex.reports.embed.methods import methods_section
from medlex.reports.embed.similarity import similarity_section
from medlex.reports.embed.training import TrainingResults, training_section
from medlex.reports.embed.verdicts import MARKS, METRIC_NAMES, ComparedMeasure, compared_measures, in_groups
from medlex.reports.embed.word_map import MapResults, map_section
from medlex.reports.exports import Exports
from medlex.reports.pages import write_page


@dataclass(frozen=True)
class VectorsReport:
    """All that the page is made from. `analogies` and `similarity` are by each model's name."""

    title: str
    header: RunHeader
    settings: EmbedSettings
    answer: str = ""
    comparisons: Sequence[ModelComparison] = ()
    training: TrainingResults | None = None
    analogies: Mapping[str, AnalogyResults] = field(default_factory=dict)
    similarity: Mapping[str, SimilarityScores] = field(default_factory=dict)
    classification: ClassificationResults | None = None
    map: MapResults | None = None


def write_report(report: VectorsReport, out: Path) -> list[Path]:
    """Returns the page, and then its charts and tables."""
    exports, header = Exports(out), report.header
    classified = report.classification.summary if report.classification else None
    measures = compared_measures(report.comparisons, classified)
    columns = [column.name for column in fields(ComparedMeasure)]
    page = write_page(
        out / "report.html",
        "embed.html",
        run=header["run"],
        preset=header["preset"],
        seed=header["seed"],
        synthetic=header["synthetic"],
        report=report,
        settings=report.settings,
        show=numbers,
        marks=MARKS,
        metric_names=METRIC_NAMES,
        verdicts=in_groups(measures),
        verdicts_csv=measures and exports.table("comparisons", columns, measures),
        training=report.training and training_section(exports, report.training, report.settings),
        analogies=report.analogies and analogy_section(exports, report.analogies, report.comparisons),
        similarity=report.similarity and similarity_section(exports, report.similarity, report.comparisons),
        classification=report.classification and classification_section(exports, report.classification),
        map=report.map and map_section(exports, report.map),
        methods=methods_section(exports, report.settings, classified, trained=report.training is not None),
    )
    return [page, *exports.files]
