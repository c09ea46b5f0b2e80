"""How well classifiers tell a patient's gender and age from the masked stem."""

import pyarrow as pa

from medlex.storage.schema import FLAG, INT, REAL, TEXT, table
from medlex.storage.tables.ledger import STAGE_ID

_ATTRIBUTE = ("attribute", TEXT, "`gender` or `age`.")
_MODEL = ("model", TEXT, "A classical model, or a transformer as the user named it.")
_MASKING = ("masking", TEXT, "The masking level of the stems.")

PREDICTION_SCORES = table(
    "prediction_scores",
    "Each model's scores in each cluster. Padhee et al.'s Tables III and IV are views of this.",
    5,
    STAGE_ID,
    _ATTRIBUTE,
    ("cluster", INT, "The cluster."),
    _MODEL,
    _MASKING,
    ("fine_tuned", FLAG, "Whether the model is a transformer."),
    ("items", INT, "The cluster's items whose group is known."),
    ("groups", pa.map_(TEXT, INT), "Those of each group. The paper's baselines are their shares."),
    ("note", TEXT, "Why the cluster could not be tested. The columns below are then empty."),
    ("tested", INT, "Items that were predicted."),
    ("accuracy", REAL, "The share of them that were predicted correctly."),
    ("majority", REAL, "The accuracy of always guessing their commonest group."),
    ("balanced_accuracy", REAL, "The mean recall of the groups that have 5 or more items in the cluster."),
    ("balanced_chance", REAL, "What guessing gives for that."),
    ("auc", REAL, "Each group against the rest within each test set, weighted by size. Empty if none has two groups."),
    ("auc_low", REAL, "The lower end of its 95% interval."),
    ("auc_high", REAL, "The upper end."),
    ("p_value", REAL, "Of the AUC, by permutation within each test set, with Bonferroni's bound over the folds."),
    ("seconds", REAL, "The time that this row's task took."),
)

PREDICTIONS = table(
    "predictions",
    "Each model's prediction for each held-out item, at the run's own masking level.",
    4,
    STAGE_ID,
    _ATTRIBUTE,
    _MODEL,
    ("id", TEXT, "The item."),
    ("fold", INT, "Its test set, from 1."),
    ("group", TEXT, "Its gender or age band."),
    ("predicted", TEXT, "The model's answer."),
)

CLEANING_EXAMPLES = table(
    "cleaning_examples",
    "One stem before and after cleaning, as in Padhee et al.'s Table I.",
    2,
    STAGE_ID,
    _MASKING,
    ("id", TEXT, "The item."),
    ("stem", TEXT, "As it was written."),
    ("clean", TEXT, "As the classifiers see it."),
)
