from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from medlex.config import load_config
from medlex.embed.evaluate.analogies import Analogy, AnalogySettings, is_other_form, mistakes
from medlex.embed.evaluate.comparison import (
    accuracies,
    against_baselines,
    among,
    category_means,
    compare,
    compare_category_means,
)
from medlex.embed.tables import AnalogyAnswer
from medlex.stats.paired import mcnemar_p, resampled_p, resampled_sums, share_interval
from support import read_csv

PAPER, RECOMMENDED = (load_config(None, {"preset": preset}).embed.analogies for preset in ("paper", "recommended"))
QUICK = AnalogySettings(exact_below=25, resamples=200)


def answered(questions, ranks):
    """A rank is 1 to 3, "miss" or "oov"."""
    return [
        AnalogyAnswer(
            number,
            one.category,
            *one.words,
            int(rank) if str(rank).isdigit() else None,
            [],
            [],
            [one.a] * (rank == "oov"),
        )
        for number, (one, rank) in enumerate(zip(questions, ranks, strict=True), 1)
    ]


def from_pairs(category, pairs):
    return [Analogy(category, f"a{i}", f"b{i}", f"a{j}", f"b{j}") for i, j in combinations(range(pairs), 2)]


def of(rows, k=1, scope="all"):
    return [row for row in rows if (row.k, row.scope) == (k, scope)]


def test_mcnemar_reproduces_the_paper_from_the_authors_ranks(shared):
    log = read_csv(shared / "data/evaluation/chen2021-analogy-ranks.csv")
    questions = [Analogy(*(row[key] for key in ("category", *"abcd"))) for row in log]
    models = [answered(questions, [row[name] for row in log]) for name in ("radiopaedia_50d", "glove6b_50d")]
    rows = compare(*models, PAPER, 1)
    by_category = {row.category: row for row in of(rows)}
    organ, tumour = by_category["Organ_adjective"], by_category["Tumor_origin"]
    assert (organ.only_model, organ.only_other, round(organ.p_value, 5)) == (20, 4, 0.00220)
    assert (tumour.only_model, tumour.only_other, round(tumour.p_value, 5)) == (10, 1, 0.01586)
    shares = [share for row in (organ, tumour) for share in (row.accuracy, row.other_accuracy)]
    assert shares == pytest.approx([24 / 90, 8 / 90, 11 / 239, 2 / 239])
    for k in (1, 3):
        *categories, overall = of(rows, k)
        expected = stats.false_discovery_control([row.p_value for row in categories])
        assert [row.q_value for row in categories] == pytest.approx(expected)
        assert overall.q_value == overall.p_value
    exact = {row.category: row.p_value for row in of(compare(*models, RECOMMENDED, 1))}
    assert exact["Organ_adjective"] == pytest.approx(stats.binomtest(20, 24).pvalue)
    assert exact["overall"] == by_category["overall"].p_value


@given(st.integers(0, 60), st.integers(0, 60))
def test_mcnemar_agrees_with_its_formulas(wins, losses):
    total = wins + losses
    corrected = stats.chi2.sf((abs(wins - losses) - 1) ** 2 / total, 1) if wins != losses else 1
    exact = stats.binomtest(wins, total).pvalue if total else 1
    assert mcnemar_p(wins, losses) == pytest.approx(corrected)
    assert mcnemar_p(wins, losses, 25) == pytest.approx(exact if total < 25 else corrected)


@pytest.mark.parametrize("settings", [PAPER, RECOMMENDED])
def test_models_that_never_disagree_have_p_1_and_no_false_certainty(settings):
    model = answered(from_pairs("x", 4), [1, 2, "miss", 1, "oov", 3])
    for row in compare(model, model, settings, 1):
        assert (row.p_value, row.q_value, row.pair_q_value, row.difference, row.verdict) == (1, 1, 1, 0, "unclear")
        assert row.low < 0 < row.high


