"""What a significant test must also show to be a new finding."""

import math

import numpy as np

from medlex.audit.findings.questions import Inquiry
from medlex.audit.findings.tallies import Tallies
from medlex.audit.findings.term_tests import as_excess
from medlex.audit.stem_attributes import ADULT_BANDS, AGE, USUALLY_STATED
from medlex.stats.adjustment import accounts_for
from medlex.stats.exact import is_significant, odds_estimate

IN_STRATA = [attribute.name for attribute in USUALLY_STATED]
_RARELY = 1 / 3  # the largest odds ratio that is an absence


def screen(block: Inquiry) -> list[bool]:
    """Whether each question's term passes. The block's `others` are the attributes that the strata lack."""
    passes = _Screen(block)
    return [
        (not absence or passes.is_rare(key, group)) and passes.is_own(key, group, absence)
        for key, group, absence in block.questions
    ]


class _Screen:
    def __init__(self, block: Inquiry) -> None:
        self.tests, own = block.tests, block.tests.attribute
        self._overall = Tallies(own, np.zeros(len(own.values), int))
        # With the clusters as well, few items would share a stratum.
        self._within_others = [(one, Tallies(own, one.attribute.codes + 1)) for one in block.others]

    def is_rare(self, key: str, group: str) -> bool:
        """Compared with other adults, for age. Otherwise, with the groups that have no excess of it to mirror."""
        tests = self.tests
        if tests.attribute.name == AGE.name:
            return odds_estimate(tests.tables(key, group, ADULT_BANDS)) <= _RARELY
        tables = tests.tables(key, group, [one for one in tests.attribute.sizes if not tests.has_excess(key, one)])
        return odds_estimate(tables) <= _RARELY and is_significant(tables, tests.enter_p)

    def is_own(self, key: str, group: str, absence: bool) -> bool:
        """Whether no other attribute accounts for the difference."""
        items, is_adjusted_for = self.tests.having(key), self.tests.attribute.name in IN_STRATA
        overall = as_excess(self._overall.tables(items, group), absence)
        for other, tallies in self._within_others:
            adjusted = as_excess(tallies.tables(items, group), absence)
            if accounts_for(overall, adjusted):
                return False
            # An author who writes only of women leaves nothing to compare, but differs from others who write of them.
            nothing_to_compare = is_adjusted_for and math.isnan(odds_estimate(adjusted))
            if nothing_to_compare and any(other.has_excess(key, one) for one in other.attribute.groups):
                return False
        return True
