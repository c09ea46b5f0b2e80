"""The report's sections on predictability (Padhee et al.'s Tables I, III and IV) and on what explains it.

A bank has over a hundred clouds and charts, so they are text and CSS: quick to write, small, and searchable.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar, cast

from markupsafe import Markup

from medlex.audit.paper.explanations.cohorts import WHOLE_BANK, in_order
from medlex.audit.paper.explanations.tables import (
    EXPLANATION_TABLES,
    CloudEntity,
    EntityContrast,
    ExplainedGroup,
    Explanations,
    SpreadCount,
    SpreadTest,
    Topic,
)
from medlex.audit.paper.predictability.tables import (
    CLEANING_EXAMPLES,
    PREDICTION_SCORES,
    CleaningExample,
    PredictionScore,
)
from medlex.audit.stem_attributes import USUALLY_STATED
from medlex.audit.summary import ExplanationDetails, PredictabilityDetails
from medlex.audit.wording import MASKING_LEVELS
from medlex.pages.html import fragment
from medlex.stats.p_values import q_values
from medlex.store.ledger import stage_details
from medlex.store.warehouse import Warehouse

_MODELS = {
    "logistic_regression": "Logistic regression",
    "linear_svc": "LinearSVC",
    "naive_bayes": "Naive Bayes",
    "random_forest": "Random forest",
    "scibert": "SciBERT",
    "bioclinicalbert": "BioClinicalBERT",
}
_ATTRIBUTES = [attribute.name for attribute in USUALLY_STATED]
_SIZES = 8
_LEADS = 3
_LABEL_WORDS = 4
_COLOURS = {
    "simple_chemical": "chemical",
    "amino_acid": "chemical",
    "gene_or_gene_product": "chemical",
    "cancer": "disease",
    "pathological_formation": "disease",
    "organism": "organism",
}
_R = TypeVar("_R")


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


@dataclass(frozen=True)
class StoredExplanations:
    details: ExplanationDetails
    rows: Explanations


class CloudWord(NamedTuple):
    row: CloudEntity
    size: int
    colour: str


class ContrastBar(NamedTuple):
    """An entity's bars in a chart. `shares` has the group's share and the others', each with its bar's width."""

    row: EntityContrast
    firm: bool
    shares: list[tuple[float, int]]


class GroupPanel(NamedTuple):
    """What the report shows of one group. `topics` has each topic's share and the words that may be shown."""

    group: ExplainedGroup
    cloud: list[CloudWord]
    topics: list[tuple[float, list[str]]]
    bars: list[ContrastBar]


class ClusterPanels(NamedTuple):
    number: int
    panels: list[GroupPanel]
    leads: list[str]


class SpreadTable(NamedTuple):
    """A column's counts: tested and correct items by value, and correct items by group and by value and group."""

    tested: dict[str, int]
    correct: Counter[str]
    groups: dict[str, int]
    cells: Counter[tuple[str, str]]


class ColumnSpread(NamedTuple):
    """A metadata column's tests by cluster, and for each attribute the whole bank's counts."""

    column: str
    tests: dict[int, dict[str, SpreadTest]]
    tables: dict[str, SpreadTable]


def explanations_section(stored: StoredExplanations, cluster_names: Mapping[int, str], redact: bool) -> Markup:
    """Render the section. If redacted, it names only words and entities that several unrelated items have."""
    details, rows = stored.details, stored.rows
    floor = details["min_items"] if redact else 0
    key = attrgetter("cluster", "attribute", "group")
    topics = _by(rows.topics, key)
    clouds = _by((row for row in rows.clouds if row.families >= floor), key)
    contrasts = _by((row for row in rows.contrasts if row.in_group >= floor), key)
    clusters = []
    for cluster, groups in _by(rows.groups, attrgetter("cluster")).items():
        panels = []
        for group in sorted(groups, key=lambda row: (_ATTRIBUTES.index(row.attribute), in_order(row.group))):
            cloud = _cloud(clouds[key(group)]) if group.correct >= details["min_items"] else []
            themes = [(topic.share, _common_terms(topic, floor)) for topic in topics[key(group)]]
            panels.append(GroupPanel(group, cloud, themes, _bars(contrasts[key(group)], details["q"])))
        firm = sorted((bar.row for panel in panels for bar in panel.bars if bar.firm), key=lambda row: row.p_value)
        leads = dict.fromkeys(f"{row.entity} ({row.group})" for row in firm)
        clusters.append(ClusterPanels(cluster, panels, list(leads)[:_LEADS]))
    names = {number: f"{number}: {name}" for number, name in cluster_names.items()}
    return fragment(
        "explanations.html",
        **details,
        redact=redact,
        names={WHOLE_BANK: "Whole bank", **names},
        clusters=clusters,
        spreads=_spreads(rows),
        withheld=_withheld_values(rows.spread_counts) if redact else {},
    )