def test_the_covered_scope_leaves_out_what_either_model_lacks():
    questions = from_pairs("x", 3) + from_pairs("y", 2)
    model, other = answered(questions, [1, 1, "oov", 1]), answered(questions, ["oov", 3, 1, "oov"])
    rows = compare(model, other, QUICK, 1)
    assert [(row.questions, row.only_model, row.only_other) for row in of(rows)] == [(3, 2, 1), (1, 1, 0), (4, 3, 1)]
    covered = [(row.questions, row.accuracy, row.other_accuracy, row.q_value) for row in of(rows, 3, "covered")]
    assert covered == [(1, 1, 1, 1), (0, None, None, 1), (1, 1, 1, 1)]


def simulated(seed, spread, lead=0.0):
    """Two models on 180 pairs in 8 categories. With `spread`, each knows some pairs better than others."""
    random, sizes = np.random.default_rng(seed), (10, 14, 30, 29, 29, 14, 20, 23)
    questions = [question for at, size in enumerate(sizes) for question in from_pairs(str(at), size)]
    models = []
    for skill in (lead, 0):
        known = [random.normal(0, spread, size) for size in sizes]
        odds = np.array([one + other for pairs in known for one, other in combinations(pairs, 2)]) + skill - 2
        models.append(answered(questions, np.where(random.random(len(odds)) < special.expit(odds), "1", "miss")))
    return models


@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.slow
def test_equally_good_models_are_called_different_at_most_18_times_in_200(spread, monkeypatch):
    monkeypatch.setattr("medlex.embed.evaluate.comparison.TOPS", (1,))
    monkeypatch.setattr("medlex.embed.evaluate.comparison.SCOPES", ("all",))
    alarms = Counter()
    for seed in range(200):
        models = simulated(seed, spread)
        *categories, overall = compare(*models, QUICK, seed)
        alarms["mean over categories"] += compare_category_means(*models, QUICK, seed)[0].verdict != "unclear"
        alarms["mcnemar"] += overall.p_value < 0.05
        alarms["mcnemar in a category"] += any(row.q_value < 0.05 for row in categories)
        alarms["verdict"] += overall.verdict != "unclear"
        alarms["verdict in a category"] += any(row.verdict != "unclear" for row in categories)
    print(dict(alarms))
    assert max(alarms["verdict"], alarms["verdict in a category"], alarms["mean over categories"]) <= 18
    # McNemar's test holds its level only while the questions are independent.
    assert (max(alarms["mcnemar"], alarms["mcnemar in a category"]) <= 18) == (spread == 0)


@pytest.mark.slow
def test_a_real_lead_is_found_from_either_side():
    for seed in range(5):
        better, worse = simulated(seed, spread=1, lead=1)
        assert of(compare(better, worse, QUICK, seed))[-1].verdict == "better"
        assert of(compare(worse, better, QUICK, seed))[-1].verdict == "worse"


def test_the_bootstrap_agrees_with_drawing_pairs_and_making_their_questions():
    random, pairs = np.random.default_rng(0), 12
    right = np.triu(random.random((pairs, pairs)) < np.linspace(0, 1, pairs), 1)
    right |= right.T
    drawn = random.integers(pairs, size=(3000, pairs))
    shares = [np.mean([right[i, j] for i, j in combinations(row, 2) if i != j]) for row in drawn]
    ranks = [1 if right[i, j] else "miss" for i, j in combinations(range(pairs), 2)]
    row = accuracies(answered(from_pairs("x", pairs), ranks), PAPER, 1)[0]
    assert [row.low, row.high] == pytest.approx(np.quantile(shares, [0.025, 0.975]), abs=0.025)


def test_questions_that_share_no_pair_get_the_ordinary_bootstrap():
    values = np.column_stack([np.ones(400), np.arange(400) < 100])
    sums = resampled_sums(np.arange(800).reshape(400, 2), values, 2000, np.random.default_rng(0))
    assert (sums[:, 1] / sums[:, 0]).std() == pytest.approx(np.sqrt(0.25 * 0.75 / 400), rel=0.06)


def test_the_bootstraps_p_is_students_for_a_mean_and_no_less_than_the_sign_tests():
    random = np.random.default_rng(0)
    values = random.normal(0.5, 1, 12)
    means = random.choice(values, (50_000, 12)).mean(axis=1)
    assert resampled_p(values.mean(), means, 12) == pytest.approx(stats.ttest_1samp(values, 0).pvalue, rel=0.05)
    assert resampled_p(1, np.ones(100), 4) == pytest.approx(stats.binomtest(4, 4).pvalue)


