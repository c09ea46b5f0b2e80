"""Candidate findings, and merging those that describe one pattern into one finding.

A candidate that others are merged into is their leader. Each merge returns the candidates that it left unmerged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce
from operator import or_

import numpy as np

from medlex.audit.findings.attribute_tests import AttributeTests, ItemBits
from medlex.audit.findings.sections import FOLDED_KINDS, HEADLINE_KINDS, KINDS
from medlex.audit.findings.shared_items import INSIDE, SharedItems
from medlex.audit.findings.tables import Finding
from medlex.core.arrays import Ints
from medlex.stats.exact import accounts_for, shows_excess

# A leader this many times larger holds a term's items by chance or by topic, unless their wording overlaps.
_OUTSIZE = 3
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


def merge_same_items(candidates: Sequence[Candidate], tests: AttributeTests, rows: Ints) -> list[Candidate]:
    """Merge each of one group's candidates into the leader that best covers its items among `rows`, if any does.

    A concept is merged only into a twin, because it means something of its own. A candidate that the editor has already
    seen is never merged.
    """
    mentions, ordered = tests.bank.mentions, sorted(candidates, key=lambda one: one.precedence)
    shared = SharedItems(mentions.presence.matrix, [one.term for one in ordered], rows)
    sizes = shared.sizes.tolist()
    counted = np.zeros(mentions.items, bool)
    counted[rows] = True
    places_of = lru_cache(1)(lambda term: mentions.of(term, counted))

    def lies_within(candidate: Candidate, leader: Candidate) -> bool:
        places = places_of(candidate.term)
        return mentions.count_near(places, mentions.of(leader.term)) >= INSIDE * len(places)

    left = []
    for place, candidate in enumerate(ordered):
        covering, twins = ([], 0) if candidate.is_known else shared.covering(place, candidate.is_concept)
        for rank, at in enumerate(covering):
            leader = ordered[at]
            if _would_hide(leader, candidate):
                continue
            if sizes[at] <= _OUTSIZE * sizes[place] or lies_within(candidate, leader):
                leader.same_items.append(candidate)
                if rank < twins:
                    leader.twins.append(candidate)
                break
        else:
            left.append(candidate)
            if candidate.may_lead:
                shared.add_leader(place)
    return left


def merge_redundant(candidates: Sequence[Candidate], tests: AttributeTests, rows: Ints) -> list[Candidate]:
    """Test each of one group's candidates again without the items of related, stronger ones.

    A candidate that then adds nothing is merged into the one whose items are most like its own. A concept counts as
    stronger than a word.
    """
    ordered = sorted(candidates, key=lambda one: (not one.is_established, not one.is_concept, one.p_value, one.key))
    shared = SharedItems(tests.presence.matrix, [one.term for one in ordered], rows)
    item_bits, left = lru_cache(_LEADERS_KEPT)(lambda key: tests.counts.bits(tests.having(key))), []
    for place, candidate in enumerate(ordered):
        near = () if candidate.is_established else map(ordered.__getitem__, shared.related(place))
        related = [one for one in near if _may_absorb(one, candidate)]
        theirs = (item_bits(one.key) for one in related)
        if related and _adds_nothing(candidate, shared.sizes[place], reduce(or_, theirs), tests):
            related[0].merged.append(candidate)
        else:
            left.append(candidate)
            if candidate.may_lead:
                shared.add_leader(place)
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


def _adds_nothing(candidate: Candidate, items: int, theirs: ItemBits, tests: AttributeTests) -> bool:
    """Tell whether a candidate's excess goes when the items in `theirs` are left out. The group has it in `items`.

    For a word it is enough that it would no longer be a finding. For a concept the excess must be shown to be gone.
    """
    rest = tests.tables(candidate.key, candidate.group, without=theirs)
    if (items - rest[:, 0, 0].sum()) / max(items, 1) < _COVERED:
        return False
    if candidate.is_concept:
        return accounts_for(tests.tables(candidate.key, candidate.group), rest)
    return not shows_excess(rest, tests.enter_p)
