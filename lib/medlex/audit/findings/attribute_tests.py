"""One attribute's tests on a whole bank."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from medlex.audit.attributes import Attribute
from medlex.audit.bank import Bank
from medlex.audit.findings.associations import Associations, associate
from medlex.audit.findings.blocks import Blocks
from medlex.audit.findings.term_tests import TermTests
from medlex.audit.settings import FindingSettings
from medlex.core.arrays import Ints

R = TypeVar("R")


class Question(NamedTuple):
    """Of a term in a group: about its excess there, or its absence."""

    term: str
    group: str
    absence: bool


class Block(NamedTuple):
    """Some questions, the tests that they are put to, and the other attributes' tests of the same terms."""

    questions: Sequence[Question]
    tests: TermTests
    others: Sequence[TermTests]


class AttributeTests(TermTests):
    def __init__(
        self, bank: Bank, attribute: Attribute, clusters: Ints, settings: FindingSettings, blocks: Blocks | None = None
    ) -> None:
        super().__init__(bank.mentions.presence, attribute, clusters, settings)
        self.bank, self._blocks = bank, blocks or Blocks()

    @cached_property
    def associations(self) -> Associations:
        return associate(self.presence.matrix, self.attribute, self.clusters[:, 0], self.settings, self._blocks)

    def ask(
        self,
        step: str,
        answer: Callable[[Block], list[R]],
        questions: Sequence[Question],
        others: Sequence[TermTests] = (),
    ) -> list[R]:
        """The answer to each question, worked out by blocks of terms."""

        def block(some: Sequence[Question]) -> Block:
            presence = self.presence.only(question.term for question in some)
            return Block(some, self.only(presence), [other.only(presence) for other in others])

        dealt, answers = self._blocks.deal(len(questions)), list[Any]([None] * len(questions))
        results = self._blocks.run_tasks(step, answer, [block(questions[part]) for part in dealt])
        for part, result in zip(dealt, results, strict=True):
            answers[part] = result
        return answers
