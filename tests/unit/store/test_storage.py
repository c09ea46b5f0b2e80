import shutil

import pytest
from deltalake import DeltaTable

from medlex.core.declared_code import Code
from medlex.core.errors import InputError
from medlex.embed.tables import LOSSES
from medlex.store.ledger import Run, complete_runs
from medlex.store.schema import INT, TEXT, table
from medlex.store.tables import FORMAT, FORMAT_VERSION
from medlex.store.warehouse import Warehouse
from support import contents

ROW = {"stage_id": 1, "epoch": 1, "loss": 0.5}


def test_reading_creates_nothing(tmp_path):
    assert Warehouse(tmp_path / "w").rows(LOSSES, stage_id=[1]) == []
    assert not (tmp_path / "w").exists()


def test_a_warehouse_can_be_moved(tmp_path):
    Warehouse(tmp_path / "w").append(LOSSES, [ROW, ROW | {"stage_id": 2}])
    moved = shutil.move(tmp_path / "w", tmp_path / "möved bank")
    assert Warehouse(moved).rows(LOSSES, stage_id=1) == [ROW]
    assert DeltaTable(moved / "losses").metadata().description == LOSSES.description


@pytest.mark.parametrize("rows", [[ROW, ROW], [ROW | {"extra": 1}], [{"stage_id": 1}], [ROW | {"loss": "high"}]])
def test_rows_are_checked_against_the_declaration(tmp_path, rows):
    with pytest.raises((ValueError, TypeError)):
        Warehouse(tmp_path / "w").append(LOSSES, rows)
    assert not (tmp_path / "w").exists()


def test_a_newer_format_is_refused_untouched(tmp_path):
    Warehouse(tmp_path).append(FORMAT, [{"format_version": FORMAT_VERSION + 1}])
    before = contents(tmp_path)
    with pytest.raises(InputError, match="Upgrade medlex"):
        Warehouse(tmp_path)
    assert contents(tmp_path) == before


def test_only_complete_runs_are_seen_and_in_order(tmp_path):
    warehouse = Warehouse(tmp_path)
    runs = [Run(warehouse, "embed", "a", {"seed": seed}) for seed in range(3)]
    for run in (runs[2], runs[0]):
        run.complete({})
    assert [run.config["seed"] for run in complete_runs(warehouse, "embed", "a")] == [2, 0]
    assert complete_runs(warehouse, "embed", "b") == []


def test_a_stage_runs_once_for_its_inputs_and_a_failed_one_is_forgotten(tmp_path):
    run, built = Run(Warehouse(tmp_path), "embed", None, {}), []

    def build(stage_id):
        built.append(stage_id)
        return {"share": 1 / (len(built) - 1)}

    with pytest.raises(ZeroDivisionError):
        run.stage("counts", Code(), {"corpus": "a"}, build)
    first, again, other = (run.stage("counts", Code(), {"corpus": corpus}, build) for corpus in "aab")
    assert first == again
    assert [first.id, other.id] == built[1:]


def test_a_table_takes_rows_after_its_columns_descriptions_are_reworded(tmp_path):
    then, now = (table("t", "A table.", 1, ("id", TEXT, words), ("n", INT, words)) for words in ("Old.", "New."))
    Warehouse(tmp_path).append(then, [{"id": "a", "n": 1}])
    Warehouse(tmp_path).append(now, [{"id": "b", "n": None}])
    assert Warehouse(tmp_path).rows(now) == [{"id": "a", "n": 1}, {"id": "b", "n": None}]
