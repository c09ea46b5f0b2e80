"""Who is compared with whom: each attribute's groups, its items and its strata."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medlex.audit.bank import Bank, metadata_attributes
from medlex.audit.settings import AuditSettings
from medlex.audit.stem_attributes import NOT_STATED, STEM_ATTRIBUTES, USUALLY_STATED
from medlex.core.arrays import Bools, Ints, narrowed
from medlex.core.errors import InputError
from medlex.inputs.columns import column_name

MOST_GROUPS, _MOST_CLUSTERS = 50, 200


@dataclass(frozen=True, eq=False)
class Attribute:
    """A way to divide the bank's items into groups, such as gender, age or a metadata column.

    `values` has every item's group, or "" if it has none. The tests count only the items in `rows`, which leaves out
    near-duplicates. `covariate` numbers each item's combination of the attributes that this one is adjusted for.
    """

    name: str
    values: NDArray[Any]
    rows: Ints
    covariate: Ints
    sizes: dict[str, int]
    groups: list[str]
    """The groups that are large enough to test, each against all the others."""

    @cached_property
    def codes(self) -> Ints:
        """Every item's group as its place in `sizes`, or -1."""
        place = {group: place for place, group in enumerate(self.sizes)}
        return np.fromiter(map(place.get, self.values, repeat(-1)), np.int32, len(self.values))

    def members(self, group: str) -> Bools:
        """Mark the group's items among all the items of the bank."""
        return self.codes == list(self.sizes).index(group)

    def in_group(self, group: str) -> Bools:
        """Mark the group's items among the counted `rows`."""
        return self.members(group)[self.rows]

    def strata(self, clusters: Ints) -> Ints:
        """Return the stratum of each counted row, which is its combination of cluster and covariate."""
        return (clusters.astype(np.int64) * (self.covariate.max() + 1) + self.covariate)[self.rows]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the arrays as small integers, because an attribute is sent with every block of terms."""
        return _restored, (self.name, *self._packed, self.sizes, self.groups)

    @cached_property
    def _packed(self) -> tuple[list[str], Ints, Ints, Ints]:
        place = {value: place for place, value in enumerate(dict.fromkeys(self.values))}
        places = np.fromiter(map(place.__getitem__, self.values), int, len(self.values))
        return list(place), narrowed(places), narrowed(self.rows), narrowed(self.covariate)


def _restored(
    name: str, labels: list[str], places: Ints, rows: Ints, covariate: Ints, sizes: dict[str, int], groups: list[str]
) -> Attribute:
    return Attribute(name, np.array(labels, object)[places], rows.astype(int), covariate.astype(int), sizes, groups)


def attributes(bank: Bank, duplicate_sets: Ints, settings: AuditSettings) -> list[Attribute]:
    """Return the attributes to test. Each is adjusted for gender and age, which nearly every stem states."""
    columns = {name: list(map(one.group, bank.patients)) for name, one in STEM_ATTRIBUTES.items()}
    for name in metadata_attributes(settings):
        columns[name] = one_spelling([cells.get(name) for cells in bank.metadata])
    usual = {one.name: columns[one.name] for one in USUALLY_STATED}
    compared = [
        attribute(
            name,
            values,
            [column for other, column in usual.items() if other != name],
            representatives(duplicate_sets, *usual.values(), values),
            settings,
        )
        for name, values in columns.items()
    ]
    return [replace(one, groups=[]) for one in compared] if too_small(bank, settings) else compared


def attribute(
    name: str,
    values: Sequence[str | None],
    covariates: Sequence[Sequence[str | None]],
    representative: Ints,
    settings: AuditSettings,
) -> Attribute:
    groups = np.array([value or "" for value in values], object)
    rows = np.flatnonzero((groups != "") & (representative == np.arange(len(groups))))
    counts, fewest = Counter(groups[rows]), settings.findings.min_group
    large = [group for group, size in counts.most_common(MOST_GROUPS) if fewest <= size <= len(rows) - fewest]
    usual = STEM_ATTRIBUTES[name].order if name in STEM_ATTRIBUTES else ()
    order = [group for group in usual if group in counts] or sorted(counts)
    tested = [group for group in order if group in large and group != NOT_STATED]
    covariate = np.zeros(len(groups), np.int64)
    for column in covariates:
        labels, codes = np.unique([value or "" for value in column], return_inverse=True)
        covariate = covariate * len(labels) + codes
    return Attribute(name, groups, rows, covariate, {group: counts[group] for group in order}, tested)


def known_patients(bank: Bank) -> int:
    """Count the items whose patient's gender or age is known."""
    return sum(any(one.of(patient) for one in USUALLY_STATED) for patient in bank.patients)


def too_small(bank: Bank, settings: AuditSettings) -> bool:
    """Tell whether the bank has too few known patients for its wording to be tested."""
    return known_patients(bank) < settings.min_bank


def representatives(duplicate_sets: Ints, *columns: Sequence[str | None]) -> Ints:
    """Return, for each item, the row of its first near-duplicate that agrees with it in every column."""
    first: dict[tuple[Any, ...], int] = {}
    return np.array(
        [first.setdefault(key, row) for row, key in enumerate(zip(duplicate_sets.tolist(), *columns, strict=True))]
    )


def column_clusters(bank: Bank, column: str) -> tuple[list[str], Ints]:
    """Return a metadata column's sorted values, and each item's value as a cluster from 1. Blanks are one cluster."""
    cells = [value or NOT_STATED for value in one_spelling([row.get(column_name(column)) for row in bank.metadata])]
    values = sorted(set(cells), key=lambda value: (value == NOT_STATED, value.casefold()))
    if len(values) > _MOST_CLUSTERS:
        raise InputError(
            f"The column '{column}' has {len(values):,} values, and at most {_MOST_CLUSTERS} can be clusters.",
            "Give --cluster-column a broader column, such as the topic.",
        )
    number = {value: number for number, value in enumerate(values, 1)}
    return values, np.array([number[value] for value in cells], np.int32)


def one_spelling(values: list[str | None]) -> list[str | None]:
    """Replace values that differ only in case or spaces, such as `Step 1` and `step  1`, by the commonest."""
    spelling: dict[str, str] = {}
    for value, _ in Counter(filter(None, values)).most_common():
        spelling.setdefault(" ".join(value.casefold().split()), value)
    return [value and spelling[" ".join(value.casefold().split())] for value in values]
