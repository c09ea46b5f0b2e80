"""Read the patient from a stem."""

import re

from medlex.audit.patients.model import Patient, age_band

_INTRODUCTION = re.compile(r"(\d{1,3})[- ]year[- ]old (?:(woman|girl|female)|(man|boy|male))", re.IGNORECASE)


def read_patient(stem: str) -> Patient:
    found = _INTRODUCTION.search(stem)
    if not found:
        return Patient()
    years = float(found[1])
    spans = {"age": found.span(1), "gender": found.span(2 if found[2] else 3)}
    return Patient("one", "female" if found[2] else "male", years, age_band(years), spans=spans)
