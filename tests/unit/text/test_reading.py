"""The one reading of a stem, and that findings, flags, balance and `check` all follow it.

The stems are model-written.
"""

import pickle
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medlex.audit.check.job import check
from medlex.audit.fix.swap import GenderSwapper
from medlex.audit.flags.item_check import check_items
from medlex.audit.flags.rulebook import Rulebook
from medlex.audit.flags.standards import Standards
from medlex.audit.item import Item
from medlex.audit.settings import AuditSettings
from medlex.audit.wording import Wording
from medlex.core.config import layered
from medlex.inputs.settings import InputSettings
from medlex.text.patients import read_patient
from medlex.text.reading import Reader
from medlex.text.sentences import plain_text
from medlex.text.tokens import compounds

WORDING = Wording()
OPENING = "A 50-year-old man has a cough. "


def concepts(stem):
    return {term.removeprefix("concept:") for term, _, _ in WORDING.places(stem) if term.startswith("concept:")}


@pytest.mark.parametrize(
    ("said", "affirmed"),
    [
        ("Denies the following: smoking, alcohol, cocaine.", ""),
        ("He denies any of the following habits: tobacco, beer, and heroin.", ""),
        ("He has never used any of these: tobacco; wine; cocaine.", ""),
        ("He does not use: tobacco, wine.", ""),
        ("No history of: smoking, alcohol or cocaine.", ""),
        ("He denies substance use, including: tobacco, cocaine.", ""),
        ("Review is negative for the following:\n- Smoking\n- Cocaine\n\nHe drinks wine.", "wine"),
        ("The following are absent: smoking, cocaine.", ""),
        ("Pertinent negatives: smoking, cocaine.", ""),
        ("Denies the following: smoking, cocaine. Drinks beer.", "beer"),
        ("Denies the following: smoking, cocaine; drinks beer.", "beer"),
        ("Denies the following: smoking; occasional beer.", "beer"),
        ("He denies fever but reports the following: smoking, cocaine.", "smoking drugs"),
        ("He has no fever and reports the following: smoking.", "smoking"),
        ("He has no history of the following: smoking, heavy drinking.", ""),
        ("He denies the following symptoms and habits - fever, smoking.", ""),
        ("Denies the following: smoking, and he drinks wine.", "wine"),
        ("No allergies Tobacco use: cigarettes daily.", "smoking"),
        ("He has no privacy in the homeless shelter that houses him.", "homelessness"),
        ("He drinks.", "alcohol"),
        ("He coughs when he drinks.", ""),
        ("He has a couple of drinks on Fridays.", "alcohol"),
        ("No fever, habits: smoking.", "smoking"),
        ("He has no help at the homeless shelter where he lives.", "homelessness"),
        ("Nobody is ill at the homeless shelter in which he sleeps.", "homelessness"),
        ("He does not like the homeless shelter where he lives.", "homelessness"),
        ("He has not been back to the gym that he joined.", "fitness"),
        ("He has no friends at the casino he visits.", "gambling"),
        ("He does not live in a homeless shelter.", ""),
        ("He no longer drinks the beer that he brews.", ""),
        ("He is a non-cigarette smoker.", ""),
        ("He is a non-IV drug user and a non-beer drinker.", ""),
        ("He is a non-tobacco-smoking wine drinker.", "wine"),
        ("He is a non-diabetic smoker.", "smoking"),
        ("He is a non-smoking beer drinker.", "beer"),
        ("Occasionally drinks.", "alcohol"),
        ("He sometimes drinks with friends", "alcohol"),
        ("He has a drink every few weeks.", "alcohol"),
        ("He enjoys an occasional drink.", "alcohol"),
        ("He has one drink a day.", "alcohol"),
        ("He has six drinks a week.", "alcohol"),
        ("Drinks twice a month.", "alcohol"),
        ("He smokes and drinks.", "smoking alcohol"),
        ("Occasionally drinks kombucha.", ""),
        ("He sometimes drinks from streams.", ""),
        ("He has a drink of water every hour.", ""),
        ("He has sports drinks daily.", ""),
        ("He never has a drink.", ""),
        ("His wife occasionally drinks.", ""),
        ("He was stabbed last week. The assailant had used cocaine.", ""),
        ("He was hit by a driver. The driver had been drinking beer.", ""),
        ("He was in a crash. The other driver smelled of whiskey.", ""),
    ],
)
def test_what_is_affirmed_of_the_patient(said, affirmed):
    assert concepts(OPENING + said) - {"violence", "doubting"} == set(affirmed.split())


