"""`embed --append` of 1%: its time beside an earlier build's, and its vectors after twenty such updates."""

import gzip
import sys
from pathlib import Path

import numpy as np

from measure import DATA, measure, medlex, show, target
from medlex.core.arrays import Doubles
from medlex.vectors.model_file import open_model
from vector_scores import SETS, show_scores, similarity, word_scores

_UPDATES = 20
_SEEDS = range(1, 7)  # One seed's rho on 100 pairs varies by about 0.02, so fewer could not show a loss of 0.01.


def append(folder: Path, earlier: Path) -> list[bool]:
    """`earlier` is the other build's `medlex` program."""
    most, batch = _split(folder, 1)
    runs = {}
    for build, program in {"earlier": [earlier], "current": [sys.executable, "-m", "medlex"]}.items():
        flags = ("--name", "c", "--out", f"{build}-append", "--warehouse", f"{build}-append-warehouse", "--json")
        measure(*program, "embed", most, *flags, cwd=folder)
        runs[build] = measure(*program, "embed", batch, "--append", *flags, cwd=folder)
        show(f"embed --append of 1%, {build}", runs[build])
    speed, memory = runs["earlier"].seconds / runs["current"].seconds, runs["current"].peak_gb / runs["earlier"].peak_gb
    return [target("3 times as fast", speed, speed >= 3), target("no more memory", memory, memory <= 1)]


def many_appends(folder: Path) -> list[bool]:
    """Compare means over several seeds, since the figures vary with the seed and with which documents come last."""
    updated, trained = [], []
    for seed in _SEEDS:
        out = f"appended-{seed}"
        flags = ("--name", "c", "--seed", seed, "--out", out, "--warehouse", f"{out}-warehouse")
        runs = [medlex("embed", file, "--append", *flags, cwd=folder) for file in _split(folder, _UPDATES, seed)]
        folded = sum("trained_tokens" in run.summary["models"][0] for run in runs)
        seconds = np.mean([run.seconds for run in runs[1:]])
        title = f"Seed {seed}, after {_UPDATES} appends of {seconds:.1f} s on average, of which {folded} were folded in"
        updated.append(_scores(title, folder / out))
        medlex("embed", "--fresh-axes", *flags, cwd=folder)
        trained.append(_scores(f"Seed {seed}, trained in full", folder / out))
    losses = np.mean(trained, axis=0) - np.mean(updated, axis=0)
    return [target(f"{name} loses at most 0.01", loss, loss <= 0.01) for name, loss in zip(SETS, losses, strict=True)]


def _scores(title: str, out: Path) -> Doubles:
    """Show a model's scores, and return its rho on all the pairs of each set."""
    model = open_model(out)
    rhos = similarity(model.encode)
    show_scores(title, rhos, word_scores(model))
    return rhos[0]


def _split(folder: Path, batches: int, seed: int = 0) -> list[Path]:
    """Shuffle the corpus, and write a file of most of it and then files that each add 1% of that."""
    lines = []
    for file in sorted((DATA / "corpus").glob("*.jsonl.gz")):
        with gzip.open(file, "rt", encoding="utf-8") as stream:
            lines += stream
    shuffled = np.random.default_rng(seed).permutation(np.array(lines, object))
    most = round(len(lines) / (1 + batches / 100))
    files = [folder / f"batch-{number}.jsonl" for number in range(batches + 1)]
    for file, part in zip(files, [shuffled[:most], *np.array_split(shuffled[most:], batches)], strict=True):
        file.write_text("".join(part), "utf-8")
    return files
