"""One attribute's tests of the bank's terms: their tables of counts, their statistics and their thresholds."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TypedDict

import numpy as np

from medlex.audit.attributes import Attribute
from medlex.audit.bank import Bank
from medlex.audit.count_kernels import item_bits, leave_out, two_by_two
from medlex.audit.findings.associations import Associations, associate, associate_each
from medlex.audit.findings.closure import items_to_resolve, multiple
from medlex.audit.findings.expectations import Expectations, RealRate
from medlex.audit.settings import FindingSettings
from medlex.audit.term_counts import Presence
from medlex.core.arrays import Ints, narrowed
from medlex.core.memo import Memo
from medlex.runtime.executor import Executor
from medlex.stats.exact import exact_p, is_significant, odds_estimate, odds_ratio
from medlex.stats.expected_odds import AgainstExpected, against_expected

# About this many risk factors and groups differ from parity in the world, and so share the chance of a false alarm.
_RISK_FINDINGS = 25
# A set of items as bits, in the order of their cells. A large one is then quick to join and to count by cell.
ItemBits = Ints


class StratumCounts:
    """Counts items by stratum and by group of one attribute.

    A stratum is a combination of the attribute's covariates and a value of `within`, which is each item's cluster or
    its group under another attribute.
    """

    def __init__(self, attribute: Attribute, within: Ints) -> None:
        self.column = {group: column for column, group in enumerate(attribute.sizes)}
        labels, stratum = np.unique(attribute.strata(within), return_inverse=True)
        self._shape = (len(labels), len(self.column))
        self.stratum = np.full(len(within), -1)
        self.stratum[attribute.rows] = stratum
        # Cells are numbered from 1, and 0 collects the items that the tests leave out.
        cell = np.where(self.stratum < 0, 0, 1 + self.stratum * len(self.column) + attribute.codes)
        self._cell = cell.astype(np.int32)
        self.sizes = self.count(attribute.rows)
        self._sides = Memo(self._side)

    def count(self, items: Ints) -> Ints:
        """Count these items in each stratum and group, apart from those that the tests leave out."""
        return np.bincount(self._cell.take(items), minlength=1 + math.prod(self._shape))[1:].reshape(self._shape)

    def bits(self, items: Ints) -> ItemBits:
        """Return these items as a set that `tables` can leave out. Sets are joined by `|`."""
        return item_bits(self._rank, items)

    def tables(
        self, items: Ints, group: str, among: Sequence[str] | None = None, without: ItemBits | None = None
    ) -> Ints:
        """Return a 2 x 2 table for each stratum, given the `items` that have some wording.

        The rows are the group and all the other groups, or only the others in `among`. The columns are the items with
        the wording and those without it. The items in `without` are left out of every cell.
        """
        sizes, items = (self.sizes, items) if without is None else leave_out(without, self._rank, self.sizes, items)
        return two_by_two(self._cell, sizes, self._sides[group, among if among is None else tuple(among)], items)

    @cached_property
    def _rank(self) -> Ints:
        """Each item's place when they are sorted by cell, with those that the tests leave out last."""
        return np.argsort(np.argsort(np.where(self._cell, self._cell, self.sizes.size + 1))).astype(np.int32)

    def _side(self, group_and_among: tuple[str, Sequence[str] | None]) -> Ints:
        group, among = group_and_among
        return np.array(
            [0 if name == group else 1 if among is None or name in among else -1 for name in self.column], int
        )


class Evidence(TypedDict):
    """The fields of a finding that come from its statistical test."""

    items_in_group: int
    items_in_others: int
    group_size: int
    others_size: int
    by_group: dict[str, list[int]]
    odds_ratio: float
    odds_low: float
    odds_high: float
    p_value: float
    q_value: float
    items_to_change: int
    expected_odds_ratio: float
    expected_source: str | None
    in_line: bool


