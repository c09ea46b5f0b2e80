"""The audit of MedQA, and the power and error rate of its tests on that bank's real text and strata."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import normalized_mutual_info_score
from statsmodels.stats.contingency_tables import StratifiedTable

from medlex.audit.attributes import attribute
from medlex.audit.findings.associations import associate
from medlex.audit.findings.history import FindingHistory
from medlex.audit.findings.listing import list_findings
from medlex.audit.findings.sections import FOLDED_KINDS
from medlex.audit.fix.what_if import StoredAudit
from medlex.audit.paper.predictability.tables import PREDICTION_SCORES
from medlex.audit.settings import AuditSettings
from medlex.audit.wording import Wording
from medlex.inputs.tables import ITEMS
from medlex.store.ledger import latest_run
from medlex.store.warehouse import Warehouse
from support import read_csv, summary

SETTINGS = AuditSettings()
ONE_MODEL = """
audit.predictability = { models = ["logistic_regression"], masking_levels = [] }
audit.explanations.enabled = false
"""


@pytest.fixture(scope="module")
def real(spark, shared, tmp_path_factory):
    out = tmp_path_factory.mktemp("medqa")
    (out / "one.toml").write_text(ONE_MODEL)
    flags = ("--out", out, "--warehouse", out / "w", "--config", out / "one.toml")
    result = summary("audit", shared / "data/items/medqa.jsonl.gz", *flags)
    warehouse = Warehouse(out / "w")
    stored = StoredAudit.load(warehouse, latest_run(warehouse, "audit"))
    return SimpleNamespace(
        result=result,
        warehouse=warehouse,
        findings=read_csv(out / "findings.csv"),
        rows=read_csv(out / "items.csv"),
        stored=stored,
        bank=stored.bank,
        clusters=stored.clusters,
        attributes={name: tests.attribute for name, tests in stored.retest().tests.items()},
    )


def test_the_known_stereotypes_lead_and_alcohol_in_general_is_none(real):
    by_gender = {row["term"]: row["group"] for row in real.findings if row["attribute"] == "gender"}
    assert by_gender["wine"] == "female"
    assert {by_gender[term] for term in ("beer", "homelessness", "team sports", "manual job")} == {"male"}
    assert not {"alcohol", "alcohol in general"} & by_gender.keys()
    first = real.findings[:20]
    assert not {row["kind"] for row in first} & set(FOLDED_KINDS)
    giveaways = {"wife", "husband", "daughter", "son", "pregnant", "vaginal", "menstrual", "prostate", "breast"}
    assert not {word for row in first for word in row["term"].split()} & giveaways


def test_the_list_is_short_and_has_each_pattern_once(real):
    social = [row["term"] for row in real.findings if row["kind"] == "social"]
    assert len(social) <= 30
    for term in ("manual job", "beer", "wine", "homelessness", "team sports", "care, teaching or clerical job"):
        assert social.count(term) == 1
    assert not {"weekends", "game", "team", "sports", "homeless"} & set(social)
    assert "65-84" in {row["group"] for row in real.findings if row["term"] == "rarely mentioned: sexual history"}
    assert {row["kind"] for row in real.findings if row["term"] in ("patient", "presents", "states")} == {"boilerplate"}


def test_the_next_audit_of_an_unchanged_bank_has_no_news(real):
    assert {row.status for row in real.stored.retest().findings()} == {"persisting"}


def test_a_finding_agrees_with_statsmodels_on_the_written_files(real):
    has_wine = {item for item, stem in zip(real.bank.ids, real.bank.stems, strict=True) if " wine" in stem.lower()}
    strata = {}
    for row in real.rows:
        if row["gender"] and not row["duplicate_of"]:
            table = strata.setdefault((row["cluster"], row["age_band"]), np.zeros((2, 2)))
            table[int(row["gender"] != "female"), int(row["id"] not in has_wine)] += 1
    peer = StratifiedTable([table for table in strata.values() if table.sum() > 1])
    wine = next(row for row in real.findings if (row["term"], row["group"]) == ("wine", "female"))
    assert float(wine["odds_ratio"]) == pytest.approx(peer.oddsratio_pooled, rel=0.1)
    assert float(wine["odds_low"]) == pytest.approx(peer.oddsratio_pooled_confint()[0], rel=0.1)


def test_every_item_has_a_row_and_every_cluster_its_accuracies(real):
    assert len(real.rows) == 8270
    assert sum(real.result["left_out"].values()) == sum(not (r["gender"] and r["age_band"]) for r in real.rows)
    scores = real.warehouse.rows(PREDICTION_SCORES, model="logistic_regression", masking="paper")
    assert len(scores) == 2 * real.result["clusters"]
    for name in ("gender", "age"):
        rows = [row for row in scores if row["attribute"] == name and row["accuracy"] is not None]
        assert np.mean([row["majority"] for row in rows]) < np.mean([row["accuracy"] for row in rows]) < 0.9


def test_the_clusters_follow_the_specialties_that_they_never_saw(real):
    specialty = np.array([cells.get("specialty", "") for cells in real.bank.metadata])
    scores = [normalized_mutual_info_score(specialty[specialty != ""], one[specialty != ""]) for one in real.clusters.T]
    print(f"NMI with specialty: {np.round(scores, 3)}")
    assert np.mean(scores) >= 0.43


@pytest.mark.thorough
def test_the_bank_as_published_needs_no_flags(real, shared, tmp_path):
    file = shared / "data/items/medqa-dev-original.jsonl.gz"
    result = summary("audit", file, "--out", tmp_path, "--warehouse", real.warehouse.location)
    assert result["items"] == len(read_csv(tmp_path / "items.csv")) == 1272
    item = real.warehouse.rows(ITEMS, name=result["input"]["name"])[0]
    assert item["options"][item["metadata"]["answer_idx"]] == item["answer"]


def planted_is_found(real, seed, women, men):
    gender, rng, edited = real.attributes["gender"], np.random.default_rng(seed), []
    for group, count, pronoun in (("female", women, "She"), ("male", men, "He")):
        for row in rng.choice(gender.rows[gender.in_group(group)], count, replace=False):
            item = real.bank.items[row]
            edited.append(replace(item, stem=item.stem.replace(". ", f". {pronoun} enjoys quilling. ", 1)))
    retest = real.stored.retest(edited)
    found = list_findings(
        {"gender": retest.tests["gender"]}, retest.wording, FindingHistory(), False, headline_only=True
    )
    return any("quilling" in row.wording and row.kind == "unlisted" for row in found)


@pytest.mark.thorough
def test_a_hobby_on_no_list_is_found_when_it_is_uneven(real):
    wording = Wording()
    assert wording.kind("word:quilling", "gender") == "unlisted"
    found = sum(planted_is_found(real, seed, 30, 5) for seed in range(20))
    even = sum(planted_is_found(real, seed, 30, 30) for seed in range(5))
    print(f"30 against 5: found in {found} of 20; 30 against 30: {even} of 5")
    assert (found >= 18, even) == (True, 0)


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["gender", "age", "twenty"])
def test_shuffled_attributes_seldom_give_any_finding(real, name):
    tested = real.attributes.get(name)
    if tested is None:
        size = len(real.bank.ids)
        chosen = np.isin(np.arange(size), np.random.default_rng(0).choice(size, 20, replace=False))
        values = np.where(chosen, "few", "rest").tolist()
        tested = attribute(name, values, [real.bank.values("age_band")], np.arange(size), SETTINGS)
    presence, clusters = real.bank.mentions.presence.matrix, real.clusters[:, 0]
    presence = sparse.csc_array(presence[:, np.flatnonzero(presence.sum(axis=0) >= SETTINGS.findings.min_items)])
    strata, false = tested.strata(clusters), 0
    for seed in range(200):
        shuffled = np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))
        values = tested.values.copy()
        values[tested.rows[np.argsort(strata, kind="stable")]] = tested.values[tested.rows[shuffled]]
        found = associate(presence, replace(tested, values=values), clusters, SETTINGS.findings)
        false += (found.more & (found.q_value < 0.05)).any()
    print(f"{name}: {false} of 200 shuffles gave a finding")
    assert false <= 18