def _by(rows: Iterable[_R], key: Callable[[_R], Any]) -> dict[Any, list[_R]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[key(row)].append(row)
    return grouped


def _withheld_values(counts: list[SpreadCount]) -> dict[str, str]:
    """Return a replacement for each metadata value that is so long that it may be a lead-in or a shared case."""
    long = sorted({row.value for row in counts if len(row.value.split()) > _LABEL_WORDS})
    return {value: f"(withheld value {number})" for number, value in enumerate(long, 1)}


def _common_terms(topic: Topic, floor: int) -> list[str]:
    return [term for term, items in zip(topic.terms, topic.families, strict=True) if items >= floor]


def _cloud(rows: list[CloudEntity]) -> list[CloudWord]:
    """Arrange a cloud's words with the commonest in the middle. A word's area follows its number of mentions."""
    words = [
        CloudWord(row, max(1, round(_SIZES * (row.mentions / rows[0].mentions) ** 0.5)), _COLOURS.get(row.type, ""))
        for row in rows
    ]
    return words[1::2][::-1] + words[::2]


def _bars(rows: list[EntityContrast], q: float) -> list[ContrastBar]:
    shares = [(row.in_group / row.group_size, row.in_others / row.others_size) for row in rows]
    longest = max((inside for inside, _ in shares), default=1)
    return [
        ContrastBar(row, row.q_value < q, [(share, round(75 * share / longest)) for share in pair])
        for row, pair in zip(rows, shares, strict=True)
    ]


def _spreads(rows: Explanations) -> list[ColumnSpread]:
    counts = _by((row for row in rows.spread_counts if row.cluster == WHOLE_BANK), attrgetter("column", "attribute"))
    spreads = []
    for column, tests in _by(rows.spread_tests, attrgetter("column")).items():
        by_cluster: dict[int, dict[str, SpreadTest]] = defaultdict(dict)
        for test in tests:
            by_cluster[test.cluster][f"{test.attribute} {test.comparison}"] = test
        tables = {name: _spread_table(counts[column, name]) for name in _ATTRIBUTES if counts[column, name]}
        spreads.append(ColumnSpread(column, dict(sorted(by_cluster.items())), tables))
    return spreads


def _spread_table(rows: list[SpreadCount]) -> SpreadTable:
    tested, correct, of_group = Counter[str](), Counter[str](), Counter[str]()
    for row in rows:
        tested[row.value] += row.tested
        correct[row.value] += row.correct
        of_group[row.group] += row.correct
    groups = {group: of_group[group] for group in sorted(+of_group, key=in_order)}
    cells = Counter({(row.value, row.group): row.correct for row in rows})
    return SpreadTable(dict(tested.most_common()), correct, groups, cells)


def stored_predictability(warehouse: Warehouse, stage_id: int) -> Predictability:
    return Predictability(
        cast(PredictabilityDetails, stage_details(warehouse, stage_id)),
        warehouse.load(PREDICTION_SCORES, stage_id=stage_id),
        warehouse.load(CLEANING_EXAMPLES, stage_id=stage_id),
    )


def stored_explanations(warehouse: Warehouse, stage_id: int) -> StoredExplanations:
    rows = {name: warehouse.load(table, stage_id=stage_id) for name, table in EXPLANATION_TABLES.items()}
    return StoredExplanations(cast(ExplanationDetails, stage_details(warehouse, stage_id)), Explanations(**rows))
