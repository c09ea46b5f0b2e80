from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse, stats
from sklearn.decomposition import LatentDirichletAllocation

from medlex.audit.paper.explanations import explaining as clouds
from medlex.audit.paper.explanations import explaining as spread
from medlex.audit.paper.explanations import topics
from medlex.audit.paper.explanations.cohorts import cohorts
from medlex.audit.paper.explanations.explaining import explain_cohorts
from medlex.audit.paper.explanations.settings import TopicSettings
from medlex.audit.paper.report import StoredExplanations, explanations_section
from medlex.audit.settings import AuditSettings
from medlex.audit.term_counts import count_terms
from medlex.audit.wording import Wording, WordingSettings
from medlex.stats.contingency import independence
from medlex.text.patients import PatientColumns

ITEMS = range(80)
LEAD_IN = "Which of these is the likeliest cause?"


def cohorts_of(duplicate_sets=ITEMS):
    """Even items are women's. The first 60 were predicted correctly."""
    genders, clusters = ["female", "male"] * 40, np.ones(80, int)
    return list(cohorts("gender", ITEMS, genders, clusters, np.array(duplicate_sets), ITEMS, range(60)))


def terms(of_item):
    return count_terms(pa.chunked_array([[of_item(item) for item in ITEMS]]))


def entities(of_item):
    found = terms(of_item)
    return clouds.Entities(found.names, found.counts, ["organ"] * len(found.names))


@pytest.mark.slow
def test_lda_finds_the_topics_that_scikit_learn_does():
    random = np.random.default_rng(0)
    planted = random.dirichlet([0.2] * 30, 2)
    mixes = random.dirichlet([0.5, 0.5], 100)
    counts = sparse.csr_array(np.array([random.multinomial(40, mix @ planted) for mix in mixes]))
    ours = topics.fit_lda(counts, 2, 200, seed=1)
    theirs = LatentDirichletAllocation(2, topic_word_prior=0.1, max_iter=30, random_state=0).fit(counts).components_
    assert ours.sum(axis=0) == pytest.approx(counts.sum(axis=0))
    for other in (theirs, planted):
        assert np.corrcoef(ours, other)[:2, 2:].max(axis=0).min() > 0.98
    assert np.array_equal(ours, topics.fit_lda(counts, 2, 200, seed=1))
    assert not np.array_equal(ours, topics.fit_lda(counts, 2, 200, seed=2))


def test_topics_come_from_the_groups_correct_items_alone():
    themes = {0: ["cough", "sputum"], 2: ["itch", "rash"]}
    words = terms(lambda item: ["wrong"] if item >= 60 else themes.get(item % 4, ["male"]) * 5)
    cohort = cohorts_of()[1]
    found = topics.topic_rows(cohort, 0, words, TopicSettings(), 1)
    assert sorted(sorted(topic.terms) for topic in found) == list(themes.values())
    assert list(topics.topic_rows(cohort, 0, words, TopicSettings(min_items=31), 1)) == []


def test_the_chart_shows_what_the_cloud_hides_with_fishers_p_value():
    found = entities(lambda item: ["blood"] * 2 + ["wine"] * (item in (1, *range(0, 24, 2))))
    cohort = cohorts_of()[1]
    cloud = clouds.cloud_rows(cohort, 0, found, 5)
    assert [(row.entity, row.mentions, row.families) for row in cloud] == [("blood", 60, 30), ("wine", 12, 12)]
    wine, blood = clouds.contrast_rows(cohort, 0, found, 5)
    assert (wine.entity, blood.p_value) == ("wine", 1)
    assert wine.p_value == pytest.approx(stats.fisher_exact([[12, 28], [1, 39]], "greater").pvalue)
    cloned = cohorts_of([0 if item < 24 else item for item in ITEMS])[1]
    assert [row.entity for row in clouds.contrast_rows(cloned, 0, found, 5)] == ["blood"]


@pytest.mark.parametrize(("affirmed", "names"), [(True, ["lymph node"]), (False, ["alcohol", "lymph node"])])
def test_spellings_are_pooled_and_masked_or_negated_entities_left_out(affirmed, names):
    stems = ["Woman, no alcohol, lymph node", "Lymph-nodes", "lymph node", "none"]
    starts, ends = [[0, 10, 19], [0], [0], []], [[5, 17, 29], [11], [10], []]
    tagged = pa.table({"starts": starts, "ends": ends, "types": [["organism", "drug", "a"], ["b"], ["b"], []]})
    mentions = SimpleNamespace(item=np.array([0, 0, 1, 2]), start=np.array([0, 19, 0, 0]))
    bank = SimpleNamespace(ids=stems, stems=stems, mentions=mentions)
    found = clouds.count_entities(bank, tagged, Wording(WordingSettings()), affirmed)
    assert (found.names, found.types[-1], found.counts.toarray()[:, -1].tolist()) == (names, "b", [1, 1, 1, 0])


