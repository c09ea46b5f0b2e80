"""A large bank's tests and evidence on a standalone cluster on loopback, with one worker and with two."""

import json
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from measure import measure, medlex, show, target
from nights import FINDINGS_ONLY, recombined, write_bank

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from servers import BIN, ROOT, bare_environment, free_port, serving

_ON_EXECUTORS = ("Testing blocks of terms", "Gathering the evidence")
_ON_DRIVER = ("Testing wording", "Listing the findings")
_WORKERS = (1, 2, 2, 1)  # in this order, a drift in the machine's speed falls on both alike
_NEW_ITEMS = 400


def workers(folder: Path) -> list[bool]:
    (folder / "workers.toml").write_text(FINDINGS_ONLY, "utf-8")
    items = recombined(80_000 + _NEW_ITEMS * len(_WORKERS))
    bank = write_bank(folder / "workers.jsonl", items[:80_000])
    places = ("--name", "bank", "--config", "workers.toml", "--warehouse", folder / "w-workers", "--out", "workers")
    medlex("audit", bank, *places, cwd=folder)
    return on_cluster(folder, items, places)


def on_cluster(folder: Path, items: Sequence[object], places: tuple[object, ...]) -> list[bool]:
    """Each audit has new items to read first. Otherwise the tests would be timed with the executors' start."""
    port, environment = free_port(), bare_environment() | {"SPARK_LOCAL_IP": "127.0.0.1"}
    master, stage, on_driver = f"spark://127.0.0.1:{port}", {1: 0.0, 2: 0.0}, {1: 0.0, 2: 0.0}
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

    def server(name: str, kind: str, ready: str, *arguments: object) -> AbstractContextManager[object]:
        command = [BIN / "spark-class", f"org.apache.spark.deploy.{kind}", "-h", "127.0.0.1", "--webui-port", "0"]
        return serving([*command, *map(str, arguments)], folder / name, environment, ready)

    def worker(name: str) -> AbstractContextManager[object]:
        size = ("--cores", 1, "--memory", "1g", "--work-dir", folder / name / "work")
        return server(name, "worker.Worker", "Successfully registered", *size, master)

    for night, count in enumerate(_WORKERS, 1):
        bank = write_bank(folder / "workers.jsonl", items[: len(items) - _NEW_ITEMS * (len(_WORKERS) - night)])
        with ExitStack() as running:
            running.enter_context(server(f"master{night}", "master.Master", "elected leader", "--port", port))
            for number in range(count):
                running.enter_context(worker(f"worker{night}-{number}"))
            run = measure(*submit, ROOT / "jobs/audit.py", bank, *places, "--partitions", count, "--json", cwd=folder)
        seconds = json.loads(next(line for line in run.out.splitlines() if line.startswith("{")))["seconds"]
        show(f"{count} worker(s)", run, seconds)
        stage[count] += sum(seconds[step] for step in _ON_EXECUTORS)
        on_driver[count] += sum(seconds[step] for step in _ON_DRIVER)
    print(f"  with the merging and listing on the driver: {(stage[2] + on_driver[2]) / (stage[1] + on_driver[1]):.2f}")
    share = stage[2] / stage[1]
    return [target("two workers take at most 0.65 of one's time for tests and evidence", share, share <= 0.65)]
