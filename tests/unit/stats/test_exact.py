import csv
import math
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

from medlex.stats.exact import exact_p, is_significant, odds_estimate, odds_ratio, rules_out, stratified_test
from medlex.stats.exact_kernels import SMALLEST_P
from medlex.stats.p_values import q_values
from support import tables

R_CASES = list(csv.DictReader((Path(__file__).parents[2] / "fixtures" / "mantelhaen.csv").read_text().splitlines()))
seeded = settings(max_examples=80, deadline=None, derandomize=True, database=None)


def strata_of(most_in_cell, most_strata):
    cells = st.lists(st.integers(0, most_in_cell), min_size=4, max_size=4)
    return st.lists(cells, min_size=1, max_size=most_strata).map(lambda rows: np.array(rows).reshape(-1, 2, 2))


def ways_by_count(counts):
    """How many placements of the wording give each count in the group, in whole numbers."""
    ways = Counter({0: 1})
    for (a, b), (c, d) in counts.tolist():
        before, ways = ways, Counter()
        for x in range(max(0, a - d), a + min(b, c) + 1):
            here = math.comb(a + b, x) * math.comb(c + d, a + c - x)
            for total, number in before.items():
                ways[total + x] += number * here
    return ways


def rational_p(ways, observed):
    tail = sum(number for number in ways.values() if number * 10**7 <= ways[observed] * (10**7 + 1))
    return float(Fraction(tail, ways.total()))


def as_items(counts):
    stratum, side, column = np.unravel_index(np.repeat(np.arange(counts.size), counts.ravel()), counts.shape)
    return sparse.csr_array((column == 0)[:, None]), side == 0, stratum


@pytest.mark.parametrize("case", R_CASES, ids=lambda case: case["case"])
def test_agrees_with_r(case):
    counts = np.array(case["cells"].split(), dtype=int).reshape(-1, 2, 2)
    expected = pytest.approx(float(case["p_value"]), rel=1e-9, abs=0)
    assert exact_p(counts) == expected
    assert stratified_test(*as_items(counts)).p_value[0] == expected

    found = odds_ratio(counts, float(case["level"]))
    in_r = [float(case[name]) for name in ("estimate", "low", "high")]
    if in_r == [0, 0, math.inf]:
        assert math.isnan(found[0])
        assert found[1:] == (0, math.inf)
        return
    for ours, theirs in zip(found, in_r, strict=True):
        # R solves for the ratio or its inverse, whichever is below 1, and stops within 1.2e-4 of it.
        if theirs in (0, math.inf):
            assert ours == theirs
        else:
            assert ours == pytest.approx(theirs, abs=1.3e-4) or 1 / ours == pytest.approx(1 / theirs, abs=1.3e-4)


@seeded
@given(strata_of(60, 1))
def test_one_stratum_is_fishers_test(counts):
    assert exact_p(counts) == pytest.approx(stats.fisher_exact(counts[0]).pvalue, rel=1e-9, abs=0)
    in_scipy = stats.contingency.odds_ratio(counts[0])
    expected = (in_scipy.statistic, *in_scipy.confidence_interval())
    assert odds_ratio(counts) == pytest.approx(expected, rel=1e-6, nan_ok=True)


@seeded
@given(strata_of(9, 5))
def test_agrees_with_whole_number_arithmetic(counts):
    ways = ways_by_count(counts)
    result = stratified_test(*as_items(counts))
    assert [result.in_group[0], result.in_others[0]] == counts[:, :, 0].sum(axis=0).tolist()
    assert result.expected[0] == pytest.approx(sum(x * number for x, number in ways.items()) / ways.total())
    assert result.p_value[0] == pytest.approx(rational_p(ways, result.in_group[0]), rel=1e-10, abs=0)
    assert result.min_p[0] == pytest.approx(min(rational_p(ways, x) for x in ways), rel=1e-10, abs=0)
    assert result.min_p[0] <= result.p_value[0] <= 1


@seeded
@given(strata_of(300, 4), st.sampled_from([0.05, 1e-6, 1e-15, 1e-60]))
def test_the_quick_answers_are_those_of_the_full_ones(counts, level):
    assert is_significant(counts, level) == (exact_p(counts) <= level)
    assert odds_estimate(counts) == pytest.approx(odds_ratio(counts)[0], nan_ok=True)


