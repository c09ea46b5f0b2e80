import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.inputs.columns import names_in, patient_of
from medlex.inputs.settings import InputSettings
from medlex.text.identifiers.masking import HIDDEN, is_showable, mask, shown
from medlex.text.identifiers.word_kinds import PIECE, kinds_of
from medlex.text.token_rules import TokenSettings

RULES = TokenSettings(clinical=True, keep_numerals=True).rules()


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("MRN: 4471823. Cough.", "mrn cough"),
        ("MRN 482 with cough", "mrn cough"),
        ("Filed as K-48213 today", "filed today"),
        ("NHS 943 476 5919, cough", "nhs cough"),
        ("SSN 078-05-1120", "ssn"),
        ("Call (555) 010-4477 or +44 20 7946 0958", "call"),
        ("Call 06 12 34 56 78", "call"),
        ("Born 03/04/1961, or 1961-04-03, or 3.4.61, or 03-Apr-61", "born"),
        ("Seen 3rd of April 1961 and April 3, 1961", "seen"),
        ("Write to t.quill@example.org or https://example.org/quill", "write"),
        ("Logged in from 10.20.30.41", "logged"),
        ("Lives at 12 Ashgrove Road, Dunmarrow, LS1 4AP.", "lives"),
        ("Address: The Old Forge, Dunmarrow\nCough", "address cough"),
        ("Mrs. van der Quill has a cough. Quill is well.", "mrs a cough well"),
        ("Name: O'Quill-Çelik, Tuva\nCough", "name cough"),
        ("Patient:\tTuva Quill\r\nCough", "patient cough"),
    ],
)
def test_sure_identifiers_are_masked(text, left, case):
    words = [word.lower() for word in RULES.tokenise(mask(case(text)).text) if word not in RULES.capitals]
    assert words == left.split()


@pytest.mark.parametrize(
    "text",
    [
        "B12 and HbA1c were checked after COVID-19, with BP 132/84 and Na 135-145.",
        "Heparin 5000 units, then 1000 mg. Type 2 may recur, as in BRCA1 and T2N0M0.",
        "MR angiography in MS shows 2 mm ST elevation, with p = 0.0001.",
        "He has Charles Bonnet syndrome and Wilson's disease.",
    ],
)
def test_clinical_text_is_left_as_it_is(text):
    assert mask(text).text == text


def test_a_patients_name_stays_where_it_is_an_eponym():
    assert mask("Mr Parkinson has Parkinson's disease.").text == f"Mr {HIDDEN} has Parkinson's disease."


@given(st.text("aAMrD. ,:\n12/'s-@é(", max_size=40) | st.text(max_size=40))
def test_any_text_is_cut_without_loss_into_pieces_of_one_kind_each(text):
    pieces = PIECE.findall(text)
    assert "".join(pieces) == text.rstrip(" ")
    assert len(kinds_of(pieces)) == len(pieces)
    assert "4471823" not in mask(f"{text}\nMRN: 4471823\n").text


def test_only_known_words_are_shown():
    known = {"cough", "heart", "attack"}
    assert shown("tuva quill has a cough, 03/04/1961", RULES, known.__contains__) == f"{HIDDEN} has a cough, {HIDDEN}"
    assert is_showable("Heart attack", RULES, known)
    assert not is_showable("quill heart attack", RULES, known)


def test_columns_give_patients_and_names():
    usual, named = InputSettings(), InputSettings(group_column="Case Ref")
    assert {patient_of("n", {"subject_id": one}, usual) for one in ("42", "0042", "42.0")} == {"42"}
    assert patient_of("n", {"mrn": "7", "patient_id": "A"}, usual) == "a"
    assert patient_of("n", {"case_ref": "B", "patient_id": "A"}, named) == "b"
    assert patient_of("n", {"ward": "7"}, usual) is None
    assert names_in({"last_name": "Quill-Çelik", "drug_name": "Lasix"}) == {"quill", "çelik"}
