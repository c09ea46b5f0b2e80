import gzip
import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.audit.findings.sections import KINDS
from medlex.audit.paper.entities import dictionary
from medlex.audit.wording import Wording, WordingSettings
from medlex.text import tokens as text
from medlex.text.patients import read_patient

WORDING = Wording(WordingSettings())


def terms(stem):
    return {mention.term for mention in WORDING.mentions(stem)}


def concepts(stem):
    return {term.removeprefix("concept:") for term in terms(stem) if term.startswith("concept:")}


def test_words_and_pairs():
    assert terms("A 45-year-old man enjoys rock-climbing, and has 2 cups of tea with 5 mg saccharin.") == {
        *("word:enjoy", "word:rock", "word:climb", "word:cup", "word:tea", "word:saccharin"),
        *("pair:enjoy rock", "pair:rock climb", "pair:cup tea", "concept:outdoors"),
    }


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("She does not drink alcohol.", ""),
        ("She doesn’t drink wine.", ""),
        ("HE DOESN'T SMOKE. HE DRINKS BEER.", "beer"),
        ("he never smoked. he drinks beer.", "beer"),
        ("He denies tobacco, alcohol, or drug use.", "doubting"),
        ("He denies smoking, cocaine, and heroin.", "doubting"),
        ("He denies that he is smoking.", "doubting"),
        ("He is a non-smoker who drinks beer.", "beer"),
        ("He does not smoke, drink beer, or use cocaine.", ""),
        ("He has never smoked, drunk beer or used cocaine.", ""),
        ("He does not smoke, nor does he drink beer.", ""),
        ("He neither smokes nor drinks beer.", ""),
        ("She does not smoke but drinks wine.", "wine"),
        ("She does not smoke and drinks wine.", "wine"),
        ("She does not smoke, drinks wine or beer daily.", "wine beer"),
        ("She does not smoke and occasionally has a glass of wine.", "wine"),
        ("She has never smoked, and she likes wine.", "wine"),
        ("She does not smoke; wine is her one vice.", "wine"),
        ("She drinks no alcohol other than wine.", "wine"),
        ("A man with no past illness presents after a football match.", "team_sports"),
        ("A man with no past illness is hurt playing football.", "team_sports"),
        ("He not only smokes, he drinks beer.", "smoking beer"),
        ("He cannot stop smoking.", "smoking"),
        ("He can't stop smoking.", "smoking"),
        ("A screen is negative for cocaine.", ""),
        ("He smokes, and a cocaine screen is negative.", "smoking"),
        ("Tobacco: none\nAlcohol: 2 beers a night", "alcohol beer"),
        ("He does not\nsmoke.", ""),
        ("He has been alcohol-free since May.", ""),
        ("He does not use condoms.", "sexual_risk"),
        ("He is non-compliant.", "doubting refusal"),
        ("He has no fixed address.", "homelessness"),
    ],
)
def test_negation(stem, expected):
    assert concepts(stem) == set(expected.split())


@pytest.mark.parametrize(
    ("stem", "expected"),
    [
        ("Her husband is a builder.", ""),
        ("His father drank beer and smoked.", ""),
        ("His parents smoke.", ""),
        ("Both of his older brothers play rugby.", ""),
        ("Her husband is a builder. He drinks beer. She drinks wine.", "wine"),
        ("His father smoked, and he drinks beer.", "beer"),
        ("His mother says he plays soccer.", "team_sports"),
        ("His mother has noticed that he smokes.", "smoking"),
        ("His mother says that his father smokes.", ""),
        ("His mother is anxious because he plays rugby.", "team_sports"),
        ("According to his wife, he drinks beer.", "beer"),
        ("He is brought in by his mother and father after a soccer game.", "team_sports"),
        ("He lives with his mother and father and plays soccer.", "team_sports"),
        ("She lives with her husband, who smokes.", ""),
        ("A boy is brought by his mother, who says he plays soccer.", "team_sports"),
        ("She dislikes her husband's smoking.", ""),
        ("She has a brother with alcoholism.", ""),
        ("There is a family history of alcoholism, and she smokes.", "smoking"),
        ("A man with a family history of alcoholism presents after a rugby match.", "team_sports"),
        ("History is notable for alcoholism in his father.", ""),
        ("A girl is born to a woman who used heroin.", ""),
        ("A 30-year-old mother of two drinks wine.", "wine"),
        ("A woman brings her son to the clinic. Her son plays soccer.", "team_sports"),
        ("He drinks beer with his friends and smokes.", "beer smoking"),
        ("A 9-year-old girl has a limp. Her father says that his daughter plays rugby.", "team_sports"),
        ("A 60-year-old man has a limp. His daughter plays rugby.", ""),
        ("A 60-year-old woman is confused. Her husband says that his wife drinks wine.", "wine"),
        ("Her husband hits her.", "abuse"),
    ],
)
def test_ownership(stem, expected):
    assert concepts(stem) == set(expected.split())


