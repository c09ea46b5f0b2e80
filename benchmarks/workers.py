"""A large bank's tests and evidence on a standalone cluster on loopback, with one worker and with two."""

import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from measure import measure, medlex, show, target
from nights import FINDINGS_ONLY, recombined, write_bank

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from servers import BIN, ROOT, bare_environment, free_port, serving

_ON_EXECUTORS = ("Preparing the executors", "Testing blocks of terms", "Gathering the evidence")
_ON_DRIVER = ("Testing wording", "Listing the findings")


def workers(folder: Path) -> list[bool]:
    (folder / "workers.toml").write_text(FINDINGS_ONLY, "utf-8")
    items = recombined(80_800)
    bank = write_bank(folder / "workers.jsonl", items[:80_000])
    places = ("--name", "bank", "--config", "workers.toml", "--warehouse", folder / "w-workers", "--out", "workers")
    medlex("audit", bank, *places, cwd=folder)
    return on_cluster(folder, items, places)


def on_cluster(folder: Path, items: Sequence[object], places: tuple[object, ...]) -> list[bool]:
    """Each audit has 400 new items to read first. Otherwise the tests would be timed with the executors' start."""
    port, environment = free_port(), bare_environment() | {"SPARK_LOCAL_IP": "127.0.0.1"}
    master, spent = f"spark://127.0.0.1:{port}", []
    settings = {"pyspark.python": sys.executable, "executor.memory": "1g", "driver.host": "127.0.0.1"}
    submit = [
        "env",
        f"PATH={environment['PATH']}",
        "SPARK_LOCAL_IP=127.0.0.1",
        BIN / "spark-submit",
        "--master",
        master,
    ]
    submit += [part for key, value in settings.items() for part in ("--conf", f"spark.{key}={value}")]
    with ExitStack() as running:

        def start(name: str, kind: str, ready: str, *arguments: object) -> None:
            command = [BIN / "spark-class", f"org.apache.spark.deploy.{kind}", "-h", "127.0.0.1", "--webui-port", "0"]
            running.enter_context(serving([*command, *map(str, arguments)], folder / name, environment, ready))

        start("master", "master.Master", "elected leader", "--port", port)
        for count in (1, 2):
            size = ("--cores", 1, "--memory", "1g", "--work-dir", folder / f"worker{count}" / "work")
            start(f"worker{count}", "worker.Worker", "Successfully registered", *size, master)
            bank = write_bank(folder / "workers.jsonl", items[: len(items) - 400 * (2 - count)])
            job = (ROOT / "jobs/audit.py", bank, *places, "--partitions", count, "--json")
            run = measure(*submit, *job, cwd=folder)
            seconds = json.loads(next(line for line in run.out.splitlines() if line.startswith("{")))["seconds"]
            show(f"{count} worker(s)", run, seconds)
            spent.append([sum(seconds[step] for step in steps) for steps in (_ON_EXECUTORS, _ON_DRIVER)])
    (one, _), (two, _) = spent
    print(f"  with the merging and listing on the driver: {sum(spent[1]) / sum(spent[0]):.2f}")
    return [target("two workers take at most 0.65 of one's time for tests and evidence", two / one, two <= 0.65 * one)]