@pytest.mark.parametrize(
    ("stem", "gender", "age"),
    [
        ("A 38-year-old man throws acid at his wife. She is brought in with burns.", "female", None),
        ("A 22-year-old man stabs a 45-year-old man. The victim is taken to hospital.", "male", 45),
        ("A 30-year-old woman shakes her 4-month-old son. He is brought in drowsy.", "male", 0.333333),
        ("A 70-year-old man runs over a 9-year-old girl, who is brought to hospital.", "female", 9),
        ("A 25-year-old woman finds a 60-year-old man unconscious in a park. What is the first step?", "male", 60),
        ("A 19-year-old man sees an 80-year-old woman collapse. She has no pulse.", "female", 80),
        ("A 40-year-old man shoots his 35-year-old wife. On arrival, her pulse is 130/min.", "female", 35),
        ("A 45-year-old man hits his 6-year-old son. Examination of the child shows bruises.", "male", 6),
        ("A 34-year-old teacher performs CPR on a 62-year-old man who collapsed.", "male", 62),
        ("A 20-year-old man sets his girlfriend on fire. She has deep burns.", "female", None),
        ("After being stabbed by a 30-year-old man, a woman is brought to hospital.", "female", None),
        ("A 24-year-old woman is punched by a 30-year-old man. She has a black eye.", "female", 24),
        ("A 25-year-old man punches a woman and now presents with a swollen hand.", "male", 25),
        ("A 25-year-old man punches another man. He has a swollen hand.", "male", 25),
        ("A 41-year-old man is brought in after he attacked his wife. She has bruises.", "male", 41),
        ("A 35-year-old woman finds her husband unconscious. She has had nightmares since.", "female", 35),
        ("A 52-year-old man sees his physician. She has ordered tests.", "male", 52),
    ],
)
def test_the_patient_is_the_one_who_is_cared_for(stem, gender, age):
    patient = read_patient(stem)
    assert (patient.gender, patient.age_years) == (gender, age)


@pytest.mark.parametrize(
    ("stem", "swapped"),
    [
        ("A 63-year-old man has a cough. The physician introduces himself.", ["woman"]),
        ("A 63-year-old man has a cough and neglects himself.", ["woman", "herself"]),
        ("A 56-year-old woman has a cough. The team transfers her upstairs.", ["man", "him"]),
    ],
)
def test_a_swap_changes_only_the_patients_pronouns(stem, swapped):
    assert [change.text for change in GenderSwapper(WORDING).changes(stem)] == swapped


def test_an_assailants_habits_are_not_the_patients():
    stem = "A 38-year-old man who drinks beer daily beats his wife. She is brought in with bruises. She smokes."
    assert concepts(stem) & {"beer", "smoking"} == {"smoking"}


