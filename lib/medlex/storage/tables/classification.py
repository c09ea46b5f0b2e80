"""Classification: its cross-validation, the errors that people review, the saved classifier and what it labelled."""

import pyarrow as pa

from medlex.storage.schema import FLAG, INT, LONG, LONGS, REAL, TEXT, TEXTS, table
from medlex.storage.tables.ledger import RUN_ID, STAGE_ID

_MODEL = ("model", TEXT, "The classifier and its vectors.")
_OTHER = ("other", TEXT, "The model that it is compared with.")
_ID = ("id", TEXT, "The document.")
_REPEAT = ("repeat", INT, "The split, from 1 to 5.")
_PREDICTED = ("predicted", TEXTS, "The labels that the model gave it.")
_SAMPLE = ("sample_id", TEXT, "One model's error on one document.")

CLASSIFICATION_DOCUMENTS = table(
    "classification_documents",
    "The documents of a cross-validation, and the splits that all its models share. A run's summary names the stage.",
    2,
    STAGE_ID,
    _ID,
    ("labels", TEXTS, "Its true labels."),
    ("tokens", INT, "Its length, after stop words."),
    ("halves", LONGS, "In each of the five splits, its half: 1 or 2."),
)

CLASSIFICATION_PREDICTIONS = table(
    "classification_predictions",
    "Each model's labels for each document, from the fold of each split that did not train on it.",
    4,
    STAGE_ID,
    _MODEL,
    _REPEAT,
    _ID,
    _PREDICTED,
    ("error", TEXT, "`no label`, `close` or `distant`. Empty for an exact match."),
)

CLASSIFICATION_FOLDS = table(
    "classification_folds",
    "Each model's scores in each of the ten folds.",
    4,
    STAGE_ID,
    _MODEL,
    _REPEAT,
    ("half", INT, "The half that was tested, 1 or 2. The other was trained on."),
    ("documents", INT, "Those tested."),
    ("exact_match", REAL, "The share with every label right."),
    ("hamming_loss", REAL, "The share of wrong decisions, over all documents and labels."),
    ("micro_f1", REAL, "F1 over all decisions."),
    ("macro_f1", REAL, "The mean of the labels' F1."),
    ("no_label", INT, "Documents that were given no label."),
    ("close", INT, "Errors that share a label with the truth."),
    ("distant", INT, "Errors that do not."),
    ("threshold", REAL, "The probability above which a label was given."),
    ("validation_loss", REAL, "The network's last loss on the documents held out of training."),
)

CLASSIFICATION_LABELS = table(
    "classification_labels",
    "Each model's scores for each label, over all ten folds.",
    3,
    STAGE_ID,
    _MODEL,
    ("label", TEXT, "The label."),
    ("documents", INT, "Those that have it."),
    ("precision", REAL, "0 if it was never given."),
    ("recall", REAL, "The share of its documents that were given it."),
    ("f1", REAL, "Their harmonic mean."),
)

CLASSIFICATION_SIZES = table(
    "classification_sizes",
    "Each model's exact match by the number of true labels, over all ten folds.",
    3,
    STAGE_ID,
    _MODEL,
    ("true_labels", INT, "How many labels a document has."),
    ("documents", INT, "Those that have so many."),
    ("exact_match", REAL, "The share with every label right."),
)

CLASSIFICATION_TESTS = table(
    "classification_tests",
    "5x2cv tests between models. A difference is the model's score less the other's.",
    4,
    STAGE_ID,
    _MODEL,
    _OTHER,
    ("metric", TEXT, "The score."),
    ("question", TEXT, "`vectors`, `within fold` or `yardstick`: what the pair is there to show."),
    ("difference", REAL, "The mean over the ten folds."),
    ("first_difference", REAL, "In the first fold, which is the t-test's numerator."),
    ("deviation", REAL, "The standard deviation of one fold's difference."),
    ("t", REAL, "Dietterich's statistic. Empty if the folds do not vary."),
    ("t_p", REAL, "Its two-sided p-value."),
    ("f", REAL, "Alpaydin's statistic. Empty if the folds do not vary."),
    ("f_p", REAL, "Its p-value."),
    ("different", FLAG, "The verdict of the test that the settings name."),
)

ERROR_SAMPLES = table(
    "error_samples",
    "A seeded sample of each model's errors in the first fold, for a person to review.",
    2,
    STAGE_ID,
    _SAMPLE,
    _MODEL,
    _ID,
    ("truth", TEXTS, "Its true labels."),
    _PREDICTED,
    ("kind", TEXT, "`no label`, `close` or `distant`, by rule."),
    ("text", TEXT, "The start of the document."),
)

ERROR_REVIEWS = table(
    "error_reviews",
    "People's verdicts on sampled errors. The last complete run's stands. They cannot be recomputed.",
    2,
    RUN_ID,
    _SAMPLE,
    ("verdict", TEXT, "`no label`, `close`, `distant` or `questionable truth`. Empty if only a note was given."),
    ("note", TEXT, "The reviewer's note."),
)

ERROR_TESTS = table(
    "error_tests",
    "Chi-square tests of whether two models' sampled errors are of the same kinds, with the verdicts known to the run.",
    4,
    RUN_ID,
    ("stage_id", LONG, "The cross-validation."),
    _MODEL,
    _OTHER,
    ("chi_square", REAL, "With no continuity correction."),
    ("degrees", INT, "Of freedom. A kind that neither model has does not count."),
    ("p", REAL, "Its p-value."),
    ("least_expected", REAL, "The smallest expected count. Under 5, the p-value is rough."),
)

CLASSIFIERS = table(
    "classifiers",
    "The classifier that a cross-validation saved: the bytes of its `classifier.npz`.",
    2,
    STAGE_ID,
    ("part", INT, "From 0."),
    ("bytes", pa.binary(), "Up to 8 MB of the file."),
)

CLASSIFIED = table(
    "classified",
    "Documents that `classify` labelled.",
    2,
    RUN_ID,
    _ID,
    ("source", TEXT, "Its file and line."),
    ("labels", TEXTS, "Its labels, the likeliest first."),
    ("probabilities", pa.list_(REAL), "Theirs."),
)
