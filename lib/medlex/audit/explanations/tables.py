"""All the explanations of a bank, as the rows that are stored."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from medlex.audit.explanations import clouds, spread, topics
from medlex.audit.explanations.groups import WHOLE_BANK, Cohort
from medlex.audit.settings import AuditSettings
from medlex.audit.term_counts import TermCounts
from medlex.core.threads import in_threads
from medlex.stats.fdr import q_values
from medlex.storage.tables.explanations import (
    EntityContrast,
    ExplainedGroup,
    Explanations,
    SpreadTest,
)

LEAD = 0.05  # an entity with a larger p-value is not kept


def explain_cohorts(
    cohorts: Sequence[Cohort],
    words: TermCounts,
    entities: clouds.Entities,
    columns: Sequence[spread.CategoryColumn],
    settings: AuditSettings,
) -> Explanations:
    """`cohorts` must be sorted by attribute."""
    found, explained = Explanations(), []
    for _, of_attribute in groupby(cohorts, lambda cohort: cohort.attribute):
        contrasts: list[EntityContrast] = []
        for cohort in of_attribute:
            for column in columns:
                found.spread_counts.extend(spread.count_rows(cohort, column))
                found.spread_tests.extend(spread.spread_tests(cohort, column, settings.seed))
            for group in np.unique(cohort.group) if cohort.cluster != WHOLE_BANK else ():
                members = cohort.group == group
                sizes = members.sum(), (members & cohort.tested).sum(), (members & cohort.correct).sum()
                found.groups.append(ExplainedGroup(cohort.cluster, cohort.attribute, cohort.groups[group], *sizes))
                explained.append((cohort, group))
                found.clouds.extend(clouds.cloud_rows(cohort, group, entities, settings.explanations.cloud_size))
                if members.sum() >= settings.findings.min_group:
                    contrasts += clouds.contrast_rows(cohort, group, entities, settings.findings.min_items)
        for row, q in zip(contrasts, q_values([row.p_value for row in contrasts]), strict=True):
            if row.rank <= settings.explanations.chart_size and row.p_value < LEAD:
                found.contrasts.append(replace(row, q_value=q))
    for rows in in_threads(lambda one: list(topics.topic_rows(*one, words, settings.topics, settings.seed)), explained):
        found.topics.extend(rows)
    return replace(found, spread_tests=_with_q_values(found.spread_tests))


def _with_q_values(tests: list[SpreadTest]) -> list[SpreadTest]:
    q = iter(q_values([test.p_value for test in tests if test.p_value is not None]))
    return [test if test.p_value is None else replace(test, q_value=next(q)) for test in tests]
