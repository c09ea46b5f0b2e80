"""How often each item has each term."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from medlex.core.arrays import Doubles
from medlex.core.token_lists import TokenLists, number_tokens


@dataclass(frozen=True, eq=False)
class TermCounts:
    """`counts` is items by terms, and `names` is sorted."""

    names: list[str]
    counts: sparse.csr_array

    @cached_property
    def shares(self) -> Doubles:
        return self.counts.sum(axis=0) / self.counts.sum()


def count_terms(lists: TokenLists) -> TermCounts:
    """From a list of terms for each item."""
    names, item, term = number_tokens(lists)
    cells = np.ones(len(item), np.int32), (item, term)
    return TermCounts(names, sparse.csr_array(cells, shape=(len(lists), len(names))))
