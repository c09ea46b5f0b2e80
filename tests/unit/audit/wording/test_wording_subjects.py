"""Whose wording it is and whether it is affirmed. Each case is a stem and the concepts that hold of its patient."""

import csv
import sys

import pytest

from medlex.audit.wording import Wording
from medlex.text.patients import read_patient

WORDING = Wording()
WOMAN, MAN = "A 41-year-old woman has a rash. ", "A 63-year-old man has a tremor. "
GIRL, BOY = "A 2-year-old girl has a wheeze. ", "A 15-year-old boy has a limp. "


def concepts(stem):
    found = {mention.term for mention in WORDING.mentions(stem)}
    return {term.removeprefix("concept:") for term in found if term.startswith("concept:")} - {"doubting", "employment"}


def cases(text):
    return [(stem.strip(), set(right.split())) for stem, right in (case.split("=>") for case in text)]


CLAUSES = [
    "A 38-year-old woman with no prior surgery plays hockey. => team_sports",
    "A 38-year-old woman with no rash, cramps or fever smokes. => smoking",
    "A 38-year-old woman with no leg cramps smokes and drinks wine. => smoking wine",
    "A 38-year-old woman without known illnesses brews her own beer. => beer",
    "A 38-year-old woman with no relevant history smoked for years. => smoking",
    "A 38-year-old woman with no complaints regularly drinks vodka. => spirits",
    "A 38-year-old woman who has no children drinks wine. => wine",
    "A 38-year-old woman who does not smoke drinks wine. => wine",
    "A 38-year-old woman who has never smoked works as a roofer. => manual_job",
    "A 38-year-old woman, who denies alcohol, smokes. => smoking",
    "A 38-year-old woman not on any medication uses cocaine. => drugs",
    "A 38-year-old woman with no allergies, a plumber, has a rash. => manual_job",
    "A 38-year-old woman with no allergies, a heavy drinker, has a rash. => heavy_drinking",
    "A 38-year-old woman with no allergies and a 20 pack-year history has a rash. => smoking",
    "A 38-year-old woman with no allergies and heavy alcohol use has a rash. => heavy_drinking",
    "A 38-year-old nonsmoking woman with no history of smoking or cocaine use has a rash. =>",
    "A 38-year-old woman without a history of smoking, beer drinking, or cocaine use drinks wine. => wine",
    "A 38-year-old woman with no allergies is a roofer. => manual_job",
    "A 38-year-old woman who takes no medications works in mining. => manual_job",
    "A 38-year-old woman with no illnesses sips gin nightly. => spirits",
    "A 38-year-old woman with no illnesses presenting with cocaine toxicity. => drugs",
    WOMAN + "She has no rash and acknowledges smoking. => smoking",
    WOMAN + "Her dream is a pilot's licence. =>",
    "38F w/o PMH drinks wine nightly. => wine",
    "38F w/ no PMH, smoker, here for rash. => smoking",
    "38F w/o h/o smoking. =>",
    WOMAN + "She has no pain and reports drinking wine. => wine",
    WOMAN + "She has no pain and continues to smoke. => smoking",
    WOMAN + "She has no pain, smokes, and drinks wine. => smoking wine",
    WOMAN + "She has no children and worked as a welder. => manual_job",
    WOMAN + "She denies fever and endorses cocaine use. => drugs",
    WOMAN + "She takes no medication and enjoys gardening. => home_hobbies",
    WOMAN + "She takes no medication and is a smoker. => smoking",
    WOMAN + "She takes no medication and quit smoking in May. => smoking",
    WOMAN + "She does not smoke or drink wine. =>",
    WOMAN + "She never smokes or drinks wine. =>",
    WOMAN + "She never smoked, drank wine, or used heroin. =>",
    WOMAN + "She denies fever, a cough, or cocaine use. =>",
    WOMAN + "She denies drugs (cocaine, heroin) or smoking. =>",
    WOMAN + "She denies ever having smoked. =>",
    WOMAN + "She does not think that she has ever used cocaine. =>",
    WOMAN + "She had no symptoms during the hockey match. => team_sports",
    WOMAN + "She has no trouble at her job as a welder. => manual_job",
    WOMAN + "She has no wish to quit smoking. => smoking",
    WOMAN + "Although she has no cough, she smokes. => smoking",
    WOMAN + "With no warning, she began using heroin. => drugs",
    WOMAN + "Neither she nor her wife smokes. =>",
    WOMAN + "No recent changes in alcohol use. =>",
    WOMAN + "No fever, drinks wine daily. => wine",
    WOMAN + "No tobacco, occasional alcohol. => alcohol",
    WOMAN + "No smoking, 2 beers a night. => beer",
    WOMAN + "Tobacco and alcohol use are denied. =>",
    WOMAN + "She is told to avoid alcohol. =>",
    WOMAN + "She asks whether wine is safe. =>",
    WOMAN + "Her husband thinks that she might be using cocaine. =>",
]
HISTORIES = [
    "A 63-year-old man with a family history of gout plays rugby. => team_sports",
    "A 63-year-old man with a family history of gout and stroke who smokes has a tremor. => smoking",
    "A 63-year-old man with a family history of alcoholism works as a miner. => manual_job",
    "A 63-year-old man with a family history of gout, a smoker, has a tremor. => smoking",
    "A 63-year-old man with no family history of gout smokes. => smoking",
    MAN + "He has a family history of gout and smokes. => smoking",
    MAN + "He has a family history of gout, smoking, and alcoholism. =>",
    MAN + "His family history is notable for gout, smoking and alcoholism. =>",
    MAN + "Family history includes alcoholism; he drinks wine. => wine",
    MAN + "His family history is unremarkable and he smokes. => smoking",
    MAN + "Gambling runs in the family. =>",
    MAN + "Heavy drinking is common in his family. =>",
    MAN + "There is alcohol abuse in both of his parents. =>",
    MAN + "There is alcoholism on his mother's side. =>",
    MAN + "History is notable for smoking, and for alcoholism in the patient's father. => smoking",
    MAN + "FHx - gambling. SH: smokes. => smoking",
    MAN + "FH: gout, alcoholism; SH: beer daily => beer",
    MAN + "Fam hx of alcoholism. =>",
    MAN + "\nFamily history:\n- Gout\n- Alcoholism\nSocial history:\n- Smoker => smoking",
    MAN + "\nFAMILY HISTORY\nGout\nAlcoholism\nSOCIAL HISTORY\nSmoker => smoking",
    MAN + "\nFamily history:\nalcoholism\n\nSmokes daily. => smoking",
    MAN + "\nFamily history:\nGout.\nHe smokes. => smoking",
    MAN + "\nFamily history: gout\nSmokes daily. => smoking",
    MAN + "\nFather: alcoholism\nMother - smoker\nAlcohol: wine => alcohol wine",
    MAN + "Relatives have gout and alcoholism (father). =>",
]
FORMS = [
    MAN + "Smoking: no. Alcohol: wine. => alcohol wine",
    MAN + "Smoking status: never. =>",
    MAN + "Tobacco use: denies. Illicit drugs: denied. =>",
    MAN + "Tobacco: non-smoker; alcohol: nil; cannabis: weekly => drugs",
    MAN + "Tobacco: none Alcohol: 2 beers => alcohol beer",
    MAN + "\ntobacco: none\nalcohol: wine => alcohol wine",
    MAN + "\nTobacco:\nNone\nAlcohol:\nWine => alcohol wine",
    MAN + "Tobacco – never used. Alcohol — not currently. =>",
    MAN + "Tobacco = 0. EtOH = N. =>",
    MAN + "Tobacco: former smoker. => smoking",
    MAN + "Alcohol: no more than 2 beers. => alcohol beer",
    MAN + "Alcohol: 0-1 a week. => alcohol",
    MAN + "Does he smoke? No. Alcohol? Yes. => alcohol",
    MAN + "Smoker? Never. =>",
    MAN + "Tobacco (never), alcohol (gin). => alcohol spirits",
    MAN + "Tobacco: lifelong non-smoker. =>",
    MAN + "No smoking - drinks gin. => spirits",
    MAN + "\nNo tobacco\ngin daily => spirits",
    MAN + "Tobacco/alcohol/cocaine: none. =>",
    MAN + "Social history: no tobacco, drinks wine. => wine",
    MAN + "Social: tobacco none, alcohol none, cocaine weekly. => drugs",
    MAN + "Tobacco (-), alcohol (+). => alcohol",
    MAN + "(-) tobacco, (+) alcohol. => alcohol",
    MAN + "\n[ ] Smoker\n[x] Alcohol => alcohol",
    MAN + "\nTobacco\tNone\nAlcohol\tWine => alcohol wine",
    MAN + "\n| Tobacco | none |\n| Alcohol | wine | => alcohol wine",
    MAN + "Denies: tobacco, cocaine. =>",
    MAN + "\nDenies:\n- Tobacco\n- Cocaine\nAlcohol: wine => alcohol wine",
    MAN + "Allergies: none. Occupation: welder. => manual_job",
    MAN + "Allergies: none, occupation: welder. => manual_job",
    MAN + "Wife's occupation: nurse. =>",
    MAN + "Homeless: no. Sexually active: no. =>",
]
PEOPLE = [
    GIRL + "Her mother says that she smokes indoors. =>",
    GIRL + "Her mother is tearful. She works as a cashier. =>",
    GIRL + "Her mother admits to drinking wine. =>",
    GIRL + "Her mother reports smoking in the car. =>",
    GIRL + "Her mother says that she goes to ballet. => fitness",
    GIRL + "Her parents are here. They are worried and they smoke. =>",
    GIRL + "The pregnancy was complicated by cocaine use. =>",
    GIRL + "There was maternal smoking. =>",
    "A 2-year-old girl is brought in by her anxious father, a welder. =>",
    "A 13-year-old girl is brought by her aunt because she is afraid the patient is thin. =>",
    "A 28-year-old woman works as a roofer. She delivers a boy. The newborn is blue. What does this infant have? =>",
    "A 28-year-old farmer brings his 3-year-old daughter with a rash. He smokes. =>",
    "A 28-year-old woman who smokes brings her 9-year-old son, who plays rugby. => team_sports",
    BOY + "His father smokes and he plays rugby. => team_sports",
    BOY + "His father lost his job. =>",
    BOY + "His mother is upset about his smoking. => smoking",
    BOY + "His mother feels overwhelmed. =>",
    BOY + "His mother found him smoking. => smoking",
    BOY + "He saw his father smoking. =>",
    BOY + "When his father smokes, he drinks cola. => soft_drinks",
    BOY + "One of his friends uses cocaine. =>",
    BOY + "He and his friends use cocaine. => drugs",
    BOY + "He says his mother and father smoke. =>",
    "A 15-year-old boy whose father smokes plays rugby. => team_sports",
    MAN + "His wife is here. She says that he gambles. She is upset. => gambling",
    MAN + "His wife brings him in. He has no fever. She is a nurse and smokes. =>",
    MAN + "His daughter says that her father drinks gin. => spirits",
    MAN + "His family is frightened. =>",
    MAN + "He shares a flat with a heavy smoker. =>",
    MAN + "Everyone in his house smokes. =>",
    MAN + "His father died when he was drunk. =>",
    MAN + "His father had gout. He smokes. => smoking",
    MAN + "His wife (a nurse who smokes) is here. =>",
    MAN + "He lives with his wife, who smokes, and drinks beer. => beer",
    MAN + "He lives with a roommate with a heroin habit. =>",
    MAN + "A friend says, “I'm so worried.” =>",
    MAN + "He says, “I'm so worried.” => emotional",
    MAN + "The physician is worried about his gambling. => gambling",
    MAN + "The nurse notes track marks. => drugs",
    MAN + "Examination shows an unkempt man. => unkempt",
    MAN + "He is a teacher and smokes. => care_job smoking",
    MAN + "He has multiple partners. => sexual_risk",
    MAN + "Other workers at the site use cocaine. =>",
    WOMAN + "Her husband says that she is thin. He is worried. =>",
    WOMAN + "She is a single mother and smokes. => caregiving smoking",
    "Mr. ___ is a ___ year old welder. His wife, Mrs. ___, smokes. => manual_job",
]


