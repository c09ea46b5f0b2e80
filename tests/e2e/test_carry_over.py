"""A named bank keeps the clusters and predictions that an earlier release fitted."""

import tarfile

import pytest

from medlex.store.ledger import latest_run
from medlex.store.warehouse import Warehouse
from servers import ROOT
from support import QUICK, summary

# The settings with which the scripts in tests/fixtures made each warehouse.
FIRST_RELEASE = QUICK.replace("[audit.clusters]", "[audit.clusters]\ndim = 4\nk = 2")
SECOND_RELEASE = (
    "[audit.clusters]\nseeds = 2\ndim = 4\nk = 2\n[audit.predictability]\nmasking_levels = []\n"
    'models = ["logistic_regression", "naive_bayes", "random_forest"]\n'
)


@pytest.mark.parametrize(
    ("archive", "settings"),
    [("warehouse-1", FIRST_RELEASE), pytest.param("warehouse-1-full", SECOND_RELEASE, marks=pytest.mark.thorough)],
    ids=["4c556db", "1f4abae"],
)
def test_the_fits_of_an_earlier_release_are_carried_over(spark, tmp_path, monkeypatch, archive, settings):
    with tarfile.open(ROOT / f"tests/fixtures/{archive}.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "then.toml").write_text(settings)
    then = latest_run(Warehouse("medlex-warehouse"), "audit", "bank").summary["fits"]
    now = summary("audit", "--name", "bank", "--config", "then.toml", "--out", "now")["fits"]
    assert "clusters" in then
    assert {name: (fit["stage_id"], fit["state"]) for name, fit in now.items()} == {
        name: (fit["stage_id"], "carried over") for name, fit in then.items()
    }
