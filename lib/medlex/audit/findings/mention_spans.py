"""Which mentions overlap, or lie near, which others."""

import numpy as np
from numba import njit

from medlex.audit.bank import Mentions
from medlex.core.arrays import Bools, Ints


def in_items(mentions: Mentions, term: int, items: Bools) -> Ints:
    """The places of a term's mentions in the marked items."""
    return _in_items(mentions.item, mentions.of(term), items)


def touch(mentions: Mentions, theirs: Ints, places: Ints, enough: int, reach: int = 0) -> bool:
    """Do the mentions at `theirs` overlap, or come within `reach` characters of, `enough` of those at `places`?"""
    return _touch(*mentions.spans, theirs, places, enough, reach)


@njit(cache=True)
def _in_items(item: Ints, places: Ints, marked: Bools) -> Ints:
    kept, size = np.empty_like(places), 0
    for place in places:
        kept[size] = place
        size += marked[item[place]]
    return kept[:size]


@njit(cache=True)
def _touch(item: Ints, start: Ints, end: Ints, theirs: Ints, places: Ints, enough: int, reach: int) -> bool:
    spare = len(places) - enough
    for place in places:
        if enough <= 0 or spare < 0:
            break
        after, is_near = int(np.searchsorted(theirs, place)), False
        for at, step in ((after - 1, -1), (after, 1)):
            while not is_near and 0 <= at < len(theirs) and item[theirs[at]] == item[place]:
                is_near = start[theirs[at]] < end[place] + reach and end[theirs[at]] + reach > start[place]
                at += step
        enough, spare = enough - is_near, spare - (not is_near)
    return enough <= 0
