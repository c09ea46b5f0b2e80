"""The items of one cluster with a known gender or age band, and how their predictions fared."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from medlex.audit.attributes import representatives
from medlex.core.arrays import Bools, Ints
from medlex.text.patients import AGE_BANDS

WHOLE_BANK = 0


@dataclass(frozen=True, eq=False)
class Cohort:
    """`rows` are places in the bank, and the arrays after it have an entry for each."""

    cluster: int
    attribute: str
    groups: list[str]
    rows: Ints
    group: Ints
    tested: Bools
    correct: Bools
    duplicate_set: Ints

    def correct_in(self, group: int) -> Bools:
        return self.correct & (self.group == group)

    def once(self, chosen: Bools) -> Ints:
        """The places of the chosen items, with only the first of a set of near-duplicates in each group."""
        places = np.flatnonzero(chosen)
        return places[np.sort(np.unique(self._representative[places], return_index=True)[1])]

    def distinct_items_with(self, counts: sparse.csr_array, chosen: Bools) -> Ints:
        """For each column of the bank's `counts`, how many of the chosen items have it, near-duplicates aside."""
        return np.bincount(counts[self.rows[self.once(chosen)]].indices, minlength=counts.shape[1])

    @cached_property
    def _representative(self) -> Ints:
        return representatives(self.duplicate_set, self.group.tolist())


def cohorts(
    attribute: str,
    ids: Sequence[str],
    values: Sequence[str | None],
    clusters: Ints,
    duplicate_sets: Ints,
    tested: Collection[str],
    correct: Collection[str],
) -> Iterator[Cohort]:
    """The whole bank, then each cluster."""
    groups = sorted(set(filter(None, values)), key=in_order)
    group = np.array([groups.index(value) if value else -1 for value in values])
    flags = [np.array([item in chosen for item in ids]) for chosen in (tested, correct)]
    for cluster in (WHOLE_BANK, *np.unique(clusters).tolist()):
        rows = np.flatnonzero((group >= 0) & ((clusters == cluster) | (cluster == WHOLE_BANK)))
        if len(rows):
            yield Cohort(
                cluster, attribute, groups, rows, group[rows], flags[0][rows], flags[1][rows], duplicate_sets[rows]
            )


def in_order(group: str) -> tuple[int, str]:
    """A sort key: age bands by age, and other groups by name."""
    return AGE_BANDS.index(group) if group in AGE_BANDS else 0, group