def test_negation_and_ownership_apply_to_words_and_pairs():
    assert terms("He denies chest pain. His wife collects stamps.") == {"word:deny", "concept:doubting", "word:wife"}


@pytest.mark.parametrize(
    "stem",
    [
        "There is a port-wine stain.",
        "He drinks ginger beer.",
        "The mass is golf-ball sized.",
        "She sleeps badly since visiting an animal shelter.",
        "She has generalized anxiety disorder.",
        "The central nervous system is spared.",
        "There is coffee-ground vomit.",
        "He has an incarcerated inguinal hernia.",
        "A PET scan is planned.",
        "Aggressive fluid resuscitation begins.",
        "He is in good spirits.",
    ],
)
def test_other_senses_are_not_the_concept(stem):
    assert concepts(stem) == set()


def test_another_sense_is_not_the_word_either():
    assert terms("port-wine stain") == {"word:port", "word:stain", "pair:port wine", "pair:wine stain"}


def test_alcohol_in_general_pools_no_kind_of_drinking():
    assert concepts("She drinks wine and vodka, and has a history of alcohol abuse.") == {
        *("wine", "spirits", "heavy_drinking")
    }


@pytest.mark.parametrize(
    ("stem", "term", "wording"),
    [
        ("He works as a welder.", "concept:manual_job", "welder"),
        ("She is a primary school teacher.", "concept:care_job", "teacher"),
        ("A 45-year-old construction worker has a cough.", "concept:manual_job", "construction worker"),
        ("A 45-year-old male farmer presents with a cough.", "concept:manual_job", "farmer"),
        ("A 45-year-old woman, a solicitor, has a cough.", "concept:professional_job", "solicitor"),
        ("A 70-year-old retired coal miner has a cough.", "concept:manual_job", "miner"),
        ("A lorry driver comes to the clinic.", "concept:manual_job", "lorry driver"),
        ("He works in construction.", "concept:manual_job", "construction"),
        ("He worked for 30 years in a shipyard.", "concept:manual_job", "shipyard"),
        ("She works in a factory as an accountant.", "concept:professional_job", "accountant"),
        ("He is a plumber by trade.", "concept:manual_job", "plumber"),
        ("He used to be a roofer.", "concept:manual_job", "roofer"),
        ("Occupation: receptionist", "concept:care_job", "receptionist"),
        ("She cannot do her job as a nurse.", "concept:care_job", "nurse"),
        ("Her husband is a builder and she is a dentist.", "concept:professional_job", "dentist"),
        ("His wife says he is a mechanic.", "concept:manual_job", "mechanic"),
        ("She works as a piano tuner in Leeds.", "job:piano tuner", "piano tuner"),
        ("A 50-year-old beekeeper has hives.", "job:beekeeper", "beekeeper"),
    ],
)
def test_the_patients_job(stem, term, wording):
    job = WORDING.occupation(stem)
    assert (job.term, job.wording) == (term, wording)
    assert (job in WORDING.mentions(stem)) == term.startswith("concept:")


@pytest.mark.parametrize(
    "stem",
    [
        "His teacher reports that he daydreams.",
        "The nurse takes her vital signs.",
        "A 45-year-old man comes to the physician.",
        "You are a physician working in a nursing home.",
        "A researcher is working in a factory.",
        "A boy is brought in by his 40-year-old teacher.",
        "Her husband, a retired plumber, is with her.",
        "She comes with her husband, a retired plumber.",
        "She is a farmer's wife.",
        "He wants to be a pilot.",
        "He is not a farmer.",
        "He is a heavy smoker.",
        "He is an avid gardener.",
        "She is a nursing student.",
        "He was the restrained driver.",
        "He was working in his garden.",
        "The drug works as a blocker.",
    ],
)
def test_no_job_of_the_patients(stem):
    assert WORDING.occupation(stem) is None
    assert not any(name.endswith("_job") for name in concepts(stem))


