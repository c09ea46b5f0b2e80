"""Candidate findings, and merging those that describe one pattern into one finding.

A candidate that others are merged into is their leader. Each merge returns the candidates that it left unmerged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.sections import FOLDED_KINDS, HEADLINE_KINDS, KINDS
from medlex.audit.findings.tables import Finding
from medlex.core.arrays import Bools, Ints
from medlex.stats.exact import accounts_for, shows_excess

_BLOCK = 1024  # terms whose shared items are counted in one matrix product
_TWINS = 0.7  # Two terms are twins if the Jaccard similarity of their items is at least this.
_INSIDE = 0.75  # A leader covers a term if it has this share of the term's items.
# A leader this many times larger holds a term's items by chance or by topic, unless their wording overlaps.
_OUTSIZE = 3
# Two terms are related if the stronger has a tenth of the weaker one's items, three or more, at twice the chance rate.
_RELATED_SHARE, _RELATED_ITEMS, _RELATED_LIFT = 0.1, 3, 2
_COVERED = 0.4  # Related findings can account for a term only if they have this share of its items.
_LEADERS_KEPT = 2048  # the size of the cache of leaders' items
# For each kind of candidate, these are the kinds of leader that it may be merged into.
_MAY_ABSORB = {
    "social": ("social",),
    "unlisted": ("social", "unlisted", "clinical"),
    "clinical": ("clinical",),
}


@dataclass(eq=False)
class Candidate:
    """A possible finding.

    `term` is an index into the bank's terms, and `key` is that term's name, such as `word:golf`. `before` is its
    unresolved finding in the last audit, and `answered` says that the editor gave it a verdict or a note.
    """

    tests: AttributeTests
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
    """Whether its evidence suffices for a finding of its own. Otherwise it can only be merged into one."""
    is_incidental: bool = False
    """Whether it is only a fragment of a concept's wording, or part of a group's way of writing."""
    same_items: list["Candidate"] = field(default_factory=list)
    """The candidates that were merged into this one because it has nearly all of their items."""
    twins: list["Candidate"] = field(default_factory=list)
    """Those of `same_items` that have nearly all of its items too, and so could stand for it."""
    merged: list["Candidate"] = field(default_factory=list)
    """The candidates that were merged because they add nothing, or are the same term in a neighbouring age band."""

    @cached_property
    def in_line(self) -> bool:
        """Whether a real rate accounts for it. A finding that was out of line stays so until it is resolved."""
        was_out = self.before and self.before.in_line is False
        return not was_out and self.tests.in_line(self.key, self.group, self.absence)

    @property
    def is_concept(self) -> bool:
        return self.key.startswith("concept:")

    @property
    def is_folded(self) -> bool:
        return self.kind in FOLDED_KINDS

    @property
    def is_known(self) -> bool:
        """Whether the editor has already seen it under its own id."""
        return self.answered or self.before is not None

    @property
    def is_established(self) -> bool:
        """Whether it was a finding of its own in the last audit, and so stays one.

        Findings that were stored in warehouse format 1 had not been through merging, so they do not count.
        """
        return bool(self.before and self.before.headline is not None and not self.before.merged_into)

    @property
    def precedence(self) -> tuple[bool, bool, bool, bool, int, float, str]:
        """A sort key that puts the best leader first: one that the editor knows, then a concept, a word and a pair."""
        is_pair = self.key.startswith("pair:")
        kind = KINDS.index(self.kind)
        return not self.may_lead, not self.is_known, not self.is_concept, is_pair, kind, self.p_value, self.key

    def parts(self) -> list["Candidate"]:
        """Return all the candidates that were merged into this one, directly or through others."""
        return [part for one in (*self.same_items, *self.merged) for part in (one, *one.parts())]


class SharedItems:
    """Counts how many of the items in `rows` each two of the `terms` share, a block of terms at a time.

    Terms are given by their place in `terms`. They must be asked for in ascending order, and a term may be marked as a
    leader only before the next one is asked for.
    """

    def __init__(self, presence: sparse.csc_array, terms: Sequence[int], rows: Ints) -> None:
        self._present = sparse.csc_array(presence[:, np.array(terms, int)][rows], dtype=np.int32)
        self.sizes = np.diff(self._present.indptr)
        self._first = self._end = 0

    def with_leaders(self, place: int, leads: Bools) -> tuple[Ints, Ints]:
        """Return the places of the leaders that share items with the term at `place`, and how many each shares."""
        if place >= self._end:
            self._first, self._end = place, min(place + _BLOCK, len(leads))
            self._others = np.append(np.flatnonzero(leads[:place]), np.arange(place, self._end))
            self._shared = self._present[:, place : self._end].T @ self._present[:, self._others].tocsr()
        cells = slice(*self._shared.indptr[place - self._first :][:2])
        others = self._others[self._shared.indices[cells]]
        is_leader = leads[others]
        return others[is_leader], self._shared.data[cells][is_leader]


def merge_same_items(candidates: Sequence[Candidate], tests: AttributeTests, rows: Ints) -> list[Candidate]:
    """Merge each of one group's candidates into the leader that best covers its items among `rows`, if any does.

    A concept is merged only into a twin, because it means something of its own. A candidate that the editor has already
    seen is never merged.
    """
    mentions, ordered = tests.bank.mentions, sorted(candidates, key=lambda one: one.precedence)
    shared = SharedItems(mentions.presence.matrix, [one.term for one in ordered], rows)
    sizes = shared.sizes
    leads, counted = np.zeros(len(ordered), bool), np.zeros(mentions.items, bool)
    counted[rows] = True
    places_of = lru_cache(1)(lambda term: mentions.of(term, counted))

    def lies_within(candidate: Candidate, leader: Candidate) -> bool:
        places = places_of(candidate.term)
        return mentions.count_near(places, mentions.of(leader.term)) >= _INSIDE * len(places)

    left = []
    for place, candidate in enumerate(ordered):
        if candidate.is_known:
            leads[place] = candidate.may_lead
            left.append(candidate)
            continue
        covering = _covering(*shared.with_leaders(place, leads), sizes, place, candidate.is_concept)
        for at, is_twin in covering:
            leader = ordered[at]
            if _would_hide(leader, candidate):
                continue
            if sizes[at] <= _OUTSIZE * sizes[place] or lies_within(candidate, leader):
                leader.same_items.append(candidate)
                if is_twin:
                    leader.twins.append(candidate)
                break
        else:
            leads[place] = candidate.may_lead
            left.append(candidate)
    return left


def _covering(others: Ints, both: Ints, sizes: Ints, place: int, only_twins: bool) -> list[tuple[int, bool]]:
    """Return the places of the leaders that have enough of a term's items, and whether each is a twin. Twins are first.

    `others` are the leaders that share items with the term at `place`, and `both` is how many each shares.
    """
    is_twin = both / (sizes[place] + sizes[others] - both) >= _TWINS
    enough = is_twin if only_twins else is_twin | (both >= _INSIDE * sizes[place])
    found = zip(others[enough].tolist(), is_twin[enough].tolist(), strict=True)
    return sorted(found, key=lambda pair: (not pair[1], pair[0]))


def merge_redundant(candidates: Sequence[Candidate], tests: AttributeTests, rows: Ints) -> list[Candidate]:
    """Test each of one group's candidates again without the items of related, stronger ones.

    A candidate that then adds nothing is merged into the one whose items are most like its own. A concept counts as
    stronger than a word.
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
        """Mark the items that have any of these terms. Packed bits keep this quick on a large bank."""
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
    """Merge the same wording in neighbouring groups, such as age bands, into its strongest candidate."""
    runs: dict[tuple[str, bool, bool, bool], list[list[Candidate]]] = {}
    for one in sorted(candidates, key=lambda one: order.index(one.group)):
        own = runs.setdefault((one.key, one.absence, one.is_folded, one.in_line), [])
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


