"""The pairs of a bank's items that are worth judging, of which each item has a bounded number."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from medlex.audit.enemies.likeness import Likeness
from medlex.audit.enemies.search import TermIndex
from medlex.core.arrays import Bools, Floats, Ints

LEAST_WORDS = 0.15
"""No pair with a lower cosine of words is a rewrite."""
# The far ranks connect groups of clones, each of which fills the near ranks of its own members.
_RANKS = (*range(16), 24, 48, 96, 192)
_KEY_RANKS = range(24)
_NEIGHBOURS = 8


@dataclass(frozen=True, eq=False)
class Candidates:
    """Each array has an entry for each pair. `words` and `keys` are the cosines of their stems and of their keys.

    `rivals` has, for both items, the cosine of the nearest stem but the pair's other one. `background` is the cosine of
    their ordinary neighbours, which is high for items that are built on a template.
    """

    one: Ints
    other: Ints
    words: Floats
    keys: Floats
    rivals: Floats
    background: Floats

    def where(self, chosen: Bools) -> Self:
        return type(self)(*(values[chosen] for values in vars(self).values()))


def find_candidates(alike: Likeness, rows: Ints) -> Candidates:
    """Return the distinct pairs that have an item at one of `rows`, and share rare words, a key, or a key's words."""
    size = len(alike.items)
    sought = [
        TermIndex(alike.keys.has).best(alike.keys.weighted, rows, _KEY_RANKS),
        TermIndex(alike.stems).best(alike.keys.weighted, rows, _KEY_RANKS),
    ]
    if len(rows) < size:  # A full search meets these pairs from their other side.
        whole_keys = TermIndex(sparse.diags_array(1 / np.maximum(alike.keys.totals, 1)) @ alike.keys.weighted)
        sought.append(whole_keys.best(alike.stems, rows, range(100)))
    # This index is needed again below. It is built last, so that no other is in memory beside it.
    terms = alike.words.weighted + 2 * alike.numbers.weighted
    stems = TermIndex(sparse.diags_array(1 / np.sqrt(np.maximum(alike.words.totals, 1))) @ alike.stems)
    own, near = stems.best(terms, rows, _RANKS)
    cosines = alike.words.cosine(own, near)
    sought.append((own[cosines >= LEAST_WORDS], near[cosines >= LEAST_WORDS]))
    first, second = (np.concatenate(side).astype(np.int64) for side in zip(*sought, strict=True))
    one, other = np.divmod(np.unique(np.minimum(first, second) * size + np.maximum(first, second)), size)
    words = alike.words.cosine(one, other)

    more = stems.best(terms, np.setdiff1d(np.append(one, other)[np.tile(words >= LEAST_WORDS, 2)], rows), _RANKS)
    nearest = _nearest(np.append(own, more[0]), np.append(cosines, alike.words.cosine(*more)), size)
    rivals = [
        np.where(np.isclose(nearest[side, 0], words), nearest[side, 1], nearest[side, 0]) for side in (one, other)
    ]
    ordinary = nearest[:, 3:].mean(axis=1)
    background = (ordinary[one] + ordinary[other]) / 2
    return Candidates(one, other, words, alike.keys.cosine(one, other), np.column_stack(rivals), background)


def _nearest(rows: Ints, cosines: Floats, size: int) -> Floats:
    """Return a table with each row's highest cosines, in falling order."""
    order = np.lexsort((-cosines, rows))
    rows, cosines = rows[order], cosines[order]
    rank = np.arange(len(rows)) - rows.searchsorted(rows)
    nearest, is_near = np.zeros((size, _NEIGHBOURS), np.float32), rank < _NEIGHBOURS
    nearest[rows[is_near], rank[is_near]] = cosines[is_near]
    return nearest
