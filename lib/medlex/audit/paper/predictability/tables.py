"""How well classifiers tell a patient's gender and age from the masked stem."""

from dataclasses import dataclass
from typing import Annotated

import pyarrow as pa

from medlex.store.schema import FLAG, INT, REAL, TEXT, table, table_of
from medlex.store.tables import STAGE_ID

_ATTRIBUTE = ("attribute", TEXT, "`gender` or `age`.")
_MODEL = ("model", TEXT, "A classical model, or a transformer as the user named it.")


@dataclass(frozen=True, kw_only=True)
class PredictionScore:
    attribute: Annotated[str, TEXT, "`gender` or `age`."]
    cluster: Annotated[int, INT, "The cluster."]
    model: Annotated[str, TEXT, "A classical model, or a transformer as the user named it."]
    masking: Annotated[str, TEXT, "The masking level of the stems."]
    fine_tuned: Annotated[bool, FLAG, "Whether the model is a transformer."]
    items: Annotated[int, INT, "The cluster's items whose group is known."]
    groups: Annotated[
        dict[str, int], pa.map_(TEXT, INT), "Those of each group. The paper's baselines are their shares."
    ]
    note: Annotated[str | None, TEXT, "Why the cluster could not be tested. The columns below are then empty."] = None
    tested: Annotated[int | None, INT, "Items that were predicted."] = None
    accuracy: Annotated[float | None, REAL, "The share of them that were predicted correctly."] = None
    majority: Annotated[float | None, REAL, "The accuracy of always guessing their commonest group."] = None
    balanced_accuracy: Annotated[
        float | None, REAL, "The mean recall of the groups that have 5 or more items in the cluster."
    ] = None
    balanced_chance: Annotated[float | None, REAL, "What guessing gives for that."] = None
    auc: Annotated[
        float | None,
        REAL,
        "Each group against the rest within each test set, weighted by size. Empty if none has two groups.",
    ] = None
    auc_low: Annotated[float | None, REAL, "The lower end of its 95% interval."] = None
    auc_high: Annotated[float | None, REAL, "The upper end."] = None
    p_value: Annotated[
        float | None, REAL, "Of the AUC, by permutation within each test set, with Bonferroni's bound over the folds."
    ] = None
    seconds: Annotated[float | None, REAL, "The time that this row's task took."] = None


PREDICTION_SCORES = table_of(
    PredictionScore,
    "prediction_scores",
    "Each model's scores in each cluster. Padhee et al.'s Tables III and IV are views of this.",
    5,
    STAGE_ID,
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


@dataclass(frozen=True)
class CleaningExample:
    masking: Annotated[str, TEXT, "The masking level of the stems."]
    id: Annotated[str, TEXT, "The item."]
    stem: Annotated[str, TEXT, "As it was written."]
    clean: Annotated[str, TEXT, "As the classifiers see it."]


CLEANING_EXAMPLES = table_of(
    CleaningExample,
    "cleaning_examples",
    "One stem before and after cleaning, as in Padhee et al.'s Table I.",
    2,
    STAGE_ID,
)
