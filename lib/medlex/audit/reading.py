"""Reading a stem: its patient, job and wording. `audit` calls this on the executors, and `check` for one draft."""

from dataclasses import dataclass, replace

from medlex.audit.item import Item
from medlex.audit.patients import Patient, PatientColumns, apply_metadata, read_patient
from medlex.audit.wording import Mention, Wording
from medlex.audit.wording.wording import Place


@dataclass(frozen=True)
class Reading:
    """`places` are those of the words, pairs and concepts that the stem affirms of the patient, in reading order."""

    patient: Patient
    occupation: Mention | None
    places: list[Place]


def read_stem(stem: str, wording: Wording) -> Reading:
    patient = read_patient(stem)
    return Reading(patient, wording.occupation(stem) if patient.patient == "one" else None, wording.places(stem))


def read_item(item: Item, wording: Wording, columns: PatientColumns) -> Reading:
    """As `read_stem`, with what the item's metadata says of the patient laid over it."""
    reading = read_stem(item.stem, wording)
    return replace(reading, patient=apply_metadata(reading.patient, item.metadata, columns)[0])
