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
    """A cluster's items whose attribute is known. `rows` index the bank, and each later array has an entry for each."""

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
        """Return the indices of the chosen items, keeping only the first of any near-duplicates within a group."""
        places = np.flatnonzero(chosen)
        return places[np.sort(np.unique(self._representative[places], return_index=True)[1])]

    def distinct_items_with(self, counts: sparse.csr_array, chosen: Bools) -> Ints:
        """Count the chosen items that have each column of the bank's `counts`. Near-duplicates count once."""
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
    """Yield the cohort of the whole bank, and then that of each cluster."""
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
    """Return a key that sorts age bands by age, and other groups by name."""
    return AGE_BANDS.index(group) if group in AGE_BANDS else 0, group
