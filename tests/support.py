"""Plain helpers that several test modules use."""

import csv
import importlib
import io
import json
import sys
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import pytest

from medlex.cli import main

# For audits whose tests are about something other than the slow stages.
QUICK = (
    "[audit.clusters]\nseeds = 2\n[audit.explanations]\nenabled = false\n"
    '[audit.predictability]\nmodels = ["naive_bayes"]\nmasking_levels = []\n'
)
FINDINGS_ONLY = f"{QUICK}enabled = false\n"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments):
    """The command line, in this process, so that all tests share one Spark session."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return Outcome(stop.code or 0, out.getvalue(), err.getvalue())
    raise AssertionError("the command did not exit")


def summary(*arguments):
    outcome = run(*arguments, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def brute_force_pairs(texts, window):
    """The oracle for co-occurrence counts: exact weights of unordered pairs, from (tokens, copies)."""
    weights = Counter()
    for tokens, copies in texts:
        if window is None:
            for pair in combinations(sorted(set(tokens)), 2):
                weights[pair] += copies
            continue
        for at, word in enumerate(tokens):
            for distance, other in enumerate(tokens[at + 1 : at + 1 + window], 1):
                weights[min(word, other), max(word, other)] += Fraction(copies, distance)
    return {pair: weight for pair, weight in weights.items() if weight}


def answer_first_finding(workbook, verdict):
    import openpyxl

    book = openpyxl.load_workbook(workbook)
    header, first = book["Findings"][1], book["Findings"][2]
    first[[cell.value for cell in header].index("verdict")].value = verdict
    book.save(workbook)


def tables(has, in_group, stratum):
    """The strata x 2 x 2 counts of one term, counted plainly over the items."""
    sides = [(in_group, ~in_group), (has != 0, has == 0)]
    return [
        [[(side & marked & (stratum == one)).sum() for marked in sides[1]] for side in sides[0]]
        for one in sorted(set(stratum))
    ]


def gensim():
    """`gensim.models`, for a test that compares with it. It does not build on Python 3.14."""
    if sys.version_info >= (3, 14):
        pytest.importorskip("gensim")
    return importlib.import_module("gensim.models")
