"""Which items have each term."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from medlex.core.arrays import Ints


@dataclass(frozen=True, eq=False)
class Presence:
    """`matrix` is items by `terms`, which are sorted keys such as `word:golf`."""

    terms: list[str]
    matrix: sparse.csc_array

    @cached_property
    def number(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms)}

    def having(self, term: str) -> Ints:
        """None has a term that is no longer in the bank."""
        if (number := self.number.get(term)) is None:
            return self.matrix.indices[:0]
        return self.matrix.indices[self.matrix.indptr[number] : self.matrix.indptr[number + 1]]

    def only(self, terms: Iterable[str]) -> "Presence":
        kept = sorted(self.number.keys() & terms)
        return Presence(kept, self.matrix[:, np.array([self.number[term] for term in kept], int)])