def _would_hide(leader: Candidate, candidate: Candidate) -> bool:
    """Tell whether a concept that is out of line would leave the headline with a leader that is in line."""
    return candidate.is_concept and leader.in_line and not candidate.in_line


def _may_absorb(leader: Candidate, candidate: Candidate) -> bool:
    """Tell whether the kinds allow a merge. A life-stage concept may take the social and unlisted words around it."""
    if _would_hide(leader, candidate):
        return False
    if leader.kind == "life_stage":
        return leader.is_concept and not candidate.is_concept and candidate.kind in HEADLINE_KINDS
    return leader.kind in _MAY_ABSORB.get(candidate.kind, ())


def _adds_nothing(candidate: Candidate, is_theirs: Bools, tests: AttributeTests, counted: Bools) -> bool:
    """Tell whether a candidate's excess goes when the items that `is_theirs` marks are left out.

    For a word it is enough that it would no longer be a finding. For a concept the excess must be shown to be gone.
    """
    own = tests.having(candidate.key)
    inside = own[counted.take(own)]
    covered = np.count_nonzero(is_theirs.take(inside))
    if covered / max(len(inside), 1) < _COVERED:
        return False
    if covered == len(inside) and not candidate.is_concept:
        return True
    rest = tests.tables(candidate.key, candidate.group, without=np.flatnonzero(is_theirs))
    if candidate.is_concept:
        return accounts_for(tests.tables(candidate.key, candidate.group), rest)
    return not shows_excess(rest, tests.enter_p)
