"""Making one finding of one pattern. Each step returns the candidates that it did not merge."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numba import njit
from scipy import sparse

from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.candidates import Candidate, in_items, touch
from medlex.audit.findings.labels import HEADLINE_KINDS
from medlex.core.arrays import Bools, Ints
from medlex.stats.adjustment import accounts_for
from medlex.stats.exact import is_significant, odds_estimate

_BLOCK = 1024


class SharedItems:
    """For `terms` of an items-by-terms matrix, among `rows`. Ask in order, and set `leads` only as you pass."""

    def __init__(self, presence: sparse.csc_array, terms: Sequence[int], rows: Ints) -> None:
        self._present = sparse.csc_array(presence[:, np.array(terms, int)][rows], dtype=np.int32)
        self.sizes = np.diff(self._present.indptr)
        self._first = self._end = 0

    def with_leaders(self, place: int, leads: Bools) -> tuple[Ints, Ints]:
        """The places of the leaders that share items with this term, and how many each shares."""
        if place >= self._end:
            self._first, self._end = place, min(place + _BLOCK, len(leads))
            self._others = np.append(np.flatnonzero(leads[:place]), np.arange(place, self._end))
            self._shared = self._present[:, place : self._end].T @ self._present[:, self._others].tocsr()
        shared = self._shared
        return _of_leaders(shared.indptr, shared.indices, shared.data, place - self._first, self._others, leads)


@njit(cache=True)
def _of_leaders(bounds: Ints, columns: Ints, counts: Ints, row: int, places: Ints, leads: Bools) -> tuple[Ints, Ints]:
    found, size = np.empty((2, bounds[row + 1] - bounds[row]), np.int64), 0
    for cell in range(bounds[row], bounds[row + 1]):
        found[0, size], found[1, size] = places[columns[cell]], counts[cell]
        size += leads[found[0, size]]
    return found[0, :size], found[1, :size]


_TWINS = 0.7  # Jaccard similarity of the items
_INSIDE = 0.75  # share of a term's items that the leader has too
# A leader this many times larger holds a term's items by chance or by topic, unless their wording overlaps.
_OUTSIZE = 3
# Two terms are related if the stronger has a tenth of the weaker one's items, three or more, at twice the chance rate.
_RELATED_SHARE, _RELATED_ITEMS, _RELATED_LIFT = 0.1, 3, 2
_COVERED = 0.4  # share of a term's items that its related findings must have, to be able to account for it
_LEADERS_KEPT = 2048
_MAY_ABSORB = {
    "social": ("social",),
    "unlisted": ("social", "unlisted", "clinical"),
    "clinical": ("clinical",),
}


def merge_same_items(candidates: Sequence[Candidate], tests: AttributeTests, rows: Ints) -> list[Candidate]:
    """Each of one group's candidates joins the one that best covers its items among `rows`, if any does.

    A concept is a question of its own, so it joins only a twin. One that the editor knows joins none.
    """
    mentions, ordered = tests.bank.mentions, sorted(candidates, key=lambda one: one.precedence)
    shared = SharedItems(mentions.presence.matrix, [one.term for one in ordered], rows)
    sizes = shared.sizes
    leads, counted = np.zeros(len(ordered), bool), np.zeros(mentions.items, bool)
    counted[rows] = True
    places_of = lru_cache(1)(lambda term: in_items(mentions, term, counted))

    def lies_within(candidate: Candidate, leader: Candidate) -> bool:
        places = places_of(candidate.term)
        return touch(mentions, mentions.of(leader.term), places, math.ceil(_INSIDE * len(places)))

    left = []
    for place, candidate in enumerate(ordered):
        if candidate.is_known:
            leads[place] = candidate.may_lead
            left.append(candidate)
            continue
        covering = _covering(*shared.with_leaders(place, leads), sizes, place, candidate.is_concept)
        for is_apart, at, outsized in sorted(covering):
            leader = ordered[at]
            if not outsized or lies_within(candidate, leader):
                leader.same_items.append(candidate)
                if not is_apart:
                    leader.twins.append(candidate)
                break
        else:
            leads[place] = candidate.may_lead
            left.append(candidate)
    return left


@njit(cache=True)
def _covering(others: Ints, both: Ints, sizes: Ints, place: int, only_twins: bool) -> list[tuple[bool, int, bool]]:
    """The leaders that could take a term: whether each is no twin, its place, and if it is outsized."""
    found = []
    for at, other in enumerate(others):
        is_apart = both[at] / (sizes[place] + sizes[other] - both[at]) < _TWINS
        if not is_apart or (both[at] >= _INSIDE * sizes[place] and not only_twins):
            found.append((is_apart, other, sizes[other] > _OUTSIZE * sizes[place]))
    return found


def merge_redundant(candidates: Sequence[Candidate], tests: AttributeTests, rows: Ints) -> list[Candidate]:
    """Each of one group's candidates is tested again without the items of related, stronger ones.

    If it adds nothing, it joins the one whose items are most like its own. A concept counts as stronger than a word.
    """
    ordered = sorted(candidates, key=lambda one: (not one.is_established, not one.is_concept, one.p_value, one.key))
    shared = SharedItems(tests.presence.matrix, [one.term for one in ordered], rows)
    sizes, leads, left = shared.sizes, np.zeros(len(ordered), bool), []
    counted = np.zeros(tests.bank.mentions.items, bool)
    counted[rows] = True
    item_bits = lru_cache(_LEADERS_KEPT)(
        lambda key: np.packbits(np.bincount(tests.having(key), minlength=len(counted)) > 0)
    )

    def related_to(place: int) -> list[Candidate]:
        others, both = shared.with_leaders(place, leads)
        least = np.maximum(_RELATED_SHARE, _RELATED_LIFT * sizes[others] / len(rows)) * sizes[place]
        near = np.flatnonzero(both >= np.minimum(np.maximum(least, _RELATED_ITEMS), _INSIDE * sizes[place]))
        likeness = both[near] / np.sqrt(sizes[others[near]])
        related = (ordered[at] for at in others[near[np.lexsort((others[near], -likeness))]].tolist())
        return [one for one in related if _may_absorb(one, ordered[place])]

    def items_of(some: list[Candidate]) -> Bools:
        """By bits, since a large bank has thousands of candidates, and their relatives thousands of items."""
        return np.unpackbits(np.bitwise_or.reduce([item_bits(one.key) for one in some]), count=len(counted)).view(bool)

    for place, candidate in enumerate(ordered):
        related = [] if candidate.is_established else related_to(place)
        if related and _adds_nothing(candidate, items_of(related), tests, counted):
            related[0].merged.append(candidate)
        else:
            leads[place] = candidate.may_lead
            left.append(candidate)
    return left


def merge_neighbours(candidates: Sequence[Candidate], order: Sequence[str]) -> list[Candidate]:
    """Where groups have an order, as age bands do, the same wording in a run of neighbours joins the strongest."""
    runs: dict[tuple[str, bool, bool], list[list[Candidate]]] = {}
    for one in sorted(candidates, key=lambda one: order.index(one.group)):
        own = runs.setdefault((one.key, one.absence, one.is_folded), [])
        if own and order.index(own[-1][-1].group) == order.index(one.group) - 1:
            own[-1].append(one)
        else:
            own.append([one])
    left = []
    for run in (run for own in runs.values() for run in own):
        leader, *rest = sorted(run, key=lambda one: (not one.is_established, not one.may_lead, one.p_value))
        leader.merged += (one for one in rest if not one.is_established)
        left += [leader, *(one for one in rest if one.is_established)]
    return left


def _may_absorb(leader: Candidate, candidate: Candidate) -> bool:
    """Social wording joins only social wording, but for the words around a concept that goes with an age."""
    if leader.kind == "life_stage":
        return leader.is_concept and not candidate.is_concept and candidate.kind in HEADLINE_KINDS
    return leader.kind in _MAY_ABSORB.get(candidate.kind, ())


def _adds_nothing(candidate: Candidate, is_theirs: Bools, tests: AttributeTests, counted: Bools) -> bool:
    """A word adds nothing if it would be no finding without them. Of a concept, the excess must be shown to go."""
    own = tests.having(candidate.key)
    inside = own[counted.take(own)]
    if np.count_nonzero(is_theirs.take(inside)) / max(len(inside), 1) < _COVERED:
        return False
    rest = tests.tables(candidate.key, candidate.group, without=is_theirs)
    if candidate.is_concept:
        return accounts_for(tests.tables(candidate.key, candidate.group), rest)
    return not (odds_estimate(rest) > 1 and is_significant(rest, tests.enter_p))
