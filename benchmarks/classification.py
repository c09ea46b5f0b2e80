"""Classification on the two labelled corpora: domain vectors against GloVe 6B, the stack, and the time."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import DATA, Measured, medlex, show, target, warm_up


def classification(folder: Path, baseline: Path, within_fold: bool = False) -> list[bool]:
    medlex("embed", DATA / "corpus", "--preset", "paper", "--dim", 50, "--out", "domain", cwd=folder)

    def evaluate(corpus: str, preset: str, *more: object) -> Measured:
        vectors = ("--vectors", "domain/vectors.50d.txt", "--vectors", baseline)
        flags = ("--preset", preset, "--warehouse", f"{corpus}-{preset}", *more)
        run = medlex("evaluate", "classification", DATA / "corpus" / f"{corpus}.jsonl.gz", *vectors, *flags, cwd=folder)
        show(f"{corpus}, {preset}", run)
        for model in run.summary["models"]:
            print(f"  {model['model']:45}{model['exact_match']:.3f} / {model['hamming_loss']:.4f}")
        return run

    paper = evaluate("radiopaedia", "paper", *(("--train-on", DATA / "corpus") if within_fold else ()))
    seconds = evaluate("ohsumed", "paper").seconds
    best = {corpus: _stack(evaluate(corpus, "recommended").summary) for corpus in ("radiopaedia", "ohsumed")}
    exact, hamming = paper.summary["comparisons"][:2]
    return [
        target("p of a higher exact match", exact["t_p"], exact["different"] and exact["difference"] > 0),
        target("p of a lower Hamming loss", hamming["t_p"], hamming["different"] and hamming["difference"] < 0),
        target("two networks on Ohsumed under 180 s", seconds, seconds < 180),
        target("exact match of .58 on Radiopaedia", best["radiopaedia"], best["radiopaedia"] >= 0.58),
        target("exact match of .42 on Ohsumed", best["ohsumed"], best["ohsumed"] >= 0.42),
    ]


def _stack(summary: dict[str, Any]) -> float:
    return next(model["exact_match"] for model in summary["models"] if model["model"] == summary["saved"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="GloVe 6B 50-d")
    parser.add_argument("--within-fold", action="store_true", help="also train the vectors in each fold")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        warm_up(Path(name))
        sys.exit(not all(classification(Path(name), arguments.baseline.resolve(), arguments.within_fold)))
