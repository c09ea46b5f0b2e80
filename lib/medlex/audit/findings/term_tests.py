"""The counts and statistics of terms under one attribute's tests. They need no bank, so executors can compute them."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypedDict

import numpy as np
from numba import njit

from medlex.audit.attributes import Attribute
from medlex.audit.findings.associations import Associations, associate
from medlex.audit.settings import FindingSettings
from medlex.audit.term_counts import Presence
from medlex.core.arrays import Bools, Ints, Longs, narrowed
from medlex.stats.exact import exact_p, is_significant, items_to_change, odds_ratio


class Tallies:
    """`within` divides the items further than the attribute's covariates do: by cluster, or by another attribute."""

    def __init__(self, attribute: Attribute, within: Ints) -> None:
        self.column = {group: column for column, group in enumerate(attribute.sizes)}
        labels, stratum = np.unique(attribute.strata(within), return_inverse=True)
        self._shape = (len(labels), len(self.column))
        self.stratum = np.full(len(within), -1)
        self.stratum[attribute.rows] = stratum
        self._cell = np.where(self.stratum < 0, -1, self.stratum * len(self.column) + attribute.codes).astype(np.int32)
        self._every = np.ones(len(self.column), bool)
        self._sizes = self.count(attribute.rows)

    def count(self, items: Ints) -> Ints:
        """Strata by groups. Items that the tests leave out are not counted."""
        return _count(self._cell, items, self._shape[0] * self._shape[1]).reshape(self._shape)

    def tables(self, items: Ints, group: str, among: Sequence[str] | None = None, without: Bools | None = None) -> Ints:
        """Strata x 2 x 2 for the wording of these items: a group against the others, or against those `among`.

        The items that `without` marks are left out of every cell.
        """
        having, sizes = self.count(items), self._sizes
        if without is not None:
            having, sizes = self.count(items[~without[items]]), sizes - self.count(np.flatnonzero(without))
        compared = self._every if among is None else np.array([name in among for name in self.column], bool)
        return _tables(having, sizes, self.column.get(group, -1), compared)


@njit(cache=True)
def _count(cell: Ints, items: Ints, cells: int) -> Longs:
    counts = np.zeros(cells + 1, np.int64)  # the last is for -1
    for item in items:
        counts[cell[item]] += 1
    return counts[:cells]


@njit(cache=True)
def _tables(having: Ints, sizes: Ints, own: int, compared: Bools) -> Longs:
    tables = np.zeros((len(having), 2, 2), np.int64)
    for stratum in range(len(having)):
        for column in range(len(compared)):
            if column == own or compared[column]:
                side = 0 if column == own else 1
                tables[stratum, side, 0] += having[stratum, column]
                tables[stratum, side, 1] += sizes[stratum, column] - having[stratum, column]
    return tables


class Evidence(TypedDict):
    """The fields of a finding that its test gives."""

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


class TermTests:
    """`clusters` is items by seeds, the main clustering first. A term is given by its key, such as `word:golf`."""

    def __init__(self, presence: Presence, attribute: Attribute, clusters: Ints, settings: FindingSettings) -> None:
        self.presence, self.attribute, self.clusters, self.settings = presence, attribute, clusters, settings
        self.leave_q = max(settings.leave_q, settings.q)

    @cached_property
    def associations(self) -> Associations:
        return associate(self.presence.matrix, self.attribute, self.clusters[:, 0], self.settings)

    @cached_property
    def tallies(self) -> Tallies:
        return Tallies(self.attribute, self.clusters[:, 0])

    def only(self, presence: Presence) -> "TermTests":
        """For some of the terms. Their q-values and thresholds stay those among all."""
        some, found = TermTests(presence, self.attribute, self._small_clusters, self.settings), self.associations
        columns = self._columns[np.fromiter(map(self.presence.number.__getitem__, presence.terms), int)]
        numbers = np.flatnonzero(columns >= 0)
        columns = columns[numbers]
        p, q, more = found.p_value[:, columns], found.q_value[:, columns], found.more[:, columns]
        some.associations = Associations(numbers, p, q, more, found.tests)
        some.enter_p, some.leave_p = self.enter_p, self.leave_p
        return some

    @cached_property
    def enter_p(self) -> float:
        """The p-value below which one more term would be a finding in a first audit."""
        return self.associations.threshold(self.settings.q)

    @cached_property
    def leave_p(self) -> float:
        """The p-value above which a finding is resolved."""
        return self.associations.threshold(self.leave_q)

    @property
    def stratum(self) -> Ints:
        """Each item's place in the first axis of `tables`, or -1 if the tests leave it out."""
        return self.tallies.stratum

    def having(self, term: str) -> Ints:
        return self.presence.having(term)

    def tables(self, term: str, group: str, among: Sequence[str] | None = None, without: Bools | None = None) -> Ints:
        """Strata x 2 x 2, as `stats.exact` takes them. See `Tallies.tables`."""
        return self.tallies.tables(self.having(term), group, among, without)

    def evidence(self, term: str, group: str, absence: bool = False) -> Evidence:
        counts, q = self.tables(term, group), self.q_value(term, group)
        (in_group, group_without), (in_others, others_without) = counts.sum(axis=0).tolist()
        odds, low, high = odds_ratio(counts)
        having = self.tallies.count(self.having(term)).sum(axis=0).tolist()
        still_there = q <= self.leave_q and (odds < 1 if absence else odds > 1)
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
            "p_value": exact_p(counts),
            "q_value": q,
            "items_to_change": items_to_change(as_excess(counts, absence), self.leave_p) if still_there else 0,
        }

    def seed_share(self, term: str, group: str) -> float:
        """The share of the clusterings under which the p-value is small enough for a new finding."""
        tables = (tallies.tables(self.having(term), group) for tallies in self._by_seed)
        return sum(is_significant(one, self.enter_p) for one in tables) / len(self._by_seed)

    def has_excess(self, term: str, group: str) -> bool:
        return self.q_value(term, group) < self.settings.q and bool(self.associations.more[self._cell(term, group)])

    def q_value(self, term: str, group: str) -> float:
        cell = self._cell(term, group)
        return float(self.associations.q_value[cell]) if cell else 1.0

    def _cell(self, term: str, group: str) -> tuple[int, int] | None:
        """The test's place in `associations`, if it was made."""
        number = self.presence.number.get(term)
        if number is None or (column := int(self._columns[number])) < 0 or group not in self.attribute.groups:
            return None
        return self.attribute.groups.index(group), column

    @cached_property
    def _by_seed(self) -> list[Tallies]:
        return [self.tallies, *(Tallies(self.attribute, column) for column in self.clusters.T[1:])]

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
    """An absence of wording is an excess of items without it."""
    return tables[:, :, ::-1] if absence else tables
