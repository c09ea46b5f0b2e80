"""Chen et al.'s analogies over the 400,000 words of GloVe 6B."""

import sys
from pathlib import Path

from measure import DATA, QUESTIONS, measure, medlex, show, target


def analogies(folder: Path) -> list[bool]:
    measure(sys.executable, DATA.parent / "tools" / "glove6b", "glove.6B.50d.txt", cwd=folder)
    met = []
    for method in ("3cosadd", "3cosmul"):
        run = medlex(
            "evaluate", "analogies", "glove.6B.50d.txt", "--questions", QUESTIONS, "--method", method, cwd=folder
        )
        [model] = run.summary["models"]
        show(f"{method} over {model['words']:,} words, top-1 {model['top1']}, top-3 {model['top3']}", run)
        # All that follows the loading: the answers, their intervals and errors, and storing them.
        seconds = sum(seconds for step, seconds in run.summary["seconds"].items() if step != "Reading vectors")
        met.append(target(f"{method} under 5 s after loading", seconds, seconds < 5))
    return met
