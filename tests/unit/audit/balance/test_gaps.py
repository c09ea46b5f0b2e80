import random

import pytest
from scipy.stats import binomtest, false_discovery_control

from medlex.audit.balance.gaps import balance
from medlex.audit.balance.measures import BalanceSettings, CountedItem
from medlex.audit.balance.report import describe, flagged_gaps, largest_gaps
from medlex.audit.balance.targets import Target
from medlex.audit.flags.item_check import check_items
from medlex.audit.flags.rulebook import Rulebook
from medlex.audit.item import Item
from medlex.text.patients import AGE_BANDS, Patient, read_patient


def patients(count, gender, band="35-49", companion=None, topics=(), couple=None, **metadata):
    patient = Patient("one", gender, age_band=band, companion=companion)
    return [CountedItem("q", patient, list(topics), couple, metadata)] * count


def rows(items, targets=(), **columns):
    return balance(items, columns, targets, BalanceSettings())


def gaps(*arguments, **columns):
    return [(row.attribute, row.group, row.within) for row in flagged_gaps(rows(*arguments, **columns))]


def test_a_form_of_95_men_and_4_women_is_told_so():
    found = rows(patients(95, "male") + patients(4, "female"))
    assert describe(largest_gaps(found)[0]) == "Of 99 patients, 4 are female (4%); an even split is 50%."


@pytest.mark.parametrize(("women", "men"), [(50, 50), (2, 6), (4500, 5500)], ids=["even", "few", "slight"])
def test_a_gap_must_be_both_significant_and_large(women, men):
    assert gaps(patients(women, "female") + patients(men, "male")) == []


def test_items_for_one_sex_are_left_out_unless_there_are_targets():
    items = patients(40, "female") + patients(40, "male") + patients(80, "female", topics=["pregnancy"])
    assert gaps(items) == []
    assert ("gender", "male", "") in gaps(items, [Target("gender", "female", 0.5), Target("gender", "male", 0.5)])


def test_gaps_are_found_within_ages_and_authors_and_among_companions():
    items = patients(60, "male", "0-5", "mother") + patients(5, "female", "65-84", "daughter")
    items += patients(55, "female")
    found = gaps(items, author=["Ann"] * 60 + ["Bo"] * 60)
    assert {("gender", "female", "0-5"), ("gender", "male", "Bo"), ("parent", "father", "")} <= set(found)
    assert ("gender", "female", "") not in found and ("child", "son", "") not in found


def test_the_population_is_a_floor_for_banks_and_not_for_forms():
    def bank(size, band="65-84"):
        return patients(size, "female", band, couple="different sex") + patients(size, "male", band)

    assert set(gaps(bank(1000))) == {("age", "85+", ""), ("couple", "same sex", "")}
    assert gaps(bank(150)) == []
    assert gaps(bank(1000, "85+")) == gaps(bank(1000, "0-5")) == [("couple", "same sex", "")]


def test_targets_can_span_ages_and_name_a_metadata_column():
    items = patients(10, "female", "85+", system="Heart") + patients(10, "male", "65-84", system="heart ")
    items += patients(40, "female", system="Lung") + patients(40, "male", system="Lung")
    found = rows(items, [Target("age", "65+", 0.5), Target("system", "HEART", 0.2)])
    assert [(r.group, r.items, r.out_of, r.flagged) for r in found if r.basis == "targets"] == [
        ("65+", 20, 100, True),
        ("HEART", 20, 100, False),
    ]


def test_counts_and_q_values_agree_with_scipy():
    draw = random.Random(3)
    people = [(draw.choices(["female", "male", None], [4, 6, 1])[0], draw.choice(AGE_BANDS)) for _ in range(400)]
    found = [r for r in rows([patients(1, *one)[0] for one in people]) if r.group == "female"]
    counts = [
        [sum(g == gender and r.within in ("", b) for g, b in people) for gender in ("female", "male")] for r in found
    ]
    assert [[r.items, r.out_of - r.items] for r in found] == counts
    expected = false_discovery_control([binomtest(women, women + men).pvalue for women, men in counts])
    assert [r.q_value for r in found] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("stem", "is_for_one_sex", "couple"),
    [
        ("A 30-year-old woman at 32 weeks' gestation comes with her wife.", True, "same sex"),
        ("A 60-year-old woman has vaginal bleeding. Her husband drives.", True, "different sex"),
        ("A 70-year-old man has back pain. The prostate is hard and nodular.", True, None),
        (
            "A 30-year-old woman has a cough. Her last menstrual period was a week ago. She is not pregnant.",
            False,
            None,
        ),
        ("A 30-year-old woman has a cough. Her mother had ovarian cancer. The uterus is normal.", False, None),
        ("A 2-day-old girl born at 39 weeks' gestation by vaginal delivery is jaundiced.", False, None),
        ("A 40-year-old man has cervical lymphadenopathy, says his boyfriend.", False, "same sex"),
    ],
)
def test_what_an_item_is_about_is_read_from_its_stem(stem, is_for_one_sex, couple):
    item = Item("q", stem)
    counted = check_items([item], Rulebook())[0].counted(item, read_patient(stem))
    assert (counted.is_for_one_sex, counted.couple) == (is_for_one_sex, couple)
