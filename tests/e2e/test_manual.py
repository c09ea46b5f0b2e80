"""The guides' commands and the notebooks, run as they stand on part of the synthetic sample."""

import random
import re
import shlex
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell

from medlex import write_sample
from review_desk import type_into
from support import answer_first_finding, gensim, read_jsonl, run, write_jsonl

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def folder(spark, sample, tmp_path_factory):
    """With the files that the guides speak of."""
    folder, draw = tmp_path_factory.mktemp("manual"), random.Random(1)
    pd.DataFrame(read_jsonl(sample.bank)[:400]).to_excel(folder / "bank.xlsx", index=False)
    articles = read_jsonl(sample.corpus)[:300]
    (folder / "corpus").mkdir()
    write_jsonl(folder / "corpus/articles.jsonl", articles)
    pd.DataFrame({"text": one["text"], "label": at % 2} for at, one in enumerate(articles)).to_csv(
        folder / "notes.csv", index=False
    )
    shutil.copy(sample.analogies, folder / "analogies.csv")
    words = sorted({word for article in articles for word in re.findall("[a-z]{4,}", article["text"].lower())})
    lines = (" ".join([word, *(f"{draw.gauss():.3f}" for _ in range(50))]) for word in words)
    (folder / "glove.6B.50d.txt").write_text("\n".join(lines))
    (folder / "ratings.csv").write_text("\n".join(f"{','.join(draw.sample(words, 2))},{n}" for n in range(40)))
    return folder


@pytest.mark.parametrize("guide", ["editors.md", "researchers.md"])
def test_a_guides_commands_work(guide, folder, monkeypatch):
    monkeypatch.chdir(folder)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / guide).read_text("utf-8"), re.DOTALL)
    commands = [shlex.split(line) for block in blocks for line in block.splitlines()]
    assert len(commands) > 5
    for program, *arguments in commands:
        if arguments[0] == "review":
            answer_first_finding(arguments[1], "revise")
        if arguments[0] == "apply":
            type_into(arguments[1], None, decision="accept")  # the first row with an empty cell
        outcome = run(*arguments)
        assert (program, outcome.status) == ("medlex", 0), (arguments, outcome.err)
        assert outcome.out.strip()
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / guide).read_text("utf-8"), re.DOTALL):
        if "gensim" in block:
            gensim()
        exec(block, {})


@pytest.mark.parametrize(
    ("notebook", "shown"),
    [("vectors", "top1_accuracy"), ("audit", "<td>[[55, 59]]</td>"), ("nights", "<td>persisting</td>")],
)
def test_a_notebook_runs_to_its_report(notebook, shown, folder, monkeypatch, tmp_path):
    def first_part(place):
        paths = write_sample(place)
        for kind, size in (("bank", 400), ("corpus", 300)):  # the guides' texts, which have been read already
            write_jsonl(paths[kind], read_jsonl(paths[kind])[:size])
        return paths

    monkeypatch.chdir(folder)
    monkeypatch.setattr("medlex.write_sample", first_part)
    book = nbformat.read(ROOT / f"notebooks/{notebook}.ipynb", as_version=4)
    nbformat.validate(book)
    shell, pages = InteractiveShell(ipython_dir=str(tmp_path)), []
    for cell in (cell for cell in book.cells if cell.cell_type == "code"):
        assert not cell.outputs
        assert not re.search(r"medlex\.\w+ import|import medlex\.|\._", cell.source), "only the public API"
        if "gensim" in cell.source:
            gensim()
        outcome = shell.run_cell(cell.source)
        outcome.raise_error()
        pages.append(DisplayFormatter().format(outcome.result)[0].get("text/html", ""))
    assert any(shown in page for page in pages[:-1])
    assert pages[-1].startswith("<iframe")
