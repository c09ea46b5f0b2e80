"""When the command line starts a JVM."""

import subprocess
import sys

import pytest

from medlex.cli.building import _CommandWorkspace
from medlex.store.ledger import Run
from medlex.store.warehouse import Warehouse
from support import QUICK, read_jsonl, write_jsonl


@pytest.mark.parametrize(
    ("size", "name", "starts"), [(4 * 10**7, "new", True), (4 * 10**7, "known", False), (7 * 10**6, "new", False)]
)
def test_spark_starts_early_only_for_a_large_bank_that_is_new(tmp_path, monkeypatch, size, name, starts):
    started = []
    monkeypatch.setattr("medlex.cli.building.owns_process", lambda: True)
    monkeypatch.setattr("medlex.runtime.session.start_session_early", lambda: started.append(True))
    Run(Warehouse(tmp_path / "w"), "audit", "known", {}).complete({})
    (tmp_path / "in").mkdir()
    (tmp_path / "in/bank.csv").write_bytes(bytes(size))
    _CommandWorkspace(warehouse=tmp_path / "w")._expect_spark("audit", tmp_path / "in", name)
    assert bool(started) == starts


@pytest.mark.slow
def test_a_small_audit_launches_no_java(sample, tmp_path):
    (tmp_path / "c.toml").write_text(QUICK)
    bank = write_jsonl(tmp_path / "bank.jsonl", read_jsonl(sample.bank)[:40])
    script = "import atexit, medlex.cli, medlex.runtime.session as s; atexit.register(lambda: print(s._launch))"
    command = [sys.executable, "-c", f"{script}; medlex.cli.main()", "audit", bank, "--out", "o", "--config", "c.toml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "None"
