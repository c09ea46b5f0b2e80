"""The marks on denied tokens and on other people's. Stored models encode by this reading, so these cases must hold."""

import random

import pytest

from medlex.core.wordlists import ListEdit
from medlex.text.marks import DENIED, Marker, MarkRules, MarkSettings, marked_tokens, split_mark
from medlex.text.reading import Reader
from medlex.text.token_rules import TokenSettings

RULES = TokenSettings(clinical=True, keep_numerals=True).rules()


@pytest.mark.parametrize(
    "text",
    [
        "No ascites.",
        "NO ASCITES",
        "without ascites",
        "w/o ascites",
        "free of ascites",
        "clear of ascites",
        "Negative for ascites.",
        "There is no sonographic evidence of ascites.",
        "He doesn't have ascites.",
        "Ascites is not seen.",
        "Ascites not visualised.",
        "Ascites is no longer present.",
        "The ascites has resolved.",
        "Ascites has been ruled out.",
        "It failed to show ascites.",
        "Ascites: none",
        "Ascites: absent",
        "Ascites? No",
        "Ascites (-)",
        "[ ] ascites",
    ],
)
def test_every_denial_of_a_finding_gives_the_same_token(text):
    assert marked_tokens(text) == ["no:ascites"]


@pytest.mark.parametrize(
    "text",
    [
        "Ascites cannot be excluded.",
        "Cannot entirely exclude ascites.",
        "This may be ascites.",
        "No change in the ascites.",
        "No improvement in his ascites.",
        "No interval change in ascites.",
        "Partial resolution of ascites.",
        "The ascites was not seen on the prior study.",
        "No mass, mild ascites.",
        "No mass, with persistent ascites.",
        "No mass. Ascites.",
        "no mass.ascites",
        "No mass, but ascites.",
        "His mother says that he has ascites.",
    ],
)
def test_a_finding_that_is_there_or_may_be_has_no_mark(text):
    assert "ascites" in marked_tokens(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Large effusion. No cardiomegaly.", "large effusion no:cardiomegaly"),
        ("No mass, small cyst or ascites.", "no:mass no:small no:cyst no:ascites"),
        ("No change in appetite.", "no:change no:appetite"),
        ("Type 2 diabetes, not type 1", "type 2 type_2 diabetes no:type no:1 no:type_1"),
        ("Her father had gout. She has lupus.", "father other:gout lupus"),
        ("No family history of gout.", "no:family no:history no:other:gout"),
        ("Family history:\nGout.\nLupus.\n\nHe has asthma.", "family history other:gout other:lupus asthma"),
        ("Seen today. Denies:\n- fever.\n- cough.\n\nHas asthma.", "seen today no:fever no:cough asthma"),
        ("non-small cell cancer", "non small cell cancer"),
        ("No", "no"),
        ("Not this", "not"),
        ("", ""),
    ],
)
def test_marked_tokens(text, expected):
    assert marked_tokens(text) == expected.split()


def test_skipping_sentences_without_a_cue_misses_no_denial():
    rng, reader = random.Random(0), Reader()
    cues = (
        "no|not|n't|never|denies|without|w/o|free of|-free|is negative|are absent|has resolved|ruled out|clear of|none"
        "|nil|nope|: 0|: n|: unknown|: false|: -|(-)|-ve|[ ]|☐|non-|cannot|and|or|,|but|is|he has|with|:|\t"
    )
    pieces = cues.split("|")
    denials = 0
    for _ in range(1500):
        text = " ".join(rng.choice(pieces if rng.random() < 0.4 else ["fever", "cough", "rash"]) for _ in range(5))
        reading = reader.read(text)
        words = [reading.text.words[at] for at in sorted(reading.negation.denied)]
        marked = [split_mark(token)[1] for token in marked_tokens(text) if token.startswith(DENIED)]
        for word in ("fever", "cough", "rash"):
            assert marked.count(word) == words.count(word), text
        denials += bool(marked)
    assert denials > 300


def test_a_text_without_cues_has_its_plain_tokens():
    rng = random.Random(1)
    words = "Type 2|vitamin D|ALL|S. aureus|2.5 mg|CD4+|Mrs. Lee|fever|cough.|(left).|rash,|\n|Plan:\n|é"
    for _ in range(500):
        text = " ".join(rng.choices(words.split("|"), k=12))
        assert marked_tokens(text) == RULES.tokenise(text), text


def test_stored_lists_hold_a_users_cues():
    rules = MarkSettings(marks=True, negations=ListEdit(add=["sans"], remove=["without"])).rules()
    marker = Marker(MarkRules.from_stored(rules.stored()), RULES.tokenise)
    assert marker.tokens("Sans fever. Without cough.") == ["no:fever", "without", "cough"]
    assert MarkSettings().rules() is None


@pytest.mark.parametrize(
    "text",
    [
        "The infant is clear of the vagina.",
        "He was pulled clear of burning wreckage.",
        "He has frequent clearing of his throat.",
        "There is partial clearing of ascites.",
    ],
)
def test_clear_of_denies_nothing_where_it_tells_a_place_or_an_act(text):
    assert not [token for token in marked_tokens(text) if token.startswith("no:")]


def test_a_word_that_only_resembles_a_cue_of_family_history_marks_nothing():
    text = "The nurse is worried by a fever of 102°F"
    assert marked_tokens(text) == RULES.tokenise(text)
    assert "other:gout" in marked_tokens("F/H of gout")


def test_a_heading_changes_nothing_in_the_sentences_before_it_or_far_below_it():
    story = "Her sister is here. She has gout. "
    alone = marked_tokens(story)
    assert marked_tokens(f"{story}Tests show:\nSodium 140")[: len(alone)] == alone
    paragraph = "Fever or cough. " + "Pulse is regular. " * 50 + story
    tokens = marked_tokens(f"Denies:\n{paragraph}\nFamily history:\nLupus")
    assert tokens[:2] == ["no:fever", "no:cough"]
    assert tokens[-len(alone) - 3 :] == [*alone, "family", "history", "other:lupus"]
