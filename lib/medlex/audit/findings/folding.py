"""Wording that the word lists would show, and that the bank shows to be expected."""

from functools import cached_property

import numpy as np

from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.labels import HEADLINE_KINDS
from medlex.audit.findings.mention_spans import in_items, touch
from medlex.audit.stem_attributes import ADULT_BANDS, AGE
from medlex.audit.wording import Wording
from medlex.core.arrays import Ints
from medlex.core.memo import Memo
from medlex.stats.adjustment import accounts_for

_PHRASE = 30  # characters: about as far as the words of one phrase lie apart


class Folding:
    def __init__(self, tests: AttributeTests, wording: Wording) -> None:
        self._tests, self._wording, self._mentions = tests, wording, tests.bank.mentions
        self._members = Memo(tests.attribute.members)

    def kind(self, term: str, group: str, listed_kind: str) -> str:
        """A folded kind if the bank gives a reason for one, or else `listed_kind`."""
        if listed_kind in ("unlisted", "clinical") and self._follows_sex_specific(term, group):
            return "sex_specific"
        if listed_kind in HEADLINE_KINDS and self._only_tells_adults(term, group):
            return "life_stage"
        return listed_kind

    def _follows_sex_specific(self, term: str, group: str) -> bool:
        """As "ago" does, which differs by gender only because of "last menstrual period was 2 weeks ago"."""
        places = in_items(self._mentions, self._mentions.number[term], self._members[group])
        return touch(self._mentions, self._sex_specific, places, len(places) // 2 + 1, _PHRASE)

    def _only_tells_adults(self, term: str, group: str) -> bool:
        """As a drink does: the band's excess is gone once children are left out."""
        attribute = self._tests.attribute
        if attribute.name != AGE.name or group not in ADULT_BANDS or attribute.sizes.keys() <= set(ADULT_BANDS):
            return False
        return accounts_for(self._tests.tables(term, group), self._tests.tables(term, group, among=ADULT_BANDS))

    @cached_property
    def _sex_specific(self) -> Ints:
        terms, name, kinds = self._mentions.terms, self._tests.attribute.name, self._wording.kinds
        specific = np.array(
            [term.startswith("word:") and kinds.is_sex_specific(term.removeprefix("word:"), name) for term in terms]
        )
        return np.flatnonzero(specific[self._mentions.term]).astype(self._mentions.term.dtype)
