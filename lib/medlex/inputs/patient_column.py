"""Finding the patient whose note a document is, from the columns that came with it."""

import re
from collections.abc import Mapping

from medlex.inputs.columns import Layout, column_name, squashed
from medlex.inputs.settings import InputSettings

# Columns that identify a patient, without their `_`. The first that a document has is used.
PATIENT_COLUMNS = (
    *("patientid", "subjectid", "personid", "patid", "ptid", "patientkey", "patientnumber", "patientnum", "patientno"),
    *("patientnbr", "patientidentifier", "patientuid", "patientuuid", "patientref", "patientmrn", "patmrnid", "patmrn"),
    *("mrn", "medicalrecordnumber", "medicalrecordno", "nhsnumber", "nhsno", "hospitalnumber", "hospitalno", "empi"),
    *("participantid", "usubjid", "subjid", "memberid", "clientid", "patient", "patientname"),
)
_NAME_COLUMN = re.compile(
    r"(?:patient|pat|pt)?(?:first|last|middle|given|family|full|sur|fore|maiden)name|(?:patient|pat|pt)name"
    r"|(?:provider|physician|doctor|clinician|attending|author)(?:name)?"
)
_RANKS = {name: rank for rank, name in enumerate(PATIENT_COLUMNS)}


def patient_of(document_id: str, metadata: Mapping[str, str], settings: InputSettings) -> str | None:
    """Return the patient of a stored document, or None if no column says whose it is.

    The column is the one that `settings.group_column` names, or else a usual one such as `patient_id`.
    """
    if settings.group_column:
        name = column_name(settings.group_column)
        is_id = name in Layout("corpus", settings).names("id")
        value = metadata.get(name) or (document_id.partition("#")[0] if is_id else "")
    else:
        found = [(_RANKS[key], value) for name, value in metadata.items() if (key := squashed(name)) in _RANKS]
        value = min(found)[1] if found else ""
    # A spreadsheet or pandas may have written the same number as 0042, 42 and 42.0.
    value = value.strip().casefold().removesuffix(".0")
    return (value.lstrip("0") or "0") if value.isdigit() else value or None


def names_in(metadata: Mapping[str, str]) -> set[str]:
    """Return the words, in lower case, of a document's columns of people's names, such as `last_name` or `author`."""
    cells = (value for name, value in metadata.items() if _NAME_COLUMN.fullmatch(name.replace("_", "")))
    return {word for cell in cells for word in re.findall(r"[^\W\d_]{2,}", cell.lower())}