def test_independence_agrees_with_scipy_and_with_fishers_test():
    large = np.array([[300, 100, 200], [0, 0, 0], [100, 250, 200]])
    found, filled = independence(large, 1), large[[0, 2]]
    assert (found.p_value, found.freedom) == (pytest.approx(stats.chi2_contingency(filled).pvalue), 2)
    assert found.cramers_v == pytest.approx(stats.contingency.association(filled), abs=0.005)
    small = independence([[6, 1], [1, 6]], 1)
    assert small.simulated
    assert small.p_value == pytest.approx(stats.fisher_exact([[6, 1], [1, 6]]).pvalue, rel=0.5)
    assert independence([[3, 0], [4, 0]], 1) is None


def test_sparse_tables_of_independent_counts_are_seldom_significant():
    tables = np.random.default_rng(0).multinomial(40, np.outer([0.6, *[0.05] * 8], [0.9, 0.1]).ravel(), 200)
    found = list(filter(None, (independence(table.reshape(9, 2), seed) for seed, table in enumerate(tables))))
    assert sum(one.p_value < 0.05 for one in found) <= 18
    assert np.median([one.cramers_v for one in found]) < 0.05


def test_only_columns_of_categories_are_tested():
    metadata = [
        {"topic": ["Heart", "heart", "Lung"][item % 3] if item else "Rare", "key": f"k{item}", "sex": "FM"[item % 2]}
        for item in ITEMS
    ]
    [column] = spread.category_columns([*metadata, {}], PatientColumns(), 5)
    assert (column.name, column.values) == ("topic", ["heart", "Lung", spread.OTHER_VALUES])
    assert column.codes[[0, 1, 2, 3, -1]].tolist() == [2, 0, 1, 0, -1]


def explained(of_item):
    column = spread.CategoryColumn("topic", ["<b>heart", LEAD_IN], np.array([item >= 56 for item in ITEMS], int))
    rows = explain_cohorts(cohorts_of(), terms(of_item), entities(of_item), [column], AuditSettings())
    details = {"source": "tagger", "source_name": "t.npz", "mentions": 1, "entities": 1, "min_items": 5, "q": 0.05}
    return StoredExplanations(
        details | {"model": "naive_bayes", "affirmed": True, "topics": {"min_items": 10}, "columns_left_out": []}, rows
    )


def test_the_spread_names_the_value_that_is_predicted_best():
    outcome, groups, *_ = explained(lambda _: ["blood"]).rows.spread_tests
    assert outcome.chi_square == pytest.approx(stats.chi2_contingency([[56, 0], [4, 20]], False).statistic)
    assert (outcome.value, outcome.q_value < 0.001, groups.cramers_v) == ("<b>heart", True, 0)


def test_the_section_keeps_text_as_text_and_redacts_what_few_items_have():
    stored = explained(lambda item: ["<i>blood"] + ["secret"] * 9 * (item in (0, 2)))
    whole, redacted = (explanations_section(stored, {1: "heart"}, redact) for redact in (False, True))
    assert all(text in whole for text in ("trained tagger t.npz", "secret", LEAD_IN, "&lt;i&gt;blood", "&lt;b&gt;he"))
    assert [text in redacted for text in ("secret", LEAD_IN, "blood", "&lt;b&gt;heart")] == [False, False, True, True]


def test_only_entities_that_pass_the_false_discovery_rate_are_bold():
    firm, lead = range(0, 40, 2), range(0, 10, 2)
    stored = explained(lambda item: ["blood", "lung"] + ["wine"] * (item in firm) + ["gin"] * (item in lead))
    section = explanations_section(stored, {1: "heart"}, False)
    assert "<td><b>wine</b></td>" in section and "<td>gin</td>" in section


def test_a_bank_without_entities_words_or_metadata_still_has_a_section():
    stored = explained(lambda _: ["blood"])
    nothing = clouds.Entities([], sparse.csr_array((80, 0), dtype=np.int32), [])
    rows = explain_cohorts(cohorts_of(), nothing, nothing, [], AuditSettings())
    section = explanations_section(replace(stored, rows=rows), {1: "heart"}, False)
    assert "Too little to show" in section and "no metadata column" in section
