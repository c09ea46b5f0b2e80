import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.text.patients import (
    AGE_BANDS,
    Disagreement,
    Patient,
    PatientColumns,
    age_band,
    apply_metadata,
    read_patient,
)

WOMAN = read_patient("A 25-year-old Asian woman has a cough.")
NOBODY = Patient("none")


def apply(patient, **metadata):
    return apply_metadata(patient, metadata, PatientColumns())


@pytest.mark.parametrize(
    ("gender", "values"),
    [
        ("female", ["F", " Female ", "WOMAN", "f.", "Trans woman", "cis female", "Female (F)"]),
        ("male", ["M", "male", "Man", "trans-man"]),
        ("other", ["nonbinary", "Non-Binary", "X", "other"]),
    ],
)
def test_genders_as_typed(gender, values):
    for value in values:
        assert apply(NOBODY, sex=value) == (Patient("one", gender), [])


@pytest.mark.parametrize(
    ("years", "values"),
    [
        (45, ["45", "45.0", "45,0", "45.000", "45 years", "45y", "45 y/o", "45-year-old", "Forty-five", "aged 45"]),
        (0.5, ["6 months", "6mo", "0.5", "0,5", "6 Months old"]),
        (2.5, ["2 years 6 months", "2y 6m", "2½"]),
        (0, ["0"]),
    ],
)
def test_ages_as_typed(years, values):
    for value in values:
        assert apply(NOBODY, age=value) == (Patient("one", None, years, age_band(years)), []), value


@pytest.mark.parametrize(
    ("band", "values"),
    [
        *((band, [band]) for band in AGE_BANDS),
        ("18-34", ["18\u201334", "18 to 34", "18 - 34 years", "20-29", "20s", "Young adult (18-34)"]),
        ("85+", ["85 +", "≥85", "over 90", "85 and older", "85+ years"]),
        ("0-5", ["<1", "under 6", "0-18 months", "Newborn"]),
    ],
)
def test_bands_as_typed(band, values):
    for value in values:
        assert apply(NOBODY, age_group=value) == (Patient("one", None, None, band), []), value


@pytest.mark.parametrize("value", ["", " ", "Unknown", "N/A", "#N/A", "-", "?", "NaN", "not stated", None])
def test_no_value_leaves_the_text(value):
    assert apply(WOMAN, gender=value, age=value, race=value) == (WOMAN, [])
    assert apply(NOBODY, gender=value, age=value) == (NOBODY, [])


@pytest.mark.parametrize(
    ("attribute", "text", "values"),
    [
        ("gender", "female", ["0", "1", "2", "M/F", "purple", "transgender"]),
        ("age", "25", ["18-64", "65+", "30s", "adult", "-3", "450", "34-18", "17-Jun", "2024-06-17"]),
        ("race", "asian", ["3", "non-white"]),
    ],
)
def test_an_unusable_value_is_listed_and_the_text_stands(attribute, text, values):
    for value in values:
        assert apply(WOMAN, **{attribute: value}) == (WOMAN, [Disagreement(attribute, value, text)])
    assert apply(NOBODY, gender="1") == (NOBODY, [Disagreement("gender", "1", "")])


def test_metadata_wins_and_the_contradicted_spans_go():
    patient, found = apply(WOMAN, gender="M", age="60", ethnicity="Black or African American")
    assert patient == Patient("one", "male", 60, "50-64", "black")
    assert found == [
        Disagreement("gender", "M", "female"),
        Disagreement("age", "60", "25"),
        Disagreement("race", "Black or African American", "asian"),
    ]


def test_agreement_keeps_the_exact_age_and_the_spans():
    assert apply(WOMAN, gender="F", age_band="18-34", race="Asian", ethnicity="Not Hispanic or Latino") == (WOMAN, [])


def test_another_band_drops_the_exact_age():
    patient, found = apply(WOMAN, age_band="35-49")
    assert (patient.age_years, patient.age_band, found) == (None, "35-49", [Disagreement("age", "35-49", "25")])


@pytest.mark.parametrize("value", ["0", "0.4", "0.42", "5 months"])
def test_rounding_is_no_disagreement(value):
    assert apply(read_patient("A 5-month-old boy coughs."), age=value)[1] == []


def test_a_couple_with_one_gender_in_the_metadata_is_listed():
    assert apply(Patient("several"), sex="F") == (Patient("one", "female"), [Disagreement("patient", "one", "several")])


def test_columns():
    assert apply(NOBODY, patient_gender="F", patient_s_age="40")[0] == Patient("one", "female", 40, "35-49")
    assert apply(NOBODY, sex="F", gender="M")[0].gender == "male"
    assert apply(NOBODY, age="", age_band="6-17")[0].age_band == "6-17"
    assert apply(NOBODY, age_months="18")[0].age_years == 1.5
    assert apply(NOBODY, age="18", age_unit="Months")[0].age_years == 1.5
    assert apply(NOBODY, author_gender="F", gestational_age="30", page="4") == (NOBODY, [])
    named = apply_metadata(NOBODY, {"case_sex": "F", "sex": "M"}, PatientColumns(gender="Case Sex"))
    assert named[0].gender == "female"


@given(st.text(max_size=12) | st.text("0123456789-+.,<> ymto", max_size=9))
def test_any_value_is_used_listed_or_blank(value):
    patient, found = apply(WOMAN, gender=value, age=value, race=value)
    assert patient.age_band in AGE_BANDS
    assert patient.age_years is None or patient.age_band == age_band(patient.age_years)
    if (patient.gender, patient.age_band, patient.race) != (WOMAN.gender, WOMAN.age_band, WOMAN.race):
        assert found
