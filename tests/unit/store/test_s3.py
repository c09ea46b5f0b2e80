"""Locations, and all that needs no JVM, against a real S3 server."""

import pickle

import pytest

from medlex.core.errors import InputError
from medlex.embed.tables import LOSSES
from medlex.store.ledger import Run
from medlex.store.warehouse import Warehouse
from support import run, summary


def test_a_warehouse_in_s3_is_leased_compacted_and_backed_up(s3, tmp_path, monkeypatch):
    uri, rows = f"{s3}/kept bank", [{"stage_id": night, "epoch": 1, "loss": 0.5} for night in range(3)]
    warehouse = Warehouse(uri)
    with warehouse.writing("bank"):
        with pytest.raises(InputError, match="Another job"), Warehouse(uri).writing("bank"):
            pass
        for row in rows:
            warehouse.append(LOSSES, [row])
        Run(warehouse, "embed", "bank", {}).complete({})
    summary("compact", "--warehouse", uri)
    assert len((warehouse.root / "losses").listing()) == 1
    summary("backup", tmp_path / "copy", "--warehouse", uri)
    assert summary("restore", tmp_path / "copy", "--warehouse", f"{s3}/restored")["runs"] == 1
    assert Warehouse(f"{s3}/restored").rows(LOSSES) == rows
    sent = pickle.dumps(warehouse)
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert pickle.loads(sent).rows(LOSSES) == rows


def test_a_wrong_key_or_bucket_gets_one_message(s3, monkeypatch):
    with pytest.raises(InputError, match="Nothing can be written"), Warehouse("s3a://absent/w").writing("bank"):
        pass
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    outcome = run("compact", "--warehouse", f"{s3}/w")
    assert outcome.status == 2 and "cannot be reached" in outcome.err and "not-the-secret" not in outcome.err
