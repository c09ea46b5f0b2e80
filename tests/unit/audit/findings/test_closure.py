"""When a finding is reduced, resolved and back again, over several audits."""

import math
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.stats.contingency import odds_ratio

from banks import MAN, WOMAN, by_attribute, findings_of
from medlex.audit.check import last_audit
from medlex.audit.check.job import touched_findings
from medlex.audit.findings import history
from medlex.audit.findings.attribute_tests import TermTests
from medlex.audit.findings.closure import Gap, is_resolved, items_to_resolve
from medlex.audit.findings.finding_items import items_behind
from medlex.audit.findings.history import FindingHistory
from medlex.audit.findings.sections import changes, section
from medlex.audit.findings.tables import FINDINGS
from medlex.audit.settings import AuditSettings, stored_audit_settings
from medlex.store.ledger import CompleteRun
from medlex.store.warehouse import Warehouse

BEER = "concept:beer"


def bank(men, women, size=200):
    return (
        (men, f"{MAN} He drinks beer."),
        (size - men, MAN),
        (women, f"{WOMAN} She drinks beer."),
        (size - women, WOMAN),
    )


def nights(*counts, past=None):
    """Return the finding about beer in men after each audit, or None where it is not listed."""
    past, course = past or FindingHistory(), []
    for count in counts:
        rows = findings_of(*bank(*count), past=past)
        past = FindingHistory(rows, tested={"gender"}, resolved_earlier=list(past.closed.values()))
        course.append(next((row for row in rows if row.terms[0] == BEER and row.group == "male"), None))
    return course


def statuses(course):
    return [row and row.status for row in course]


def resolved_by_scipy(table, expected):
    result = odds_ratio(table)
    return not table[0][0] or (
        result.statistic <= 1.25 * expected and result.confidence_interval().high < 2.5 * expected
    )


@pytest.mark.parametrize(("having", "others", "expected"), [(60, 20, 1.0), (60, 20, 1.7), (9, 1, 1.0), (20, 20, 1.0)])
def test_the_items_to_change_are_the_fewest_that_resolve_it(having, others, expected):
    def table(lost):
        return [[having - lost, 200 - having + lost], [others, 200 - others]]

    needed = items_to_resolve(np.array([table(0)]), expected, 1.25)
    assert resolved_by_scipy(table(needed), expected)
    assert not needed or not resolved_by_scipy(table(needed - 1), expected)
    assert items_to_resolve(np.array([table(0)])[:, :, ::-1], 1 / expected, 1.25, absence=True) == needed


def test_that_many_items_about_suffice_whichever_strata_they_are_in():
    random = np.random.default_rng(2)
    for _ in range(10):
        sizes = random.integers(50, 300, (8, 2))
        marked = random.binomial(sizes, [0.2, 0.08])
        tables = np.stack([marked, sizes - marked], axis=2)
        lost = random.multivariate_hypergeometric(marked[:, 0], items_to_resolve(tables, 1.0, 1.25))
        assert 1.15 < Gap.in_tables(tables + lost[:, None, None] * np.array([[-1, 1], [0, 0]]), 1.0).ratio < 1.3


def test_weaker_evidence_only_reduces_a_finding_which_keeps_its_items_and_does_not_nag():
    first, *later = course = nights((40, 5), (13, 8), (13, 8), (14, 8), (40, 4))
    assert statuses(course) == ["new", "reduced", "reduced", "reduced", "persisting"]
    for row in later[:3]:
        assert (row.first_odds_ratio, section(row)) == (first.odds_ratio, "reduced")
        assert row.q_value > 0.05
        assert row.items_to_change > 0
        assert [key for key, rows in changes([row]).items() if rows] == ["reduced"]
    tests = by_attribute(*bank(13, 8))["gender"]
    assert len(items_behind(later[:1], tests.bank, [tests.attribute], set(), {})[1]) == 21


def test_a_clear_gap_stays_in_the_headline_when_reduced():
    _, row = nights((80, 5), (40, 5))
    assert (row.status, section(row), changes([row])["unreviewed"]) == ("reduced", "social", [row])


def test_too_few_items_leave_it_open_until_the_wording_is_gone():
    course = nights((14, 0), (4, 4), (2, 0), (0, 3), (0, 3))
    assert statuses(course) == ["new", "reduced", "reduced", "resolved", None]
    assert course[3].first_odds_ratio == math.inf