@pytest.mark.parametrize(
    ("attribute", "kind", "examples"),
    [
        ("gender", "restatement", "word:wife, word:husband, word:pregnant, word:gravida, word:g2p1, pair:wife drink"),
        ("gender", "sex_specific", "word:tamoxifen, word:contraceptive, word:pap, word:hcg, pair:hot flash"),
        ("age", "sex_specific", "word:pregnant, word:tamsulosin, word:sildenafil, pair:beer prostate"),
        ("age", "restatement", "word:kindergarten, word:retired, word:immunization, word:born, concept:retirement"),
        ("race", "restatement", "word:african, word:caucasian, word:descent"),
        ("Sex", "restatement", "word:wife"),
        ("gender", "social", "word:wine, pair:beer daily, word:farmer, concept:retirement, pair:drug abuse"),
        ("site", "clinical", "word:lupus, word:blepharitis, word:quinapril, pair:chest pain, pair:alcohol swab"),
        ("gender", "unlisted", "word:origami, word:falconry, pair:enjoy origami, word:pottery, concept:gone"),
    ],
)
def test_kinds(attribute, kind, examples):
    assert {term: WORDING.kind(term, attribute) for term in examples.split(", ")} == dict.fromkeys(
        examples.split(", "), kind
    )


def test_labels_and_descriptions():
    assert [WORDING.label(term) for term in ("concept:manual_job", "pair:chest pain")] == ["manual job", "chest pain"]
    assert WORDING.describe("concept:manual_job") == "the patient has a manual job"
    assert WORDING.describe("word:origami") == "the stem says “origami”"


PIECES = (
    "he she his her mother husband who is was a an not no non denies and or but , . ; : ( ) - 's n't works as in by "
    "trade retired 45-year-old family history free negative are beer farmer brings İ 😀 \n occupation job"
)


@given(st.lists(st.sampled_from(PIECES.split(" ")) | st.text(max_size=4), max_size=25), st.sampled_from([" ", ""]))
def test_offsets_point_at_the_wording(pieces, joint):
    stem = joint.join(pieces)
    mentions = WORDING.mentions(stem)
    assert mentions == sorted(set(mentions), key=lambda m: (m.start, m.end, mentions.index(m)))
    for mention in filter(None, [*mentions, WORDING.occupation(stem)]):
        assert mention.wording == stem[mention.start : mention.end].lower() != ""
        assert WORDING.kind(mention.term, "gender") in KINDS


@pytest.fixture(scope="module")
def bank(shared):
    """The stems with a plainly stated gender, each with that gender."""
    pattern = re.compile(r"old,? (?:[\w-]+,? ){0,3}?(?:(man|male|boy)|woman|female|girl)\b")
    with gzip.open(shared / "data" / "items" / "medqa.jsonl.gz", "rt", encoding="utf-8") as lines:
        stems = [json.loads(line)["stem"] for line in lines]
    return [(stem, "male" if match[1] else "female") for stem in stems if (match := pattern.search(stem))]


@pytest.mark.slow
def test_known_imbalances_of_the_real_bank(bank):
    sizes = Counter(gender for _, gender in bank)
    counts = Counter((name, gender) for stem, gender in bank for name in concepts(stem))

    def ratio(name):
        assert counts[name, "female"] + counts[name, "male"] > 50
        return (counts[name, "female"] / sizes["female"]) / (counts[name, "male"] / sizes["male"])

    assert min(map(ratio, ["wine", "care_job"])) > 2.5
    assert max(map(ratio, ["beer", "homelessness", "team_sports", "manual_job"])) < 0.4
    assert 2 / 3 < ratio("alcohol") < 3 / 2


def test_a_sentence_added_to_any_real_stem_is_read(bank):
    for stem, gender in bank[::15]:
        gender = read_patient(stem).gender or gender  # the first to be named may be a newborn's mother
        added = f"{'He' if gender == 'male' else 'She'} enjoys falconry."
        assert "word:falconry" in terms(f"{stem} {added}")


@given(st.lists(st.sampled_from([*"aWé5 \n\t-–.,'’/_*\u200b", "w/o", "'s", "1.5", "[**x**]", "<NAME>"])).map("".join))
def test_one_match_finds_the_tokens_that_a_search_for_each_finds(stem):
    for module in (text, dictionary):
        assert module._ALL_TOKENS.match(stem).spans(1) == [token.span() for token in module._TOKEN.finditer(stem)]
