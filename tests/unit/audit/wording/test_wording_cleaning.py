import pickle
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.audit.wording import MASKING_LEVELS, Wording, WordingSettings
from medlex.core.config import layered
from medlex.core.errors import InputError

WORDING = Wording(WordingSettings())


def clean(text, masking=None, wording=WORDING):
    return wording.clean(wording.token_rules.tokenise(text), masking)


def configured(**table):
    return Wording(layered(WordingSettings, table))


def terms(wording, stem):
    return {mention.term for mention in wording.mentions(stem)}


def test_table_one_of_the_paper(shared):
    paper = shared / "papers" / "padhee2021-item-bank-language.txt"
    if not paper.is_file():
        pytest.skip("the text of Padhee et al.'s paper is not beside the data")
    lines = [line for line in paper.read_text(encoding="utf-8").splitlines() if line.strip()]
    heading = lines.index("Clean Item Stem")
    ours, theirs = clean(lines[heading - 1]), lines[heading + 1].split()

    theirs[theirs.index("well")] = "best"  # Their lemmatiser reduces superlatives, which also makes "worse" "bad".
    theirs[theirs.index("viridan")] = "viridans"  # A species' name, not a plural.
    theirs.insert(theirs.index("chill"), "fever")  # They drop it, though it is a symptom and none of their rules fits.
    assert ours == theirs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A 45M takes 5mg, then 2.5 mL and 10mcg/kg.", "take"),
        ("A forty-five-year-old lady in her 40s, 2nd visit", "visit"),
        ("Rash at 2 mos, and at 45 yoa", "rash"),
        ("45yoF with B12, p53 and 5HT tests", "b12 p53 5ht test"),
        ("No rash; she doesn't cough, never smoked, cannot walk", "no rash not cough never smoke not walk"),
        ("He can't walk and won’t eat, but can swallow; T cells", "not walk not eat swallow cell"),
        ("", ""),
    ],
)
def test_numbers_and_units_go_and_negations_stay(text, expected):
    assert clean(text) == expected.split()


@pytest.mark.parametrize(
    "word",
    "diabetes herpes pancreas diagnosis worse wound left ascites feces menses scabies pelvis uterus abscess lens "  # noqa: SIM905
    "psoas pseudomonas biceps measles swelling morning sibling red bleed series glans aids".split(),
)
def test_clinical_words_are_left_alone(word):
    assert WORDING.clean([word], "none") == [word]


def test_inflections_meet():
    pairs = (
        "playing:play plays:play smoked:smoke headaches:headache rashes:rash viruses:virus causes:cause doses:dose "
        "arteries:artery teeth:tooth metastases:metastasis admitted:admit denied:deny drank:drink patches:patch "
        "toes:toe mosquitoes:mosquito reflexes:reflex staring:stare scarring:scar scared:scare genes:gene nurses:nurse"
    )
    forms, lemmas = zip(*(pair.split(":") for pair in pairs.split()), strict=True)
    assert WORDING.clean(list(forms), "none") == list(lemmas)


def test_each_level_masks_more():
    text = "A 30-year-old woman, G2P1, with her husband, has ovarian pain, hot flashes and G6PD deficiency"
    assert [" ".join(clean(text, level)) for level in MASKING_LEVELS] == [
        "year old woman g2p1 her husband ovarian pain hot flash g6pd deficiency",
        "g2p1 husband ovarian pain hot flash g6pd deficiency",
        "ovarian pain hot flash g6pd deficiency",
        "pain g6pd deficiency",
    ]
    assert clean(text, wording=configured(masking="kin")) == clean(text, "kin")
    with pytest.raises(InputError, match="anatomy"):
        clean(text, "deep")


@given(st.lists(st.sampled_from(["woman", "wife", "uterus", "hot", "flash", "5mg", "not"]) | st.text(max_size=6)))
def test_levels_are_nested(words):
    counts = [Counter(clean(" ".join(words), level)) for level in MASKING_LEVELS]
    assert counts[0] >= counts[1] >= counts[2] >= counts[3]


def test_stemming_is_an_option():
    assert clean("abdominal examinations", wording=configured(stem=True)) == ["abdomin", "examin"]


def test_every_list_can_be_edited_and_changes_the_key():
    names = list(WordingSettings().load_lists())
    keys = {configured(**{name: {"add": ["zzz"]}}).key for name in names}
    assert len(keys | {WORDING.key, configured(stem=True).key, configured(masking="kin").key}) == len(names) + 3
    assert configured().key == WORDING.key


def test_list_edits_take_effect(tmp_path):
    path = tmp_path / "frequent.csv"
    path.write_bytes("\ufeffHistory;Hospitals\r\n\r\n".encode())
    wording = configured(frequent_words={"replace": path}, lemmas={"add": ["worse bad", "teeth dentition"]})
    assert clean("patient history hospital worse teeth", wording=wording) == ["patient", "bad", "dentition"]


def test_concepts_can_be_extended_replaced_and_removed(tmp_path):
    path = tmp_path / "concepts.toml"
    text = '\ufeff[wine]\r\nphrases = ["Rioja"]\r\n[bell_ringing]\r\nphrases = "rings church|hand bells"\r\n'
    path.write_bytes(text.encode())
    stem = "She drinks rioja and beer, and rings hand bells."
    extended, replaced = configured(concepts={"extend": path}), configured(concepts={"replace": path})
    removed = configured(concepts={"remove": ["beer"]})
    path.unlink()
    extended = pickle.loads(pickle.dumps(extended))

    assert terms(extended, stem) >= {"concept:wine", "concept:beer", "concept:bell_ringing"}
    assert "concept:wine" in terms(extended, "She drinks wine.")
    assert extended.describe("concept:wine") == "the patient drinks wine"
    assert extended.label("concept:bell_ringing") == "bell ringing"
    assert {term for term in terms(replaced, stem) if "concept" in term} == {"concept:wine", "concept:bell_ringing"}
    assert "concept:beer" not in terms(removed, stem)
    assert len({extended.key, replaced.key, removed.key, WORDING.key}) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[golf", "not valid TOML"),
        ('golf = "putting"', "not a concept"),
        ('[golf]\nphrase = "putting"', "Did you mean 'phrases'"),
        ('[golf]\nlabel = "golf"', "no wording"),
        ('[golf]\nphrases = "putting"\nkind = "fun"', "kind"),
        ('[golf]\nphrases = "plays ..."', "begin and end"),
        ('[golf]\nphrases = "mini-golf|putting"', "one word"),
        ("[golf]\nphrases = 3", "phrases"),
    ],
)
def test_a_bad_concept_file_is_named(tmp_path, content, message):
    path = tmp_path / "concepts.toml"
    path.write_text(content)
    with pytest.raises(InputError, match=message):
        configured(concepts={"extend": path})


@pytest.mark.parametrize(
    "table",
    [
        {"concepts": {"remove": ["golf"]}},
        {"concepts": {"extend": "missing.toml"}},
        {"lemmas": {"add": ["a b c"]}},
        {"negations": {"add": ["not ..."]}},
    ],
)
def test_bad_edits_are_input_errors(table):
    with pytest.raises(InputError):
        configured(**table)


def test_nothing_heavy_is_imported():
    code = (
        "import sys; from medlex.audit.wording import Wording; Wording().mentions('He smokes.');"
        "assert not {'numpy', 'pandas', 'pyspark', 'snowballstemmer'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
