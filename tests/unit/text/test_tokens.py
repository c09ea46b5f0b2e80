import json

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from medlex.text.token_rules import TokenRules, TokenSettings

PAPER = TokenSettings().rules()
CLINICAL = TokenSettings(clinical=True, keep_numerals=True).rules()


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Type 2 diabetes", "type 2 type_2 diabetes"),
        ("vitamin a", "vitamin a vitamin_a"),
        ("Vitamin A plays a role", "vitamin a vitamin_a plays a role"),
        ("IL-6 in stage IIIb", "il 6 il_6 stage iiib stage_iiib"),
        ("T-cell ALL in all of the children", "t cell ALL all children"),
        ("Down syndrome, severe AS on US", "down syndrome severe AS US"),
        ("PATIENTS WITH NO FEVER OR COUGH", "patients no fever cough"),
        ("Crohn’s doesn't recur", "crohn not recur"),
        ("ER+/HER2+, Na+", "er positive her2 positive na"),
        ("mean 7.4, rose 12% in 3, chest x-ray", "mean 7 4 rose 12 3 chest x ray"),
        ("name: ____ snake_case", "name snake case"),
    ],
)
def test_clinical_tokens(text, tokens):
    assert CLINICAL.tokenise(text) == tokens.split()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("trisomy 18", "trisomy 21"),
        ("hepatitis a virus", "hepatitis virus"),
        ("above knee amputation", "below knee amputation"),
        ("before meals", "after meals"),
        ("on oxygen", "off oxygen"),
        ("with contrast", "without contrast"),
        ("protein S", "protein"),
        ("grade I", "grade"),
        ("HER2+", "HER2-"),
        ("5 mg", "50 mg"),
    ],
)
def test_clinical_distinctions_are_kept(one, other):
    assert sorted(CLINICAL.tokenise(one)) != sorted(CLINICAL.tokenise(other))


def test_the_papers_rules_and_their_key_are_as_released():
    assert PAPER.tokenise("The p53 gene (12 cases) in T-cell ALL") == ["p53", "gene", "cases", "cell"]
    assert PAPER.key == "a85a2ac37642a8ee2f44f7defeaa51c6"


def test_a_users_stop_words_apply_to_the_clinical_rules():
    rules = TokenSettings(clinical=True, stop_words={"add": ["patient", "c++"], "remove": ["with"]}).rules()
    assert rules.tokenise("patient 2 with type 1") == ["with", "type", "type_1"]


@pytest.mark.parametrize("rules", [PAPER, CLINICAL])
def test_stored_rules_are_the_same_rules(rules):
    assert TokenRules.from_stored(json.loads(json.dumps(rules.stored()))) == rules


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.characters() | st.characters(max_codepoint=127) | st.sampled_from("AL_ 12")))
def test_the_shortcut_splits_as_the_separator_does(text):
    pieces = regex.split(CLINICAL.separator, CLINICAL.rewrite(text).lower())
    assert CLINICAL.tokenise(text) == [CLINICAL.renames.get(p, p) for p in pieces if p and p not in CLINICAL.stop_words]
