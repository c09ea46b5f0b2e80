"""The warehouse of each format, as tests/fixtures/make_warehouse.py wrote it at the time."""

import tarfile

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from medlex.store.tables import FORMAT_VERSION, declared
from medlex.store.warehouse import Warehouse
from servers import ROOT
from support import QUICK, read_csv, summary


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def released(request, tmp_path, monkeypatch):
    with tarfile.open(ROOT / f"tests/fixtures/warehouse-{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "medlex-warehouse"


def test_every_table_opens_with_its_declared_columns_and_all_its_rows(released):
    warehouse, tables = Warehouse(released), {table.name: table for table in declared()}
    folders = list(released.glob("[!_.]*"))
    assert {"findings", "items", "vectors", "verdicts"} <= {folder.name for folder in folders}
    for folder in folders:
        table, stored = tables[folder.name], DeltaTable(folder)
        then = pa.schema(stored.schema().to_arrow()).names
        assert table.names[: len(then)] == then
        assert warehouse.read(table).cast(table.schema).num_rows == stored.to_pyarrow_dataset().count_rows()


def test_its_runs_and_vectors_are_read_and_its_bank_goes_on_with_its_verdict(spark, released, tmp_path):
    last = summary("runs", "--job", "audit")["runs"][1]["run"]
    summary("runs", "report", last, "--out", "then")
    word = Warehouse(released).rows(next(table for table in declared() if table.name == "vectors"))[0]["word"]
    assert summary("neighbours", word)["neighbours"]
    (tmp_path / "quick.toml").write_text(QUICK)
    assert summary("audit", "--name", "bank", "--config", "quick.toml", "--out", "now")["previous"]["run"] == last
    then, now = (
        [(row["finding_id"], row["status"]) for row in read_csv(tmp_path / out / "findings.csv") if row["verdict"]]
        for out in ("then", "now")
    )
    assert now == then == [(then[0][0], "persisting")]
