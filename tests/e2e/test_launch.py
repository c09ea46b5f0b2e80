"""The product as it is launched: in its own process, from the wheel, and through spark-submit."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from deltalake import DeltaTable

from support import read_csv, read_jsonl, write_jsonl

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Puts the unpacked wheel ahead of the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SPARK", "PYSPARK"))}
    return inherited | {"PYTHONPATH": str(folder / "site"), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}


def launch(command, folder, environment):
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done


def test_the_demo_from_the_wheel_finds_what_was_planted_and_no_decoy(environment, tmp_path):
    where = launch([sys.executable, "-c", "import medlex; print(medlex.__file__)"], tmp_path, environment).stdout
    assert where.startswith(environment["PYTHONPATH"])
    done = launch([sys.executable, "-m", "medlex", "demo", "--out", "d", "--json"], tmp_path, environment)
    result = json.loads(done.stdout)
    assert {row["found"] for row in result["planted"]} == {True}
    assert {row["found"] for row in result["decoys"]} == {False}
    assert result["embed"]["models"][0]["analogies"]["top1_accuracy"] > 0.5
    assert [line for line in done.stderr.splitlines() if not line.endswith("...")] == []
    assert [path.name for path in tmp_path.iterdir()] == ["d"]
    for job in ("embed", "audit"):
        assert "Synthetic data." in (tmp_path / "d" / job / "report.html").read_text(encoding="utf-8")
    rows = {
        table.name: DeltaTable(table).to_pyarrow_table().num_rows for table in (tmp_path / "d/warehouse").glob("[!_]*")
    }
    assert rows["findings"] == len(read_csv(tmp_path / "d/audit/findings.csv"))
    assert rows["vectors"] > rows["losses"] > 0


@pytest.mark.parametrize(
    ("job", "master", "flags", "file"),
    [
        ("embed", "local[2]", ["--dim", "10"], "vectors.10d.txt"),
        ("audit", "local-cluster[1,2,1024]", [], "findings.csv"),
    ],
)
def test_spark_submit_runs_each_job_with_no_other_flag(environment, sample, tmp_path, job, master, flags, file):
    data = write_jsonl(tmp_path / "in.jsonl", read_jsonl(sample.bank if job == "audit" else sample.corpus)[:200])
    submit = [BIN / "spark-submit", "--master", master, ROOT / "jobs" / f"{job}.py"]
    loopback = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.12"}
    done = launch([*submit, data, "--out", "o", *flags], tmp_path, environment | loopback)
    assert (tmp_path / "o" / file).stat().st_size > 0
    assert " INFO " not in done.stdout + done.stderr
