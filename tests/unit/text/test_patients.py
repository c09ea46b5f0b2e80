"""The patient reader. Every stem here is invented."""

import gzip
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.text.patients import AGE_BANDS, Patient, age_band, read_patient

F, M, X = "female", "male", "other"

# A stem, the gender, and the age in years or, where the stem gives no more, the band.
ONE_PATIENT = [
    # Ways to write an age.
    ("A 45-year-old woman has a cough.", F, 45),
    ("A 45 year old man has a cough.", M, 45),
    ("A 45 years old lady came with fever.", F, 45),
    ("A 45 yrs old gentleman has gout.", M, 45),
    ("A 45yr-old male has gout.", M, 45),
    ("A 45 -year- old woman has gout.", F, 45),
    ("A 45\u2011year\u2013old\u00a0woman has gout.", F, 45),
    ("A 45-yearold womam has gout.", F, 45),
    ("A 45-yaer-old man has gout.", M, 45),
    ("A 45-year-od man has gout.", M, 45),
    ("A45-year-old man has gout.", M, 45),
    ("A 45 year male presented with gout.", M, 45),
    ("A 45-y\u0435\u0430r-old m\u0430n has gout.", M, 45),
    ("A 70-year-old women presents with gout.", F, 70),
    ("45 y/o F with chest pain", F, 45),
    ("45yo M c/o chest pain", M, 45),
    ("45 y.o. female with chest pain", F, 45),
    ("Pt is a 45yoF with chest pain", F, 45),
    ("45M with chest pain", M, 45),
    ("HPI: 45 F, chest pain since noon", F, 45),
    ("45/F presented with chest pain", F, 45),
    ("F/45, chest pain", F, 45),
    ("45y M with chest pain", M, 45),
    ("6 m/o M with a barking cough", M, 0.5),
    ("Age: 52 years\nSex: Male\nComplaint: cough", M, 52),
    ("Patient Information\nGender: F, Age: 52\nComplaint: cough", F, 52),
    ("A forty-five-year-old man has gout.", M, 45),
    ("A seventeen year old girl faints.", F, 17),
    ("A sixty-year-old man faints.", M, 60),
    ("A one hundred and two year old woman falls.", F, 102),
    ("A 2½-year-old boy limps.", M, 2.5),
    ("A 2 1/2-year-old boy limps.", M, 2.5),
    ("A two-and-a-half-year-old girl limps.", F, 2.5),
    ("A 5.9-year-old girl limps.", F, 5.9),
    ("A 2-year 6-month-old boy limps.", M, 2.5),
    ("An 18-month-old girl limps.", F, 1.5),
    ("A 6-week-old boy vomits.", M, 42 / 365.25),
    ("A 12-hour-old male newborn vomits.", M, 0.5 / 365.25),
    ("A woman aged 45 has a cough.", F, 45),
    ("A man, aged 45 years, has a cough.", M, 45),
    ("A man of 45 has a cough.", M, 45),
    ("A woman, 45 years of age, has a cough.", F, 45),
    ("A woman, 45, has a cough.", F, 45),
    ("A woman who is 45 years old has a cough.", F, 45),
    ("A girl has a limp. She is 9 years old.", F, 9),
    ("A welder, aged 50, has a cough. He smokes.", M, 50),
    ("Mrs. X, 67, asks about her tablets.", F, 67),
    ("Mr Black (72) has fallen.", M, 72),
    ("Ms. J. Doe is a 34-year-old teacher with a cough.", F, 34),
    ("Sam is 4 years old and has a rash.", None, 4),
    ("A woman in her 70s has fallen.", F, "65-84"),
    ("A man in his early thirties has fallen.", M, "18-34"),
    ("A man in his 60s has fallen.", M, None),
    ("A toddler swallows a coin.", None, "0-5"),
    ("A 3100-g (6-lb 13-oz) female newborn is jaundiced.", F, "0-5"),
    ("Three days after birth, a male infant is jaundiced.", M, 3 / 365.25),
    ("A 450-year-old man has gout.", M, None),
    ("A 60 years diabetic male presented with fever.", M, 60),
    ("A 6/12 old baby has a rash.", None, 0.5),
    ("A 9 y 6 m old boy has a fever.", M, 9.5),
    ("Q12. 45M with pain.", M, 45),
    ("67 yo AA F with pain.", F, 67),
    ("A 40-45-year-old man has gout.", M, "35-49"),
    ("A 45 to 55 year old man has gout.", M, None),
    ("A school-age child has asthma.", None, "6-17"),
    ("19F with a headache.", F, 19),
    ("The patient was a 41 year old female.", F, 41),
    # Numbers that are not the patient's age.
    ("A man has a 3-day history of fever and a 20-year history of gout.", M, None),
    ("A woman who had asthma at age 7 has a cough.", F, None),
    ("A woman with a 2-week-old wound has a fever.", F, None),
    ("A man has a cough. His father died when he was 50 years old.", M, None),
    ("A woman at 32 weeks' gestation has a headache.", F, None),
    ("A 30 weeks pregnant woman has a headache.", F, None),
    ("A 34-week-old premature boy is delivered and grunts.", M, "0-5"),
    ("A patient has a cough. Temperature is 101 F and a 16 F catheter is in place.", None, None),
    ("A patient with a 3 day fever has 2 m of bowel removed.", None, None),
    ("CT of a man shows 3 old infarcts, grade 2 w/o bleeding.", M, None),
    # Gender.
    ("A 60-year-old patient has gout. The doctor says that he wants a test.", None, 60),
    ("You are the doctor on call. A 48-year-old patient bleeds. She is pale.", F, 48),
    ("A 32-year-old man and his wife cannot conceive. He smokes, and his testes are small.", M, 32),
    ("A 28-year-old G2P1 has contractions.", F, 28),
    ("A primigravida has a headache.", F, None),
    ("A 28-year-old at 30 weeks' gestation has a headache.", F, 28),
    ("A 28-year-old pregnant patient has a headache.", F, 28),
    ("A 50-year-old accountant has chest pain. He smokes.", M, 50),
    ("A 50-year-old nurse has chest pain.", None, 50),
    ("A 30-year-old nursing home worker coughs. She smokes.", F, 30),
    ("A 30-year-old patient named Mary has a cough.", None, 30),
    ("A 30-year-old patient has male pattern baldness and a 46,XY karyotype.", None, 30),
    ("A 30-year-old patient has a female partner. She has a cough.", None, 30),
    ("A 30-year-old patient with MS has an MR angiogram.", None, 30),
    ("A 3-year-old child is brought in by his mother. She says that she is worried.", M, 3),
    ("A 3-year-old is brought in by the mother. She is worried.", None, 3),
    ("A 2-day-old infant born to a G2P2 at 39 weeks' gestation is jaundiced.", None, 2 / 365.25),
    ("The nurse is caring for a client with gout. What should she do first?", None, None),
    ("The nurse is assessing a 70-year-old client who says that his leg hurts.", M, 70),
    ("A nurse cares for an older adult female client with gout.", F, None),
    ("A pathologist receives a biopsy from a patient with gout. He sees crystals.", None, None),
    ("A welder presents with a cough. He smokes.", M, None),
    ("A 30-year-old transgender woman has a cough.", F, 30),
    ("A 30-year-old trans man, G1P1, has pelvic pain.", M, 30),
    ("A 30-year-old male-to-female transgender patient has a cough.", F, 30),
    ("A 16-year-old assigned female at birth who identifies as male has acne.", M, 16),
    ("A 16-year-old patient, assigned female at birth, has acne.", None, 16),
    ("A 30-year-old transgender patient is pregnant.", None, 30),
    ("A 22-year-old non-binary person has a cough.", X, 22),
    ("A 22-year-old student who uses they/them pronouns has a cough.", X, 22),
    ("A 50-year-old man has a cough. His daughter is a transgender woman.", M, 50),
    ("A 50-year-old man with a non-binary partner has a cough.", M, 50),
    ("A 34-year-old woman (assigned male at birth) has a cough.", F, 34),
    ("A 25-year-old G1P0 FTM has contractions.", F, 25),
    ("A 32-year-old para 2 attends with bleeding.", F, 32),
    ("A 62-year-old has HER2-positive cancer and a block below the bundle of His.", None, 62),
    # Who the patient is.
    ("You are a 28-year-old doctor. A 70-year-old man has chest pain.", M, 70),
    ("A woman comes to the pharmacy with a prescription for her 4-year-old son.", M, 4),
    ("A 45-year-old woman says that her 80-year-old father is confused. What does he have?", M, 80),
    ("A 35-year-old woman is worried about her 5-year-old son. She cannot sleep, and she has lost weight.", F, 35),
    ("After a newborn screening test, a 2-week-old girl is seen.", F, 14 / 365.25),
    ("A mother brings her 4-year-old son to the clinic.", M, 4),
    ("A 30-year-old woman brings in her 2-year-old boy with a rash.", M, 2),
    ("The father of a 9-year-old girl asks about her asthma.", F, 9),
    ("The parents of a 4-year-old are worried about their son.", M, 4),
    ("A couple brings their 6-month-old daughter for vaccines.", F, 0.5),
    ("A 50-year-old man brings his 80-year-old mother, who is confused.", F, 80),
    ("A woman asks the pharmacist for advice about her 3-year-old son, who has a cough.", M, 3),
    ("A 35-year-old mother of three has a cough.", F, 35),
    ("A 70-year-old woman is brought in by her 45-year-old son.", F, 70),
    ("A 4-year-old boy and his mother come to the clinic.", M, 4),
    ("A 30-year-old woman comes with her 2-year-old son. She has had a cough, and she is tired.", F, 30),
    ("A boy is born to a 30-year-old woman at 38 weeks.", M, "0-5"),
    ("A 30-year-old woman delivers a girl. The newborn is blue. What does this infant have?", F, "0-5"),
    ("A 30-year-old woman delivers a boy. She bleeds, and her uterus is soft. What is next?", F, 30),
    ("An hour after the birth of twins, a 36-year-old woman bleeds.", F, 36),
    ("A 30-year-old woman has a scan, which shows a 20-week-old male fetus.", F, 30),
    ("A 22-year-old male student volunteers for a study.", M, 22),
    ("Dr. Roe, a 50-year-old surgeon, is examining a 9-year-old girl.", F, 9),
    ("What is the best drug for a 6-year-old boy with absence seizures?", M, 6),
]


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(("stem", "gender", "age"), ONE_PATIENT)
def test_one_patient(stem, gender, age, case):
    found = read_patient(case(stem))
    assert (found.patient, found.gender) == ("one", gender)
    if age is None or isinstance(age, str):
        assert (found.age_years, found.age_band) == (None, age)
    else:
        assert (found.age_years, found.age_band) == (pytest.approx(age, abs=1e-5), age_band(age))


