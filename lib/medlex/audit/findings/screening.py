"""The further checks that a significant test must pass to become a new finding, and how they are run in blocks."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from medlex.audit.findings.attribute_tests import StratumCounts, TermTests, as_excess
from medlex.audit.stem_attributes import ADULT_BANDS, AGE, USUALLY_STATED
from medlex.runtime.executor import Executor
from medlex.stats.exact import accounts_for, is_significant, odds_estimate

R = TypeVar("R")
STRATIFYING_ATTRIBUTES = [attribute.name for attribute in USUALLY_STATED]
_RARELY = 1 / 3  # the largest odds ratio that counts as an absence


class Hypothesis(NamedTuple):
    """The claim that a group has more of a term than the other groups, or less of it if `absence` is set."""

    term: str
    group: str
    absence: bool


class HypothesisBatch(NamedTuple):
    """Hypotheses about one attribute, with that attribute's `tests` and any `others` that they are adjusted for."""

    hypotheses: Sequence[Hypothesis]
    tests: TermTests
    others: Sequence[TermTests] = ()
    with_rates: bool = False
    """Whether the work on them needs the terms' real rates."""

    def deal(self, executor: Executor) -> list[list[int]]:
        """Return the indices of each block's hypotheses. A term is in one block, and each gets terms of all sizes."""
        by_term = defaultdict(list)
        for number, hypothesis in enumerate(self.hypotheses):
            by_term[hypothesis.term].append(number)
        terms = sorted(by_term, key=lambda term: len(self.tests.having(term)))
        return [[number for term in terms[part] for number in by_term[term]] for part in executor.deal(len(terms))]

    def only(self, numbers: Sequence[int]) -> "HypothesisBatch":
        """Return the hypotheses at these indices as a batch that holds the items of their own terms alone."""
        hypotheses = [self.hypotheses[number] for number in numbers]
        presence = self.tests.presence.only(hypothesis.term for hypothesis in hypotheses)
        others = [one.only(presence) for one in self.others]
        return HypothesisBatch(hypotheses, self.tests.only(presence, self.with_rates), others, self.with_rates)


def run_in_blocks(
    executor: Executor, step: str, work: Callable[[HypothesisBatch], list[R]], batches: Sequence[HypothesisBatch]
) -> list[list[R]]:
    """Return `work`'s result for each hypothesis of each batch. All the batches' blocks go out as one job."""
    dealt = [(at, numbers) for at, batch in enumerate(batches) for numbers in batch.deal(executor)]
    results = [list[Any]([None] * len(batch.hypotheses)) for batch in batches]
    by_block = executor.run_tasks(step, work, (batches[at].only(numbers) for at, numbers in dealt))
    for (at, numbers), of_block in zip(dealt, by_block, strict=True):
        for number, result in zip(numbers, of_block, strict=True):
            results[at][number] = result
    return results


def screen(block: HypothesisBatch) -> list[bool]:
    """Tell for each hypothesis whether it passes. The block's `others` are the attributes that the strata lack."""
    checks = _Screen(block)
    return [
        (not absence or checks.is_rare(key, group)) and checks.is_unconfounded(key, group, absence)
        for key, group, absence in block.hypotheses
    ]


class _Screen:
    def __init__(self, block: HypothesisBatch) -> None:
        self.tests, own = block.tests, block.tests.attribute
        self._overall = StratumCounts(own, np.zeros(len(own.values), int))
        # These strata leave the clusters out, because with them too few items would share a stratum.
        self._within_others = [(one, StratumCounts(own, one.attribute.codes + 1)) for one in block.others]

    def is_rare(self, key: str, group: str) -> bool:
        """Tell whether a term is rare enough in a group to report as an absence.

        An age band is compared with the other adults. Any other group is compared with the groups that have no excess
        of the term, so that one group's excess is not reported again as the others' absence.
        """
        tests = self.tests
        if tests.attribute.name == AGE.name:
            return odds_estimate(tests.tables(key, group, ADULT_BANDS)) <= _RARELY
        tables = tests.tables(key, group, [one for one in tests.attribute.sizes if not tests.has_excess(key, one)])
        return odds_estimate(tables) <= _RARELY and is_significant(tables, tests.enter_p)

    def is_unconfounded(self, key: str, group: str, absence: bool) -> bool:
        """Tell whether the difference remains after adjusting for each other attribute."""
        items, is_adjusted_for = self.tests.having(key), self.tests.attribute.name in STRATIFYING_ATTRIBUTES
        overall = as_excess(self._overall.tables(items, group), absence)
        for other, counts in self._within_others:
            adjusted = as_excess(counts.tables(items, group), absence)
            if accounts_for(overall, adjusted):
                return False
            # An author who writes only of women leaves nothing to compare, but differs from others who write of them.
            nothing_to_compare = is_adjusted_for and math.isnan(odds_estimate(adjusted, against=1))
            if nothing_to_compare and any(other.has_excess(key, one) for one in other.attribute.groups):
                return False
        return True