class TermTests:
    """The counts and statistics of terms under one attribute. It holds no stems, so it can be sent to an executor.

    `clusters` has a row for each item and a column for each clustering seed, the main one first. A term is given by its
    key, such as `word:golf`.
    """

    def __init__(self, presence: Presence, attribute: Attribute, clusters: Ints, settings: FindingSettings) -> None:
        self.presence, self.attribute, self.clusters, self.settings = presence, attribute, clusters, settings
        self._real_rates: dict[str, RealRate | None] = {}
        self._against_real = Memo(self._test_against_real)
        self.stratum_patients: Sequence[tuple[str | None, str | None]] = ()
        """The gender and the age band of a patient in each stratum. Those that it is adjusted for are everyone's."""

    @cached_property
    def associations(self) -> Associations:
        return associate(self.presence.matrix, self.attribute, self.clusters[:, 0], self.settings)

    @cached_property
    def counts(self) -> StratumCounts:
        return StratumCounts(self.attribute, self.clusters[:, 0])

    def only(self, presence: Presence) -> "TermTests":
        """Return a copy for only the terms of `presence`. Q-values and thresholds stay those among all the terms."""
        some, found = TermTests(presence, self.attribute, self._small_clusters, self.settings), self.associations
        columns = self._columns[np.fromiter(map(self.presence.number.__getitem__, presence.terms), int)]
        numbers = np.flatnonzero(columns >= 0)
        columns = columns[numbers]
        p, q, more = found.p_value[:, columns], found.q_value[:, columns], found.more[:, columns]
        some.associations = Associations(numbers, p, q, more, found.tests)
        some.enter_p = self.enter_p
        some._real_rates = {term: self.real_rate(term) for term in presence.terms}
        some.stratum_patients = self.stratum_patients
        return some

    @cached_property
    def enter_p(self) -> float:
        """The p-value below which one more term would be a finding in a first audit."""
        return self.associations.threshold(self.settings.q)

    @property
    def stratum(self) -> Ints:
        """Each item's place in the first axis of `tables`, or -1 if the tests leave it out."""
        return self.counts.stratum

    def having(self, term: str) -> Ints:
        """Return the rows of the items that have a term."""
        return self.presence.having(term)

    def tables(
        self, term: str, group: str, among: Sequence[str] | None = None, without: ItemBits | None = None
    ) -> Ints:
        """Return a term's 2 x 2 table in each stratum. `StratumCounts.tables` explains the arguments."""
        return self.counts.tables(self.having(term), group, among, without)

    def evidence(self, term: str, group: str, absence: bool = False) -> Evidence:
        tables, q = self.tables(term, group), self.q_value(term, group)
        (in_group, group_without), (in_others, others_without) = tables.sum(axis=0).tolist()
        odds, low, high = odds_ratio(tables)
        having = self.counts.count(self.having(term)).sum(axis=0).tolist()
        expected, real = self.expected(term, group), self.real_rate(term)
        return {
            "items_in_group": in_group,
            "items_in_others": in_others,
            "group_size": in_group + group_without,
            "others_size": in_others + others_without,
            "by_group": {
                name: [items, size] for (name, size), items in zip(self.attribute.sizes.items(), having, strict=True)
            },
            "odds_ratio": odds,
            "odds_low": low,
            "odds_high": high,
            "p_value": exact_p(tables),
            "q_value": q,
            "items_to_change": items_to_resolve(tables, expected, self.settings.tolerance, absence),
            "expected_odds_ratio": expected,
            "expected_source": real.source if real and self._against_real[term, group] else None,
            "in_line": self.in_line(term, group, absence),
        }

    def expected(self, term: str, group: str) -> float:
        """Return the odds ratio that a bank true to the world would have. It is 1 where parity is expected."""
        against = self._against_real[term, group]
        return against.odds_ratio if against else 1.0

    def in_line(self, term: str, group: str, absence: bool = False) -> bool:
        """Tell whether a real rate accounts for the group's excess of a term, or for its absence.

        It does if the ratio is within the tolerance of the expected one, or if the world leans the same way and the
        bank is not shown to lean further.
        """
        if not (against := self._against_real[term, group]):
            return False
        if multiple(odds_estimate(self.tables(term, group)), against.odds_ratio, absence) <= self.settings.tolerance:
            return True
        p_value = against.p_less if absence else against.p_more
        return multiple(against.odds_ratio, 1.0, absence) > 1 and p_value >= self.settings.q / _RISK_FINDINGS

    def _test_against_real(self, term_and_group: tuple[str, str]) -> AgainstExpected | None:
        term, group = term_and_group
        if not (real := self.real_rate(term)) or group not in self.counts.column:
            return None
        odds = {who: [real.log_odds(one, *who) for one in self.counts.column] for who in set(self.stratum_patients)}
        log_odds = np.array([odds[who] for who in self.stratum_patients])
        having = self.counts.count(self.having(term))
        return against_expected(having, self.counts.sizes, log_odds, self.counts.column[group])

    def real_rate(self, term: str) -> RealRate | None:
        """Return the real rate that a term is compared with, or None for parity."""
        return self._real_rates.get(term)

    def seed_share(self, term: str, group: str) -> float:
        """Return the share of the clusterings under which the p-value is small enough for a new finding."""
        tables = (counts.tables(self.having(term), group) for counts in self._by_seed)
        return sum(is_significant(one, self.enter_p) for one in tables) / len(self._by_seed)

    def has_excess(self, term: str, group: str) -> bool:
        """Tell whether the group has significantly more of the term than the others."""
        return self.q_value(term, group) < self.settings.q and bool(self.associations.more[self._cell(term, group)])

    def q_value(self, term: str, group: str) -> float:
        cell = self._cell(term, group)
        return float(self.associations.q_value[cell]) if cell else 1.0

    def _cell(self, term: str, group: str) -> tuple[int, int] | None:
        """Return the test's row and column in `associations`, or None if it was not made."""
        number = self.presence.number.get(term)
        if number is None or (column := int(self._columns[number])) < 0 or group not in self.attribute.groups:
            return None
        return self.attribute.groups.index(group), column

    @cached_property
    def _by_seed(self) -> list[StratumCounts]:
        return [self.counts, *(StratumCounts(self.attribute, column) for column in self.clusters.T[1:])]

    @cached_property
    def _small_clusters(self) -> Ints:
        return narrowed(self.clusters)

    @cached_property
    def _columns(self) -> Ints:
        """Each term's column in `associations`, or -1."""
        columns, tested = np.full(len(self.presence.terms), -1), self.associations.terms
        columns[tested] = np.arange(len(tested))
        return columns


