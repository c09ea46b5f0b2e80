"""How far each test is from its threshold, and how an edit to one item moves it.

The audit's exact test rests on the excess of a group's items with a term over what their strata would give them. That
excess is nearly a sum over items, so thousands of edits can be ranked without running the test.
"""

from collections.abc import Mapping, Sequence, Set
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.core.arrays import Bools, Doubles

# The approximation errs by about this many items, and erring low would cost another round of exact tests.
_SLACK = 0.5


class Contrast(NamedTuple):
    """A term in one group against the others. `is_open` if it is a finding, which must pass a looser threshold."""

    term: str
    attribute: str
    group: str
    is_open: bool


class ItemState(NamedTuple):
    """What the tests see of an item: its terms, and its group in each attribute."""

    terms: Set[str]
    groups: Mapping[str, str | None]


class Margins:
    """`over` has, for each contrast, the items by which its excess passes the threshold: negative if it does not."""

    def __init__(self, contrasts: Sequence[Contrast], tests: Mapping[str, AttributeTests]) -> None:
        self.contrasts, self.tests = contrasts, tests
        strata = max(int(test.stratum.max(initial=0)) for test in tests.values()) + 1
        # Each contrast's share of items with the term and in the group, by stratum. The last is for items left out.
        self._with_term, self._in_group = np.zeros((2, len(contrasts), strata + 1))
        self._attribute = np.array([list(tests).index(one.attribute) for one in contrasts], int)
        self._of_term: dict[str, list[int]] = {}
        self._of_group: dict[tuple[str, str | None], Bools] = {}
        over = []
        for at, (term, attribute, group, is_open) in enumerate(contrasts):
            self._of_term.setdefault(term, []).append(at)
            self._of_group.setdefault((attribute, group), np.zeros(len(contrasts), bool))[at] = True
            test = tests[attribute]
            tables = test.tables(term, group).astype(float)
            sizes = np.maximum(tables.sum(axis=(1, 2)), 1)
            with_term, in_group = tables[:, :, 0].sum(axis=1) / sizes, tables[:, 0].sum(axis=1) / sizes
            excess = tables[:, 0, 0].sum() - (sizes * with_term * in_group).sum()
            spread = with_term * (1 - with_term) * in_group * (1 - in_group)
            variance = (sizes**2 / np.maximum(sizes - 1, 1) * spread).sum()
            z = -NormalDist().inv_cdf((test.leave_p if is_open else test.enter_p) / 2)
            # The test is significant now, whatever the approximation says.
            over.append(max(excess - z * variance**0.5, 0) + _SLACK if is_open else excess - z * variance**0.5)
            self._with_term[at, : len(tables)], self._in_group[at, : len(tables)] = with_term, in_group
        self.over: Doubles = np.array(over)

    def shift(self, row: int, before: ItemState | None, after: ItemState, first: int | None = None) -> Doubles:
        """The change in each excess, or in the `first` few, if an item changes. With no `before` it counts anew."""
        strata = np.array([test.stratum[row] for test in self.tests.values()])[self._attribute]
        cells = np.arange(len(strata)), strata
        with_term, in_group = self._with_term[cells], self._in_group[cells]

        def excess(state: ItemState) -> Doubles:
            has, belongs = np.zeros((2, len(strata)))
            has[[at for term in self._of_term.keys() & state.terms for at in self._of_term[term]]] = 1
            for group in self._of_group.keys() & state.groups.items():
                belongs += self._of_group[group]
            return (has - with_term) * (belongs - in_group)

        shifts = excess(after) - excess(before) if before else excess(after)
        return np.where(strata[:first] >= 0, shifts[:first], 0)