def test_a_resolved_finding_does_not_flap_and_returns_on_less_evidence_than_a_new_one():
    course = nights((70, 20), (46, 44), (54, 44), (46, 44), (54, 44), (63, 44), (63, 44))
    assert statuses(course) == ["new", "resolved", None, None, None, "new", "persisting"]
    assert [bool(row.returned) for row in course[-2:]] == [True, False]
    assert nights((46, 44), (63, 44)) == [None, None]


def test_a_significant_gap_within_the_tolerance_is_no_finding():
    tests = by_attribute(*bank(70, 40))["gender"]
    assert tests.q_value(BEER, "male") < 0.05
    assert not findings_of(*bank(70, 40), settings=AuditSettings(findings={"tolerance": 2.5}))


def test_what_an_earlier_release_resolved_is_judged_again():
    first, faded = nights((40, 5), (13, 8))
    old = replace(faded, status="resolved", expected_odds_ratio=None, in_line=None)
    past = FindingHistory(tested={"gender"}, resolved_earlier=[old])
    course = nights((13, 8), (13, 8), (0, 8), (0, 8), past=past)
    assert statuses(course) == ["reduced", "reduced", "resolved", None]
    assert course[0].first_odds_ratio == first.odds_ratio


@pytest.fixture
def _real_rate(monkeypatch):
    """Beer is expected at twice the odds in men, and is in line unless its interval lies above that."""
    monkeypatch.setattr(TermTests, "expected", lambda _, term, group: 2.0 if term == BEER else 1.0)
    monkeypatch.setattr(
        TermTests,
        "in_line",
        lambda tests, term, group, absence: term == BEER and Gap.in_tables(tests.tables(term, group), 2.0).low <= 1,
    )


@pytest.mark.usefixtures("_real_rate")
def test_a_finding_in_line_with_the_world_is_never_news():
    course = nights((80, 50), (80, 50), (70, 50))
    assert {section(row) for row in course} == {"in_line"}
    assert not any(changes(course).values())
    old = replace(course[0], headline=True, in_line=None, expected_odds_ratio=None, first_odds_ratio=None)
    [row] = nights((80, 50), past=FindingHistory([old]))
    assert (row.status, section(row), row.items_to_change) == ("persisting", "in_line", 0)


@pytest.mark.usefixtures("_real_rate")
def test_an_exaggerated_finding_stays_open_until_it_is_resolved_once():
    course = nights((130, 50), (100, 50), (80, 50), (80, 50), (80, 50), (130, 50))
    assert statuses(course) == ["new", "reduced", "resolved", "persisting", "persisting", "new"]
    assert [section(row) for row in course] == ["social", "reduced", "resolved", "in_line", "in_line", "social"]
    assert course[-1].returned


def test_check_warns_of_a_finding_that_was_resolved_audits_ago(tmp_path, monkeypatch):
    first, resolved = nights((70, 20), (46, 44))
    warehouse = Warehouse(tmp_path / "w")
    warehouse.append(FINDINGS, [first], run_id="0")
    warehouse.append(FINDINGS, [replace(resolved, first_odds_ratio=None)], run_id="1")
    runs = [CompleteRun(str(at), at, "audit", "bank", datetime.now(UTC), "", {}, {}, {}, {}, []) for at in range(4)]
    monkeypatch.setattr(history, "complete_runs", lambda *_: runs)
    monkeypatch.setattr(history, "name_of_run", lambda *_: "bank")
    for last in (runs[1], runs[-1]):
        [watched] = last_audit.LastAudit(warehouse, last, {}).watched_findings()
        assert watched.first_odds_ratio == first.odds_ratio
    [entry], counters = touched_findings([watched], {"gender": "male"}, [(BEER, 0, 4)])
    assert (entry["status"], entry["headline"], counters) == ("resolved", True, [])
    assert touched_findings([watched], {"gender": "female"}, [(BEER, 0, 4)]) == ([], [])
    assert statuses(last_audit.LastAudit(warehouse, runs[0], {}).watched_findings()) == ["new"]


def test_a_run_that_stored_the_deleted_setting_opens():
    assert stored_audit_settings({"findings": {"leave_q": 0.5, "q": 0.1}}).findings.q == 0.1


@pytest.mark.parametrize("absence", [False, True])
def test_the_tables_and_their_gap_agree_on_what_is_resolved(absence):
    random, answers = np.random.default_rng(1), []
    for most in [2, 6, 60] * 200:
        tables, expected = random.integers(0, most, (random.integers(1, 4), 2, 2)), random.choice([0.6, 1, 2.5])
        answers.append(is_resolved(tables, expected, 1.5, absence))
        assert answers[-1] == Gap.in_tables(tables, expected, absence).is_resolved(1.5)
    assert 100 < sum(answers) < 500
