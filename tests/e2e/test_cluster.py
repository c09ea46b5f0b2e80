"""Both jobs on a standalone master with two workers, with the inputs and the warehouse in S3, beside local mode.

The workers have no way to the checkout: their medlex is the archive that `make pack` built.
"""

import json
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from medlex.counting.combiner import unpack
from medlex.counting.tables import COOCCURRENCES, WORD_COUNTS
from medlex.store.locations import Location
from medlex.store.warehouse import Warehouse
from servers import BIN, QUICK_JVM, ROOT, bare_environment, free_port, kill, serving, wait_for
from support import QUICK, read_csv, read_jsonl, run, summary, write_jsonl

SECRET = "spark.authenticate.secret=for-this-test"


@pytest.fixture(scope="module")
def cluster(make, s3, tmp_path_factory):
    make("pack")
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    master = f"spark://127.0.0.1:{port}"
    environment = {name: value for name, value in bare_environment().items() if not name.startswith("AWS_")}
    environment |= {"SPARK_LOCAL_IP": "127.0.0.1", "AWS_EC2_METADATA_DISABLED": "true"}
    encrypted = f"{QUICK_JVM} -D{SECRET} -Dspark.authenticate=true -Dspark.network.crypto.enabled=true"
    environment |= {"SPARK_DAEMON_JAVA_OPTS": encrypted, "SPARK_LOCAL_DIRS": str(folder)}
    with ExitStack() as running:

        def daemon(name, kind, ready, *arguments):
            command = [BIN / "spark-class", f"org.apache.spark.deploy.{kind}", "-h", "127.0.0.1", "--webui-port", "0"]
            return running.enter_context(serving([*command, *arguments], folder / name, environment, ready))

        daemon("master", "master.Master", "elected leader", "--port", str(port))
        workers = []
        for name in ("0", "1"):
            # A declared GPU: Spark schedules by it, and nothing opens it.
            gpus = [{"id": {"componentName": "spark.worker", "resourceName": "gpu"}, "addresses": [name]}]
            (folder / f"{name}.json").write_text(json.dumps(gpus))
            own = f"spark.worker.resource.gpu.amount 1\nspark.worker.resourcesFile {folder / name}.json\n"
            (folder / f"{name}.conf").write_text(own)
            size = ("--cores", "1", "--memory", "1g", "--work-dir", folder / name / "work")
            workers.append(daemon(name, "worker.Worker", "", *size, "--properties-file", f"../{name}.conf", master))
        wait_for(lambda: (folder / "master/log").read_text().count("Registering worker") == 2, workers[0])
        yield SimpleNamespace(master=master, workers=workers, folder=folder, warehouse=f"{s3}/cluster")


def submit(cluster, properties, job, data, *flags):
    """Uploads the input and starts the job, with the properties in conf/ at a smaller size."""
    stored = Location.of(f"{cluster.warehouse}-inputs/{data.name}")
    with stored.create() as stream:
        stream.write(data.read_bytes())
    smaller = {"executor.cores": 1, "executor.memory": "1g", "driver.memory": "1g", "sql.shuffle.partitions": 2}
    smaller |= {"executor.extraJavaOptions": QUICK_JVM, "pyspark.driver.python": sys.executable}
    environment = bare_environment() | {"SPARK_LOCAL_IP": "127.0.0.1", "PYTHONPATH": str(ROOT / "lib")}
    if job == "audit":  # the other way to name the server
        smaller["hadoop.fs.s3a.endpoint"] = environment.pop("AWS_ENDPOINT_URL")
    command = [BIN / "spark-submit", "--properties-file", f"conf/spark/{properties}.conf", "--master", cluster.master]
    command += ["--conf", SECRET]
    command += [part for key, value in smaller.items() for part in ("--conf", f"spark.{key}={value}")]
    command += [
        f"jobs/{job}.py",
        stored.uri,
        "--warehouse",
        cluster.warehouse,
        "--out",
        data.parent / "cluster",
        *flags,
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*command, "--json"], cwd=ROOT, env=environment, start_new_session=True, **pipes)


def finish(job):
    try:
        log = job.communicate(timeout=900)[0]
    finally:
        kill(job)
    assert job.returncode == 0 and " INFO " not in log, log
    return json.loads(next(line for line in log.splitlines() if line.startswith("{"))), log


def counts(warehouse, result):
    warehouse, segments = Warehouse(warehouse), result["counts"]["segments"]
    pairs = (zip(*unpack(batch), strict=True) for batch in warehouse.batches(COOCCURRENCES, 999, stage_id=segments))
    return warehouse.rows(WORD_COUNTS, ["word", "count"], stage_id=segments), sorted(p for part in pairs for p in part)


@pytest.mark.thorough
def test_embed_in_a_task_with_a_gpu_gives_the_counts_and_vectors_of_local_mode(spark, cluster, sample, tmp_path):
    corpus = write_jsonl(tmp_path / "corpus.jsonl", read_jsonl(sample.corpus)[:200])
    flags = ("--dim", "10", "--name", "corpus")
    job = submit(cluster, "gpu", "embed", corpus, *flags, "--placement", "task")
    here = ("embed", corpus, *flags, "--out", tmp_path / "local", "--warehouse", tmp_path / "w")
    local, (remote, _) = summary(*here), finish(job)
    assert remote["models"][0]["task"]["gpu"] in ("0", "1")
    assert counts(cluster.warehouse, remote) == counts(tmp_path / "w", local)
    assert (tmp_path / "cluster/vectors.10d.txt").read_bytes() == (tmp_path / "local/vectors.10d.txt").read_bytes()
    for worker in ("0", "1"):
        [log] = cluster.folder.glob(f"{worker}/work/*/*/stderr")
        assert "Finished task" in log.read_text()
    refused = run(*here, "--placement", "task")
    assert refused.status == 2 and "executors have a GPU" in refused.err


@pytest.mark.thorough
def test_an_audit_that_loses_a_worker_gives_the_findings_of_local_mode(spark, cluster, sample, tmp_path):
    bank = write_jsonl(tmp_path / "bank.jsonl", read_jsonl(sample.bank)[:500])
    (tmp_path / "quick.toml").write_text(QUICK)
    flags = ("--name", "bank", "--config", tmp_path / "quick.toml")
    job = submit(cluster, "standalone", "audit", bank, *flags)
    wait_for((Location.of(cluster.warehouse) / "items" / "_delta_log").listing, job)
    kill(cluster.workers[0])
    local = summary("audit", bank, *flags, "--out", tmp_path / "local", "--warehouse", tmp_path / "w")
    remote, log = finish(job)
    assert "Lost executor" in log
    assert remote["tests"] == local["tests"]
    for name in ("findings.csv", "items.csv"):
        assert read_csv(tmp_path / "cluster" / name) == read_csv(tmp_path / "local" / name) != []
