"""medlex beside Stanford GloVe, on the same tokens and threads."""

import re
import shlex
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from measure import DATA, PAIRS, QUESTIONS, Measured, measure, medlex, quality, show, target
from medlex.counting.tables import TOKENS
from medlex.embed.tables import LOSSES
from medlex.inputs.tables import DOCUMENTS
from medlex.store.warehouse import Warehouse

CORPUS = DATA / "corpus"
DIMS = (50, 100, 300)
TESTS = ("--questions", QUESTIONS, "--pairs", PAIRS)


def peers(folder: Path, build: Path, threads: int, dims: Sequence[int], epochs_at_300: int) -> list[bool]:
    paper = ("embed", CORPUS, "--preset", "paper", "--threads", threads, "--out", "paper", "--warehouse", "w")
    whole = medlex(*paper, "--dim", 100, cwd=folder)
    show("medlex embed --preset paper --dim 100", whole)
    sizes = medlex(*paper, *(f"--dim={dim}" for dim in dims), *TESTS, cwd=folder).summary["models"]
    warehouse = Warehouse(folder / "w")
    write_tokens(warehouse, folder / "tokens.txt")
    preparing = _stanford_counts(folder, build)

    met = []
    for ours in sizes:
        dim, epochs = ours["dim"], epochs_at_300 if ours["dim"] == 300 else 25
        run, epoch, loss = _stanford_training(folder, build, dim, epochs, threads)
        our_loss = warehouse.rows(LOSSES, stage_id=ours["stage_id"], epoch=epochs)[0]["loss"]
        show(f"Stanford glove, {dim}-d, {epochs} epochs", run, {})
        print(f"  Stanford: {epoch:.2f} s an epoch, loss {loss:.6f}, {quality(_evaluate(folder, 'stanford.txt'))}")
        print(f"  medlex:   {ours['epoch_seconds']:.3f} s an epoch, loss {our_loss:.6f}, {quality(ours)}")
        speed = epoch / ours["epoch_seconds"]
        met.append(target(f"{dim}-d epoch at least 12 times as fast", speed, speed >= 12))
        met.append(
            target(f"{dim}-d loss after {epochs} epochs at most 1.02 times", our_loss / loss, our_loss <= 1.02 * loss)
        )
        if dim == 100:
            ratio = (preparing + run.seconds) / whole.seconds
            met.append(target("whole job at least 20 times as fast", ratio, ratio >= 20))
    return met


def write_tokens(warehouse: Warehouse, path: Path) -> None:
    tokens = {row["text_hash"]: " ".join(row["tokens"]) for row in warehouse.read(TOKENS).to_pylist()}
    hashes = (row["text_hash"] for row in warehouse.rows(DOCUMENTS, ["id", "text_hash"]))
    path.write_text("".join(f"{tokens[text]}\n" for text in hashes), encoding="utf-8")


def _stanford_counts(folder: Path, build: Path) -> float:
    steps = {
        "vocab_count": "-min-count 1 < tokens.txt > vocab.txt",
        "cooccur": "-memory 4 -vocab-file vocab.txt -window-size 10 < tokens.txt > cells.bin",
        "shuffle": "-memory 4 -seed 1 < cells.bin > shuffled.bin",
    }
    seconds = 0.0
    for program, arguments in steps.items():
        run = measure("sh", "-c", f"exec {shlex.quote(str(build / program))} {arguments}", cwd=folder)
        show(f"Stanford {program}", run, {})
        seconds += run.seconds
    return seconds


def _stanford_training(folder: Path, build: Path, dim: int, epochs: int, threads: int) -> tuple[Measured, float, float]:
    """The run, its seconds an epoch by the clock times that it logs, and its last cost."""
    settings = f"-x-max 100 -alpha 0.75 -eta 0.05 -iter {epochs} -vector-size {dim} -threads {threads} -seed 1"
    files = "-input-file shuffled.bin -vocab-file vocab.txt -save-file stanford -binary 0"
    run = measure(build / "glove", *settings.split(), *files.split(), cwd=folder)
    log = re.findall(r"(\S+ - \S+), iter: \d+, cost: ([\d.]+)", run.err)
    times = [datetime.strptime(stamp, "%m/%d/%y - %I:%M.%S%p") for stamp, _ in log]
    return run, (times[-1] - times[0]).total_seconds() / (len(times) - 1), float(log[-1][1])


def _evaluate(folder: Path, file: str) -> dict[str, Any]:
    return {
        kind: medlex("evaluate", kind, file, flag, path, cwd=folder).summary["models"][0]
        for kind, flag, path in (("analogies", *TESTS[:2]), ("similarity", *TESTS[2:]))
    }
