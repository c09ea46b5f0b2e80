import os
import time

import pytest
from deltalake import DeltaTable

from medlex.embed.tables import LOSSES
from medlex.store import upkeep
from medlex.store.ledger import Run
from medlex.store.tables import FORMAT, FORMAT_VERSION, declared
from medlex.store.warehouse import UNFINISHED_COPY, Warehouse
from support import contents, run, summary


def fill(folder, nights, first=0):
    warehouse = Warehouse(folder)
    for night in range(first, nights):
        job = Run(warehouse, "embed", "a", {})
        warehouse.append(LOSSES, [{"epoch": epoch, "loss": night / 2} for epoch in range(5)], stage_id=night)
        job.complete({})
    return warehouse


def everything(folder):
    return {table.name: Warehouse(folder).rows(table) for table in declared()}


def test_small_files_are_merged_as_they_come_and_deleted_only_when_no_reader_can_need_them(tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "_SMALL_FILES", 4)
    fill(tmp_path, 3)
    for file in tmp_path.glob("losses/*.parquet"):  # what counts is when a file was replaced, not when it was written
        os.utime(file, (time.time() - 3600 * (upkeep.KEEP_HOURS + 1),) * 2)
    warehouse = fill(tmp_path, 9, first=3)
    assert len(DeltaTable(tmp_path / "losses").file_uris()) <= 4
    assert DeltaTable(tmp_path / "losses", version=1).to_pyarrow_dataset().to_table().num_rows == 10
    rows = warehouse.rows(LOSSES)
    assert [row["loss"] for row in rows[::5]] == [night / 2 for night in range(9)]
    monkeypatch.setattr(upkeep, "KEEP_HOURS", 0)
    warehouse.append(LOSSES, [])
    assert len(list(tmp_path.glob("losses/*.parquet"))) <= 4
    assert warehouse.rows(LOSSES) == rows


def test_what_a_killed_write_left_is_deleted_in_time(tmp_path):
    warehouse = fill(tmp_path, 1)
    names = ("part-old.parquet", ".part-old.parquet.crc", "part-cut.parquet#1", "_delta_log/.7.json.x.tmp")
    for name in names:
        (tmp_path / "losses" / name).write_text("cut short")
        os.utime(tmp_path / "losses" / name, (time.time() - 3600 * (upkeep.KEEP_HOURS + 1),) * 2)
    warehouse.append(LOSSES, [])
    assert [name for name in names if (tmp_path / "losses" / name).exists()] == []
    assert len(warehouse.rows(LOSSES)) == 5


def test_compact_keeps_every_row_in_one_file_a_table(tmp_path):
    fill(tmp_path, 3)
    before = everything(tmp_path)
    summary("compact", "--warehouse", tmp_path)
    assert sorted(file.parent.name for file in tmp_path.glob("*/*.parquet")) == ["format", "losses", "runs"]
    assert everything(tmp_path) == before


def test_a_backup_is_restored_whole_and_overwrites_nothing(tmp_path):
    warehouse, copy, back = fill(tmp_path / "w", 2), tmp_path / "copy", tmp_path / "back"
    with warehouse.writing("a"):
        assert "Another job" in run("backup", copy, "--warehouse", tmp_path / "w").err
    assert summary("backup", copy, "--warehouse", tmp_path / "w")["runs"] == 2
    summary("restore", copy, "--warehouse", back)
    assert everything(back) == everything(tmp_path / "w")
    before = contents(tmp_path)
    for arguments, message in (
        (("restore", copy, "--warehouse", tmp_path / "w"), "not empty"),
        (("backup", back / "inner", "--warehouse", back), "within"),
        (("restore", tmp_path / "typo", "--warehouse", tmp_path / "new"), "no warehouse"),
    ):
        outcome = run(*arguments)
        assert outcome.status == 2 and message in outcome.err
    assert contents(tmp_path) == before


def test_a_copy_that_was_cut_short_is_refused_and_can_be_made_again(tmp_path):
    fill(tmp_path / "w", 1), fill(tmp_path / "copy", 2)
    (tmp_path / "copy" / UNFINISHED_COPY).touch()
    assert "never finished" in run("restore", tmp_path / "copy", "--warehouse", tmp_path / "new").err
    summary("backup", tmp_path / "copy", "--warehouse", tmp_path / "w")
    assert everything(tmp_path / "copy") == everything(tmp_path / "w")


@pytest.mark.parametrize(
    "command",
    ["compact", "backup copy", "demo", "audit in.txt --out o", "embed in.txt --out o", "ingest items in.txt --name a"],
)
def test_no_command_touches_a_newer_format(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text("A 30-year-old woman has a cough.")
    fill("w", 1).append(FORMAT, [{"format_version": FORMAT_VERSION + 1}])
    before = contents(tmp_path)
    outcome = run(*command.split(), "--warehouse", "w")
    assert outcome.status == 2 and "Upgrade medlex" in outcome.err
    assert contents(tmp_path) == before
