import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from medlex.embed.evaluate import analogies
from medlex.embed.evaluate.analogies import Analogy, CategoryScore, answer_analogies, score_analogies
from medlex.embed.evaluate.files import read_questions
from medlex.vectors.formats import read_vectors
from medlex.vectors.table import WordVectors
from support import gensim

QUESTIONS = [
    Analogy("Organs", "liver", "hepatic", "kidney", "renal"),
    Analogy("Organs", "lung", "pulmonary", "kidney", "renal"),
    Analogy("Sides", "left", "right", "up", "down"),
]


@pytest.fixture(scope="session")
def glove6b(shared, pytestconfig):
    path = pytestconfig.cache.mkdir("glove6b") / "glove.6B.50d.txt"
    subprocess.run([sys.executable, shared / "tools" / "glove6b", path], check=True)
    return read_vectors(path)


def organs(words=("liver", "hepatic", "kidney", "renal", "nephric", "bone"), counts=None):
    matrix = np.array([[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [-0.3, 1, 0.7], [0, -1, 0]], np.float32)
    return WordVectors(list(words), matrix, counts)


def test_glove6b_reproduces_the_authors_log_in_bounded_memory(shared, glove6b):
    questions = read_questions(shared / "data/evaluation/med_analogy.csv")
    tracemalloc.start()
    answers = answer_analogies(glove6b, questions)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    *categories, overall = score_analogies(answers)
    assert overall == CategoryScore(9, "overall", questions=1754, covered=1754 - 729, top1=143, top3=204)
    assert sum(not answer.top for answer in answers) == 649
    assert len(categories) == 8
    assert peak < 400e6  # All the scores at once would take 1.8 GB.


def test_published_files_are_read(shared):
    folder = shared / "data/evaluation"
    google = read_questions(folder / "questions-words.txt.gz")
    assert (len(google), len({question.category for question in google})) == (19544, 14)
    assert read_questions(folder / "chen2021-analogy-ranks.csv") == read_questions(folder / "med_analogy.csv")


@pytest.mark.parametrize("method", ["3cosadd", "3cosmul"])
def test_answers_agree_with_gensim(method, monkeypatch):
    monkeypatch.setattr(analogies, "_SCORES_IN_CACHE", 64)
    monkeypatch.setattr(analogies, "_QUESTIONS_AT_ONCE", 150)
    random = np.random.default_rng(0)
    words, matrix = [f"w{row}" for row in range(200)], random.normal(size=(200, 12)).astype(np.float32)
    theirs = gensim().KeyedVectors(12)
    theirs.add_vectors(words, matrix)
    questions = [Analogy("x", *map(str, random.choice(words, 4, replace=False))) for _ in range(200)]
    for answer in answer_analogies(WordVectors(words, matrix), questions, method):
        a, b, c, d = answer.words
        cosines = dict(theirs.most_similar([b, c], [a], topn=200))
        ranked = cosines if method == "3cosadd" else dict(theirs.most_similar_cosmul([b, c], [a], topn=3))
        top = tuple(ranked)[:3]
        assert answer.top == list(top)
        assert answer.cosines == pytest.approx([cosines[word] for word in top], abs=1e-5)
        assert answer.rank == (top.index(d) + 1 if d in top else None)


def test_words_seen_once_are_never_answers():
    assert answer_analogies(organs(), QUESTIONS)[0].top == ["nephric", "renal", "bone"]
    answer = answer_analogies(organs(counts=np.array([9, 1, 9, 2, 1, 9])), QUESTIONS)[0]
    assert (answer.top, answer.rank) == (["renal", "bone"], 1)


def test_unknown_words_count_as_wrong():
    answers = answer_analogies(organs(), [*QUESTIONS, Analogy("Sides", "liver", "hepatic", "kidney", "gone")])
    assert [answer.missing for answer in answers] == [[], ["lung", "pulmonary"], [*QUESTIONS[2].words], ["gone"]]
    assert score_analogies(answers) == [
        CategoryScore(1, "Organs", 2, 1, 0, 1),
        CategoryScore(2, "Sides", 2, 0, 0, 0),
        CategoryScore(3, "overall", 4, 1, 0, 1),
    ]


def test_letter_case_is_ignored_on_both_sides():
    cased = organs(["Liver", "HEPATIC", "Kidney", "Renal", "kidney", "bone"])
    shouted = Analogy("Organs", "LIVER", "Hepatic", "KIDNEY", "RENAL")
    for answer in answer_analogies(cased, [QUESTIONS[0], shouted]):
        assert (answer.top, answer.rank) == (["Renal", "bone"], 1)
    assert answer_analogies(organs(), [shouted])[0].rank == 2