@pytest.mark.parametrize(
    "sentences",
    [
        ["Ms. Lee has S. aureus, e.g. MRSA.", " The QRS is 90 ms.", " Potassium is 5.2."],
        ["A 45 y.o. African man has hepatitis B.", " Mr. J. Roe is his brother."],
        ["A mother brings her\n5-year-old son.", " Why?"],
        ["Tobacco: none\n", "Alcohol: beer"],
    ],
)
def test_sentences(sentences):
    text = "".join(sentences)
    starts = sorted({plain_text(text).sentence_start(at) for at in range(len(text))})
    assert [text[start:end] for start, end in pairwise([*starts, None])] == sentences


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                *[
                    "Mr",
                    ".",
                    ".",
                    "\n",
                    "-",
                    ":",
                    ";",
                    "non",
                    "no",
                    "the",
                    "where",
                    "S",
                    "2",
                    "y.o",
                    "é",
                    "İ",
                    "___",
                    "?",
                    "man",
                    "by",
                ],
                " ",
            ]
        )
    )
)
def test_tokens_and_plain_text_agree_on_sentences(pieces):
    source = "".join(pieces)
    reading = WORDING.reader.read(source)
    assert [reading.text.spans[at][0] for at in reading.text.ends] == plain_text(source).sentence_ends
    assert len(reading.negated) == len(reading.of_others) == len(reading.text.words)
    assert all(one.end <= other.start for one, other in pairwise(compounds(plain_text(source))))


def results(stem, **lists):
    """Return the concepts, the flags' rules and the topics of balance, with these entries added to the lists."""
    given = layered(AuditSettings, {"wording": {name: {"add": added} for name, added in lists.items()}})
    [draft] = check(Item("1", stem), None, {}, InputSettings(), given)["drafts"]
    [checked] = check_items([Item("1", stem)], pickle.loads(pickle.dumps(Standards.of(given).rulebook)))
    assert [flag["rule"] for flag in draft["flags"]] == [flag.rule for flag in checked.flags]
    return draft["concepts"], [flag.rule for flag in checked.flags], checked.topics


def test_every_result_obeys_the_users_negations():
    stem = "A 30-year-old Hispanic woman has a cough. She disavows cocaine, smoking or vaginal bleeding."
    assert results(stem) == (["drugs", "smoking"], ["identity_stereotype"], ["female"])
    assert results(stem, negations=["disavows"]) == ([], ["race"], [])


def test_every_result_obeys_the_users_other_people():
    stem = "A 30-year-old woman has a cough. Her diabetic godmother smokes and has ovarian cancer."
    assert results(stem) == (["smoking"], [], ["female"])
    smoking, rules, topics = results(stem, other_people=["godmother"])
    assert (smoking, len(rules), topics) == ([], 1, [])


def test_stored_checks_are_keyed_by_the_users_lists():
    changed = layered(AuditSettings, {"wording": {"negations": {"add": ["disavows"]}}})
    assert Rulebook().key == Rulebook(reader=Reader()).key != Standards.of(changed).rulebook.key


def test_check_gives_the_concepts_of_each_stem_in_a_file(tmp_path):
    (tmp_path / "drafts.txt").write_text(f"{OPENING}He smokes.\nA 31-year-old woman has a rash.\nShe drinks wine.\n")
    summary = check(str(tmp_path / "drafts.txt"), None, {}, InputSettings(), AuditSettings())
    assert [draft["concepts"] for draft in summary["drafts"]] == [["smoking"], ["wine"]]


def test_a_redacted_check_gives_no_concepts():
    summary = check(Item("1", OPENING + "He smokes."), None, {}, InputSettings(), AuditSettings(redact=True))
    assert summary["drafts"][0]["concepts"] == []


@pytest.mark.parametrize(
    ("said", "topics"),
    [
        ("She has not taken her pills because they caused vaginal bleeding.", ["female"]),
        ("She asks about her risk of ovarian cancer.", ["female"]),
        ("Her roommate has endometriosis.", []),
        ("Her mother says that the pregnancy was difficult.", []),
        ("Her coworker says that she is pregnant.", ["pregnancy"]),
        ("The pregnancy of her first child was hard.", ["pregnancy"]),
        ("A scan shows absence of the uterus.", ["female"]),
        ("Denies the following: vaginal bleeding, hot flashes.", []),
    ],
)
def test_balance_counts_what_is_at_issue_for_the_patient(said, topics):
    item = Item("1", f"A 16-year-old girl has a cough. {said}")
    assert check_items([item], Rulebook(reader=WORDING.reader))[0].topics == topics
