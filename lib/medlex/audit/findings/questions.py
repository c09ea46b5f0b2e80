"""Questions about single terms, which are answered by blocks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from medlex.audit.findings.blocks import Blocks
from medlex.audit.findings.term_tests import TermTests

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
