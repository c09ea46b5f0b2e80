"""All the explanations of a bank, as the rows that are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from medlex.audit.explanations import clouds, spread, topics
from medlex.audit.explanations.groups import WHOLE_BANK, Cohort
from medlex.audit.settings import AuditSettings
from medlex.stats.fdr import q_values
from medlex.storage.schema import Row

LEAD = 0.05  # an entity with a larger p-value is not kept


@dataclass(frozen=True)
class Explanations:
    groups: list[Row] = field(default_factory=list)
    topics: list[Row] = field(default_factory=list)
    clouds: list[Row] = field(default_factory=list)
    contrasts: list[Row] = field(default_factory=list)
    spread_counts: list[Row] = field(default_factory=list)
    spread_tests: list[Row] = field(default_factory=list)


def explain_cohorts(
    cohorts: Sequence[Cohort],
    words: topics.Terms,
    entities: clouds.Entities,
    columns: Sequence[spread.Column],
    settings: AuditSettings,
) -> Explanations:
    """The cohorts of an attribute must stand together."""
    found = Explanations()
    for _, of_attribute in groupby(cohorts, lambda cohort: cohort.attribute):
        contrasts: list[Row] = []
        for cohort in of_attribute:
            where = {"cluster": cohort.cluster, "attribute": cohort.attribute}
            for column in columns:
                of_column = where | {"column": column.name}
                found.spread_counts.extend(of_column | row for row in spread.count_rows(cohort, column))
                found.spread_tests.extend(of_column | row for row in spread.spread_tests(cohort, column, settings.seed))
            for group in np.unique(cohort.group) if cohort.cluster != WHOLE_BANK else ():
                of_group, members = where | {"group": cohort.groups[group]}, cohort.group == group
                sizes = {"items": members, "tested": members & cohort.tested, "correct": members & cohort.correct}
                found.groups.append(of_group | {name: chosen.sum() for name, chosen in sizes.items()})
                themes = topics.topic_rows(cohort, group, words, settings.topics, settings.seed)
                found.topics.extend(of_group | row for row in themes)
                cloud = clouds.cloud_rows(cohort, group, entities, settings.explanations.cloud_size)
                found.clouds.extend(of_group | row for row in cloud)
                if members.sum() >= settings.findings.min_group:
                    tests = clouds.contrast_rows(cohort, group, entities, settings.findings.min_items)
                    contrasts += (of_group | row | {"rank": rank} for rank, row in enumerate(tests, 1))
        _add_q_values(contrasts)
        kept = (row for row in contrasts if row["rank"] <= settings.explanations.chart_size and row["p_value"] < LEAD)
        found.contrasts.extend(kept)
    _add_q_values(found.spread_tests)
    return found


def _add_q_values(rows: list[Row]) -> None:
    q = iter(q_values([row["p_value"] for row in rows if row["p_value"] is not None]))
    for row in rows:
        row["q_value"] = None if row["p_value"] is None else next(q)
