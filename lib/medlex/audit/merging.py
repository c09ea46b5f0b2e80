"""Merging terms that rest on nearly the same items into one entry."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from medlex.audit.bank import Ints, Mentions

_TWINS = 0.7  # Jaccard similarity of the items
_INSIDE = 0.75  # share of a term's items that the leader has too
_OUTSIZE = (
    3  # a leader this many times larger holds a term's items by chance or by topic, unless their wording overlaps
)


@dataclass
class Entry:
    """`twins` are the merged terms that could stand for the leader."""

    leader: int
    merged: list[int] = field(default_factory=list)
    twins: list[int] = field(default_factory=list)


def merge(terms: Sequence[int], mentions: Mentions, rows: Ints, apart: Set[int] = frozenset()) -> list[Entry]:
    """Go through `terms` in the order given: each joins the entry that covers it best, or else leads a new one.

    Only the items in `rows` count. A concept is a question of its own, so it joins only a twin. The terms in
    `apart` always lead.
    """
    present = sparse.csc_array(mentions.presence[:, list(terms)][rows], dtype=np.int32)
    shared = (present.T @ present).tocsr()
    sizes = shared.diagonal()
    entries: dict[int, Entry] = {}
    leads = np.zeros(len(terms), bool)
    for place, term in enumerate(terms):
        others, both = (
            array[shared.indptr[place] : shared.indptr[place + 1]] for array in (shared.indices, shared.data)
        )
        jaccard = both / (sizes[place] + sizes[others] - both)
        inside = (both >= _INSIDE * sizes[place]) & (not mentions.terms[term].startswith("concept:"))
        near = np.flatnonzero(leads[others] & ((jaccard >= _TWINS) | inside) & (term not in apart))
        for at in sorted(near, key=lambda at: (jaccard[at] < _TWINS, others[at])):
            entry = entries[others[at]]
            if sizes[others[at]] <= _OUTSIZE * sizes[place] or _overlaps(term, entry.leader, mentions, rows):
                entry.merged.append(term)
                if jaccard[at] >= _TWINS:
                    entry.twins.append(term)
                break
        else:
            entries[place], leads[place] = Entry(term), True
    return list(entries.values())


def touches(places: Ints, marks: Ints, mentions: Mentions, reach: int = 0) -> np.ndarray:
    """For each mention in `places`: does one in `marks` overlap it, or come within `reach` characters?"""
    if not len(marks):
        return np.zeros(len(places), bool)

    def along(which: Ints, offsets: Ints) -> Ints:
        return (mentions.item[which].astype(np.int64) << 32) + offsets[which]

    # Mentions are in reading order, so the last mark that starts in time is found by bisection.
    last = np.searchsorted(along(marks, mentions.start), along(places, mentions.end) + reach) - 1
    furthest = np.maximum.accumulate(along(marks, mentions.end))
    return (last >= 0) & (furthest[last] + reach > along(places, mentions.start))


def _overlaps(term: int, leader: int, mentions: Mentions, rows: Ints) -> bool:
    places = mentions.of(term)
    places = places[np.isin(mentions.item[places], rows)]
    return bool(touches(places, mentions.of(leader), mentions).mean() >= _INSIDE)
