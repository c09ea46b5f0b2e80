"""The product as it is launched: as the image holds it, and through spark-submit."""

import json
import subprocess

import pytest
from deltalake import DeltaTable

from servers import BIN, QUICK_JVM, ROOT, bare_environment
from support import read_csv, read_jsonl, write_jsonl

# As in the container: only loopback, an installation that cannot be written to, and a user who is not root.
AS_IN_THE_IMAGE = """
set -e
ip link set lo up
test "$(ip -brief address show up | cut -d' ' -f1)" = lo
mount --bind -o ro "$0" "$0"
exec unshare --map-user nobody --map-group 65534 "$@"
"""


def launch(command, folder, environment, status=0):
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == status, done.stderr
    return done


def test_with_no_network_the_images_demo_finds_what_was_planted_and_no_decoy(
    packed, unshare, tmp_path_factory, tmp_path
):
    prefix, home = packed / "env", tmp_path_factory.mktemp("home")
    kept = {name: value for name, value in bare_environment().items() if name.startswith(("PATH", "OPENBLAS"))}
    kept["SPARK_SUBMIT_OPTS"] = QUICK_JVM  # and Spark plans its queries as it does for users
    environment = kept | {"HOME": str(home), "MEDLEX_CACHE": str(prefix / "cache")}
    confined = [*unshare, "--net", "--mount", "sh", "-c", AS_IN_THE_IMAGE, prefix]
    done = launch([*confined, prefix / "bin/medlex", "demo", "--out", "d", "--json"], tmp_path, environment)
    result = json.loads(done.stdout)
    assert {row["found"] for row in result["planted"]} == {True}
    assert {row["found"] for row in result["decoys"]} == {False}
    assert result["embed"]["models"][0]["analogies"]["top1_accuracy"] > 0.5
    assert [line for line in done.stderr.splitlines() if not line.endswith("...")] == []
    assert [path.name for path in tmp_path.iterdir()] == ["d"]
    for job in ("embed", "audit"):
        assert "Synthetic data." in (tmp_path / "d" / job / "report.html").read_text(encoding="utf-8")
    tables = (tmp_path / "d/warehouse").glob("[!_]*")
    rows = {table.name: DeltaTable(table).to_pyarrow_dataset().count_rows() for table in tables}
    assert rows["findings"] == len(read_csv(tmp_path / "d/audit/findings.csv"))
    assert rows["vectors"] > rows["losses"] > 0


@pytest.fixture
def submit(tmp_path):
    def job(name, *arguments, status=0):
        command = [BIN / "spark-submit", "--master", "local[2]", ROOT / "jobs" / f"{name}.py", *arguments]
        environment = bare_environment() | {"SPARK_LOCAL_IP": "127.0.0.1", "PYTHONPATH": str(ROOT / "lib")}
        done = launch(command, tmp_path, environment, status)
        return done.stdout + done.stderr

    return job


def test_spark_submit_runs_a_job_with_no_other_flag(submit, sample, tmp_path):
    corpus = write_jsonl(tmp_path / "in.jsonl", read_jsonl(sample.corpus)[:200])
    assert " INFO " not in submit("embed", corpus, "--out", "o", "--dim", "10")
    assert (tmp_path / "o/vectors.10d.txt").stat().st_size > 0


def test_bad_input_under_spark_submit_gets_one_message(submit):
    assert len(submit("audit", "absent.csv", "--out", "o", status=2).splitlines()) == 1
