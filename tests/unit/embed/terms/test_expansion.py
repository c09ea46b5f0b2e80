import re
from collections import Counter

import pyarrow as pa
import pytest

from medlex.embed.terms.job import TermLister
from medlex.embed.terms.other_names import find_definitions, possible_variants
from medlex.embed.terms.phrase_search import count_runs, find_usage
from tiny_model import tiny_corpus, tiny_model


def batches(texts, size=50):
    return lambda: (pa.array(texts[at : at + size]) for at in range(0, len(texts), size))


def kinds(term):
    return {row.phrase: row.kind for row in TermLister(tiny_model(), batches(tiny_corpus())).list_for(term, 8)}


def test_a_list_has_each_kind_with_the_surest_first():
    listed = list(kinds("heart attack").items())
    assert listed[:5] == [
        ("heart attack", "term"),
        ("heart atack", "variant"),
        ("heart attacks", "variant"),
        ("myocardial infarction", "synonym"),
        ("MI", "abbreviation"),
    ]
    assert ("angina", "related") in listed[5:]
    assert len(listed) == 9


def test_counts_and_examples_are_the_corpuss_in_any_order():
    texts = tiny_corpus()
    rows = TermLister(tiny_model(), batches(texts)).list_for("heart attack", 8)
    assert rows == TermLister(tiny_model(), batches(texts[::-1], 7)).list_for("heart attack", 8)
    for row in rows:
        found = [len(re.findall(rf"\b{row.phrase}\b", text, 0 if row.phrase == "MI" else re.I)) for text in texts]
        assert (row.count, row.documents) == (sum(found), sum(map(bool, found)))
        assert row.phrase.lower() in row.example.lower()


def test_an_abbreviation_leads_to_its_long_form():
    assert kinds("MI")["myocardial infarction"] == "synonym"


@pytest.mark.parametrize(
    ("term", "variants"),
    [
        ("hemorrhage", ["haemorrhage", "hemorrhages", "hemorhage"]),
        ("dysphagia", []),
        ("heart burn", ["heartburn"]),
        ("heartburn", ["heart burn"]),
        ("Tumor", ["tumours"]),
        ("edema", ["oedema"]),
        ("brain metastasis", ["brain metastases"]),
        ("vitamin a", []),
    ],
)
def test_variants_are_spellings_and_not_other_words(term, variants):
    rare = "haemorrhage hemorrhages hemorhage hemorrhagic heartburn heart burn tumours tumid oedema metastases brains e"
    counts = dict.fromkeys(rare.split(), 1) | {"hemorrhage": 100, "dysphagia": 100, "dysphasia": 30, "brain": 1}
    assert list(possible_variants(term, counts)) == variants


def test_a_longer_terms_other_name_is_not_the_terms():
    runs = {"pulmonary hypertension": 9, "cor pulmonale": 9, "high blood pressure": 9}
    texts = [
        "In pulmonary hypertension (cor pulmonale) and in hypertension (high blood pressure) or hypertension (HTN)"
    ]
    found = find_definitions("hypertension", texts, runs)
    assert (found.asides, found.abbreviations) == ({"high blood pressure": 1}, {"HTN": 1})


def test_runs_end_at_stop_words_punctuation_and_the_text():
    runs = count_runs(batches(["Crohn's  disease of the small-bowel, Crohn disease", "", "ileum"]), 999)
    assert runs == Counter({"crohn disease": 2, "small bowel": 1, "ileum": 1})


@pytest.mark.parametrize("term", ["c++ (x", "a.*", "Sjögren's"])
def test_a_term_is_no_pattern(term):
    usage = find_usage(batches(["abc", "SJÖGREN syndrome"]), [term])[term]
    assert usage.documents == (term == "Sjögren's")
