"""This answers analogy questions by 3CosAdd or 3CosMul (Levy and Goldberg), and says why some were missed."""

import re
from bisect import insort
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from medlex.core.arrays import Floats, Ints
from medlex.core.config import Settings
from medlex.embed.tables import AnalogyAnswer, AnalogyMistake, CategoryScore
from medlex.vectors.table import WordVectors, fold, unit_rows

OVERALL = "overall"
_TOP = 3
_SCORES_IN_MEMORY, _SCORES_IN_CACHE, _QUESTIONS_AT_ONCE = 1 << 24, 1 << 15, 2048
_EPSILON = 1e-6  # This is gensim's value, so that 3CosMul's answers are the same there.

Method = Literal["3cosadd", "3cosmul"]
KINDS = ("out_of_vocabulary", "other_form", "wrong")
# One root takes each set of endings, in American spelling: English, Latin and Greek plurals and adjectives. A stemmer
# knows no Latin, and joins words that only look alike (organ, organism). `-` is no ending. Model-written.
_PARADIGMS = [
    frozenset(ending.strip("-") for ending in endings.split())
    for endings in (
        *("- s es", "e es ed ing ar al ial ic ous y", "y ies ial ian ic al", "f fe ves", "x ces"),
        *("a ae as al ar ic eal ous", "us i uses al ar ic ine ous ial eal", "um a ums al ar ic ac ous"),
        *("on a ons ic ar", "is es ises ic al", "as ases atic", "ma mas mata matous", "tis tides tic"),
        *("ex ix ices exes ixes ical iceal", "x ges geal", "ax aces acic", "en ina ens inal", "le les ular"),
        *("ur ora urs oral", "us ora era"),
    )
]
_AFTER_A_LONG_WORD = frozenset(("", "s", "es", "ed", "ing", "al", "ar", "ic", "ous", "ular", "lar"))
_IRREGULAR = [{"foot", "feet"}, {"tooth", "teeth"}, {"ovum", "ova"}, {"child", "children"}, {"woman", "women"}]


class AnalogySettings(Settings):
    method: Annotated[Method, BeforeValidator(lambda name: str(name).lower())] = Field(
        "3cosadd", description="`3cosadd` or `3cosmul`."
    )
    exact_below: int = Field(0, ge=0, description="McNemar's test is exact with fewer disagreements than this.")
    resamples: int = Field(2000, ge=100, le=100_000, description="Of the bootstrap over word pairs.")


@dataclass(frozen=True)
class Analogy:
    category: str
    a: str
    b: str
    c: str
    d: str

    @property
    def words(self) -> tuple[str, str, str, str]:
        return self.a, self.b, self.c, self.d


def answer_analogies(
    vectors: WordVectors, questions: Sequence[Analogy], method: Method = "3cosadd"
) -> list[AnalogyAnswer]:
    """Answer each question from the whole vocabulary, less its three words and words known to be seen only once.

    Letter case is ignored: a term stands for its most frequent spelling, and any spelling of d is right.
    """
    rows = {term: vectors.rows_of(term) for term in {term for question in questions for term in question.words}}
    inputs = list(dict.fromkeys(q.words[:3] for q in questions if all(rows[term] for term in q.words[:3])))
    found = _best(vectors, [[rows[term] for term in terms] for terms in inputs], method)
    best = dict(zip(inputs, found, strict=True))
    answers = []
    for number, question in enumerate(questions, 1):
        top = best.get(question.words[:3], {})
        answers.append(
            AnalogyAnswer(
                number,
                question.category,
                *question.words,
                rank=next((rank for rank, row in enumerate(top, 1) if row in rows[question.d]), None),
                top=[vectors.words[row] for row in top],
                cosines=list(top.values()),
                missing=[term for term in dict.fromkeys(question.words) if not rows[term]],
            )
        )
    return answers


def _best(vectors: WordVectors, inputs: list[list[list[int]]], method: Method) -> Iterator[dict[int, float]]:
    """For each question's rows of a, b and c, yield the best answers' rows with their cosines with b - a + c."""
    unit = vectors.unit
    candidates = np.arange(len(unit)) if vectors.counts is None else np.flatnonzero(vectors.counts > 1)
    for start in range(0, len(inputs), _QUESTIONS_AT_ONCE):
        batch = inputs[start : start + _QUESTIONS_AT_ONCE]
        for (a, b, c), rows in zip(batch, _search(unit, candidates, batch, method), strict=True):
            [target] = unit_rows(unit[b[:1]] - unit[a[:1]] + unit[c[:1]])
            yield dict(zip(rows, (unit[rows] @ target).tolist(), strict=True))