@seeded
@given(strata_of(25, 4))
def test_the_interval_leaves_the_stated_tails(counts):
    ways, observed = ways_by_count(counts), counts[:, 0, 0].sum()
    distance = np.array(list(ways)) - observed

    def density(odds):
        weights = np.array([float(number) for number in ways.values()]) * odds**distance
        return weights / weights.sum()

    estimate, low, high = odds_ratio(counts, level=0.9)
    assert (low == 0, high == math.inf) == (observed == min(ways), observed == max(ways))
    if low > 0:
        assert density(low)[distance >= 0].sum() == pytest.approx(0.05)
    if high < math.inf:
        assert density(high)[distance <= 0].sum() == pytest.approx(0.05)
    if low > 0 and high < math.inf:
        assert density(estimate) @ distance == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("a", [265, 280, 290, 300, 315, 330, 400, 480, 499])
def test_p_keeps_its_digits_all_the_way_into_the_tail(a):
    counts = np.array([[[a, 500 - a], [500 - a, a]], [[3, 4], [2, 9]]])
    assert exact_p(counts) == pytest.approx(rational_p(ways_by_count(counts), a + 3), rel=1e-9, abs=0)


def test_an_effect_beyond_the_range_of_floats_still_has_an_odds_ratio():
    counts = np.array([[[900, 100], [100, 900]]] * 40)
    estimate, low, high = odds_ratio(counts)
    assert exact_p(counts) == SMALLEST_P
    assert estimate == pytest.approx(81, rel=0.01)
    assert math.log(high / low) == pytest.approx(2 * 1.96 * math.sqrt(2 / 36000 + 2 / 4000), rel=0.02)


def test_matrix_format_counts_labels_and_row_order_do_not_matter():
    rng = np.random.default_rng(1)
    dense = rng.poisson(np.linspace(0, 2, 30), (200, 30))
    group, stratum, order = rng.random(200) < 0.4, rng.choice([-3, 7, 10**9], 200), rng.permutation(200)
    expected = [exact_p(tables(column, group, stratum)) for column in dense.T]

    for matrix in (sparse.csr_matrix, sparse.csc_array, sparse.coo_array):
        assert stratified_test(matrix(dense[order]), group[order], stratum[order]).p_value.tolist() == expected


def test_repeated_and_zero_entries_are_not_counted():
    matrix = sparse.csc_array(([1, 1, 0, 1], [0, 0, 1, 2], [0, 4]), shape=(3, 1))
    result = stratified_test(matrix, [True, True, False], [0, 0, 0])
    assert (result.in_group[0], result.in_others[0], matrix.nnz) == (1, 1, 4)


def test_no_items_or_no_terms():
    assert stratified_test(sparse.csc_array((0, 2)), [], []).p_value.tolist() == [1, 1]
    assert stratified_test(sparse.csc_array((2, 0)), [True, False], [0, 0]).p_value.size == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda: stratified_test(sparse.csc_array((3, 1)), [True, False], [0, 0]),
        lambda: stratified_test(sparse.csc_array((2, 1)), [True, False], [0]),
        lambda: exact_p([[1, 2], [3, 4]]),
        lambda: exact_p([[[1, -2], [3, 4]]]),
        lambda: odds_ratio([[[1, 2], [3, 4]]], level=95),
        lambda: q_values([0.1, math.nan]),
    ],
)
def test_malformed_arguments_are_refused(call):
    with pytest.raises(ValueError):
        call()


@seeded
@given(st.lists(st.floats(0, 1), max_size=30))
def test_q_values_follow_the_definition(p_values):
    ranked = list(enumerate(sorted(p_values), 1))
    expected = [min(other * len(ranked) / rank for rank, other in ranked if other >= p) for p in p_values]
    assert q_values(p_values) == pytest.approx(expected)


def test_q_values_of_a_matrix_form_one_family():
    assert q_values([[0.01, 0.5], [0.02, 0.9]]) == pytest.approx(np.array([[0.04, 2 / 3], [0.04, 0.9]]))


@seeded
@given(strata_of(9, 5), st.sampled_from([0.2, 1, 1.5, 2, 13]))
def test_the_quick_comparisons_agree_with_the_estimate_and_its_interval(counts, odds):
    estimate, _, high = odds_ratio(counts)
    for level in (odds, *(one for one in (estimate, high) if 0 < one < math.inf)):
        rough = odds_estimate(counts, against=level)
        assert (rough < level, rough > level) == (estimate < level, estimate > level)
        assert rules_out(counts, level) == (high < level)
    assert rules_out(counts, math.inf) == (high < math.inf)
