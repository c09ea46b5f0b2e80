"""Record numbers, names, places and dates stay out of the vocabulary when no usual label marks them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from invented_notes import screened_vocabulary, words_in
from medlex.text.identifiers.masking import HIDDEN, mask
from medlex.text.token_rules import TokenSettings

RULES = TokenSettings(clinical=True, keep_numerals=True).rules()
TERMS = "hba1c t2n0m0 pt3an1bm0 cyp2d6 cyp2c19 h1n1 v600e ca125 g3p2a1 22q11 slc26a4 t11t12 12x10mm"
PLAIN = [f"The cough is better in week {week}." for week in range(60)]


def kept(texts, has_patients=False):
    rows = [{"text": text, "patient_id": str(at % 10)} for at, text in enumerate(texts)]
    return words_in(" ".join(screened_vocabulary(rows, RULES, has_patients)))


@given(st.from_regex(r"[A-Z][0-9]{3}[A-Z][0-9]{2}|[A-Z]{2}[0-9]{2}-?Q[A-Z][0-9]{3}", fullmatch=True))
def test_a_long_code_is_masked_with_no_label(code):
    assert mask(f"Filed under {code} for now").text == f"Filed under {HIDDEN} for now"


@pytest.mark.parametrize("label", ["Hospital number: ", "Hosp No ", "Case no. ", '"acct": "', "Unit #"])
def test_a_code_after_a_label_is_masked_even_if_it_is_shaped_like_a_term(label):
    assert "V600E" not in mask(f"{label}V600E").text
    assert "V600E" in mask("No V600E mutation, and no V600E variant").text


def test_short_codes_leave_notes_and_terms_with_digits_stay():
    codes = {"ab12cd34", "x123y45", "k46w5", "ab1cd2", "qrs123", "123qrs"}
    words = kept([*PLAIN, *[f"{code.upper()} with cough" for code in codes] * 3, *[f"Noted {TERMS.upper()}."] * 3])
    assert not words & codes
    assert words >= set(TERMS.split())


@pytest.mark.parametrize("has_patients", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        "Quillon to return if worse.",
        "Results given to Quillon by phone.",
        "Second read: Quillon.",
        "Discussed with the Quillon family.",
        "An update on Quillon.",
        "Moved to Quillon last spring.",
    ],
)
def test_an_unknown_word_that_always_has_a_capital_is_a_name(layout, has_patients):
    terms = "Continue Entresto. Pancoast tumour. Technique: supine. Streaky and streaky. The Foley is out."
    words = kept([*(f"{text} {terms}" for text in PLAIN), *(f"{text} {layout}" for text in PLAIN[:20])], has_patients)
    assert "quillon" not in words
    assert words >= {"entresto", "pancoast", "technique", "streaky", "foley"}


def test_articles_keep_their_proper_nouns_and_notes_among_them_do_not():
    articles = [f"Of {count} patients in Zambia, most grew Pasteurella." for count in range(60)]
    words = kept([*articles, *(f"{text} Results given to Quillon by phone." for text in PLAIN[:20])])
    assert words & {"zambia", "pasteurella", "quillon"} == {"zambia", "pasteurella"}


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    ("text", "secrets"),
    [
        ("Cough since 21-Jun, worse by 3/Jul.", "21 jun 3 jul"),
        ("Seen 3/14. Due on 5/5. Bloods 23/11 were normal.", "3 14 5 23 11"),
        ("Found on Marlowe Road in Corvallen.", "marlowe corvallen"),
        ("PID|1||12 Kestrel Ave^^Ashgrove^^|", "kestrel ashgrove"),
        ("12 Kestrel Rd Ashgrove", "kestrel ashgrove"),
    ],
)
def test_dates_with_no_year_and_partial_addresses_are_masked(text, secrets, case):
    assert not words_in(mask(case(text)).text) & set(secrets.split())


def test_scores_and_readings_are_no_dates():
    text = "He has 5/5 strength, BP 120/80, a 2/6 murmur and GCS 3/15. He reported 7/10 pain, and takes 1/2 tablet."
    assert mask(text).text == text


def test_an_unknown_word_that_stays_beside_a_name_is_one_too_in_notes_without_capitals():
    notes = [f"{text} -- quillon/tuva" for text in PLAIN[:10]] + ["tuva denies a cough."] * 3
    assert kept([text.lower() for text in (*PLAIN, *notes)]) & {"quillon", "tuva", "cough"} == {"cough"}


def test_a_term_that_only_opens_sentences_stays_and_a_name_that_does_goes():
    openings = "Autoimmune cystitis is likely. Damage to the wall. Surgeons perform it. Quillon to review."
    words = kept([f"{text} {openings}" for text in PLAIN])
    assert words & {"autoimmune", "damage", "surgeons", "quillon"} == {"autoimmune", "damage", "surgeons"}
