"""Trained vectors and their evaluation."""

from medlex.storage.schema import FLOATS, INT, LONG, REAL, TEXT, TEXTS, table
from medlex.storage.tables.ledger import RUN_ID, STAGE_ID

_MODEL = ("model", TEXT, "The vectors that were tested.")
_K = ("k", INT, "1 or 3: how many of the best answers may hold the right one.")
_POSITION = ("position", INT, "The category's place in the file, from 1.")
_CATEGORY = ("category", TEXT, "Its heading.")
_INTERVAL = (
    ("low", REAL, "The lower end of its 95% interval, from a bootstrap over word pairs."),
    ("high", REAL, "The upper end."),
)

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
    _CATEGORY,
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
    _POSITION,
    _CATEGORY,
    ("questions", INT, "All of its questions."),
    ("covered", INT, "Those whose four terms all have a vector."),
    ("top1", INT, "Those with the right answer first."),
    ("top3", INT, "Those with the right answer among the best three."),
)

ANALOGY_ACCURACIES = table(
    "analogy_accuracies",
    "Analogy accuracy by category, with its interval. The last row of a model and k, `overall`, is the total.",
    4,
    RUN_ID,
    _MODEL,
    _K,
    _POSITION,
    _CATEGORY,
    ("questions", INT, "All of its questions."),
    ("covered", INT, "Those whose four terms all have a vector."),
    ("correct", INT, "Those with the right answer among the best k."),
    ("accuracy", REAL, "Their share of all."),
    *_INTERVAL,
)

ANALOGY_COMPARISONS = table(
    "analogy_comparisons",
    "Two models on each category of analogies. The last row of a k and scope, `overall`, is the total.",
    6,
    RUN_ID,
    _MODEL,
    ("other", TEXT, "The vectors that they were compared with."),
    _K,
    ("scope", TEXT, "`all` questions, or those `covered` by both models."),
    _POSITION,
    _CATEGORY,
    ("questions", INT, "Its questions in that scope."),
    ("accuracy", REAL, "The model's share of them."),
    ("other_accuracy", REAL, "The other's."),
    ("difference", REAL, "The first less the second."),
    *_INTERVAL,
    ("only_model", INT, "Questions that only the model got right."),
    ("only_other", INT, "Questions that only the other got right."),
    ("p_value", REAL, "McNemar's test on those two counts."),
    ("q_value", REAL, "Benjamini-Hochberg over the categories of this k and scope. For `overall`, the p-value."),
    ("pair_p_value", REAL, "The larger of McNemar's p and that of a t-test with the bootstrap's standard error."),
    ("pair_q_value", REAL, "That, adjusted as `q_value` is."),
    ("verdict", TEXT, "`better` or `worse` if that is under .05 and the interval leaves out 0, else `unclear`."),
)

ANALOGY_ERRORS = table(
    "analogy_errors",
    "The rows of `analogy_answers` that were not right at the first try, and why.",
    3,
    RUN_ID,
    _MODEL,
    ("number", INT, "The question's place in its file, from 1."),
    ("kind", TEXT, "`out_of_vocabulary`, `other_form` (the first answer is another form of d) or `wrong`."),
    ("forms", TEXTS, "Those of the best three answers that are another form of d."),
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

MAP_POINTS = table(
    "map_points",
    "The map of frequent words. A run's summary names its stage.",
    2,
    STAGE_ID,
    ("rank", INT, "The word's place by frequency, from 0."),
    ("word", TEXT, "The word."),
    ("x", REAL, "Its place by t-SNE."),
    ("y", REAL, "The same, upwards."),
    ("cluster", INT, "Its k-means cluster, from 1."),
)