@pytest.mark.parametrize(("right", "total"), [(0, 45), (1, 1), (7, 20)])
def test_an_interval_is_never_narrower_than_wilsons(right, total):
    wilson = stats.binomtest(right, total).proportion_ci(method="wilson")
    assert share_interval(right, total, np.full(100, right / total)) == pytest.approx(tuple(wilson))


def test_the_mean_over_categories_is_not_won_by_one_large_category():
    questions = from_pairs("large", 30) + [one for name in "xyz" for one in from_pairs(name, 8)]
    model = answered(questions, [1 if one.category == "large" else "miss" for one in questions])
    other = answered(questions, ["miss" if one.category == "large" else 1 for one in questions])
    assert of(compare(model, other, QUICK, 1))[-1].verdict == "better"
    test, _ = compare_category_means(model, other, QUICK, 1)
    assert (test.score, test.other_score, test.verdict) == (0.25, 0.75, "worse")
    mean, _ = category_means(model, QUICK, 1)
    assert mean.low < mean.score == 0.25 < mean.high


def test_the_mean_over_independent_questions_has_scipys_interval():
    right = [np.random.default_rng(size).random(size) < share for size, share in ((100, 0.3), (400, 0.6))]
    questions = [Analogy(str(len(one)), *(f"{term}{at}" for term in "abcd")) for one in right for at in range(len(one))]
    mean, _ = category_means(answered(questions, np.where(np.concatenate(right), "1", "miss")), PAPER, 1)
    expected = stats.bootstrap(right, lambda a, b, axis: (a.mean(axis) + b.mean(axis)) / 2, method="percentile", rng=0)
    assert (mean.low, mean.high) == pytest.approx(tuple(expected.confidence_interval), abs=0.006)


def test_models_meet_those_of_their_size():
    assert among({"a": 100, "b": 50, "c": 100, "d": 50, "e": 300}) == [("b", "d"), ("a", "c")]
    assert among({"a": 200, "b": 50, "c": 300}) == [("a", "b"), ("a", "c")]
    assert among({"a": 200}) == []
    assert against_baselines({"50-d": 50, "200-d": 200}, {"x": 300, "y": 50}) == [("50-d", "y"), ("200-d", "x")]


def test_other_forms_of_a_word():
    forms = (
        "kidney kidneys, ovary ovarian, artery arteries, vertebra vertebrae, thymus thymic, pelvis pelvic, "
        "meninx meninges, larynx laryngeal, thorax thoracic, appendix appendices, abdomen abdominal, colon colonic, "
        "esophagus oesophageal, tumor Tumours, foot feet, ulna ulnar, pancreas pancreatic, bone bony, "
        "sarcoma sarcomata, testicle testicular, ear ears, calyx calyces, femur femoral, ilium iliac, tonsil tonsillar"
    )
    others = (
        "kidney renal, kidney Kidney, ileum ilium, leg legal, arm army, liver live, organ organism, hip hop, "
        "colon colitis, fibroma fibrosarcoma, ureter urethra, lip lipoma, ear early, breast breath, heart hearing"
    )
    for pairs, expected in ((forms, True), (others, False)):
        both_ways = [pair.split()[::way] for pair in pairs.split(", ") for way in (1, -1)]
        assert [pair for pair in both_ways if is_other_form(*pair) != expected] == []


def test_mistakes_are_sorted_into_kinds():
    question = Analogy("x", "gastric", "stomach", "renal", "kidney")
    answers = [
        AnalogyAnswer(number, "x", *question.words, rank, top, [], missing)
        for number, rank, top, missing in [
            (1, 1, ("kidney", "kidneys"), ()),
            (2, 2, ("kidneys", "kidney"), ()),
            (3, None, ("pelvis", "kidneys"), ()),
            (4, None, (), ("renal",)),
        ]
    ]
    found = [(mistake.number, mistake.kind, mistake.forms) for mistake in mistakes(answers)]
    assert found == [(2, "other_form", ["kidneys"]), (3, "wrong", ["kidneys"]), (4, "out_of_vocabulary", [])]
