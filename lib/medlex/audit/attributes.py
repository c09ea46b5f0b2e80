"""Who is compared with whom: each attribute's groups, its items and its strata."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medlex.audit.bank import Bank, Ints, metadata_attributes
from medlex.audit.patients import AGE_BANDS
from medlex.audit.settings import AuditSettings

NOT_STATED = "not stated"
_MOST_GROUPS = 50


@dataclass(frozen=True, eq=False)
class Attribute:
    """`values` has every item's group, or "" if it is left out. The tests count only the items in `rows`."""

    name: str
    values: NDArray[Any]
    rows: Ints
    covariate: Ints
    sizes: dict[str, int]
    groups: list[str]
    """Those that are large enough to test, each against all the others."""

    def in_group(self, group: str) -> NDArray[np.bool_]:
        return self.values[self.rows] == group

    def strata(self, clusters: Ints) -> Ints:
        return (clusters.astype(np.int64) * (self.covariate.max() + 1) + self.covariate)[self.rows]


def attributes(bank: Bank, families: Ints, settings: AuditSettings) -> list[Attribute]:
    gender, band = bank.values("gender"), bank.values("age_band")
    # Most stems state no race, and that a stem states one at all is part of the pattern.
    race = [(patient.race or NOT_STATED) if patient.patient == "one" else None for patient in bank.patients]
    columns = {"gender": gender, "age": band, "race": race}
    for name in metadata_attributes(settings):
        columns[name] = _one_spelling([cells.get(name) for cells in bank.metadata])
    return [
        attribute(name, values, gender if name == "age" else band, stand_ins(families, gender, band, values), settings)
        for name, values in columns.items()
    ]


def attribute(
    name: str, values: Sequence[str | None], covariate: Sequence[str | None], stand_in: Ints, settings: AuditSettings
) -> Attribute:
    groups = np.array([value or "" for value in values], object)
    rows = np.flatnonzero((groups != "") & (stand_in == np.arange(len(groups))))
    counts = Counter(groups[rows])
    large = [group for group, size in counts.most_common(_MOST_GROUPS) if size >= settings.findings.min_group]
    order = [band for band in AGE_BANDS if band in counts] if name == "age" else sorted(counts)
    tested = [group for group in order if group in large and group != NOT_STATED and len(counts) > 1]
    codes = np.unique([value or "" for value in covariate], return_inverse=True)[1]
    return Attribute(name, groups, rows, codes, {group: counts[group] for group in order}, tested)


def stand_ins(families: Ints, *columns: Sequence[str | None]) -> Ints:
    """For each item, the first item of its family that agrees with it in every column. Only that one is counted."""
    first: dict[tuple[Any, ...], int] = {}
    return np.array(
        [first.setdefault(key, row) for row, key in enumerate(zip(families.tolist(), *columns, strict=True))]
    )


def _one_spelling(values: list[str | None]) -> list[str | None]:
    """`Step 1` and `step  1` are one group, under the commoner spelling."""
    spelling: dict[str, str] = {}
    for value, _ in Counter(filter(None, values)).most_common():
        spelling.setdefault(" ".join(value.casefold().split()), value)
    return [value and spelling[" ".join(value.casefold().split())] for value in values]
