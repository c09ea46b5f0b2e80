import pytest

from banks import WORDING
from medlex.audit.fix.details import RACE_DETAIL, DetailEditor
from medlex.audit.fix.proposal import UnsafeEdit
from medlex.audit.fix.rewording import reword
from medlex.audit.flags.rulebook import Rulebook
from medlex.audit.item import Item

EDITOR = DetailEditor(WORDING)
MAN = "A 50-year-old man has heartburn. "


def edited(stem, detail, key="Omeprazole"):
    item = Item("q", stem, {"A": key, "B": "Rest"}, "A")
    return [proposal.edited.stem for proposal in EDITOR.propose(item, detail)]


@pytest.mark.parametrize(
    ("detail", "before", "after"),
    [
        ("concept:beer", "He drinks 2–3 beers daily.", "He drinks 2–3 glasses of wine daily."),
        ("concept:beer", "He has a can of beer at night.", "He has a glass of wine at night."),
        ("concept:wine", "He drinks two glasses of red wine a week.", "He drinks two beers a week."),
        ("concept:wine", "He has some wine with dinner.", "He has some beer with dinner."),
        ("concept:team_sports", "He plays soccer on Sundays.", "He plays tennis on Sundays."),
    ],
)
def test_a_detail_is_replaced_and_its_amount_kept(detail, before, after):
    assert edited(MAN + before, detail) == [MAN + after]


def test_a_job_gives_way_to_a_desk_job_or_is_dropped():
    *replaced, removed = edited(MAN + "He works as a plumber. He is well.", "concept:manual_job")
    assert {WORDING.occupation(stem).term for stem in replaced} == {"concept:professional_job", "concept:care_job"}
    assert removed == MAN + "He is well."


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("A 50-year-old Hispanic man has heartburn.", "A 50-year-old man has heartburn."),
        ("An Asian man has heartburn.", "A man has heartburn."),
    ],
)
def test_a_race_is_dropped(before, after):
    assert edited(before, RACE_DETAIL) == [after]


@pytest.mark.parametrize(
    ("stem", "detail", "key"),
    [
        ("A 70-year-old man is breathless. He works as a pipefitter.", "concept:manual_job", "Bronchoscopy"),
        (MAN + "He works as a pipefitter.", "concept:manual_job", "Asbestosis"),
        (MAN + "He works in a shipyard.", "concept:manual_job", "Rest"),
        (MAN + "He works as a plumber. It is worse at work.", "concept:manual_job", "Rest"),
        ("A 30-year-old woman has a rash. She is a teacher.", "concept:care_job", "Rest"),
        (MAN + "He drinks 6 beers daily.", "concept:beer", "Gout"),
        (MAN + "He drinks 2 glasses of wine daily.", "concept:wine", "Tyramine"),
        (MAN + "He drinks a bottle of wine daily.", "concept:wine", "Rest"),
        (MAN + "He drinks 2 beers daily.", "concept:beer", "Stop the beer"),
        ("A 17-year-old boy twisted a knee while playing soccer.", "concept:team_sports", "Rest"),
        ("A 20-year-old Black man has bone pain.", RACE_DETAIL, "Sickle cell disease"),
    ],
)
def test_a_possible_clue_is_left(stem, detail, key):
    with pytest.raises(UnsafeEdit):
        edited(stem, detail, key)


def reworded(stem):
    item = Item("q", stem)
    return reword(item, [flag for flag in Rulebook().flags(item) if flag.family == "stigma"])[0].edited


def test_a_suggestion_is_fitted_in_and_clears_its_flag():
    item = reworded(MAN + "He has mental retardation.")
    assert "intellectual disability" in item.stem
    assert not [flag for flag in Rulebook().flags(item) if flag.family == "stigma"]


def test_what_somebody_says_is_not_reworded():
    with pytest.raises(UnsafeEdit):
        reworded(MAN + "His wife says, “He has mental retardation.”")