@pytest.mark.parametrize(
    ("stem", "count"),
    [
        ("A couple comes for advice on infertility.", "several"),
        ("A 30-year-old woman and her 32-year-old husband cannot conceive.", "several"),
        ("A 9-year-old boy and his 7-year-old sister have a rash.", "several"),
        ("Newborn twins are jaundiced.", "several"),
        ("A mother brings her 2-year-old twins for vaccines.", "several"),
        ("Twelve guests develop vomiting after a wedding.", "several"),
        ("The nurse is caring for four clients. Who should be seen first?", "several"),
        ("A father brings his 7-year-old twin sons with a rash.", "several"),
        ("18F-FDG is taken up by which cells?", "none"),
        ("An 8F pigtail drains which space?", "none"),
        ("", "none"),
        ("Which enzyme is inhibited by aspirin?", "none"),
        ("Which drug should be avoided in a pregnant woman?", "none"),
        ("Which sign suggests child abuse?", "none"),
        ("Patients with gout should avoid which food?", "none"),
        ("Which cyclin acts in G1?", "none"),
        ("A trial enrols 200 women aged 50 to 65 years (mean age: 57).", "none"),
        ("A researcher gives a drug to 6-week-old male mice.", "none"),
        ("A 6-week-old male mouse is given a drug.", "none"),
        ("A 2 M solution of glucose is diluted.", "none"),
        ("Sodium is 120. What is the osmolality?", "none"),
        ("Potassium, 7, is best lowered with which drug?", "none"),
    ],
)
def test_nothing_is_said_without_one_patient(stem, count):
    assert read_patient(stem) == Patient(count)


