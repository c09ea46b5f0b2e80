from dataclasses import replace

import numpy as np
import pytest

from medlex.audit.audit_run import ClusteredRun
from medlex.audit.bank import read_bank_directly
from medlex.audit.item import Item
from medlex.audit.paper.predictability.settings import PredictabilitySettings
from medlex.audit.paper.predictability.step import correct_predictions, predict
from medlex.audit.paper.predictability.tables import PREDICTIONS
from medlex.audit.paper.report import predictability_section, stored_predictability
from medlex.audit.settings import AuditSettings
from medlex.audit.wording import Wording
from medlex.context import Context
from medlex.core.errors import InputError
from medlex.core.progress import Progress
from medlex.store.ledger import Run
from medlex.store.warehouse import Warehouse
from support import read_jsonl
from tiny_bert import write_tiny_bert


@pytest.fixture(scope="module")
def clustered(spark, sample, tmp_path_factory):
    """Two clusters that can be tested, and one that is too small."""
    settings, wording, items = AuditSettings(), Wording(), read_jsonl(sample.bank)[:300]
    bank = read_bank_directly([Item(item["id"], item["stem"]) for item in items], wording, settings)
    context = Context(Warehouse(tmp_path_factory.mktemp("predicting")), Progress())
    clusters = np.where(np.arange(300) < 10, 3, np.arange(300) % 2 + 1)
    run = Run(context.warehouse, "audit", None, {})
    known = {"clusters": clusters, "duplicate_sets": np.arange(300), "key": "one", "fits": {"clusters": {"key": "k"}}}
    return ClusteredRun(context, run, None, wording, settings, bank, **known)


def predicted(clustered, **settings):
    audit = clustered.settings.model_copy(update={"predictability": PredictabilitySettings(**settings)})
    stage = predict(replace(clustered, settings=audit))
    return stage, stored_predictability(clustered.context.warehouse, stage.id)


def test_the_whole_grid_is_stored_once_whatever_the_partitioning(clustered):
    stage, rows = predicted(clustered)
    assert len(rows.scores) == 3 * 2 * (3 + 3)
    assert {(row.cluster, row.note) for row in rows.scores} == {(1, None), (2, None), (3, "too few items")}
    auc = {(row.masking, row.model): row.auc for row in rows.scores if row.auc and row.attribute != "age"}
    assert auc["none", "logistic_regression"] > 0.95 > auc["paper", "logistic_regression"]
    assert predicted(clustered)[0] == stage

    for partitions in (1, 2):  # so far it ran in this process
        context = replace(clustered.context, wanted_partitions=partitions)
        other = predicted(replace(clustered, key=f"in {partitions}", context=context))[1]
        for ours, theirs in zip(rows.scores, other.scores, strict=True):
            assert replace(ours, seconds=0) == replace(theirs, seconds=0)


def test_the_correct_items_are_those_behind_the_first_models_accuracy(clustered):
    stage, rows = predicted(clustered)
    correct = correct_predictions(clustered.context.warehouse, stage.id)
    for attribute, field in (("gender", "gender"), ("age", "age_band")):
        assert correct[attribute].items() <= set(zip(clustered.bank.ids, clustered.bank.values(field), strict=True))
        wanted = (attribute, "logistic_regression", "paper", None)
        own = [row for row in rows.scores if (row.attribute, row.model, row.masking, row.note) == wanted]
        assert len(correct[attribute]) == round(sum(row.accuracy * row.tested for row in own)) > 0
    stem = rows.example[0].stem[:30]
    assert stem in predictability_section(rows, {}, redact=False).unescape()
    assert stem not in predictability_section(rows, {}, redact=True).unescape()


def test_a_transformer_is_tested_on_the_same_items_and_not_trained_twice(clustered, tmp_path):
    model = str(write_tiny_bert(tmp_path, ["pain", "fever"]))
    settings = {"split": "holdout", "masking_levels": [], "fine_tune": [model]}
    stage, rows = predicted(clustered, **settings, tuning={"clusters": [2], "epochs": 1})
    assert [(row.cluster, row.tested > 0) for row in rows.scores if row.fine_tuned] == [(2, True)] * 2
    tuned, classical = (
        {
            (row["attribute"], row["id"])
            for row in clustered.context.warehouse.rows(PREDICTIONS, stage_id=stage.id, model=m)
        }
        for m in (model, "naive_bayes")
    )
    assert set() < tuned < classical
    assert "not run" in predictability_section(rows, {}, redact=False)

    predicted(clustered, **settings, tuning={"clusters": [2], "epochs": 1}, models=["naive_bayes"])
    assert clustered.run.reused[-1] == "fine-tuning"
    with pytest.raises(InputError, match="no cluster 9"):
        predicted(clustered, **settings, tuning={"clusters": [9]})
