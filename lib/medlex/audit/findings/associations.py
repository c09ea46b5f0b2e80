"""Testing every term against every group of one attribute."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from medlex.audit.attributes import Attribute
from medlex.audit.findings.blocks import Blocks
from medlex.audit.settings import FindingSettings
from medlex.core.arrays import Bools, Doubles, Ints
from medlex.stats.exact import Tests, stratified_test
from medlex.stats.fdr import q_values
from medlex.stats.power import smallest_imbalance
from medlex.storage.tables.audit import ComparedGroup

# A test whose margins cannot give a p-value this small could not be a finding, and would only cost the others power.
# The margins say nothing of which items are in the group, so dropping it keeps the error rate (Tarone 1990).
_REACHABLE = 1e-3
TESTING = "Testing blocks of terms"


@dataclass(frozen=True, eq=False)
class Associations:
    """Arrays of groups by `terms`. What was not tested has a q-value of 1."""

    terms: Ints
    p_value: Doubles
    q_value: Doubles
    more: Bools
    """The group has more of the term than its strata would give it by chance."""
    tests: int

    def threshold(self, q: float) -> float:
        """The p-value that one more term would need for its q-value to be below `q`."""
        return q * (int((self.q_value < q).sum()) + 1) / (self.tests + 1) if self.tests else min(q, _REACHABLE)


def associate(
    presence: sparse.csc_array,
    attribute: Attribute,
    clusters: Ints,
    settings: FindingSettings,
    blocks: Blocks | None = None,
) -> Associations:
    """The exact test within cluster and covariate, and one Benjamini-Hochberg over all terms and groups."""
    blocks, counted = blocks or Blocks(), np.zeros(presence.shape[0], np.int32)
    counted[attribute.rows] = 1
    terms = np.flatnonzero(presence.T @ counted >= settings.min_items)
    shape = (len(attribute.groups), len(terms))
    p, q, more, family = np.ones(shape), np.ones(shape), np.zeros(shape, bool), np.zeros(shape, bool)
    dealt = blocks.deal(len(terms) if attribute.groups else 0)
    groups = list(map(attribute.in_group, attribute.groups))
    test = partial(_test_block, attribute.rows, groups, attribute.strata(clusters))
    results = blocks.run_tasks(TESTING, test, [presence[:, terms[part]] for part in dealt])
    for part, by_group in zip(dealt, results, strict=True):
        for row, tests in enumerate(by_group):
            p[row, part], more[row, part] = tests.p_value, tests.in_group > tests.expected
            family[row, part] = tests.min_p <= _REACHABLE
    size = int(family.sum())
    if size:
        q[family] = q_values(p[family])
    return Associations(terms, p, q, more, size)


def _test_block(rows: Ints, groups: list[Bools], strata: Ints, presence: sparse.csc_array) -> list[Tests]:
    counted = presence[rows].tocsc()
    return [stratified_test(counted, in_group, strata) for in_group in groups]


def detectable(
    attribute: Attribute, clusters: Ints, associations: Associations, settings: FindingSettings, seed: int
) -> list[ComparedGroup]:
    """For each group, its size and the smallest imbalance that would be found 80% of the time."""
    rows = []
    for group, size in attribute.sizes.items():
        tested, needed = group in attribute.groups, dict.fromkeys((0, 5, 20))
        if tested:
            in_group, strata = attribute.in_group(group), attribute.strata(clusters)
            needed = smallest_imbalance(
                in_group, strata, associations.threshold(settings.q), seed=seed, against=list(needed)
            )
        counts = {n: count and max(count, settings.min_items - n) for n, count in needed.items()}
        rows.append(
            ComparedGroup(
                attribute=attribute.name,
                group=group,
                items=size,
                tested=tested,
                needed_against_0=counts[0],
                needed_against_5=counts[5],
                needed_against_20=counts[20],
            )
        )
    return rows