def _search(unit: Floats, candidates: Ints, inputs: list[list[list[int]]], method: Method) -> list[list[int]]:
    """Return the rows of each question's best answers, best first.

    Questions share their words, so each word's cosines are computed once, a block of candidates at a time.
    """
    words, places = np.unique([[rows[0] for rows in terms] for terms in inputs], return_inverse=True)
    step = min(_SCORES_IN_CACHE, _SCORES_IN_MEMORY // len(words))
    best: list[list[tuple[float, int]]] = [[] for _ in inputs]
    for start in range(0, len(candidates), step):
        block = candidates[start : start + step]
        cosines = unit[words] @ unit[block].T
        if method == "3cosmul":
            cosines = np.maximum(cosines + 1, 0) / 2
        for (a, b, c), terms, top in zip(places.reshape(-1, 3), inputs, best, strict=True):
            if method == "3cosmul":
                scores = cosines[b] * cosines[c] / (cosines[a] + _EPSILON)
            else:
                scores = cosines[b] - cosines[a] + cosines[c]
            while scores[at := scores.argmax()] > (top[-1][0] if len(top) == _TOP else -np.inf):
                if not any(block[at] in rows for rows in terms):
                    insort(top, (float(scores[at]), int(block[at])), key=lambda entry: -entry[0])
                    del top[_TOP:]
                scores[at] = -np.inf
    return [[row for _, row in top] for top in best]


def score_analogies(answers: Sequence[AnalogyAnswer]) -> list[CategoryScore]:
    """Count the right answers in each category, in the file's order, and last in all of them (`OVERALL`)."""
    categories: dict[str, list[AnalogyAnswer]] = {}
    for answer in answers:
        categories.setdefault(answer.category, []).append(answer)
    groups = [*categories.items(), (OVERALL, answers)]
    return [_score(position, *group) for position, group in enumerate(groups, 1)]


def _score(position: int, category: str, answers: Sequence[AnalogyAnswer]) -> CategoryScore:
    return CategoryScore(
        position,
        category,
        questions=len(answers),
        covered=sum(not answer.missing for answer in answers),
        top1=sum(answer.rank == 1 for answer in answers),
        top3=sum(answer.rank is not None for answer in answers),
    )


@dataclass(frozen=True)
class OneAnswerCategory:
    """This is a category that a model can win by knowing one word, and not the relation."""

    category: str
    answer: str
    times: int
    questions: int

    @property
    def warning(self) -> str:
        share = f"All {self.times:,}" if self.times == self.questions else f"{self.times:,} of the {self.questions:,}"
        fact = f"{share} questions of {self.category} have the answer '{self.answer}'"
        return f"{fact}, so the category tests one word, not a relation."


def one_answer_categories(questions: Sequence[Analogy] | Sequence[AnalogyAnswer]) -> list[OneAnswerCategory]:
    """Return the categories in which nine questions in ten, or more, have the same answer."""
    answers: dict[str, Counter[str]] = {}
    for question in questions:
        answers.setdefault(question.category, Counter())[question.d] += 1
    found = [OneAnswerCategory(name, *counts.most_common(1)[0], counts.total()) for name, counts in answers.items()]
    return [one for one in found if one.questions >= 3 and 10 * one.times >= 9 * one.questions]


def mistakes(answers: Sequence[AnalogyAnswer]) -> list[AnalogyMistake]:
    """Return the kind of each answer that was not right at the first try."""
    found = []
    for answer in answers:
        if answer.rank != 1:
            forms = [word for word in answer.top if is_other_form(word, answer.d)]
            kind = "out_of_vocabulary" if answer.missing else "other_form" if {*answer.top[:1]} & {*forms} else "wrong"
            found.append(AnalogyMistake(answer.number, kind, forms))
    return found


def is_other_form(word: str, of: str) -> bool:
    """Say whether `word` is a plural, singular, regular adjective or British spelling of `of`.

    "Renal" is no form of "kidney".
    """
    if fold(word) == fold(of):
        return False
    a, b = _american(word), _american(of)
    if a == b or {a, b} in _IRREGULAR:
        return True
    shared = sum(1 for _ in takewhile(lambda letters: letters[0] == letters[1], zip(a, b, strict=False)))
    for root in range(3, shared + 1):
        endings = {a[root:], b[root:]}
        if any(endings <= paradigm for paradigm in _PARADIGMS) or (root >= 5 and endings <= _AFTER_A_LONG_WORD):
            return True
    return False


def _american(word: str) -> str:
    plain = re.sub(r"[ao]e(?=\w\w)", "e", fold(word))
    return re.sub(r"(?<=\w\w[bt])re(?=s?$)", "er", re.sub(r"(?<=\w{3})our(?=s?$)", "or", plain))
