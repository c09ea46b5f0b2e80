"""Read the patient from a stem."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from medlex.text.patients.ages import NUMBER, UNIT, in_years
from medlex.text.patients.companions import read_companion
from medlex.text.patients.gender import others_than, read_gender
from medlex.text.patients.model import Patient, Span, age_band
from medlex.text.patients.person_phrases import PersonPhrase, find_person_phrases
from medlex.text.patients.race import read_race
from medlex.text.patients.roles import PatientRole, find_role
from medlex.text.sentences import PlainText, plain_text

# Vignettes are far shorter. The bound keeps a pasted chapter from holding up a whole job.
LONGEST_STEM = 20_000

_STAGE_BANDS = {"infant": "0-5", "school_age": "6-17", "old": "65-84", "very_old": "85+"}
_SINCE_BIRTH = rf"\b({NUMBER}[-\s]{UNIT})\s(?:after\s(?:his\s|her\s)?(?:birth|delivery|being\sborn)|of\s(?:life|age))\b"
_BEARS = re.compile(r"\b(?:birth\sto|deliver(?:s|ed)?|delivery\sof)\s$")
_SCHOOL_AGE = re.compile(r"(?<!pre-)\bschool[-\s]aged?\b")
_JUST_BORN = re.compile(r"\s(?:is|was\sjust|has\sjust\sbeen)\s(?:born|delivered)\b")


@dataclass(frozen=True)
class StemPeople:
    """Every phrase that names a person, the one that introduces the patient, and what is known of the patient."""

    phrases: list[PersonPhrase]
    introduction: PersonPhrase | None
    patient: Patient


def read_patient(stem: str) -> Patient:
    """Return who the stem's patient is. Whatever it does not state, or leaves in doubt, is None."""
    patient = read_people(stem).patient
    return replace(patient, spans=dict(patient.spans))


# The patient and the wording are read from one stem in turn, and both start here.
@lru_cache(maxsize=4)
def read_people(stem: str) -> StemPeople:
    text = plain_text(stem[:LONGEST_STEM])
    phrases = find_person_phrases(text)
    role = find_role(text, phrases)
    return StemPeople(phrases, role.patient, _describe(text, phrases, role))


def _describe(text: PlainText, phrases: list[PersonPhrase], role: PatientRole) -> Patient:
    if not (patient := role.patient):
        return Patient(role.count)
    others = others_than(patient, phrases)
    found = {
        "gender": read_gender(text, patient, phrases),
        "race": read_race(text, patient, others),
        "companion": read_companion(text, patient, role.companion),
    }
    values = {name: evidence[0] for name, evidence in found.items() if evidence}
    spans = {name: evidence[1] for name, evidence in found.items() if evidence}
    years, band, span = _read_age(text, patient, sorted(set(phrases) - set(others), key=lambda phrase: phrase.start))
    if band and span:
        spans["age"] = span
    return Patient("one", values.get("gender"), years, band, values.get("race"), values.get("companion"), spans)


def _read_age(
    text: PlainText, patient: PersonPhrase, same: list[PersonPhrase]
) -> tuple[float | None, str | None, Span | None]:
    for phrase in (patient, *same):
        if phrase.age and _is_gestational(text, phrase):
            return None, "0-5", phrase.age.span
        if phrase.age:
            return phrase.age.years, phrase.age.band, phrase.age.span
    born = _JUST_BORN.match(text, patient.end)
    if patient.is_child:
        start, end = text.sentence_start(patient.start), text.sentence_end(patient.end)
        if (since := re.compile(_SINCE_BIRTH).search(text, start, end)) and (
            born or patient.is_a("infant") or since.end() < patient.start
        ):
            years = in_years(since[1])
            return years, age_band(years), since.span()
    if born:
        return None, "0-5", (born.start() + 1, born.end())
    if school_age := _SCHOOL_AGE.search(text, patient.lead, patient.end):
        return None, "6-17", school_age.span()
    for phrase in (patient, *same):
        for stage, band in _STAGE_BANDS.items():
            if phrase.is_a(stage):
                return None, band, phrase.stage_span
    return None, None, None


def _is_gestational(text: PlainText, baby: PersonPhrase) -> bool:
    """Tell whether "34-week-old" counts from conception, as in "delivers a 34-week-old boy"."""
    if not (baby.age and 0.4 < (baby.age.years or 0) < 0.85 and "w" in text[slice(*baby.age.span)]):
        return False
    just_born = _JUST_BORN.match(text, baby.end) or _BEARS.search(text, max(0, baby.lead - 20), baby.lead)
    return bool(just_born) or baby.is_a("newborn")
