"""These tables hold the training losses of vectors, and the results of their evaluation."""

from dataclasses import dataclass
from typing import Annotated

from medlex.store.schema import FLOATS, INT, REAL, TEXT, TEXTS, table, table_of
from medlex.store.tables import RUN_ID, STAGE_ID

_MODEL = ("model", TEXT, "The vectors that were tested.")
_OTHER = ("other", TEXT, "The vectors that they were compared with.")

LOSSES = table(
    "losses",
    "GloVe's loss curves.",
    2,
    STAGE_ID,
    ("epoch", INT, "From 1."),
    ("loss", REAL, "Stanford's cost: half the mean weighted squared error."),
)


@dataclass(frozen=True)
class AnalogyAnswer:
    """This is a model's answer to one analogy. `top` is empty when a, b or c has no vector."""

    number: Annotated[int, INT, "The question's place in its file, from 1."]
    category: Annotated[str, TEXT, "Its heading."]
    a: Annotated[str, TEXT, "Term a."]
    b: Annotated[str, TEXT, "Term b."]
    c: Annotated[str, TEXT, "Term c."]
    d: Annotated[str, TEXT, "Term d."]
    rank: Annotated[int | None, INT, "The place of d among the best three answers, or empty."]
    top: Annotated[list[str], TEXTS, "The best three answers."]
    cosines: Annotated[list[float], FLOATS, "Their cosines with b - a + c."]
    missing: Annotated[list[str], TEXTS, "The terms that have no vector."]

    @property
    def words(self) -> tuple[str, str, str, str]:
        return self.a, self.b, self.c, self.d


ANALOGY_ANSWERS = table_of(
    AnalogyAnswer, "analogy_answers", "Each model's answer to each analogy: a is to b as c is to d.", 3, RUN_ID, _MODEL
)


@dataclass(frozen=True)
class CategoryScore:
    """This counts a model's right answers in one category."""

    position: Annotated[int, INT, "The category's place in the file, from 1."]
    category: Annotated[str, TEXT, "Its heading."]
    questions: Annotated[int, INT, "All of its questions."]
    covered: Annotated[int, INT, "Those whose four terms all have a vector."]
    top1: Annotated[int, INT, "Those with the right answer first."]
    top3: Annotated[int, INT, "Those with the right answer among the best three."]


ANALOGY_SCORES = table_of(
    CategoryScore,
    "analogy_scores",
    "Analogy results by category. The last row of a model, `overall`, is their total.",
    3,
    RUN_ID,
    _MODEL,
)


@dataclass(frozen=True)
class AnalogyAccuracy:
    """This is the share of a category's questions with the right answer among the best `k`."""

    k: Annotated[int, INT, "1 or 3: how many of the best answers may hold the right one."]
    position: Annotated[int, INT, "The category's place in the file, from 1."]
    category: Annotated[str, TEXT, "Its heading."]
    questions: Annotated[int, INT, "All of its questions."]
    covered: Annotated[int, INT, "Those whose four terms all have a vector."]
    correct: Annotated[int, INT, "Those with the right answer among the best k."]
    accuracy: Annotated[float, REAL, "Their share of all."]
    low: Annotated[float, REAL, "The lower end of its 95% interval, from a bootstrap over word pairs."]
    high: Annotated[float, REAL, "The upper end."]


ANALOGY_ACCURACIES = table_of(
    AnalogyAccuracy,
    "analogy_accuracies",
    "Analogy accuracy by category, with its interval. The last row of a model and k, `overall`, is the total.",
    4,
    RUN_ID,
    _MODEL,
)


@dataclass(frozen=True)
class AnalogyComparison:
    """This compares two models on one category. If it has no question in the scope, the shares are None."""

    k: Annotated[int, INT, "1 or 3: how many of the best answers may hold the right one."]
    scope: Annotated[str, TEXT, "`all` questions, or those `covered` by both models."]
    position: Annotated[int, INT, "The category's place in the file, from 1."]
    category: Annotated[str, TEXT, "Its heading."]
    questions: Annotated[int, INT, "Its questions in that scope."]
    accuracy: Annotated[float | None, REAL, "The model's share of them."]
    other_accuracy: Annotated[float | None, REAL, "The other's."]
    difference: Annotated[float | None, REAL, "The first less the second."]
    low: Annotated[float | None, REAL, "The lower end of its 95% interval, from a bootstrap over word pairs."]
    high: Annotated[float | None, REAL, "The upper end."]
    only_model: Annotated[int, INT, "Questions that only the model got right."]
    only_other: Annotated[int, INT, "Questions that only the other got right."]
    p_value: Annotated[float, REAL, "McNemar's test on those two counts."]
    q_value: Annotated[
        float, REAL, "Benjamini-Hochberg over the categories of this k and scope. For `overall`, the p-value."
    ]
    pair_p_value: Annotated[
        float, REAL, "The larger of McNemar's p and that of a t-test with the bootstrap's standard error."
    ]
    pair_q_value: Annotated[float, REAL, "That, adjusted as `q_value` is."]
    verdict: Annotated[
        str, TEXT, "`better` or `worse` if that is under .05 and the interval leaves out 0, else `unclear`."
    ]


