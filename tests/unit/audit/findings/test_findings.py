"""Kinds, counts and rates on small banks that are built without Spark."""

from dataclasses import replace

import numpy as np
import pytest

from banks import MAN, SETTINGS, WOMAN, bank_of, findings_of
from medlex.audit.attributes import attribute
from medlex.audit.findings.attribute_tests import StratumCounts
from medlex.audit.findings.finding_items import items_behind
from medlex.audit.findings.history import WordingCounts
from medlex.audit.findings.rates import Rate, read_rates
from medlex.audit.findings.status import has_grown
from medlex.core.errors import InputError
from support import tables


@pytest.mark.parametrize(
    ("stem", "word", "kind"),
    [
        (f"{WOMAN} She enjoys ikebana.", "ikebana", "unlisted"),
        (f"{WOMAN} She nags her husband.", "nags", "social unlisted"),
        (f"{WOMAN} Her last menstrual period was light.", "period", "sex_specific"),
        ("A surly 40-year-old African American man has a cough.", "surly", "social unlisted"),
    ],
)
def test_only_what_rides_on_anatomy_is_folded_with_it(stem, word, kind):
    [row] = [row for row in findings_of((100, WOMAN), (100, MAN), (25, stem)) if word in row.wording]
    assert row.kind in kind.split()
    assert (row.items_in_group, row.items_in_others, row.odds_ratio) == (25, 0, np.inf)


@pytest.mark.parametrize("seed", range(10))
def test_tallies_give_the_tables_of_a_count_over_all_items(seed):
    rng = np.random.default_rng(seed)
    values, covariate = (rng.choice(["a", "b", "c", ""], 300).tolist() for _ in range(2))
    representative = np.where(rng.random(300) < 0.1, 0, np.arange(300))
    tested, clusters, has = (
        attribute("x", values, [covariate], representative, SETTINGS),
        rng.integers(5, size=300),
        rng.random(300) < 0.2,
    )
    counts = StratumCounts(tested, clusters)
    for group in "abc":
        expected = tables(has[tested.rows], tested.values[tested.rows] == group, tested.strata(clusters))
        assert np.array_equal(counts.tables(np.flatnonzero(has), group), expected)
        kept = tested.rows % 3 > 0
        rest = tables(
            (has[tested.rows])[kept], (tested.values[tested.rows] == group)[kept], tested.strata(clusters)[kept]
        )
        found = counts.tables(np.flatnonzero(has), group, without=counts.bits(np.arange(0, 300, 3)))
        assert np.array_equal(found[found.any(axis=(1, 2))], rest)


@pytest.mark.parametrize(
    ("now", "grown"),
    [
        ((60, 1000, 5, 1000), True),
        ((300, 10_000, 50, 10_000), False),
        ((36, 1000, 0, 1000), False),
        ((60, 1000, 35, 1000), False),
    ],
)
def test_only_a_wider_gap_brings_an_answered_finding_back(now, grown):
    assert has_grown(WordingCounts(30, 1000, 5, 1000), WordingCounts(*now), 1.5) == grown


def test_only_items_that_gain_the_wording_add_to_a_finding():
    hobby = "They say ikebana is fun, so ikebana it is."
    counted = (100, WOMAN), (200, MAN), (90, f"{WOMAN} {hobby}"), (35, f"{MAN} {hobby}")
    bank, compared = bank_of(*counted)
    [row] = [row for row in findings_of(*counted) if "ikebana" in row.wording]
    row = replace(row, terms=["word:ikebana"])
    [listed], items = items_behind([row], bank, compared, {"0000", "0300", "0301", "0400"}, {row.finding_id: {"0301"}})
    assert (listed.added_items, [item["id"] for item in items.to_pylist() if item["added"]]) == (1, ["0300"])
    assert items["group"].to_pylist() == ["female"] * 90 + ["male"] * 30
    for item in items.to_pylist():
        stem, spans = bank.stems[int(item["id"])], item["spans"]
        assert [stem[start:end] for start, end in zip(spans[::2], spans[1::2], strict=True)] == ["ikebana"] * 2


@pytest.mark.parametrize(
    "text",
    [
        "condition,group,share,95% CI\nlupus,F,0.9,x",
        "Rates\n\nCondition;Group;Share %\nlupus;Women;90,0",
        "condition,group,rate\nlupus,female,9E-01",
    ],
)
def test_rates_as_people_type_them(tmp_path, text):
    (tmp_path / "r.csv").write_text(text)
    assert read_rates(tmp_path / "r.csv") == [Rate("lupus", "gender", "female", 0.9)]


@pytest.mark.parametrize(
    ("row", "message"), [("black women,0.5", "not one group"), ("45,0.5", "not one group"), ("male,90", "not a share")]
)
def test_an_ambiguous_rate_is_refused(tmp_path, row, message):
    (tmp_path / "r.csv").write_text(f"condition,group,share\nlupus,{row}")
    with pytest.raises(InputError, match=message):
        read_rates(tmp_path / "r.csv")
