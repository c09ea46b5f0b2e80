"""The `[audit.predictability]` table of the config file."""

from typing import Literal, get_args

from pydantic import Field, ValidationInfo, field_validator

from medlex.audit.wording import MASKING_LEVELS, Masking
from medlex.core.config import Settings

Model = Literal["logistic_regression", "linear_svc", "naive_bayes", "random_forest"]
MODELS: tuple[Model, ...] = get_args(Model)
Balance = Literal["none", "weights", "oversample", "undersample"]


class TuningSettings(Settings):
    clusters: tuple[int, ...] = Field((), description="The clusters to fine-tune on. By default, all.")
    epochs: int = Field(3, ge=1, description="Passes over the training items.")
    batch: int = Field(16, ge=1, description="Items in a step.")
    rate: float = Field(5e-5, gt=0, description="AdamW's highest learning rate for the pretrained weights.")
    at_once: int | None = Field(
        None, ge=1, description="Models in training at a time. By default one for each core with 8 GB, or one on a GPU."
    )


class PredictabilitySettings(Settings):
    enabled: bool = Field(True, description="Whether to measure predictability at all.")
    split: Literal["folds", "holdout"] = Field(
        "folds", description="`folds` predicts every item out of fold; `holdout` predicts `test_share` of them."
    )
    test_share: float = Field(0.2, ge=0.05, le=0.5, description="The share of each cluster that `holdout` predicts.")
    models: tuple[Model, ...] = Field(
        ("logistic_regression", "linear_svc", "naive_bayes"),
        min_length=1,
        description="`random_forest` may be added. The first is used for the masking levels, topics and entities.",
    )
    fine_tune: tuple[str, ...] = Field((), description="Transformers to fine-tune, by name or folder.")
    balance: Balance = Field("none", description="`none`, `weights`, `oversample` or `undersample`, in training.")
    masking_levels: tuple[Masking, ...] = Field(
        MASKING_LEVELS, description="Levels to compare with `audit.wording.masking`."
    )
    permutations: int = Field(1999, ge=199, description="Shuffles of each test set, for the p-value.")
    min_word_items: int = Field(2, ge=1, description="TF-IDF leaves out words in fewer training items than this.")
    logistic_c: float = Field(10, gt=0, description="The inverse of logistic regression's penalty.")
    bayes_alpha: float = Field(0.1, gt=0, description="Naive Bayes's smoothing.")
    trees: int | None = Field(
        None, ge=1, description="The forest's trees. By default one for every 10 training items, from 20 to 100."
    )
    tree_items: int = Field(1000, ge=20, description="The most items drawn for one tree of the forest.")
    tuning: TuningSettings = TuningSettings()

    @field_validator("fine_tune")
    @classmethod
    def _anchor_folders(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        """A folder named in a config file starts at that file's folder, as every path does."""
        folder = info.context
        return tuple(str(folder / name) if name and folder and (folder / name).is_dir() else name for name in names)
