"""Bringing each form near the aims, within the hard constraints.

The spare units are dealt out like cards, the scarce kinds evenly, and a form chooses only among its own units and its
hand. So no form can take what a later one needs, and each program stays small however large the bank is.
"""

from contextlib import suppress
from itertools import combinations

import numpy as np

from medlex.audit.forms.aims import Aims
from medlex.audit.forms.blueprint import Groups
from medlex.audit.forms.model import Model
from medlex.audit.forms.program import Clock, OutOfTimeError, Program
from medlex.core.arrays import Ints
from medlex.core.machine import in_threads

_SMALLEST_HAND, _HAND_PER_PLACE = 600, 5
_NODES, _GAP = 1, 0.05
_FREED = 40
_TRADES_PER_FORM, _LEAST_GAIN = 2, 0.5


class Evener:
    """Chooses even forms from the units of a model."""

    def __init__(self, model: Model, aims: Aims, groups: Groups, clock: Clock) -> None:
        self.model, self.aims, self.clock = model, aims, clock
        kinds = [rule.inside(groups) for rule in model.rules]
        kinds += [side for one in aims.shares for side in (one.inside, one.base & ~one.inside)]
        # A unit's two rarest kinds decide where it lies in the pack.
        self._rarest, self._second = np.full((2, len(model.terms)), len(kinds))
        for rank, kind in reversed(list(enumerate(sorted(kinds, key=np.sum)))):
            has = model.members @ kind > 0
            self._second[has], self._rarest[has] = self._rarest[has], rank

    def dealt(self) -> list[Ints] | None:
        """Return forms that are each chosen from a hand, or None if some hand cannot meet the constraints.

        Every form is made before any is evened out, so that there are forms to return when the time runs out.
        """
        forms, hands = [], self._hands([])
        for hand in hands:
            if not (chosen := self._chosen(hand, 1, even=False)):
                return None
            forms += chosen
        return self.improved(forms, hands)

    def improved(self, forms: list[Ints], hands: list[Ints] | None = None) -> list[Ints]:
        """Choose each form again from its own units and its hand, while there is time.

        No form depends on another, and HiGHS frees the interpreter's lock, so each core takes a form.
        """
        dealt = hands or self._hands(forms)

        def best(number: int) -> Ints:
            with suppress(OutOfTimeError):
                if better := self._better([forms[number]], dealt[number]):
                    return better[0]
            return forms[number]

        return in_threads(best, range(len(forms)))

    def traded(self, forms: list[Ints]) -> list[Ints]:
        """Let two forms at a time trade units while there is time, first those whose misses would cancel the most."""
        forms, in_vain = list(forms), set[tuple[int, int]]()
        with suppress(OutOfTimeError):
            for _ in range(_TRADES_PER_FORM * len(forms)):
                misses = [self.aims.misses(self.model.items_of(form)) for form in forms]
                gains = {
                    (one, other): (abs(misses[one]) + abs(misses[other]) - abs(misses[one] + misses[other])).sum()
                    for one, other in combinations(range(len(forms)), 2)
                    if (one, other) not in in_vain
                }
                if max(gains.values(), default=0) < _LEAST_GAIN:
                    break
                one, other = max(gains, key=gains.__getitem__)
                hands = self._hands(forms)
                if better := self._better([forms[one], forms[other]], np.union1d(hands[one], hands[other])):
                    forms[one], forms[other] = better
                    in_vain = {pair for pair in in_vain if {one, other}.isdisjoint(pair)}
                in_vain.add((one, other))
        return forms

    def _better(self, held: list[Ints], spare: Ints) -> list[Ints] | None:
        """Return as many forms, made of their units and the spare ones, if a short search finds more even ones."""
        chosen = self._chosen(np.unique(np.concatenate([*held, spare])), len(held))
        return chosen if chosen and self._cost(chosen) < self._cost(held) else None

    def _cost(self, forms: list[Ints]) -> float:
        return round(sum(abs(self.aims.misses(self.model.items_of(form))).sum() for form in forms), 6)

    def _hands(self, forms: list[Ints]) -> list[Ints]:
        """Deal the units that are on none of the forms, and add the anchors to each hand."""
        anchors = np.flatnonzero(self.model.required)
        spare = np.setdiff1d(np.arange(len(self._rarest)), np.concatenate([anchors, *forms]))
        spare = spare[np.lexsort((self._second[spare], self._rarest[spare], self.model.terms[spare, 0]))]
        count = self.model.forms
        return [np.union1d(self._thinned(spare[form::count]), anchors) for form in range(count)]

    def _thinned(self, hand: Ints) -> Ints:
        """Cut a large hand down to an even sample of it, together with some of every kind."""
        half = max(_SMALLEST_HAND, _HAND_PER_PLACE * self.model.bounds[0, 0]) // 2
        if len(hand) <= 2 * half:
            return hand
        by_kind = hand[np.lexsort((hand, self._rarest[hand]))]
        place_in_kind = np.arange(len(hand)) - np.searchsorted(self._rarest[by_kind], self._rarest[by_kind])
        some_of_each = by_kind[np.argsort(place_in_kind, kind="stable")[:half]]
        return np.union1d(some_of_each, hand[np.arange(half) * len(hand) // half])

    def _chosen(self, units: Ints, forms: int, even: bool = True) -> list[Ints] | None:
        """Return forms made of these units, or None if a short search finds none. Unless `even`, any forms will do.

        The program is first solved in fractions. Nearly all units are then wholly in or out, and stay so.
        """
        if not len(units):
            return None
        program, count = self._program(units, forms), len(units)
        program.cost *= even
        if (fractions := program.solve(self.clock, relaxed=True)) is None:
            return None
        least, most = (np.tile(bound, (forms, 1)) for bound in (program.least, program.most))
        for freed in (_FREED, count):
            program.least, program.most = least.copy(), most.copy()
            is_open = (abs(fractions - fractions.round()) > 1e-6)[:, :count].sum(axis=0) > 0
            placed = fractions[:, :count].sum(axis=0) > 0.5
            for side in (placed, ~placed):
                is_open[np.flatnonzero(side & ~is_open)[:freed]] = True
            settled = np.flatnonzero(~is_open)
            program.least[:, settled] = program.most[:, settled] = fractions[:, settled].round()
            if (values := program.solve(self.clock, _NODES, _GAP)) is not None:
                return [units[form[:count] > 0.5] for form in values]
        return None

    def _program(self, units: Ints, forms: int) -> Program:
        """Return a program with a variable for each unit, and two for each aim: its excess and its shortfall."""
        model, aims, count = self.model, self.aims, len(units)
        misses = np.full(2 * len(aims.targets), np.inf)
        program = Program(
            forms,
            cost=np.r_[np.zeros(count), aims.weights, aims.weights],
            least=np.r_[model.required[units], np.zeros(len(misses))],
            most=np.r_[np.ones(count), misses],
            supply=np.r_[np.where(model.shared[units], forms, 1), misses],
            whole=np.r_[np.ones(count), np.zeros(len(misses))],
        )
        program.require(model.terms[units].T, *model.bounds.T)
        enemies = model.enemies[units].T.tocsr()
        program.require(enemies[enemies.sum(axis=1) > 1], 0, 1)
        members = model.members[units]
        terms = np.add.reduceat(aims.terms(members.indices), members.indptr[:-1], axis=1)
        each = np.eye(len(aims.targets))
        program.require(np.hstack([terms, -each, each]), aims.targets, aims.targets)
        return program
