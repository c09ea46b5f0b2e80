"""The seconds that every verb takes, as a command and from Python, on a small and a large input.

The rows run in order on one warehouse. Python's all run in one process, as in a notebook, after its imports.
Name a size to run only that one: `python verbs.py small`.
"""

import importlib
import inspect
import os
import pkgutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import medlex as api
from measure import medlex, target
from medlex.cli.commands import COMMANDS, Group
from medlex.workspace.declaring import declared_parameters
from verb_inputs import SIZES, answer_workbook, serving, write_inputs

SITE = "the site's address"
DRAFT = "A 45-year-old diabetic woman denies drinking wine. She appears anxious. What is the most likely diagnosis?"
BANK, CORPUS, LABELLED, FORM = (f"../{name}.jsonl" for name in ("bank", "corpus", "labelled", "form"))
MODEL, CLASSIFIER = "vectors/model.200d.npz", "classes/classifier.npz"
OF_BANK, OF_CORPUS = {"name": "bank"}, {"name": "corpus"}

# Each verb has its arguments and its keywords. The inputs are in the folder above.
ROWS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "doctor": ([], {}),
    "ingest": (["items", BANK], {"name": "loaded"}),
    "scrape": ([SITE], {"name": "site", "rate": 1000}),
    "audit": ([BANK], OF_BANK | {"out": "audit"}),
    "check": ([DRAFT], OF_BANK),
    "flags": ([FORM], OF_BANK),
    "balance": ([FORM], OF_BANK),
    "enemies": ([FORM], OF_BANK),
    "review": (["audit/review.xlsx"], OF_BANK),
    "verdicts": ([], OF_BANK),
    "fix": ([], OF_BANK | {"out": "fixes"}),
    "apply": (["fixes/edits.xlsx", BANK], {"all": True, "out": "fixed.jsonl"}),
    "assemble": ([], OF_BANK | {"targets": "../blueprint.csv", "forms": 4, "length": 40, "out": "forms"}),
    "responses": (["../answers.csv"], OF_BANK | {"group": "gender", "reference": "male", "out": "answers"}),
    "runs": ([], {}),
    "show_run": (["latest"], OF_BANK),
    "compare_runs": (["latest", "latest"], OF_BANK),
    "rewrite_report": (["latest"], OF_BANK | {"out": "again"}),
    "result": (["latest"], OF_BANK),
    "embed": ([CORPUS], OF_CORPUS | {"out": "vectors"}),
    "neighbours": (["pneumonia"], OF_CORPUS),
    "expand": (["heart failure"], OF_CORPUS),
    "encode": ([LABELLED], OF_CORPUS | {"out": "encoded.parquet"}),
    "evaluate_analogies": ([MODEL], {"questions": "../med_analogy.csv"}),
    "evaluate_similarity": ([MODEL], {"pairs": "../UMNSRS-sim.txt"}),
    "evaluate_map": ([MODEL], {"out": "map"}),
    "evaluate_classification": ([LABELLED], {"name": "labelled", "vectors": MODEL, "out": "classes"}),
    "evaluate_errors": (["classes/errors.xlsx"], {}),
    "classify": ([LABELLED], {"model": CLASSIFIER, "out": "labels"}),
    "classify_text": (["A spiculated nodule in the right upper lobe"], {"model": CLASSIFIER}),
    "entities_train": (["../tagged.tsv"], {"out": "tagger.npz"}),
    "entities_score": (["../tagged.tsv"], {"entities": "tagger.npz"}),
    "entities_tag": ([DRAFT], {"entities": "tagger.npz"}),
    "rename": (["bank", "renamed"], {}),
    "forget": (["b64a9cd7-d076-4c55-8be1-f9c44fece6cc"], {"name": "renamed", "confirm": True}),
    "compact": ([], {}),
    "backup": (["backup"], {}),
    "restore": (["backup"], {"warehouse": "restored"}),
    "demo": ([], {"out": "demo"}),
}
WITHOUT_SIZE = ("doctor", "demo")  # These read no input, and run only with the small one.
VERDICTS = {"review": "revise", "evaluate_errors": "close"}  # These verbs' workbooks are filled in first.
# These verbs share a command with another. Python alone has those with none.
SHARED = {"classify_text": "classify", "show_run": "runs show", "compare_runs": "runs compare"}
SHARED |= {"rewrite_report": "runs report", "flags": "check", "balance": "", "enemies": "", "result": ""}


def verbs(folder: Path, sizes: Sequence[str] = tuple(SIZES)) -> list[bool]:
    missing = {name for name, _ in inspect.getmembers(api.Workspace, inspect.isfunction) if name[0] != "_"} - set(ROWS)
    columns = {}
    for size in sizes:
        (inputs := folder / f"verbs-{size}").mkdir()
        write_inputs(inputs, SIZES[size])
        wanted = [verb for verb in ROWS if size == "small" or verb not in WITHOUT_SIZE]
        with serving(inputs / "site") as site:
            columns[f"{size}, command"] = dict(as_commands(inputs / "command", wanted, site))
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                columns[f"{size}, Python"] = process.submit(from_python, inputs / "python", wanted, site).result()
    print(f"\n{'seconds':24}", *(f"{title:>15}" for title in columns))
    for verb in ROWS:
        print(f"{verb:24}", *(f"{one[verb]:15.2f}" if verb in one else " " * 15 for one in columns.values()))
    return [target(f"verbs that have no row {sorted(missing)}", len(missing), not missing)]


def as_commands(folder: Path, wanted: list[str], site: str) -> Iterator[tuple[str, float]]:
    commands = dict(SHARED)
    for word, entry in COMMANDS.items():
        inner = entry.commands if isinstance(entry, Group) else {"": entry}
        commands |= {command.verb.__name__: f"{word} {second}" for second, command in inner.items()}
    for verb, arguments, keywords in _calls(folder, filter(commands.get, wanted), site):
        flags = {one.name: getattr(how, "flag", None) for one, how in declared_parameters(getattr(api.Workspace, verb))}
        for key, value in keywords.items():
            arguments += [flags.get(key) or f"--{key}", *([] if value is True else [value])]
        yield verb, medlex(*commands[verb].split(), *arguments, cwd=folder).seconds


def from_python(folder: Path, wanted: list[str], site: str) -> dict[str, float]:
    for module in pkgutil.walk_packages(api.__path__, "medlex."):
        if not any(word in module.name for word in ("__main__", "daemon", "cuda")):
            importlib.import_module(module.name)
    seconds = {}
    for verb, arguments, keywords in _calls(folder, wanted, site):
        os.chdir(folder)
        started = time.perf_counter()
        workspace = api.Workspace(warehouse=keywords.pop("warehouse", "medlex-warehouse"), quiet=True)
        getattr(workspace, verb)(*arguments, **keywords)
        seconds[verb] = time.perf_counter() - started
    return seconds


def _calls(folder: Path, wanted: Iterable[str], site: str) -> Iterator[tuple[str, list[str], dict[str, Any]]]:
    folder.mkdir(exist_ok=True)
    for verb in wanted:
        arguments, keywords = ROWS[verb]
        if verb in VERDICTS:
            answer_workbook(folder / arguments[0], VERDICTS[verb])
        yield verb, [site if one == SITE else one for one in arguments], dict(keywords)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not all(verbs(Path(temporary), sys.argv[1:] or tuple(SIZES))))
