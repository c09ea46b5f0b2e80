"""Analogy questions, answered by 3CosAdd: a is to b as c is to the word nearest to b - a + c."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from medlex.core.errors import InputError
from medlex.embeddings.rows import Row, read_rows
from medlex.vectors.table import WordVectors, unit_rows

OVERALL = "overall"
UNCATEGORISED = "uncategorised"
_TOP = 3
_SCORES_IN_MEMORY = 1 << 24
_COLUMN = re.compile(r"(word|term|w)?([abcd]|[1-4])|(expected|answer|target)")


@dataclass(frozen=True)
class Question:
    category: str
    a: str
    b: str
    c: str
    d: str

    @property
    def words(self) -> tuple[str, str, str, str]:
        return self.a, self.b, self.c, self.d


@dataclass(frozen=True)
class Answer:
    """`top` is empty when a, b or c is missing. `rank` is None unless d is among `top`."""

    question: Question
    rank: int | None
    top: tuple[str, ...]
    cosines: tuple[float, ...]
    missing: tuple[str, ...]


@dataclass(frozen=True)
class CategoryScore:
    """Counts of questions: all, those with four known words, and those right at rank 1 and by rank 3."""

    category: str
    questions: int
    covered: int
    top1: int
    top3: int


def read_questions(path: Path) -> list[Question]:
    """Rows of four terms, under `#` or `:` headings or after a category column. Terms come back in lower case."""
    rows = read_rows(path, lambda cells: len(cells) >= 4)
    if len(rows) > 1 and _is_title(rows[0], rows[1]):
        rows = rows[1:]
    category, columns, category_column, width = UNCATEGORISED, [0, 1, 2, 3], None, 4
    header = None
    questions: list[Question] = []
    for row in rows:
        if row.heading is not None:
            category = row.heading
        elif row.names == header:
            continue
        elif not questions and (named := _term_columns(row)):
            header = row.names
            columns, category_column, width = named, row.column("category", "section", "relation"), len(row.cells)
        elif not max(columns) < len(row.cells) <= width or not all(row.cells[at] for at in columns):
            cause = f"{path}, line {row.line}: expected 4 terms and found {sum(map(bool, row.cells))}."
            raise InputError(cause, "Write a question as a,b,c,d, and start a category's heading with '#' or ':'.")
        else:
            if category_column is not None and category_column < len(row.cells):
                category = row.cells[category_column] or category
            questions.append(Question(category, *(row.cells[at].lower() for at in columns)))
    if not questions:
        raise InputError(f"{path} holds no analogy questions.", "Write one on each line, as a,b,c,d.")
    return questions


def _term_columns(row: Row) -> list[int] | None:
    """Where a, b, c and d stand, if this is a header row."""
    columns = [at for at, name in enumerate(row.names) if _COLUMN.fullmatch(name)]
    if sorted(row.names[at][-1] for at in columns) in (list("abcd"), list("1234")):
        return sorted(columns, key=lambda at: row.names[at][-1])
    order = "".join(row.names[at][-1] for at in columns[:3])
    return columns[:4] if len(columns) >= 4 and order in ("abc", "123") else None


def _is_title(first: Row, second: Row) -> bool:
    if first.heading is not None or _term_columns(first):
        return False
    if len(first.cells) == 4:
        return False
    return len(first.cells) == 1 or second.heading is not None or _term_columns(second) is not None


def answer_analogies(vectors: WordVectors, questions: Sequence[Question]) -> list[Answer]:
    """Answer over the whole vocabulary, less the three input words and words known to have been seen once.

    Letter case is ignored: a term stands for its most frequent spelling, and any spelling of d is right.
    """
    rows = {term: vectors.rows_of(term) for term in {term for question in questions for term in question.words}}
    inputs = list(dict.fromkeys(q.words[:3] for q in questions if all(rows[term] for term in q.words[:3])))
    best = dict(zip(inputs, _best(vectors, [[rows[term] for term in terms] for terms in inputs]), strict=True))
    answers = []
    for question in questions:
        top = best.get(question.words[:3], {})
        answers.append(
            Answer(
                question,
                rank=next((rank for rank, row in enumerate(top, 1) if row in rows[question.d]), None),
                top=tuple(vectors.words[row] for row in top),
                cosines=tuple(top.values()),
                missing=tuple(term for term in dict.fromkeys(question.words) if not rows[term]),
            )
        )
    return answers


def _best(vectors: WordVectors, inputs: list[list[list[int]]]) -> list[dict[int, float]]:
    """For the rows of each a, b and c: the best answers' rows and cosines, best first."""
    unit = vectors.unit
    seen_once = np.flatnonzero(vectors.counts < 2) if vectors.counts is not None else np.empty(0, np.intp)
    step = max(1, _SCORES_IN_MEMORY // max(1, len(unit)))
    found = []
    for start in range(0, len(inputs), step):
        batch = inputs[start : start + step]
        targets = unit_rows(np.array([unit[b[0]] - unit[a[0]] + unit[c[0]] for a, b, c in batch]))
        for (a, b, c), scores in zip(batch, targets @ unit.T, strict=True):
            scores[seen_once] = scores[a + b + c] = -np.inf
            top = {}
            for _ in range(_TOP):
                row = int(scores.argmax())
                if scores[row] > -np.inf:
                    top[row], scores[row] = float(scores[row]), -np.inf
            found.append(top)
    return found


def score_analogies(answers: Sequence[Answer]) -> list[CategoryScore]:
    """One row for each category, in the file's order, and last the row `OVERALL`."""
    categories: dict[str, list[Answer]] = {}
    for answer in answers:
        categories.setdefault(answer.question.category, []).append(answer)
    return [*(_score(name, group) for name, group in categories.items()), _score(OVERALL, answers)]


def _score(category: str, answers: Sequence[Answer]) -> CategoryScore:
    return CategoryScore(
        category,
        questions=len(answers),
        covered=sum(not answer.missing for answer in answers),
        top1=sum(answer.rank == 1 for answer in answers),
        top3=sum(answer.rank is not None for answer in answers),
    )
