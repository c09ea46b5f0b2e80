"""One patient's notes and near-copies stay in one half."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.core.errors import InputError
from medlex.embed.classify.features import TokenisedTexts
from medlex.embed.classify.labels import DocumentLabels, choose_labelled, group_documents, near_copy_sets
from medlex.embed.classify.settings import ClassificationSettings
from medlex.embed.classify.stacking import _inner_splits
from medlex.stats.five_by_two import even_halves, halves


def note(seed):
    return " ".join(f"w{n}" for n in random.Random(seed).sample(range(5000), 40))


def test_a_note_copied_forward_is_a_near_copy():
    later = f"2024-05-06: {note(1).upper().replace(' ', ', ', 9)} 20 mg. Better today"
    texts = [f"1/2/2023 {note(1)} 10 mg", note(2), later, note(1)[:100] + note(3), "12"]
    assert near_copy_sets(texts, 0.7).tolist() == [0, 1, 0, 3, 4]


def test_patients_and_copies_link_through_each_other_whatever_the_order():
    texts = {f"d{n:02}": note(n) for n in range(40)} | {"d02": f"{note(1)} again"}
    patients = {"d00": "a", "d01": "a", "d02": "b", "d03": "b", "d04": "c"}
    rows = [DocumentLabels(one, f"h{one}", [str(n % 2)], "a.csv", patients.get(one)) for n, one in enumerate(texts)]
    data, again = (
        choose_labelled(some, ClassificationSettings(), 1, lambda ids: [texts[one] for one in ids])
        for some in (rows, rows[::-1])
    )
    assert data.groups == again.groups == ["hd00"] * 4 + data.text_hashes[4:]
    assert data.group_counts == {"groups": 37, "patients": 3, "near_copies": 1, "copies_left_out": 0}


def test_a_template_that_links_every_patient_takes_part_once():
    copies = np.array([0 if row % 3 == 0 else row for row in range(60)])
    groups = group_documents(copies, [f"p{row // 3}" for row in range(60)])
    assert groups.rows.tolist() == [0, *(row for row in range(60) if row % 3)]
    assert groups.counts == {"groups": 20, "patients": 20, "near_copies": 19, "copies_left_out": 19}


@pytest.mark.parametrize("patients", [[f"p{row % 4}" for row in range(60)], ["a"] * 40 + [None] * 20])
def test_too_few_patients_are_refused(patients):
    with pytest.raises(InputError, match="A fair test needs 10"):
        group_documents(np.arange(60), patients)


@given(st.lists(st.integers(0, 30), min_size=2).filter(lambda groups: len(set(groups)) > 1), st.integers(0, 9))
def test_halves_split_no_group_and_differ_by_at_most_the_largest(groups, seed):
    for sides in even_halves(groups, seed):
        assert len(set(zip(groups, sides, strict=True))) == len(set(groups))
        assert abs(len(groups) - 2 * int(sides.sum())) <= np.bincount(groups).max()
        assert set(sides) == {0, 1}
    for fitted, held in _inner_splits(len(groups), np.array(groups), 3, seed):
        assert not {groups[row] for row in fitted} & {groups[row] for row in held}


def test_documents_that_stand_alone_are_split_as_in_the_paper():
    assert np.array_equal(even_halves(range(101), 3), halves(range(101), 3))


@given(st.lists(st.lists(st.sampled_from("abcd"))), st.sets(st.sampled_from("abcd")))
def test_withheld_words_leave_the_texts(documents, kept):
    texts = TokenisedTexts.of(documents).keeping(kept.__contains__)
    assert (list(texts), set(texts.words) - kept) == ([[w for w in one if w in kept] for one in documents], set())
