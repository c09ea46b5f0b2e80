"""Testing every term against every group of an attribute."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from medlex.audit.attributes import Attribute
from medlex.audit.findings.tables import ComparedGroup
from medlex.audit.settings import FindingSettings
from medlex.core.arrays import Bools, Doubles, Ints
from medlex.runtime.executor import Executor, LocalExecutor
from medlex.stats.exact import stratified_test
from medlex.stats.p_values import q_values
from medlex.stats.power import smallest_imbalance

# A test whose margins cannot give a p-value this small could not be a finding, and would only cost the others power.
# The margins say nothing of which items are in the group, so dropping it keeps the error rate (Tarone 1990).
_REACHABLE = 1e-3
TESTING = "Testing blocks of terms"


@dataclass(frozen=True, eq=False)
class Associations:
    """One attribute's test results, as arrays with a row for each group and a column for each of `terms`.

    A cell that was not tested has a q-value of 1, and `tests` is the number of cells that were.
    """

    terms: Ints
    p_value: Doubles
    q_value: Doubles
    more: Bools
    """Whether the group has more of the term than its strata would give it by chance."""
    tests: int

    def threshold(self, q: float) -> float:
        """Return the p-value that one more term would need for its q-value to be below `q`."""
        return q * (int((self.q_value < q).sum()) + 1) / (self.tests + 1) if self.tests else min(q, _REACHABLE)


def associate(
    presence: sparse.csc_array, attribute: Attribute, clusters: Ints, settings: FindingSettings
) -> Associations:
    """Run the exact test within clusters and covariates, and then Benjamini-Hochberg over all terms and groups."""
    return associate_each(presence, [attribute], clusters, settings, LocalExecutor())[0]


def associate_each(
    presence: sparse.csc_array,
    compared: Sequence[Attribute],
    clusters: Ints,
    settings: FindingSettings,
    executor: Executor,
) -> list[Associations]:
    """Return what `associate` gives for each attribute, sending each block of terms out only once."""
    enough = np.zeros((len(compared), presence.shape[1]), bool)
    for row, attribute in zip(enough, compared, strict=True):
        counted = np.zeros(presence.shape[0], np.int32)
        counted[attribute.rows] = 1
        row[:] = presence.T @ counted >= settings.min_items
    comparisons = [_Comparison(one.rows, list(map(one.in_group, one.groups)), one.strata(clusters)) for one in compared]
    terms = np.flatnonzero(enough[[bool(one.groups) for one in compared]].any(axis=0))
    dealt = [terms[part] for part in executor.deal(len(terms))]
    results = executor.run_tasks(
        TESTING, _test_block, ((comparisons, enough[:, some], presence[:, some]) for some in dealt)
    )
    return [
        _join_blocks(
            np.flatnonzero(own),
            len(attribute.groups),
            [(some[own[some]], result[at]) for some, result in zip(dealt, results, strict=True)],
        )
        for at, (attribute, own) in enumerate(zip(compared, enough, strict=True))
    ]


class _GroupResults(NamedTuple):
    """One group's results for a block of terms. `reachable` marks the tests that could have been significant."""

    p_value: Doubles
    more: Bools
    reachable: Bools


class _Comparison(NamedTuple):
    """The items that an attribute counts, which of them are in each group, and their strata."""

    rows: Ints
    groups: list[Bools]
    strata: Ints

    def test(self, presence: sparse.csc_array, terms: Bools) -> list[_GroupResults]:
        if not self.groups:
            return []
        counted = presence[:, np.flatnonzero(terms)][self.rows].tocsc()
        by_group = (stratified_test(counted, in_group, self.strata) for in_group in self.groups)
        return [_GroupResults(one.p_value, one.in_group > one.expected, one.min_p <= _REACHABLE) for one in by_group]


def _test_block(block: tuple[list[_Comparison], Bools, sparse.csc_array]) -> list[list[_GroupResults]]:
    comparisons, enough, presence = block
    return [comparison.test(presence, terms) for comparison, terms in zip(comparisons, enough, strict=True)]


def _join_blocks(terms: Ints, groups: int, blocks: Sequence[tuple[Ints, list[_GroupResults]]]) -> Associations:
    """Join the blocks' results, each given with the numbers of its terms, and compute the q-values over them all."""
    shape = (groups, len(terms))
    p, q, more, family = np.ones(shape), np.ones(shape), np.zeros(shape, bool), np.zeros(shape, bool)
    for some, by_group in blocks:
        part = np.searchsorted(terms, some)
        for row, outcome in enumerate(by_group):
            p[row, part], more[row, part], family[row, part] = outcome
    size = int(family.sum())
    if size:
        q[family] = q_values(p[family])
    return Associations(terms, p, q, more, size)


def detectable(
    attribute: Attribute, clusters: Ints, associations: Associations, settings: FindingSettings, seed: int
) -> list[ComparedGroup]:
    """Return each group's size, and the smallest imbalance that would be found for it 80% of the time."""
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