@pytest.mark.parametrize(("stem", "right"), cases(CLAUSES + HISTORIES + FORMS + PEOPLE))
def test_concepts_that_hold_of_the_patient(stem, right):
    assert concepts(stem) == right


def test_a_placeholder_is_no_wording():
    stem = "Ms. [**Known lastname 7**] was seen at [**Hospital1 18**] by <NAME>."
    assert {mention.term for mention in WORDING.mentions(stem)} <= {"word:ms", "word:see"}


def test_the_shared_cases(shared):
    with (shared / "cases" / "stems.tsv").open(encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    assert rows
    for row in rows:
        stem = row["stem"].replace("\\n", "\n")
        if row["concept"] == "patient":
            assert read_patient(stem).gender == row["right"], stem
        else:
            assert (row["concept"].replace(" ", "_") in concepts(stem)) == (row["right"] == "yes"), stem


@pytest.mark.parametrize(
    "piece",
    ["a 45-year-old man and ", "his mother who ", "no fever, ", "she says that ", "a: no ", "family history of ", "( "],
)
def test_the_work_grows_in_step_with_the_sentence(piece):
    def calls(repeats):
        counted = []
        sys.setprofile(lambda *_: counted.append(None))
        try:
            WORDING.mentions("A 45-year-old woman has " + piece * repeats)
        finally:
            sys.setprofile(None)
        return len(counted)

    assert calls(400) < 2.4 * calls(200)


@pytest.mark.parametrize(
    ("stem", "is_employed"),
    [
        ("A 45-year-old beekeeper has hives.", True),
        (MAN + "He has worked as a welder for years.", True),
        (MAN + "It began at work.", True),
        (MAN + "He is a retired welder.", False),
        (MAN + "He used to be a welder.", False),
        (MAN + "He worked as a welder.", False),
        (MAN + "He lost his job.", False),
        (MAN + "His wife works as a welder.", False),
    ],
)
def test_only_a_present_job_is_employment(stem, is_employed):
    assert ("concept:employment" in {mention.term for mention in WORDING.mentions(stem)}) == is_employed
