"""What the bank itself says of a term's kind, where the word lists say nothing or too little."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np

from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.company import Company, Traits
from medlex.audit.findings.sections import HEADLINE_KINDS
from medlex.audit.stem_attributes import ADULT_BANDS, AGE, CHILD_BANDS
from medlex.audit.wording import Wording
from medlex.core.arrays import Ints
from medlex.core.memo import Memo
from medlex.stats.exact import accounts_for, shows_excess

_PHRASE = 30  # characters: about as far as the words of one phrase lie apart
# The share of a word's items that gives it another kind, and the lower one at which it keeps that kind.
_TO_BECOME, _TO_STAY = 0.5, 0.3
_ONE_WORD = 0.7  # the share of a concept's items from which one word stands for it


class FoldingRules:
    """Decides from the bank itself which findings are clinical or folded away, and so out of the editor's way."""

    def __init__(self, tests: AttributeTests, wording: Wording, traits: Traits) -> None:
        self._tests, self._wording, self._mentions = tests, wording, tests.bank.mentions
        self._members, self._company = Memo(tests.attribute.members), Company(traits, tests.attribute.members)
        self._is_medical = Memo(self._is_medical_word)
        self._marks_the_age = Memo[str, Memo[int, bool]](lambda group: Memo(partial(self._is_of_age, group)))

    def kind(self, term: str, group: str, listed_kind: str) -> str:
        """Return a folded kind if the bank gives a reason for one, and otherwise the word lists' `listed_kind`."""
        if listed_kind in ("unlisted", "clinical") and self._follows_sex_specific(term, group):
            return "sex_specific"
        if listed_kind in HEADLINE_KINDS and self._only_marks_adults(term, group):
            return "life_stage"
        return listed_kind

    def kind_by_company(self, term: str, group: str, kind: str, last_kind: str | None) -> str:
        """Return `clinical` for a word that goes with a diagnosis, and `life_stage` for one that goes with an age.

        Any other term keeps its `kind`. Less is asked for the kind that it had in the last audit.
        """
        if kind not in HEADLINE_KINDS:
            return kind
        if term.startswith("concept:"):
            return "life_stage" if self._is_one_word_of_stage(term, group) else kind
        share = {one: _TO_STAY if one == last_kind else _TO_BECOME for one in ("clinical", "life_stage")}
        if kind == "unlisted" and self._goes_with_diagnosis(term, group, share["clinical"]):
            return "clinical"
        return "life_stage" if self._goes_with_stage(term, group, share["life_stage"]) else kind

    def is_fragment(self, term: str, group: str) -> bool:
        """Tell whether a word or pair is mostly a piece of a concept's wording, as "beers on social" is.

        A word must lie inside that wording, and a pair may stand near it. A whole phrase of a concept, such as "golf",
        is no fragment, since it can be uneven where the concept is not.
        """
        if term.startswith("concept:") or self._wording.kinds.concepts_of(term):
            return False
        places, reach = self._places(term, group), _PHRASE if term.startswith("pair:") else 0
        return 2 * self._mentions.count_near(places, self._concepts, reach) > len(places)

    def _goes_with_diagnosis(self, term: str, group: str, share: float) -> bool:
        """Tell whether a word is part of a medical phrase ("rib hump"), or its items' subject accounts for it."""
        if self._company.share_beside(self._places(term, group), self._is_medical) >= share:
            return True
        subjects = self._company.subjects(self._items(term, group), group, share, self._is_medical)
        return self._any_accounts_for(subjects, term, group)

    def _goes_with_stage(self, term: str, group: str, share: float) -> bool:
        """Tell whether a word is part of a phrase about an age ("summer camp"), or a few years account for it."""
        is_age = self._tests.attribute.name == AGE.name
        if is_age and self._company.share_beside(self._places(term, group), self._marks_the_age[group]) >= share:
            return True
        stages = self._company.stages(self._items(term, group), group, share)
        return self._any_accounts_for(stages, term, group)

    def _is_one_word_of_stage(self, concept: str, group: str) -> bool:
        """Tell whether this bank nearly always words a concept with one word, which is listed for the age band."""
        if self._tests.attribute.name != AGE.name:
            return False
        items = Counter[str]()
        for spelling, count in self._tests.bank.spellings(self._mentions.number[concept]).items():
            if spelling.isalpha():
                items[f"word:{self._wording.lemmatise(spelling)}"] += count
        enough = _ONE_WORD * len(self._tests.having(concept))
        return any(count >= enough and self._wording.kinds.is_listed_for(word, group) for word, count in items.items())

    def _any_accounts_for(self, traits: Iterable[Ints], term: str, group: str) -> bool:
        """Tell whether a term would be no finding if the items with one of these traits were compared separately."""
        tests = self._tests
        whole, lacking = (
            tests.tables(term, group),
            (tests.tables(term, group, without=tests.counts.bits(trait)) for trait in traits),
        )
        adjusted = (np.concatenate([tables, whole - tables]) for tables in lacking)
        return not all(shows_excess(tables, tests.enter_p) for tables in adjusted)

    def _follows_sex_specific(self, term: str, group: str) -> bool:
        """Tell whether most of a term's mentions in the group stand next to sex-specific wording.

        For example, "ago" differs by gender only because of "last menstrual period was 2 weeks ago".
        """
        places = self._places(term, group)
        return 2 * self._mentions.count_near(places, self._sex_specific, _PHRASE) > len(places)

    def _only_marks_adults(self, term: str, group: str) -> bool:
        """Tell whether an adult band's excess, of "beer" for example, goes once children are left out."""
        attribute = self._tests.attribute
        if attribute.name != AGE.name or group not in ADULT_BANDS or attribute.sizes.keys() <= set(ADULT_BANDS):
            return False
        return accounts_for(self._tests.tables(term, group), self._tests.tables(term, group, among=ADULT_BANDS))

    def _is_medical_word(self, number: int) -> bool:
        term = self._mentions.terms[number]
        return term.startswith("word:") and self._wording.kind(term, self._tests.attribute.name) == "clinical"

    def _is_of_age(self, group: str, number: int) -> bool:
        term = self._mentions.terms[number]
        if term.startswith("pair:"):
            return False
        kind = self._wording.kind(term, AGE.name)
        # An adult's lists have verbs such as "drink" and "live", which say nothing of the word that follows.
        return kind == "restatement" or (group in CHILD_BANDS and self._wording.kinds.is_listed_for(term, group))

    def _places(self, term: str, group: str) -> Ints:
        return self._mentions.of(self._mentions.number[term], self._members[group])

    def _items(self, term: str, group: str) -> Ints:
        items = self._tests.having(term)
        return items[self._members[group][items]]

    @cached_property
    def _sex_specific(self) -> Ints:
        """The places of all mentions of sex-specific words."""
        name, kinds = self._tests.attribute.name, self._wording.kinds
        return self._places_of("word:", lambda word: kinds.is_sex_specific(word, name))

    @cached_property
    def _concepts(self) -> Ints:
        """The places of all mentions of concepts. A job's are left out, since an unlisted job is a word of its own."""
        return self._places_of("concept:", lambda concept: concept != "employment")

    def _places_of(self, prefix: str, is_wanted: Callable[[str], bool]) -> Ints:
        """Return the places of all mentions of the terms that have a prefix and are wanted by the rest of their key."""
        terms = self._mentions.terms
        span = self._mentions.presence.starting_with(prefix)
        marks = np.zeros(len(terms), bool)
        marks[span] = [is_wanted(term[len(prefix) :]) for term in terms[span]]
        return np.flatnonzero(marks[self._mentions.term]).astype(self._mentions.term.dtype)
