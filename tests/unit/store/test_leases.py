import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from deltalake import DeltaTable

from medlex.core.errors import InputError, MedlexError
from medlex.embed.tables import LOSSES
from medlex.store import leases
from medlex.store.ledger import Run, complete_runs
from medlex.store.tables import RUNS
from medlex.store.warehouse import Warehouse

ROW = {"stage_id": 1, "epoch": 1, "loss": 0.5}
HOLD = """
import sys
from medlex.store.warehouse import Warehouse
with Warehouse(sys.argv[1]).writing("bank"):
    print("held", flush=True)
    sys.stdin.read()
"""


def left_by(folder, age, **changes):
    """The lease on 'bank' of some other holder, last renewed `age` seconds ago."""
    with Warehouse(folder).writing("bank"):
        [own] = (folder / leases.FOLDER).iterdir()
        file = own.with_name(replace(leases.Holder.parse(own.name), token="other", **changes).file_name)
        file.touch()
    os.utime(file, (time.time() - age,) * 2)
    return file


def test_a_second_writer_is_refused_until_the_first_is_killed(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", HOLD, tmp_path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as first:
        assert first.stdout.readline() == b"held\n"
        with pytest.raises(InputError, match=f"'bank'.*process {first.pid} on"), Warehouse(tmp_path).writing("bank"):
            pass
        with pytest.raises(InputError, match="Another job"), Warehouse(tmp_path).alone():
            pass
        with (other := Warehouse(tmp_path)).writing("other bank"):
            other.append(LOSSES, [ROW])
        first.kill()
    with Warehouse(tmp_path).writing("bank"):
        assert len(list((tmp_path / leases.FOLDER).iterdir())) == 1


def test_a_lease_from_elsewhere_holds_until_it_expires(tmp_path):
    file = left_by(tmp_path, leases.EXPIRY - 30, host="node, two", space="elsewhere", pid=2**22 + 1)
    with pytest.raises(InputError, match="on node, two"), Warehouse(tmp_path).writing("bank"):
        pass
    os.utime(file, (time.time() - leases.EXPIRY - 1,) * 2)
    with Warehouse(tmp_path).writing("bank"):
        assert not file.exists()


def test_a_later_process_with_the_same_id_is_not_the_holder(tmp_path):
    file = left_by(tmp_path, 0, born=-100)
    with Warehouse(tmp_path).writing("bank"):
        assert not file.exists()


def test_a_holder_renews_its_lease(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "EXPIRY", 0.08)
    with Warehouse(tmp_path).writing("bank"):
        [file] = (tmp_path / leases.FOLDER).iterdir()
        os.utime(file, (0, 0))
        assert any(time.sleep(0.02) or file.stat().st_mtime for _ in range(1000))


def test_a_holder_that_was_taken_over_writes_no_more(tmp_path):
    sleeper = Warehouse(tmp_path)
    with sleeper.writing("bank"):
        os.utime(next((tmp_path / leases.FOLDER).iterdir()), (0, 0))
        with Warehouse(tmp_path).writing("bank"), pytest.raises(MedlexError, match="lost its lease on 'bank'"):
            sleeper.append(LOSSES, [ROW])
    assert sleeper.rows(LOSSES) == []


def test_a_holder_that_is_taken_over_after_its_last_check_cannot_complete_its_run(tmp_path, monkeypatch):
    sleeper, commit = Warehouse(tmp_path), DeltaTable.create_write_transaction

    def stand_still_then_commit(*arguments, **options):
        monkeypatch.undo()
        for file in (tmp_path / leases.FOLDER).iterdir():
            os.utime(file, (0, 0))
        with Warehouse(tmp_path).writing("bank"):
            assert complete_runs(Warehouse(tmp_path)) == []
            commit(*arguments, **options)

    with sleeper.writing("bank"):
        run = Run(sleeper, "audit", "bank", {})
        monkeypatch.setattr(DeltaTable, "create_write_transaction", stand_still_then_commit)
        with pytest.raises(MedlexError, match="lost its lease"):
            run.complete({})
    assert [row["status"] for row in Warehouse(tmp_path).rows(RUNS)] == ["started"]


def test_a_commit_that_meets_another_is_made_again(tmp_path, monkeypatch):
    warehouse, commit = Warehouse(tmp_path), DeltaTable.create_write_transaction
    warehouse.append(LOSSES, [ROW])

    def come_second(*arguments, **options):
        monkeypatch.undo()
        other = DeltaTable(tmp_path / "losses")
        other.create_write_transaction([], "append", other.schema())
        commit(*arguments, **options)

    monkeypatch.setattr(DeltaTable, "create_write_transaction", come_second)
    warehouse.append(LOSSES, [ROW | {"epoch": 2}])
    assert [row["epoch"] for row in warehouse.rows(LOSSES)] == [1, 2]


def test_a_renewal_does_not_bring_back_a_lease_that_was_taken(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "EXPIRY", 0.08)
    with Warehouse(tmp_path).writing("bank"):
        [file], checks = (tmp_path / leases.FOLDER).iterdir(), []
        monkeypatch.setattr(leases.Lease, "check", lambda lease: checks or checks.append(file.unlink()))
        while not checks:
            time.sleep(0.01)
        time.sleep(0.05)
        assert not file.exists()


def test_a_lease_can_be_nested_and_leaves_nothing_behind(tmp_path):
    warehouse = Warehouse(tmp_path / "new" / "w")
    with warehouse.writing("a/b, c"), warehouse.writing("a/b, c"):
        assert len(list(tmp_path.glob("new/w/*/*"))) == 1
    assert list(tmp_path.iterdir()) == []


def test_unnamed_jobs_take_turns(tmp_path):
    inside, seen = [], []

    def job(number):
        with Warehouse(tmp_path / "w").writing(None):
            inside.append(number)
            time.sleep(0.01)
            seen.append(len(inside))
            inside.remove(number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(job, range(12)))
    assert seen == [1] * 12


def test_jobs_on_different_banks_share_one_ledger(tmp_path):
    def job(name):
        with (warehouse := Warehouse(tmp_path)).writing(name):
            for _ in range(2):
                Run(warehouse, "audit", name, {}).complete({})

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(job, "abc"))
    assert sorted(row["sequence"] for row in Warehouse(tmp_path).rows(RUNS)) == list(range(1, 13))
    assert len(complete_runs(Warehouse(tmp_path), "audit", "b")) == 2
