import numpy as np
import pandas as pd
import pytest

import medlex
from medlex.runtime import abilities
from medlex.runtime import abilities as caller_session
from support import write_jsonl

ROWS = [
    {"id": "007", "stem": "A woman coughs.", "age": 45, "options": ["Yes", "No"], "topic": "<b>lung</b>"},
    {"id": "8", "stem": "An infant cries.", "age": "6 months", "options": ["A", "B"], "topic": None},
]


@pytest.fixture
def work(spark, tmp_path):
    return medlex.Workspace(spark, tmp_path / "warehouse", quiet=True)


@pytest.fixture
def foreign(spark, monkeypatch):
    """The shared session, taken for one that a caller started."""
    for module in (caller_session, abilities):
        monkeypatch.setattr(module, "is_own", lambda _: False)
    caller_session.require_usable.cache_clear()
    yield spark
    caller_session.require_usable.cache_clear()


def test_a_file_and_both_kinds_of_frame_give_the_same_records(work, spark, tmp_path):
    from_file = work.ingest("items", write_jsonl(tmp_path / "bank.jsonl", ROWS), name="bank")
    pandas = pd.DataFrame(ROWS).set_index("id")
    pandas["options"] = pandas["options"].map(np.array)
    distributed = spark.createDataFrame(
        [row | {"age": str(row["age"])} for row in ROWS],
        "id string, stem string, age string, options array<string>, topic string",
    )
    for frame in (pandas, distributed, from_file.records):
        again = work.ingest("items", frame, name="bank")
        assert (again.summary["kept"], again.summary["added"], again.summary["retired"]) == (2, 0, 0)
    assert from_file.records[["id", "age"]].values.tolist() == [["007", "45"], ["8", "6 months"]]


def test_a_result_has_only_its_own_rows(work):
    stems = [{"id": number, "stem": "A man coughs."} for number in range(12)]
    first = work.ingest("items", pd.DataFrame([*stems, {"id": 12, "stem": None}]), name="bank")
    second = work.ingest("items", pd.DataFrame(stems[:11]), name="bank")
    assert (first.tables, second.tables) == (["rejects"], [])
    assert first.table("rejects")["id"].tolist() == [row.id for row in first.frame("rejects").collect()] == ["12"]
    assert (len(work.result(first.run).records), len(second.records)) == (12, 11)
    assert work.runs()["run"].tolist() == [first.run, second.run]
    with pytest.raises(medlex.InputError, match="This one has: rejects"):
        first.table("reject")


@pytest.mark.parametrize(
    ("data", "cause"), [(ROWS, "neither paths nor"), (ROWS[:1], "cannot read a dict"), (pd.DataFrame(), "no column")]
)
def test_what_is_no_input_is_named(work, data, cause):
    with pytest.raises(medlex.InputError, match=cause):
        work.ingest("items", data, name="bank")


def test_a_callers_session_is_left_as_it_was(foreign, work):
    before = foreign.conf.get("spark.sql.shuffle.partitions"), foreign.sql("SET").collect()
    work.ingest("items", pd.DataFrame(ROWS), name="bank")
    assert work.spark is foreign
    assert (foreign.conf.get("spark.sql.shuffle.partitions"), foreign.sql("SET").collect()) == before


def test_a_session_without_spark_nlp_is_told_what_to_add_only_when_that_is_chosen(foreign, work, monkeypatch):
    monkeypatch.setattr(abilities, "has_class", lambda jvm, name: False)
    assert work.ingest("items", pd.DataFrame(ROWS), name="bank").summary["kept"] == 2
    with pytest.raises(medlex.SetupError, match=r"lacks the jars of Spark NLP.*add com\.johnsnowlabs\.nlp:spark-nlp_"):
        work.ingest("items", pd.DataFrame(ROWS), name="bank", settings={"text_engine": "spark-nlp"})
