"""Trained vectors and their evaluation."""

from medlex.storage.schema import FLOATS, INT, LONG, REAL, TEXT, TEXTS, table
from medlex.storage.tables.ledger import RUN_ID, STAGE_ID

_MODEL = ("model", TEXT, "The vectors that were tested.")

VECTORS = table(
    "vectors",
    "Word vectors. An embed run's summary lists the stage of each size.",
    2,
    STAGE_ID,
    ("rank", INT, "The word's place by frequency, from 0."),
    ("word", TEXT, "The word."),
    ("count", LONG, "Its occurrences in the corpus."),
    ("vector", FLOATS, "Its vector."),
    ("glove_vector", FLOATS, "The GloVe part, for warm starts, where the vector is not plain GloVe."),
)

LOSSES = table(
    "losses",
    "GloVe's loss curves.",
    2,
    STAGE_ID,
    ("epoch", INT, "From 1."),
    ("loss", REAL, "Stanford's cost: half the mean weighted squared error."),
)

ANALOGY_ANSWERS = table(
    "analogy_answers",
    "Each model's answer to each analogy: a is to b as c is to d.",
    3,
    RUN_ID,
    _MODEL,
    ("number", INT, "The question's place in its file, from 1."),
    ("category", TEXT, "Its heading."),
    *((term, TEXT, f"Term {term}.") for term in "abcd"),
    ("rank", INT, "The place of d among the best three answers, or empty."),
    ("top", TEXTS, "The best three answers."),
    ("cosines", FLOATS, "Their cosines with b - a + c."),
    ("missing", TEXTS, "The terms that have no vector."),
)

ANALOGY_SCORES = table(
    "analogy_scores",
    "Analogy results by category. The last row of a model, `overall`, is their total.",
    3,
    RUN_ID,
    _MODEL,
    ("position", INT, "The category's place in the file, from 1."),
    ("category", TEXT, "Its heading."),
    ("questions", INT, "All of its questions."),
    ("covered", INT, "Those whose four terms all have a vector."),
    ("top1", INT, "Those with the right answer first."),
    ("top3", INT, "Those with the right answer among the best three."),
)

SIMILARITY_PAIRS = table(
    "similarity_pairs",
    "Each model's cosine for each rated pair.",
    3,
    RUN_ID,
    _MODEL,
    ("number", INT, "The pair's place in its file, from 1."),
    ("a", TEXT, "One term."),
    ("b", TEXT, "The other."),
    ("rating", REAL, "People's rating."),
    ("cosine", REAL, "Empty if a term has no vector."),
)

SIMILARITY_SCORES = table(
    "similarity_scores",
    "How well each model's cosines follow the ratings.",
    2,
    RUN_ID,
    _MODEL,
    ("pairs", INT, "All pairs."),
    ("covered", INT, "Those whose terms both have a vector."),
    ("rho", REAL, "Spearman's rho over the covered pairs."),
)
