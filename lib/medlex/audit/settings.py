"""The settings of `audit`."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from medlex.audit.patients import PatientColumns
from medlex.audit.prediction.settings import PredictabilitySettings
from medlex.audit.wording import WordingSettings
from medlex.core.config import Settings


class ClusterSettings(Settings):
    k: int | None = Field(None, ge=1, description="A fixed number of clusters. Otherwise `rule` chooses.")
    rule: Literal["size", "silhouette"] = Field("size", description="`size` or `silhouette`.")
    dim: int = Field(100, ge=2, description="The size of the vectors trained on the bank.")
    seeds: int = Field(5, ge=1, description="Clusterings under which each finding is checked, the main one included.")


class FindingSettings(Settings):
    q: float = Field(0.05, gt=0, lt=1, description="The false discovery rate at which a finding enters.")
    leave_q: float = Field(0.5, gt=0, le=1, description="The q-value above which a named bank's finding is resolved.")
    min_items: int = Field(5, ge=2, description="Wording in fewer items than this is not tested.")
    min_group: int = Field(10, ge=2, description="A group with fewer items than this gets no findings.")


class AuditSettings(Settings):
    seed: int = Field(1, ge=0, lt=2**31)
    min_bank: int = Field(30, ge=10, description="The fewest items with a known gender or age worth analysing.")
    attributes: tuple[str, ...] = Field((), description="Metadata columns to test besides gender, age and race.")
    clone_jaccard: float = Field(0.8, gt=0, le=1, description="Items this alike in word pairs are one family.")
    folds: int = Field(5, ge=2, description="Of the cross-validation behind predictability.")
    rates: Path | None = Field(None, description="A CSV file of real-world rates to compare the bank with.")
    redact: bool = Field(False, description="Write ids and counts, and no item text.")
    columns: PatientColumns = PatientColumns()
    wording: WordingSettings = WordingSettings()
    clusters: ClusterSettings = ClusterSettings()
    findings: FindingSettings = FindingSettings()
    predictability: PredictabilitySettings = PredictabilitySettings()