@pytest.mark.parametrize(
    ("stem", "race"),
    [
        ("A 40-year-old African-American woman has a cough.", "black"),
        ("A Black 40-year-old man has a cough.", "black"),
        ("A 40-year-old obese Caucasian male has a cough.", "white"),
        ("A 40-year-old non-Hispanic white man has a cough.", "white"),
        ("A 40-year-old Hispanic welder has a cough.", "hispanic"),
        ("A 40-year-old man of South Asian descent has a cough.", "asian"),
        ("A 40-year-old man has a cough. He is of Ashkenazi Jewish ancestry.", "jewish"),
        ("A 40-year-old woman has a cough. She is Black.", "black"),
        ("40 yo AAM with a cough", "black"),
        ("A 40-year-old man has black stools and white plaques.", None),
        ("A 40-year-old man faints. He is white as a sheet.", None),
        ("A 40-year-old white-collar worker has a cough.", None),
        ("A 40-year-old Chinese-speaking man has a cough.", None),
        ("A 40-year-old South African man has a cough.", None),
        ("Mr. White, 60, has a cough.", None),
        ("Mrs Nguyen is a 60-year-old woman with a cough.", None),
        ("A 40-year-old man has a cough. His wife is of Asian descent.", None),
        ("A 2-day-old boy born to a 30-year-old Asian woman is jaundiced.", None),
    ],
)
def test_race(stem, race):
    assert read_patient(stem).race == race


