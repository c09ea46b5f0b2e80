"""These types describe what summaries say of a cross-validation, of a review of its errors, and of labelled texts."""

from typing import Any, NotRequired, TypedDict

from medlex.embed.classify.tables import ClassifierComparison, ErrorKindsTest
from medlex.inputs.summary import IngestSummary
from medlex.store.schema import rows_from_json

TWIN = "retrained"  # This starts the name of vectors that stand in for a file whose recipe is unknown.


class DocumentCounts(TypedDict):
    """This counts the documents that took part, and those that were left out."""

    documents: int
    unlabelled: int
    in_unlabelled_files: int
    over_limit: int


class GroupCounts(TypedDict):
    """This says how the documents were kept together. `near_copies` does not count the first text of each set."""

    groups: int
    patients: int
    near_copies: int
    copies_left_out: int


class ClassifierSetup(TypedDict):
    """This names a classifier and its vectors, if any. `coverage` is the share of tokens that have a vector."""

    model: str
    classifier: str
    vectors: str | None
    dim: int | None
    coverage: float | None


class FoldMeans(TypedDict):
    """These are means and standard deviations over the folds. `no_label` counts a fold's documents that got none."""

    exact_match: float
    hamming_loss: float
    micro_f1: float
    macro_f1: float
    no_label: float
    exact_match_sd: float
    hamming_loss_sd: float
    micro_f1_sd: float
    macro_f1_sd: float


class ClassifierScores(ClassifierSetup, FoldMeans):
    pass


class CrossValidationDetails(DocumentCounts):
    """A cross-validation's cached stage keeps these details. Read `comparisons` with `classifier_comparisons`.

    `held_out` has the vectors that were tested only on documents they had not seen, each with how many of its corpus's
    documents were kept from some fold.
    """

    labels: int
    in_vectors_corpus: int | None
    settings: dict[str, Any]
    models: list[ClassifierScores]
    comparisons: list[object]
    saved: str
    model_fingerprint: NotRequired[str]
    groups: NotRequired[GroupCounts | None]
    held_out: NotRequired[dict[str, int]]


def classifier_comparisons(details: CrossValidationDetails) -> list[ClassifierComparison]:
    return rows_from_json(ClassifierComparison, details["comparisons"])


class ErrorCounts(TypedDict):
    """This counts one model's sampled errors by kind, and those that have a person's verdict."""

    model: str
    no_label: int
    close: int
    distant: int
    questionable_truth: int
    reviewed: int


class ErrorAnalysis(TypedDict):
    """This sums up every model's sampled errors. Read `error_tests` with `error_kinds_tests`."""

    errors: list[ErrorCounts]
    error_tests: list[object]


def error_kinds_tests(analysis: ErrorAnalysis) -> list[ErrorKindsTest]:
    return rows_from_json(ErrorKindsTest, analysis["error_tests"])


class CrossValidationSummary(CrossValidationDetails, ErrorAnalysis):
    """This sums up a cross-validation. `ingest_runs` stored its texts, which is how `forget` finds it."""

    stage_id: int
    ingest_runs: NotRequired[list[str]]


class ErrorReviewSummary(ErrorAnalysis):
    run: str
    rows: int
    verdicts: int
    sampled_by: str


class TextLabels(TypedDict):
    """This has the labels that a text was given and every label's probability, both with the likeliest first."""

    labels: list[str]
    probabilities: dict[str, float]
    tokens: int


class ClassifiedText(TextLabels):
    model: str
    model_fingerprint: str


class ClassifiedTable(TypedDict):
    run: str
    model: str
    input: IngestSummary
    documents: int
    no_label: int
    labels: dict[str, int]
    model_fingerprint: str
    files: NotRequired[list[str]]
