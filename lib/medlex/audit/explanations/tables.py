"""All the explanations of a bank, as the rows that are stored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from operator import call
from typing import Any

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
    Topic,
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
    found = Explanations()

    def topics_of(cohort: Cohort, group: int) -> list[Topic]:
        return list(topics.topic_rows(cohort, group, words, settings.topics, settings.seed))

    # One thread counts and tests in Python, while the others fit topics in compiled code.
    jobs: list[Callable[[], Any]] = [partial(_count_and_test, found, cohorts, entities, columns, settings)]
    jobs += (partial(topics_of, cohort, group) for cohort in cohorts for group in _explained_groups(cohort))
    found.topics.extend(chain(*in_threads(call, jobs)[1:]))
    return replace(found, spread_tests=_with_q_values(found.spread_tests))


def _explained_groups(cohort: Cohort) -> list[int]:
    return np.unique(cohort.group).tolist() if cohort.cluster != WHOLE_BANK else []


def _count_and_test(
    found: Explanations,
    cohorts: Sequence[Cohort],
    entities: clouds.Entities,
    columns: Sequence[spread.CategoryColumn],
    settings: AuditSettings,
) -> None:
    """Add all but the topics to `found`."""
    for _, of_attribute in groupby(cohorts, lambda cohort: cohort.attribute):
        contrasts: list[EntityContrast] = []
        for cohort in of_attribute:
            for column in columns:
                found.spread_counts.extend(spread.count_rows(cohort, column))
                found.spread_tests.extend(spread.spread_tests(cohort, column, settings.seed))
            for group in _explained_groups(cohort):
                members = cohort.group == group
                sizes = members.sum(), (members & cohort.tested).sum(), (members & cohort.correct).sum()
                found.groups.append(ExplainedGroup(cohort.cluster, cohort.attribute, cohort.groups[group], *sizes))
                found.clouds.extend(clouds.cloud_rows(cohort, group, entities, settings.explanations.cloud_size))
                if members.sum() >= settings.findings.min_group:
                    contrasts += clouds.contrast_rows(cohort, group, entities, settings.findings.min_items)
        for row, q in zip(contrasts, q_values([row.p_value for row in contrasts]), strict=True):
            if row.rank <= settings.explanations.chart_size and row.p_value < LEAD:
                found.contrasts.append(replace(row, q_value=q))


def _with_q_values(tests: list[SpreadTest]) -> list[SpreadTest]:
    q = iter(q_values([test.p_value for test in tests if test.p_value is not None]))
    return [test if test.p_value is None else replace(test, q_value=next(q)) for test in tests]
