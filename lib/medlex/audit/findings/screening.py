"""The further checks that a significant test must pass to become a new finding, and how they are run in blocks."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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

    def deal(self, executor: Executor) -> list[list[Hypothesis]]:
        """Return each block's hypotheses. A term is in one block, and each gets terms of all sizes."""
        by_term = defaultdict(list)
        for hypothesis in self.hypotheses:
            by_term[hypothesis.term].append(hypothesis)
        terms = sorted(by_term, key=lambda term: len(self.tests.having(term)))
        return [[one for term in terms[part] for one in by_term[term]] for part in executor.deal(len(terms))]

    def only(self, hypotheses: Sequence[Hypothesis]) -> "HypothesisBatch":
        """Return these hypotheses as a batch that holds the items of their own terms alone."""
        presence = self.tests.presence.only(hypothesis.term for hypothesis in hypotheses)
        return HypothesisBatch(hypotheses, self.tests.only(presence), [one.only(presence) for one in self.others])


def run_in_blocks(
    executor: Executor, step: str, work: Callable[[HypothesisBatch], list[R]], batches: Sequence[HypothesisBatch]
) -> list[dict[Hypothesis, R]]:
    """Return `work`'s result for each hypothesis of each batch. All the batches' blocks go out as one job."""
    blocks, gathered = _dealt(executor, batches)
    return gathered(executor.run_tasks(step, work, blocks))


@contextmanager
def start_in_blocks(
    executor: Executor, step: str, work: Callable[[HypothesisBatch], list[R]], batches: Sequence[HypothesisBatch]
) -> Iterator[Callable[[], list[dict[Hypothesis, R]]]]:
    """Start what `run_in_blocks` does, and yield a function that waits for its results."""
    blocks, gathered = _dealt(executor, batches)
    with executor.start_tasks(step, work, blocks) as by_block:
        yield lambda: gathered(by_block())


def _dealt(
    executor: Executor, batches: Sequence[HypothesisBatch]
) -> tuple[Iterator[HypothesisBatch], Callable[[list[list[Any]]], list[dict[Hypothesis, Any]]]]:
    """Return the batches' blocks, and a function that gathers the blocks' results by batch."""
    dealt = [(at, hypotheses) for at, batch in enumerate(batches) for hypotheses in batch.deal(executor)]

    def gathered(by_block: list[list[Any]]) -> list[dict[Hypothesis, Any]]:
        results = [dict[Hypothesis, Any]() for _ in batches]
        for (at, hypotheses), of_block in zip(dealt, by_block, strict=True):
            results[at].update(zip(hypotheses, of_block, strict=True))
        return results

    return (batches[at].only(hypotheses) for at, hypotheses in dealt), gathered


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
