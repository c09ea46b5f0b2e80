"""Who an item's patient is, from its stem and its metadata. Plain Python, so that one draft needs no JVM."""

from medlex.text.patients.metadata import Disagreement, PatientColumns, apply_metadata
from medlex.text.patients.model import AGE_BANDS, Patient, age_band
from medlex.text.patients.reader import read_patient

__all__ = ["AGE_BANDS", "Disagreement", "Patient", "PatientColumns", "age_band", "apply_metadata", "read_patient"]
