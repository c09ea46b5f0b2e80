"""The classification section of a report."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from markupsafe import Markup

from medlex.evaluation.classification.confusions import Confusion
from medlex.evaluation.classification.errors import ReviewedError
from medlex.evaluation.classification.summaries import (
    TWIN,
    CrossValidationSummary,
    classifier_comparisons,
    error_kinds_tests,
)
from medlex.reports.embed.characteristics import CharacteristicsSection, characteristics_section
from medlex.reports.embed.charts import folds_chart, label_counts_chart
from medlex.reports.embed.held_out import group_sentences, held_out_sentences
from medlex.reports.embed.verdicts import ComparedMeasure, compared_measures
from medlex.reports.exports import Exports
from medlex.storage.schema import cells
from medlex.storage.tables.classification import (
    ClassifierComparison,
    ErrorKindsTest,
    FoldScores,
    LabelCountScore,
    LabelledDocument,
    LabelScores,
)

_CONFUSIONS_SHOWN = 3


@dataclass(frozen=True)
class ClassificationResults:
    """A cross-validation's stored rows. The `confusions` are the saved classifier's."""

    summary: CrossValidationSummary
    documents: list[LabelledDocument]
    folds: list[FoldScores]
    labels: list[LabelScores]
    sizes: list[LabelCountScore]
    samples: list[ReviewedError]
    confusions: list[Confusion]


@dataclass(frozen=True)
class ClassificationSection:
    """`by_size` and `by_label` have each model's rows, in the same order for all."""

    summary: CrossValidationSummary
    characteristics: CharacteristicsSection
    by_size: dict[str, list[LabelCountScore]]
    by_label: dict[str, list[LabelScores]]
    confusions: list[Confusion]
    examples: list[ReviewedError]
    folds_chart: Markup
    sizes_chart: Markup
    csv: dict[str, Markup]

    @property
    def worst_labels_first(self) -> list[LabelScores]:
        return sorted(self.by_label[self.summary["saved"]], key=lambda row: row.f1)

    @property
    def tests(self) -> list[ClassifierComparison]:
        return classifier_comparisons(self.summary)

    @property
    def error_tests(self) -> list[ErrorKindsTest]:
        return error_kinds_tests(self.summary)

    @property
    def retrained_dims(self) -> list[int]:
        """The sizes of the twins, which this run trained by its own recipe."""
        names = {*self.summary.get("held_out", {}), *(one.other for one in self.within_fold)}
        twins = {name for name in names if name.startswith(f"{TWIN} ")}
        return sorted({model["dim"] or 0 for model in self.summary["models"] if model["vectors"] in twins})

    @property
    def grouping(self) -> str:
        return " ".join(group_sentences(self.summary))

    @property
    def held_out(self) -> str:
        """Which vectors were kept from the test halves, or nothing if the settings did not ask for that."""
        return " ".join(held_out_sentences(self.summary)) if self.summary["settings"].get("held_out") else ""

    def mistaken_for(self, label: str) -> list[Confusion]:
        return [one for one in self.confusions if one.label == label][:_CONFUSIONS_SHOWN]

    @property
    def within_fold(self) -> list[ComparedMeasure]:
        """What it changes for the network's exact match to keep the test documents out of the same vectors."""
        return [
            one
            for one in compared_measures([], self.summary)
            if (one.question, one.classifier, one.measure) == ("within fold", "network", "exact match")
            and one.model.startswith(one.other)
        ]


def classification_section(exports: Exports, results: ClassificationResults) -> ClassificationSection:
    summary = results.summary
    models = [model["model"] for model in summary["models"]]
    tables: dict[str, Sequence[Any]] = {
        "scores": summary["models"],
        "tests": classifier_comparisons(summary),
        "folds": results.folds,
        "labels": results.labels,
        "by-number-of-labels": results.sizes,
        "errors": summary["errors"],
        "error-tests": error_kinds_tests(summary),
    }
    csv = {name: exports.table(f"classification-{name}", list(cells(rows[0])), rows) for name, rows in tables.items()}
    columns = [column.name for column in fields(Confusion)]
    csv["confusions"] = exports.table("classification-confusions", columns, results.confusions)
    by_size = {model: [row for row in results.sizes if row.model == model] for model in models}
    # One error of each kind, as in Chen et al.'s Table 5.
    examples = {error.final_kind: error for error in results.samples if error.model == summary["saved"]}
    return ClassificationSection(
        summary,
        characteristics_section(exports, results.documents),
        by_size,
        by_label={model: [row for row in results.labels if row.model == model] for model in models},
        confusions=results.confusions,
        examples=[examples[kind] for kind in sorted(examples)],
        folds_chart=exports.chart("classification-folds", folds_chart(models, results.folds)),
        sizes_chart=exports.chart("classification-by-number-of-labels", label_counts_chart(by_size)),
        csv=csv,
    )
