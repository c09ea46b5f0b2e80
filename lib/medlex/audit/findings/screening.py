"""What a significant test must also show to be a new finding."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from medlex.audit.findings.blocks import Blocks
from medlex.audit.findings.term_tests import Tallies, TermTests, as_excess
from medlex.audit.stem_attributes import ADULT_BANDS, AGE, USUALLY_STATED
from medlex.stats.adjustment import accounts_for
from medlex.stats.exact import is_significant, odds_estimate

R = TypeVar("R")


class Question(NamedTuple):
    """Of a term in a group: about its excess there, or its absence."""

    term: str
    group: str
    absence: bool


class Inquiry(NamedTuple):
    """Some questions, the tests that they are put to, and the other attributes' tests of the same terms."""

    questions: Sequence[Question]
    tests: TermTests
    others: Sequence[TermTests] = ()

    def deal(self, blocks: Blocks) -> list[list[int]]:
        """The numbers of each block's questions. A term goes to one block, and each block gets terms of all sizes."""
        by_term = defaultdict(list)
        for number, question in enumerate(self.questions):
            by_term[question.term].append(number)
        terms = sorted(by_term, key=lambda term: len(self.tests.having(term)))
        return [[number for term in terms[part] for number in by_term[term]] for part in blocks.deal(len(terms))]

    def only(self, numbers: Sequence[int]) -> "Inquiry":
        """Some of the questions, with no more of the bank than they need."""
        questions = [self.questions[number] for number in numbers]
        presence = self.tests.presence.only(question.term for question in questions)
        return Inquiry(questions, self.tests.only(presence), [one.only(presence) for one in self.others])

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickling a named tuple takes a call into Python, and a plain one does not."""
        return _restored, (list(map(tuple, self.questions)), self.tests, self.others)


def _restored(questions: list[tuple[str, str, bool]], tests: TermTests, others: Sequence[TermTests]) -> Inquiry:
    return Inquiry(list(map(Question._make, questions)), tests, others)


def ask(blocks: Blocks, step: str, answer: Callable[[Inquiry], list[R]], inquiries: Sequence[Inquiry]) -> list[list[R]]:
    """The answer to each question of each inquiry. All go out together, since each Spark job costs a wait."""
    dealt = [(at, numbers) for at, one in enumerate(inquiries) for numbers in one.deal(blocks)]
    answers = [list[Any]([None] * len(one.questions)) for one in inquiries]
    results = blocks.run_tasks(step, answer, (inquiries[at].only(numbers) for at, numbers in dealt))
    for (at, numbers), result in zip(dealt, results, strict=True):
        for number, one in zip(numbers, result, strict=True):
            answers[at][number] = one
    return answers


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
