import random

import pytest

from invented_notes import CASES, LAYOUTS, TERMS, invent_notes, screened_vocabulary, words_in
from medlex.text.identifiers.withheld_words import PrivacySettings
from medlex.text.token_rules import TokenSettings

RULES = TokenSettings(clinical=True, keep_numerals=True).rules()


def check(notes):
    for has_patients, most in ((True, 0), (False, 0.05)):
        words = words_in(" ".join(screened_vocabulary(notes.rows, RULES, has_patients)))
        assert not words & notes.numbers
        assert len(words & notes.names) <= most * len(notes.names)
        assert words >= set(TERMS.split())


@pytest.mark.parametrize(
    ("layout", "case"),
    [
        pytest.param(layout, case, marks=() if (row + column) % 3 == 0 else pytest.mark.thorough)
        for row, layout in enumerate(LAYOUTS)
        for column, case in enumerate(CASES)
    ],
)
def test_names_and_numbers_go_and_terms_stay(layout, case):
    check(invent_notes([LAYOUTS[layout]], [CASES[case]], patients=40))


def test_a_mixed_corpus_gives_the_same_words_in_any_order():
    check(notes := invent_notes(list(LAYOUTS.values()), list(CASES.values())))
    shuffled = random.Random(1).sample(notes.rows, len(notes.rows))
    assert screened_vocabulary(shuffled, RULES, False) == screened_vocabulary(notes.rows, RULES, False)


def test_a_word_needs_several_patients_by_a_column_or_by_record_numbers():
    def rows(header):
        return [
            {
                "patient_id": str(one),
                "text": f"{header.format(one)} The cough {'and the kayak ' * (one < 2)}in week {note}.",
            }
            for one in range(3)
            for note in range(20)
        ]

    assert {"cough", "kayak"} <= screened_vocabulary(rows(""), RULES, False)
    for words in (screened_vocabulary(rows(""), RULES, True), screened_vocabulary(rows("MRN 44718{}."), RULES, False)):
        assert words & {"cough", "kayak"} == {"cough"}
    chosen = PrivacySettings(keep_words=("Kayak",), withhold_words=("cough",))
    assert screened_vocabulary(rows(""), RULES, True, chosen) & {"cough", "kayak"} == {"kayak"}


@pytest.mark.parametrize("case", CASES.values())
def test_one_name_that_fills_twenty_notes_is_caught_with_no_column(case):
    rows = [{"text": case(f"Tuva Quillon reports a cough in week {week}.")} for week in range(20)]
    rows += [{"text": case(f"The cough is better in week {week}.")} for week in range(200)]
    assert screened_vocabulary(rows, RULES, False) & {"tuva", "quillon", "cough"} == {"cough"}