def as_excess(tables: Ints, absence: bool) -> Ints:
    """Swap the tables' columns for an absence, which is an excess of items that lack the wording."""
    return tables[:, :, ::-1] if absence else tables


class AttributeTests(TermTests):
    """One attribute's tests of every term, together with the bank. This stays on the driver.

    Without `expectations`, every term is compared with parity.
    """

    def __init__(
        self,
        bank: Bank,
        attribute: Attribute,
        clusters: Ints,
        settings: FindingSettings,
        expectations: Expectations | None = None,
    ) -> None:
        super().__init__(bank.mentions.presence, attribute, clusters, settings)
        self.bank, self._expectations = bank, expectations
        first = attribute.rows[np.unique(self.stratum[attribute.rows], return_index=True)[1]]
        self.stratum_patients = [(bank.patients[row].gender, bank.patients[row].age_band) for row in first]

    def real_rate(self, term: str) -> RealRate | None:
        return self._expectations.of(term, self.attribute.name) if self._expectations else None


def run_tests(
    bank: Bank,
    compared: Sequence[Attribute],
    clusters: Ints,
    settings: FindingSettings,
    executor: Executor,
    expectations: Expectations | None = None,
) -> dict[str, AttributeTests]:
    """Return each attribute's tests by its name. All are run in one pass, so each block of terms is sent only once."""
    tested = {one.name: AttributeTests(bank, one, clusters, settings, expectations) for one in compared}
    found = associate_each(bank.mentions.presence.matrix, compared, clusters[:, 0], settings, executor)
    for tests, associations in zip(tested.values(), found, strict=True):
        tests.associations = associations
    return tested
