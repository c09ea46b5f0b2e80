"""A term and a group whose test could make a finding, and where the mentions of terms overlap."""

from dataclasses import dataclass, field

import numpy as np
from numba import njit

from medlex.audit.bank import Mentions
from medlex.audit.findings.labels import FOLDED_KINDS, KINDS
from medlex.audit.tables import Finding
from medlex.core.arrays import Bools, Ints


@dataclass(eq=False)
class Candidate:
    """`term` numbers into the bank's terms, and `key` is its name there. `before` is its open row of the last audit."""

    finding_id: str
    term: int
    key: str
    group: str
    absence: bool
    kind: str
    p_value: float
    q_value: float
    before: Finding | None
    answered: bool
    may_lead: bool
    """Its evidence suffices for a finding of its own. Otherwise it can only be merged into one."""
    same_items: list["Candidate"] = field(default_factory=list)
    """Those merged into it because their items are nearly all its own."""
    twins: list["Candidate"] = field(default_factory=list)
    """Those of `same_items` that have nearly all of its items too, and so could stand for it."""
    merged: list["Candidate"] = field(default_factory=list)
    """Those merged into it because they add nothing to it, or are the same in a neighbouring age band."""

    @property
    def is_concept(self) -> bool:
        return self.key.startswith("concept:")

    @property
    def is_folded(self) -> bool:
        return self.kind in FOLDED_KINDS

    @property
    def is_known(self) -> bool:
        """The editor has seen it under its own id."""
        return self.answered or self.before is not None

    @property
    def is_established(self) -> bool:
        """It was a finding of its own last time, so it stays one. One of format 1 has yet to be judged for that."""
        return bool(self.before and self.before.headline is not None and not self.before.merged_into)

    @property
    def precedence(self) -> tuple[bool, bool, bool, bool, int, float, str]:
        """Of two that mark the same items, the lesser leads: the one that the editor knows, a concept, a word."""
        is_pair = self.key.startswith("pair:")
        kind = KINDS.index(self.kind)
        return not self.may_lead, not self.is_known, not self.is_concept, is_pair, kind, self.p_value, self.key

    def parts(self) -> list["Candidate"]:
        """All that were merged into it, at any depth."""
        return [part for one in (*self.same_items, *self.merged) for part in (one, *one.parts())]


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