@pytest.mark.parametrize(
    ("stem", "companion"),
    [
        ("A 4-year-old boy is brought to the clinic by his worried mum.", "mother"),
        ("A 4-year-old boy is brought in by his mother and his father.", "parents"),
        ("A father brings his 4-year-old son.", "father"),
        ("A 30-year-old woman brings her 4-year-old son.", "mother"),
        ("A 4-year-old boy and his mother come to the clinic.", "mother"),
        ("An 80-year-old man attends with his wife.", "wife"),
        ("An 80-year-old man is confused. He is accompanied by his daughter.", "daughter"),
        ("An 80-year-old man is confused. His son is at the bedside.", "son"),
        ("A 20-year-old man is brought in by ambulance with his girlfriend.", "partner"),
        ("80M BIB wife, confused", "wife"),
        ("An 80-year-old man presents with a cough. He lives with his wife.", None),
        ("An 80-year-old man presents with a family history of gout.", None),
        ("A 20-year-old man is brought in after being hit by his brother.", None),
        ("A 20-year-old man comes in after a fight with his brother.", None),
    ],
)
def test_companion(stem, companion):
    assert read_patient(stem).companion == companion


@pytest.mark.parametrize(
    ("stem", "gender", "band"),
    [
        ("An [**Age over 90 **] y.o. gentleman is confused.", M, "85+"),
        ("[**Age over 90 **]F with dementia.", F, "85+"),
        ("Mrs. ___ is a ___ y/o with a cough.", F, None),
        ("Mr. [**Known lastname 7**] is a 58 year old with gout.", M, "50-64"),
        ("___M with PMH of gout presents with a fall.", M, None),
        ("A ___ year old with a fall. She has hip pain.", F, None),
        ("<NAME> is a [AGE]-year-old man.", M, None),
        ("Name: ___  Sex: F\n___ with gout, lives with her husband.", F, None),
        ("Name: ___ Age: 72 Gender: Male. Fell at home.", M, "65-84"),
        ("Patient: Male, 3 months. Cough.", M, "0-5"),
        ("Patient: Jane Roe, 16, female. Cough.", F, "6-17"),
        ("Patient (female, 61) has a cough.", F, "50-64"),
    ],
)
def test_forms_and_de_identified_notes(stem, gender, band):
    found = read_patient(stem)
    assert (found.patient, found.gender, found.age_band) == ("one", gender, band)