ANALOGY_COMPARISONS = table_of(
    AnalogyComparison,
    "analogy_comparisons",
    "Two models on each category of analogies. The last row of a k and scope, `overall`, is the total.",
    6,
    RUN_ID,
    _MODEL,
    _OTHER,
)


@dataclass(frozen=True)
class AnalogyMistake:
    """This is a question that was not right at the first try."""

    number: Annotated[int, INT, "The question's place in its file, from 1."]
    kind: Annotated[str, TEXT, "`out_of_vocabulary`, `other_form` (the first answer is another form of d) or `wrong`."]
    forms: Annotated[list[str], TEXTS, "Those of the best three answers that are another form of d."]


ANALOGY_ERRORS = table_of(
    AnalogyMistake,
    "analogy_errors",
    "The rows of `analogy_answers` that were not right at the first try, and why.",
    3,
    RUN_ID,
    _MODEL,
)


@dataclass(frozen=True)
class ScoredPair:
    """This is a rated pair with one model's cosines."""

    number: Annotated[int, INT, "The pair's place in its file, from 1."]
    a: Annotated[str, TEXT, "One term."]
    b: Annotated[str, TEXT, "The other."]
    rating: Annotated[float, REAL, "People's rating."]
    cosine: Annotated[float | None, REAL, "Of the whole terms. Empty if one is not in the vocabulary."]
    composed_cosine: Annotated[float | None, REAL, "Of the terms composed from their words. Empty if one has no token."]
    known_share: Annotated[float | None, REAL, "The lower of the two terms' shares of tokens in the vocabulary."]


SIMILARITY_PAIRS = table_of(
    ScoredPair, "similarity_pairs", "Each model's cosine for each rated pair.", 3, RUN_ID, _MODEL
)


@dataclass(frozen=True)
class SimilarityScore:
    """Older runs stored this rho of the pairs whose terms are whole entries of the vocabulary."""

    pairs: Annotated[int, INT, "All pairs."]
    covered: Annotated[int, INT, "Those whose terms both have a vector."]
    rho: Annotated[float | None, REAL, "Spearman's rho over the covered pairs."]


SIMILARITY_SCORES = table_of(
    SimilarityScore, "similarity_scores", "The rho of whole terms, which only older runs stored.", 2, RUN_ID, _MODEL
)


@dataclass(frozen=True)
class ScoreInterval:
    """This is a model's score on one measure. A rho that is undefined is None, as are the ends of its interval."""

    measure: Annotated[str, TEXT, "`all_pairs` or `common_pairs` (rho), `top1_category_mean` or `top3_category_mean`."]
    size: Annotated[int, INT, "The rated pairs, or the categories of analogies, that it is over."]
    score: Annotated[float | None, REAL, "The model's."]
    low: Annotated[float | None, REAL, "The lower end of its 95% interval, from a bootstrap over pairs."]
    high: Annotated[float | None, REAL, "The upper end."]


SCORE_INTERVALS = table_of(
    ScoreInterval,
    "score_intervals",
    "Each model's rho with composed terms, and its mean over the categories of analogies.",
    3,
    RUN_ID,
    _MODEL,
)


@dataclass(frozen=True)
class ScoreDifference:
    """This compares two models on one measure, in a paired test."""

    measure: Annotated[str, TEXT, "As in `score_intervals`."]
    size: Annotated[int, INT, "The rated pairs, or the categories of analogies, that it is over."]
    score: Annotated[float, REAL, "The model's."]
    other_score: Annotated[float, REAL, "The other's."]
    difference: Annotated[float, REAL, "The first less the second."]
    low: Annotated[float, REAL, "The lower end of its 95% interval, from a paired bootstrap."]
    high: Annotated[float, REAL, "The upper end."]
    p_value: Annotated[float, REAL, "A t-test with the bootstrap's standard error."]
    verdict: Annotated[str, TEXT, "`better` or `worse` if p < .05 and the interval leaves out 0, else `unclear`."]


SCORE_DIFFERENCES = table_of(
    ScoreDifference,
    "score_differences",
    "Paired tests of the scores in `score_intervals`. An undefined score has none.",
    4,
    RUN_ID,
    _MODEL,
    _OTHER,
)


@dataclass(frozen=True)
class MapPoint:
    """This is a word on the map. Clusters are numbered in the order of their most frequent words."""

    rank: Annotated[int, INT, "The word's place by frequency, from 0."]
    word: Annotated[str, TEXT, "The word."]
    x: Annotated[float, REAL, "Its place by t-SNE."]
    y: Annotated[float, REAL, "The same, upwards."]
    cluster: Annotated[int, INT, "Its k-means cluster, from 1."]
    neighbours: Annotated[list[str] | None, TEXTS, "The words nearest to it in the vectors, on the map or not."] = None
    cosines: Annotated[list[float] | None, FLOATS, "Their cosines with it."] = None


MAP_POINTS = table_of(
    MapPoint, "map_points", "The map of frequent words. A run's summary names its stage.", 2, STAGE_ID
)
