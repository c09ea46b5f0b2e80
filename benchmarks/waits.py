"""Whole jobs beside an earlier build of medlex, each from an empty warehouse or from one that its build has filled."""

import gzip
import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from classification import GENERAL, fetch_general
from measure import BANK, DATA, Measured, measure, show, target
from nights import real_items, recombined, write_bank

JOBS = ("paper", "embed", "baseline", "expand", "medqa", "medqa-night", "200", "notes", "80000")


def waits(folder: Path, earlier: Path, jobs: Sequence[str]) -> list[bool]:
    """`earlier` is the other build's `medlex` program. The targets are set against commit 1f4abae."""
    programs = {"earlier": [earlier], "current": [sys.executable, "-m", "medlex"]}
    runs: dict[str, Measured] = {}

    def run_both(job: str, *arguments: object, suffix: str = "") -> None:
        for build, program in programs.items():
            places = ("--out", f"{build}-{job}{suffix}", "--warehouse", f"{build}-{job}-warehouse")
            runs[build] = measure(*program, *arguments, *places, "--json", cwd=folder)

    def beside(title: str, factor: float, job: str, *arguments: object, suffix: str = "") -> list[bool]:
        run_both(job, *arguments, suffix=suffix)
        for build in programs:
            show(f"{title}, {build}", runs[build])
        speed = runs["earlier"].seconds / runs["current"].seconds
        memory = runs["current"].peak_gb / runs["earlier"].peak_gb
        return [
            target(f"{title}: {factor} times as fast", speed, speed >= factor),
            target(f"{title}: no more memory", memory, memory <= 1),
        ]

    def bank(items: Sequence[object]) -> tuple[str, ...]:
        return "audit", str(write_bank(folder / "bank.jsonl", items)), "--name", "bank"

    measure(earlier, "demo", "--out", "earlier-demo", cwd=folder)  # fills that build's caches
    met, corpus = [], DATA / "corpus"
    if "paper" in jobs:
        met += beside("embed --preset paper", 1, "paper", "embed", corpus, "--preset", "paper", "--dim", 100)
    if "embed" in jobs:
        met += beside("embed", 1, "embed", "embed", corpus)
    if "baseline" in jobs:
        fetch_general(folder)
        labelled = (corpus / f"{name}.jsonl.gz" for name in ("ohsumed", "radiopaedia"))
        met += beside("embed --baseline", 1, "baseline", "embed", *labelled, "--dim", 50, "--baseline", GENERAL)
    if "expand" in jobs:
        run_both("expand", "embed", corpus)
        run_both("expand", "expand", "stroke", suffix=".csv")  # fills each build's caches
        met += beside("expand", 3, "expand", "expand", "heart attack", suffix=".csv")
    if "medqa" in jobs:
        met += beside("audit of MedQA", 1, "medqa", "audit", BANK, "--name", "bank")
    if "medqa-night" in jobs:
        run_both("night", *bank([item for number, item in enumerate(real_items(), 1) if number % 100]))
        met += beside("a night that adds 1% to MedQA", 2, "night", *bank(real_items()))
    if "200" in jobs:
        met += beside("audit of 200 items", 2, "200", *bank(real_items()[::27][:200]))
    if "notes" in jobs:
        with gzip.open(DATA / "notes" / "chest-reports.jsonl.gz", "rb") as notes:
            (folder / "notes.jsonl").write_bytes(b"".join(islice(notes, 800)))
        met += beside("embed of 800 notes", 2, "notes", "embed", "notes.jsonl")
    if "80000" in jobs:
        items = recombined(80_800)
        met += beside("audit of 80,000 items", 1, "80000", *bank(items[:80_000]))
        met += beside("a night that adds 1% to 80,000 items", 2, "80000", *bank(items))
    return met
