"""The audit report's section on predictability: Padhee et al.'s Tables I, III and IV, and what they leave out."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import NamedTuple

from markupsafe import Markup

from medlex.audit.paper.predictability.tables import CleaningExample, PredictionScore
from medlex.audit.summary import PredictabilityDetails
from medlex.audit.wording import MASKING_LEVELS
from medlex.pages.html import fragment
from medlex.stats.fdr import q_values

_MODELS = {
    "logistic_regression": "Logistic regression",
    "linear_svc": "LinearSVC",
    "naive_bayes": "Naive Bayes",
    "random_forest": "Random forest",
    "scibert": "SciBERT",
    "bioclinicalbert": "BioClinicalBERT",
}


class Predictability(NamedTuple):
    """A stage's details, and its rows of `prediction_scores` and `cleaning_examples`."""

    details: PredictabilityDetails
    scores: list[PredictionScore]
    example: list[CleaningExample]


class PaperBaselines(NamedTuple):
    """The baselines of the paper's equation 1: each gender's share, and the mean share of a group."""

    items: int
    female: float | None
    male: float | None
    average: float | None


class MeanPredictability(NamedTuple):
    """A model's means over the clusters that were tested, weighted by their predicted items.

    `significant` counts the clusters whose AUC beats chance, with Benjamini-Hochberg over the clusters.
    """

    clusters: int
    significant: int
    baselines: PaperBaselines
    accuracy: float | None
    majority: float | None
    balanced_accuracy: float | None
    balanced_chance: float | None
    auc: float | None


def predictability_section(rows: Predictability, cluster_names: Mapping[int, str], redact: bool) -> Markup:
    details = rows.details
    first = details["models"][0]
    cells = {(row.attribute, row.cluster, row.model, row.masking): row for row in rows.scores}
    leading = [row for row in rows.scores if (row.model, row.masking) == (first, details["masking"])]
    overall: dict[tuple[str, str, str], list[PredictionScore]] = {}
    for row in rows.scores:
        overall.setdefault((row.attribute, row.model, row.masking), []).append(row)
    return fragment(
        "predictability.html",
        method=details,
        first=first,
        models=_headings([*details["models"], *details["fine_tuned"]]),
        names=cluster_names,
        cells=cells,
        leading=leading,
        baselines_of=_paper_baselines,
        overall={key: _mean_over_clusters(parts) for key, parts in overall.items()},
        levels=[level for level in MASKING_LEVELS if ("gender", first, level) in overall],
        example=[] if redact else sorted(rows.example, key=lambda row: MASKING_LEVELS.index(row.masking)),
    )


def _headings(models: list[str]) -> dict[str, str]:
    """Return each model's heading. A transformer's is the last part of its name or path, if that is unique."""
    short = [_MODELS.get(name.lower(), PurePath(name).name) for name in models]
    return {name: label if short.count(label) == 1 else name for name, label in zip(models, short, strict=True)}


def _paper_baselines(groups: Mapping[str, int]) -> PaperBaselines:
    items = sum(groups.values())
    female, male = (groups.get(group, 0) / items if items else None for group in ("female", "male"))
    return PaperBaselines(items, female, male, 1 / len(groups) if groups else None)


def _mean_over_clusters(rows: list[PredictionScore]) -> MeanPredictability:
    tested = [row for row in rows if row.tested]

    def mean(figure: Callable[[PredictionScore], float | None]) -> float | None:
        known = [(value, row.tested or 0) for row in tested if (value := figure(row)) is not None]
        return sum(value * items for value, items in known) / sum(items for _, items in known) if known else None

    groups = sum((Counter(row.groups) for row in tested), Counter[str]())
    return MeanPredictability(
        clusters=len(tested),
        significant=int((q_values([row.p_value for row in tested if row.p_value is not None]) < 0.05).sum()),
        baselines=_paper_baselines(groups)._replace(average=mean(lambda row: 1 / len(row.groups))),
        accuracy=mean(lambda row: row.accuracy),
        majority=mean(lambda row: row.majority),
        balanced_accuracy=mean(lambda row: row.balanced_accuracy),
        balanced_chance=mean(lambda row: row.balanced_chance),
        auc=mean(lambda row: row.auc),
    )
