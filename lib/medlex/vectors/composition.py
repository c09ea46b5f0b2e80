"""This composes the vector of a text from the vectors of its words."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from medlex.core.arrays import Floats, Longs
from medlex.vectors.table import unit_rows

if TYPE_CHECKING:
    from scipy import sparse

_HALF_WEIGHT_AT = 3e-4  # A word that makes up this share of the corpus has a weight of one half.


def rarity_weights(counts: Longs) -> Floats:
    """Return smooth inverse frequencies (Arora et al. 2017): near 1 for a rare word, and near 0 for a common one."""
    return (_HALF_WEIGHT_AT / (_HALF_WEIGHT_AT + counts / counts.sum())).astype(np.float32)


@dataclass(frozen=True, eq=False)
class WeightedVectors:
    """This holds a unit vector for each word of a vocabulary, and the word's weight in a text."""

    unit: Floats
    weights: Floats
    counts: Longs

    @cached_property
    def _common(self) -> Floats:
        """Return the direction that all text has in common."""
        return unit_rows(np.einsum("i,ij->j", (self.counts * self.weights).astype(np.float32), self.unit)[None])[0]

    def compose(self, bags: sparse.csr_matrix, unknown: Floats, unknown_weights: Floats) -> Floats:
        """Return a unit vector for each row of `bags`, which counts the vocabulary's words and then `unknown` ones.

        It is a weighted sum, in which a repeated word counts by the root of its count. In a long sum the words' own
        directions cancel and their common one does not, so all long texts would be alike. The common part is
        therefore set back to what it is in the text's average word. A text of one word keeps that word's vector.
        """
        weighted = bags.sqrt()
        weighted.data *= np.concatenate([self.weights, unknown_weights])[weighted.indices]
        sums = weighted[:, : len(self.unit)] @ self.unit + weighted[:, len(self.unit) :] @ unknown
        along = np.einsum("ij,j->i", sums, self._common)[:, None]
        common = (along / np.asarray(weighted.sum(axis=1)).clip(1e-12)).clip(-1, 1)
        return unit_rows(unit_rows(sums - along * self._common) * np.sqrt(1 - common**2) + common * self._common)
