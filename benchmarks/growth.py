"""How `embed` copes with a corpus that grows: by 1%, by 15%, and tenfold."""

import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from measure import DATA, medlex, show, target
from medlex.vectors.model import Model
from medlex.vectors.model_file import open_model

_FILES, _TOKENS_A_DOCUMENT = 4, 400
_AS_LETTERS = str.maketrans("0123456789", "bcdfgjklmn")  # A word with many digits would be masked as an identifier.


def increment(folder: Path) -> list[bool]:
    """Every hundredth real document is held back from the first run."""
    files = sorted(file for name in ("corpus", "corpus-large") for file in (DATA / name).glob("*.jsonl.gz"))
    (folder / "most").mkdir()
    with (folder / "rest.jsonl").open("w", encoding="utf-8") as rest:
        for file in files:
            with (
                gzip.open(file, "rt", encoding="utf-8") as lines,
                (folder / "most" / file.stem).open("w", encoding="utf-8") as most,
            ):
                for number, line in enumerate(lines):
                    (rest if number % 100 == 50 else most).write(line)
    flags = ("--name", "c", "--preset", "paper", "--dim", 16, "--epochs", 1, "--out", "o", "--warehouse", "growing")
    first, second = (medlex("embed", *paths, *flags, cwd=folder) for paths in (["most"], ["most", "rest.jsonl"]))
    for run in (first, second):
        show(f"{run.summary['counts']['texts_counted']:,} documents counted", run)
    share = _counting(second.summary) / _counting(first.summary)
    return [target("1% more at most 0.25 of the tokenising and counting", share, share <= 0.25)]


def updates(folder: Path) -> list[bool]:
    """Each corpus is shuffled and trained on without its last documents, which are then appended: 15% more."""
    met = []
    for name, file in (("chest", "notes/chest-reports.jsonl.gz"), ("articles", "corpus/radiopaedia.jsonl.gz")):
        with gzip.open(DATA / file, "rt", encoding="utf-8") as stream:
            lines = np.random.default_rng(0).permutation(np.array(list(stream), object))
        known, models = round(len(lines) / 1.15), []
        for part in (lines[:known], lines[known:]):
            (folder / "part.jsonl").write_text("".join(part), "utf-8")
            run = medlex("embed", "part.jsonl", "--append", "--name", f"growing {name}", "--out", "grown", cwd=folder)
            models.append(open_model(folder / "grown"))
        show(f"{name}, {len(run.summary['axes'][0]['moved_words'])} words moved", run)
        met += compare_update(list(map(json.loads, lines)), known, *models)
    return met


def compare_update(rows: list[dict[str, Any]], known: int, earlier: Model, model: Model) -> list[bool]:
    """Compare two models on all rows, of which the earlier one was trained on the first `known`.

    A logistic regression is fitted to the old vectors of the first 600 rows, and tested on the rest.
    """
    before, after = (one.encode([row["text"] for row in rows]) for one in (earlier, model))
    cosines, truth = (before * after).sum(axis=1), MultiLabelBinarizer().fit_transform(row["labels"] for row in rows)
    truth = truth[:, truth[:600].sum(axis=0) >= 5]
    fitted = OneVsRestClassifier(LogisticRegression(C=10, class_weight="balanced")).fit(before[:600], truth[:600])
    old, new = (average_precision_score(truth[600:], fitted.decision_function(one[600:])) for one in (before, after))
    print(f"  cosine of the old documents {cosines[:known].mean():.3f}, and of the new {cosines[known:].mean():.3f}")
    print(f"  macro average precision of the old classifier {old:.3f}, and on the new vectors {new:.3f}")
    return [
        target("a mean cosine of 0.95", cosines.mean(), cosines.mean() >= 0.95),
        target("the old classifier loses at most 0.01", old - new, old - new <= 0.01),
    ]


def scale(folder: Path, threads: int) -> list[bool]:
    costs = []
    for millions in (10, 100):
        _generate(folder / f"{millions}m", millions * 10**6)
        flags = ("--preset", "paper", "--dim", 100, "--epochs", 3, "--threads", threads, "--out", "o")
        run = medlex("embed", f"{millions}m", *flags, "--warehouse", f"w{millions}m", cwd=folder)
        summary, [model] = run.summary, run.summary["models"]
        show(f"{summary['tokens']:,} tokens, {summary['words']:,} words, {model['cells']:,} cells", run)
        ordering = summary["seconds"]["Ordering the cells"]
        costs.append(
            {
                "tokenising and counting, a token": _counting(summary) / summary["tokens"],
                "an epoch, a cell": model["epoch_seconds"] / model["cells"],
                "ordering and 25 epochs, a cell": (ordering + 25 * model["epoch_seconds"]) / model["cells"],
            }
        )
        print("".join(f"  {name}: {seconds * 1e9:.1f} ns\n" for name, seconds in costs[-1].items()))
    ratios = {name: costs[1][name] / costs[0][name] for name in costs[0]}
    met = [target(f"{name}, at most 1.2 times", ratio, ratio <= 1.2) for name, ratio in ratios.items()]
    met.append(target("at least 99M tokens were counted", summary["tokens"], summary["tokens"] >= 99e6))
    return [*met, target("at most 8 GB", run.peak_gb, run.peak_gb <= 8)]


def _counting(summary: dict[str, Any]) -> float:
    return summary["seconds"]["Tokenising"] + summary["seconds"]["Counting"]


def _generate(folder: Path, tokens: int) -> None:
    """Word ranks from a power law with no end, so the vocabulary grows with the text as Heaps' law has it."""
    folder.mkdir()
    random = np.random.default_rng(1)
    for part in range(_FILES):
        with (folder / f"{part}.jsonl").open("w", encoding="utf-8") as stream:
            for number in range(tokens // _TOKENS_A_DOCUMENT // _FILES):
                ranks = (400 * random.pareto(1.0, _TOKENS_A_DOCUMENT)).astype(np.int64)
                text = " ".join(map("w{}".format, ranks.tolist())).translate(_AS_LETTERS)
                stream.write(json.dumps({"id": f"{part}-{number}", "text": text}) + "\n")
