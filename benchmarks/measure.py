"""Running a program and measuring its time and peak memory."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

DATA = Path(os.environ.get("MEDLEX_DATA") or Path(__file__).parents[2] / "shared") / "data"
BANK = DATA / "items" / "medqa.jsonl.gz"
QUESTIONS = DATA / "evaluation" / "med_analogy.csv"
PAIRS = DATA / "evaluation" / "UMNSRS-sim.txt"


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_gb: float
    """Resident memory of the process and all its children together, sampled twice a second."""
    out: str
    err: str

    @property
    def summary(self) -> dict[str, Any]:
        return json.loads(self.out)


def measure(*command: object, cwd: Path) -> Measured:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen([str(part) for part in command], cwd=cwd, stdout=out, stderr=err)
        while True:
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.5)
                break
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        seconds = time.perf_counter() - started
        out.seek(0)
        err.seek(0)
        if status:
            said = err.read() or out.read()  # spark-submit sends all to standard output
            sys.exit(f"{subprocess.list2cmdline(map(str, command))} failed:\n{said[-2000:]}")
        return Measured(seconds, peak / 2**30, out.read(), err.read())


def medlex(*arguments: object, cwd: Path) -> Measured:
    return measure(sys.executable, "-m", "medlex", *arguments, "--json", cwd=cwd)


def warm_up(folder: Path) -> Measured:
    """Fill the caches that a first run fills: jars, compiled kernels, the JVM's classes. Returns a second demo."""
    medlex("demo", "--out", "first", cwd=folder)
    print(f"{platform.machine()}, {psutil.cpu_count()} cores, Python {platform.python_version()}", flush=True)
    return medlex("demo", "--out", "second", cwd=folder)


def show(title: str, run: Measured, stages: dict[str, float] | None = None) -> None:
    print(f"\n{title}: {run.seconds:.1f} s, {run.peak_gb:.2f} GB")
    for stage, seconds in (run.summary.get("seconds", {}) if stages is None else stages).items():
        print(f"  {stage:32}{seconds:7.1f}")
    sys.stdout.flush()


def quality(model: dict[str, Any]) -> str:
    analogies, similarity = model["analogies"], model["similarity"]
    return (
        f"top-1 {analogies['top1_accuracy']:.1%}, top-3 {analogies['top3_accuracy']:.1%}, "
        f"rho {similarity['all_pairs']['rho']:.3f} on {similarity['pairs']} pairs"
    )


def target(name: str, value: float, met: bool) -> bool:
    print(f"{'met   ' if met else 'MISSED'} {name}: {value:.3g}", flush=True)
    return met
