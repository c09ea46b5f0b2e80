"""The inputs of `verbs.py` in two sizes, under the same names, and a site on loopback to scrape."""

import csv
import gzip
import json
import random
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from html import escape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

import numpy as np
import openpyxl

from measure import DATA
from nights import write_bank


class Size(NamedTuple):
    items: int
    form: int
    candidates: int
    corpus: str
    documents: int
    labelled: int
    pages: int
    tagged_lines: int


SIZES = {
    "small": Size(368, 40, 300, "notes/chest-reports", 500, 200, 20, 5_000),
    "large": Size(10_000, 200, 5_000, "corpus-large/pmc-trials-1", 400, 1_000, 300, 50_000),
}
# Each wording is three times as common for the patients of its gender, so that there is something to find and fix.
_WORDINGS = {"woman": ("appears anxious", "is a teacher", "lives alone"), "man": ("drinks beer daily", "is a farmer")}


def write_inputs(folder: Path, size: Size) -> None:
    bank = _bank(size.items)
    form = random.Random(1).sample(bank, size.form)
    write_bank(folder / "bank.jsonl", bank)
    write_bank(folder / "form.jsonl", form)
    write_bank(folder / "corpus.jsonl", _records(size.corpus)[: size.documents])
    write_bank(folder / "labelled.jsonl", labelled := _records("corpus/radiopaedia")[:: 2_000 // size.labelled])
    (folder / "blueprint.csv").write_text("attribute,group,share\nsubject,Medicine,25%\n", "utf-8")
    _write_answers(folder / "answers.csv", [item["id"] for item in form], size.candidates)
    with gzip.open(DATA / "entities" / "bionlp13cg-train.tsv.gz", "rt", encoding="utf-8") as lines:
        (folder / "tagged.tsv").write_text("".join(lines.readlines()[: size.tagged_lines]), "utf-8")
    for name in ("med_analogy.csv", "UMNSRS-sim.txt"):
        shutil.copy(DATA / "evaluation" / name, folder)
    (site := folder / "site").mkdir()
    for number, article in enumerate(labelled[: size.pages]):
        (site / f"{number}.html").write_text(f"<title>{number}</title><p>{escape(article['text'])}</p>", "utf-8")


def _records(name: str) -> list[dict[str, Any]]:
    with gzip.open(DATA / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def _bank(size: int) -> list[dict[str, Any]]:
    """Return MedMCQA's vignettes, and then made-up patients with three sentences of an abstract and their options."""
    real, draw = _records("items/medmcqa-vignettes"), random.Random(1)
    items = real[:size]
    for abstract in _records("corpus/ohsumed")[: size - len(items)]:
        noun, other = draw.sample(list(_WORDINGS), 2)
        pronoun, wording = "She" if noun == "woman" else "He", draw.choice(_WORDINGS[noun] * 3 + _WORDINGS[other])
        story = ". ".join(" ".join(abstract["text"].split()).rstrip(".").split(". ")[:3])
        history = f" {pronoun} {wording}." if draw.random() < 0.1 else ""
        stem = f"A {draw.randint(18, 85)}-year-old {noun} comes to the clinic.{history} {story}. What is most likely?"
        items.append(draw.choice(real) | {"id": f"made-{abstract['id']}", "stem": stem, "explanation": ""})
    return items


def _write_answers(path: Path, ids: list[str], candidates: int) -> None:
    draw = np.random.default_rng(1)
    right = draw.logistic(size=(candidates, len(ids))) < draw.normal(size=(candidates, 1)) - draw.normal(size=len(ids))
    rows = ([f"c{at}", ("male", "female")[at % 2], *scores] for at, scores in enumerate(right.astype(int).tolist()))
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["candidate", "gender", *ids], *rows])


def answer_workbook(path: Path, verdict: str) -> None:
    """Give this verdict to the first 50 rows of each sheet that takes verdicts on findings, flags or errors."""
    book = openpyxl.load_workbook(path)
    for name in {"Findings", "Flags", "Errors"}.intersection(book.sheetnames):
        heading, *rows = book[name].iter_rows(max_row=min(book[name].max_row, 51))
        for row in rows:
            row[[cell.value for cell in heading].index("verdict")].value = verdict
    book.save(path)


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        """Keep the requests out of the table."""


@contextmanager
def serving(site: Path) -> Iterator[str]:
    """Serve a folder on loopback, and yield the address of its listing."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietFiles, directory=site)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