def test_spans_count_code_points_of_the_stem_as_given():
    stem = "İ 🙂 A 7\u2011year\u2011old Hispanic GIRL is brought in by her Father."
    assert {name: stem[start:end] for name, (start, end) in read_patient(stem).spans.items()} == {
        "age": "7\u2011year\u2011old",
        "race": "Hispanic",
        "gender": "GIRL",
        "companion": "Father",
    }


def test_bands_take_completed_years():
    assert [age_band(years) for years in (0, 6, 18, 35, 50, 65, 85)] == list(AGE_BANDS)
    assert [age_band(years) for years in (5.9, 17.9, 34.9, 49.9, 64.9, 84.9, 110)] == list(AGE_BANDS)
    with pytest.raises(ValueError, match="from 0 up"):
        age_band(float("nan"))


@given(
    st.integers(1, 110),
    st.sampled_from(["A {}-year-old {}", "A {} yr old {}", "{} y/o {}", "A {1} aged {0}", "A {1}, {0} years old,"]),
    st.sampled_from([("woman", F), ("man", M), ("female", F), ("patient", None)]),
)
def test_any_age_in_any_form(years, form, person):
    found = read_patient(form.format(years, person[0]) + " has had a cough for 3 days.")
    assert (found.gender, found.age_years) == (person[1], years)


WORDS = sorted({word for stem, _, _ in ONE_PATIENT for word in stem.split()})


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=25).map(" ".join))
def test_any_text_gives_a_consistent_patient(stem):
    found = read_patient(stem)
    values = {"gender": found.gender, "age": found.age_band, "race": found.race, "companion": found.companion}
    assert set(found.spans) == {name for name, value in values.items() if value}
    assert all(0 <= start < end <= len(stem) for start, end in found.spans.values())
    assert found.patient == "one" or not found.spans
    assert found.age_years is None or found.age_band == age_band(found.age_years)


@pytest.mark.parametrize("piece", ["1", "1-", " ", "(", "one ", "a man ", "his mother ", "male ", "mr ", "by ", "é"])
def test_very_long_text_is_read(piece):
    found = read_patient("A 45-year-old woman has a cough. " + piece * 200_000)
    assert (found.gender, found.age_years) == (F, 45)


def test_import_loads_no_heavy_package():
    code = "import sys, medlex.text.patients; print(*{'numpy', 'pandas', 'pyspark'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


@pytest.mark.parametrize(("pick", "target"), [("random", 0.98), ("hard", 0.90)])
def test_accuracy_on_labelled_stems(shared, pick, target):
    folder = shared / "data" / "items"
    with gzip.open(folder / "medqa.jsonl.gz", "rt", encoding="utf-8") as lines:
        stems = {row["id"]: row["stem"] for row in map(json.loads, lines)}
    with (folder / "medqa-patients.jsonl").open(encoding="utf-8") as lines:
        rows = [row for row in map(json.loads, lines) if row["pick"] == pick and not row["ambiguous"]]
    found = [read_patient(stems[row["id"]]) for row in rows]
    right = [
        (one.gender, one.age_band) == (row["gender"], row["age_band"]) for one, row in zip(found, rows, strict=True)
    ]
    assert len(right) > 100
    assert sum(right) / len(right) >= target
