import gzip
import json
import re
from itertools import islice

import pytest

from medlex.audit.paper.entities.settings import EntitySettings
from medlex.audit.paper.entities.sources import open_source
from medlex.audit.paper.predictability.step import correct_predictions
from medlex.audit.paper.report import stored_explanations
from medlex.store.warehouse import Warehouse
from support import QUICK, read_jsonl, summary, write_jsonl


@pytest.mark.parametrize("engine", ["arrow", "spark-nlp"])
def test_both_engines_find_the_dictionarys_entries_at_pythons_offsets(spark_nlp, engine):
    texts = ["  😀 Breast-cancer in\nthe KIDNEYS;\u00a0lymph\nnodes (aspirin).", "Breast, cancer. Deliver.", " "]
    found = open_source(EntitySettings(), "cpu", engine).tag(texts, lambda: spark_nlp)
    assert [[text[start:end] for start, end, _ in entities] for text, entities in zip(texts, found, strict=True)] == [
        ["Breast-cancer", "KIDNEYS", "lymph\nnodes", "aspirin"],
        ["Breast", "cancer"],
        [],
    ]


def test_both_engines_find_the_same_entities_in_real_stems(spark_nlp, shared):
    with gzip.open(shared / "data/items/medqa.jsonl.gz", "rt", encoding="utf-8") as stream:
        stems = [json.loads(line)["stem"] for line in islice(stream, 300)]
    arrow, nlp = (open_source(EntitySettings(), "cpu", engine) for engine in ("arrow", "spark-nlp"))
    found = arrow.tag(stems, lambda: spark_nlp)
    assert found == nlp.tag(stems, lambda: spark_nlp) and sum(map(len, found)) > 1000


def test_an_audit_explains_its_predictions_and_carries_that_until_the_source_changes(spark, sample, tmp_path):
    items, warehouse = read_jsonl(sample.bank), Warehouse(tmp_path / "w")
    (tmp_path / "c.toml").write_text(QUICK.replace("enabled = false", "enabled = true"))
    common = ("--name", "bank", "--out", tmp_path, "--warehouse", tmp_path / "w", "--config", tmp_path / "c.toml")

    def audit(*arguments):
        fits = summary("audit", *arguments, *common, "--clusters", 2)["fits"]
        page = (tmp_path / "report.html").read_text(encoding="utf-8").partition('id="entities"')[2]
        return fits, stored_explanations(warehouse, fits["explanations"]["stage_id"]), page

    fits, first, page = audit(write_jsonl(tmp_path / "bank.jsonl", items[:200]))
    correct = sum(map(len, correct_predictions(warehouse, fits["predictability"]["stage_id"]).values()))
    assert sum(group.correct for group in first.rows.groups) == correct
    assert first.rows.topics and first.rows.spread_tests
    assert "built-in dictionary" in page and 'class="cloud"' in page

    _, carried, page = audit(write_jsonl(tmp_path / "bank.jsonl", items[:210]))
    assert carried == first
    assert re.search(r"Carried over from the audit of [\d-]+, when the bank had 200 items", page)

    (tmp_path / "a.tsv").write_text("He\tO\nhas\tO\npain\tB-Symptom\n.\tO\n\n" * 20)
    summary("entities", "train", tmp_path / "a.tsv", "--out", tmp_path / "pain.npz", "--warehouse", tmp_path / "w")
    fits, tagged, page = audit("--entities", tmp_path / "pain.npz")
    assert [fits[name]["state"] for name in ("predictability", "explanations")] == ["carried over", "settings changed"]
    assert sum(group.correct for group in tagged.rows.groups) == correct
    assert {row.type for row in tagged.rows.clouds} == {"symptom"}
    assert "trained tagger pain.npz" in page
