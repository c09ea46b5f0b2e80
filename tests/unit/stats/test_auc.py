from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu
from sklearn.metrics import roc_auc_score

from medlex.stats.auc import HeldOut, auc_interval, permutation_ps


def permutation_p(tests, permutations, seed):
    return permutation_ps([tests], permutations, seed)[0]


def held_out(seed, items, classes, signal):
    random = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(classes), random.integers(classes, size=items - classes) // 2])
    odds = np.exp((random.normal(size=(items, classes)) + signal * np.eye(classes)[labels]).round(1))
    return HeldOut(labels, odds / odds.sum(axis=1, keepdims=True), np.arange(items))


def binary(labels, scores):
    return HeldOut(np.array(labels), np.column_stack([np.negative(scores), scores]), np.arange(len(labels)))


@given(st.integers(0, 1000), st.integers(8, 60), st.integers(3, 5), st.floats(0, 3))
def test_auc_is_scikit_learns_weighted_one(seed, items, classes, signal):
    tests = [held_out(seed, items, classes, signal), held_out(seed + 1, 2 * items, classes, signal)]
    theirs = [roc_auc_score(test.labels, test.scores, multi_class="ovr", average="weighted") for test in tests]
    auc, low, high = auc_interval(tests)
    assert auc == pytest.approx(np.average(theirs, weights=(1, 2)))
    assert 0 <= low <= auc + 1e-9 and auc - 1e-9 <= high <= 1 and low < high


@pytest.mark.parametrize("classes", [3, 6])
def test_the_interval_is_as_wide_as_the_spread_between_samples(classes):
    aucs, lows, highs = np.array([auc_interval([held_out(seed, 300, classes, 1)]) for seed in range(300)]).T
    assert 0.92 <= np.mean((lows < aucs.mean()) & (aucs.mean() < highs)) <= 0.98


def test_copies_of_an_item_add_no_evidence():
    test = held_out(0, 60, 3, 0.5)
    copied = HeldOut(*(np.repeat(part, 4, axis=0) for part in test))
    assert auc_interval([copied]) == pytest.approx(auc_interval([test]))
    assert permutation_p([copied], 999, 0) == permutation_p([test], 999, 0)


def test_two_classes_give_the_exact_mann_whitney_test():
    labels, scores = np.arange(30) % 3 // 2, np.random.default_rng(3).normal(size=30)
    scores += 0.6 * labels
    exact = mannwhitneyu(scores[labels == 1], scores[labels == 0], alternative="greater", method="exact")
    test = binary(labels, scores)
    assert auc_interval([test])[0] == pytest.approx(exact.statistic / 200)
    assert permutation_p([test], 99_999, 0) == pytest.approx(exact.pvalue, abs=0.004)
    assert permutation_p([test, binary(labels, -scores)], 99_999, 0) == pytest.approx(2 * exact.pvalue, abs=0.008)


def test_three_classes_agree_with_every_order_of_the_labels():
    test = held_out(2, 6, 3, 1)
    orders = set(permutations(test.labels))
    auc = {order: roc_auc_score(order, test.scores, multi_class="ovr", average="weighted") for order in orders}
    exact = np.mean([value >= auc[tuple(test.labels)] - 1e-9 for value in auc.values()])
    assert permutation_p([test], 49_999, 0) == pytest.approx(exact, abs=0.01)


def test_perfect_constant_and_one_class_scores():
    labels = [0, 1] * 10
    auc, low, high = auc_interval([binary(labels, labels)])
    assert (auc, high) == pytest.approx((1, 1)) and 0.6 < low < 0.9
    auc, low, high = auc_interval([binary(labels, [0] * 20)])
    assert low < auc == 0.5 < high
    assert permutation_p([binary(labels, [0] * 20)], 199, 0) == 1
    assert auc_interval([binary([1, 1], [0, 1])]) is None
