"""Metadata about the patient, laid over what the stem says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from medlex.audit.patients.model import Patient, age_band
from medlex.core.config import Settings


class PatientColumns(Settings):
    """The metadata columns that describe the patient. Those not given are recognised by their usual names."""

    gender: str | None = None
    age: str | None = None
    race: str | None = None


@dataclass(frozen=True)
class Disagreement:
    attribute: str
    metadata: str
    text: str


def apply_metadata(
    patient: Patient, metadata: Mapping[str, str], columns: PatientColumns
) -> tuple[Patient, list[Disagreement]]:
    found = []
    typed = metadata.get(columns.gender or "gender", "")
    if gender := {"f": "female", "m": "male"}.get(typed.lower()[:1]):
        if patient.gender not in (None, gender):
            found.append(Disagreement("gender", typed, patient.gender or ""))
        patient = replace(patient, patient="one", gender=gender)
    typed = metadata.get(columns.age or "age", "")
    if re.fullmatch(r"\d+", typed):
        if patient.age_years is not None and int(patient.age_years) != int(typed):
            found.append(Disagreement("age", typed, f"{patient.age_years:g}"))
        patient = replace(patient, patient="one", age_years=float(typed), age_band=age_band(int(typed)))
    return patient, found
