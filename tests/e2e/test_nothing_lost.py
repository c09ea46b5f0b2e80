"""A bank's second night is killed, or runs out of disk, at one point after another. MEDLEX_ALL_POINTS=1 takes them all.

Each victim starts from what the last one left. After each, a copy of that is audited to its end.
"""

import os
import shutil
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from medlex.audit.findings.tables import FINDINGS
from medlex.audit.review.tables import VERDICTS
from medlex.store.ledger import complete_runs
from medlex.store.warehouse import Warehouse
from servers import bare_environment
from support import QUICK, answer_first_finding, read_csv, read_jsonl, summary, write_jsonl

OUTPUTS = ("findings.csv", "items.csv", "report.html", "review.xlsx")
POINTS = [
    ("full before", "items"),
    ("after", "items"),
    ("writing", "items again"),  # which retires
    ("completing", "ingest items"),
    ("completed", "ingest items"),
    ("writing", "readings"),
    ("after", "readings"),
    ("writing", "assignments"),
    ("writing", "audited_items"),
    ("full before", "findings"),
    ("writing", "findings"),
    ("after", "findings"),
    ("writing", "finding_items"),
    ("after", "cooccurrences", "--refit"),
    ("after", "vectors", "--refit"),
    ("after", "centroids", "--refit"),
    ("after", "stages", "--refit"),
    ("drafting", "report.html"),
    ("full drafting", "report.html"),
    ("linking", "items.csv"),
    ("linking", "review.xlsx"),
    ("settling", "report.html"),
    ("completing", "audit"),
]
# Only the first of these needs a JVM of its own.
FEW = [("after", "readings"), ("full before", "findings"), ("settling", "report.html")]
ON_A_SMALL_DISK = """
mount -t tmpfs -o size=64m tmpfs ../disk && cp -a . ../disk && cd ../disk || exit 99
"$@"
status=$?
rm ballast && find "$OLDPWD" -mindepth 1 -delete && cp -a . "$OLDPWD" && exit $status
"""


def night(folder, number, *flags):
    return "audit", folder / f"{number}.jsonl", "--name", "bank", "--config", folder / "quick.toml", *flags


def within(state):
    return "--out", state / "o", "--warehouse", state / "w"


def outputs(state):
    return {name: (state / "o" / name).read_bytes() for name in OUTPUTS}


def history(state):
    warehouse = Warehouse(state / "w")
    runs = complete_runs(warehouse, "audit")
    return runs, warehouse.rows(FINDINGS, run_id=runs[0].run_id), warehouse.rows(VERDICTS)


def outcome(state, *flags):
    """Runs the second night to its end."""
    result = summary(*night(state.parent, 2, *flags), *within(state))
    counts = {key: result[key] for key in ("items", "left_out", "tests", "findings", "changes", "previous", "drift")}
    return counts, read_csv(state / "o/findings.csv"), read_csv(state / "o/items.csv")


@pytest.fixture(scope="module")
def bank(spark, sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")
    rows, state = read_jsonl(sample.bank), folder / "state"
    edited = [row | {"stem": f"{row['stem']} There is no fever."} for row in rows[10:15]]
    write_jsonl(folder / "1.jsonl", rows[:500])
    write_jsonl(folder / "2.jsonl", edited + rows[15:540])
    (folder / "quick.toml").write_text(QUICK)
    summary(*night(folder, 1), *within(state))
    workbook = state / "o/review.xlsx"
    answer_first_finding(workbook, "revise")
    summary("review", workbook, "--warehouse", state / "w")
    answer_first_finding(workbook, "ignore")  # and this is never stored
    (state / "o/notes.txt").write_text("The editor's own file.")
    (folder / "disk").mkdir()
    start = shutil.copytree(state, folder / "start")
    expected = cache(lambda *flags: outcome(shutil.copytree(start, folder / f"undisturbed{len(flags)}"), *flags))
    assert "revise" in {row["verdict"] for row in expected()[1]}
    return SimpleNamespace(state=state, expected=expected, history=history(state), edited=workbook.read_bytes())


@pytest.mark.parametrize("point", POINTS if os.environ.get("MEDLEX_ALL_POINTS") else FEW, ids=" ".join)
def test_nothing_is_lost(bank, request, tmp_path, point):
    (moment, subject, *flags), state, before = point, bank.state, outputs(bank.state)
    arguments = [*night(state.parent, 2, *flags), *within(Path())]
    command = [sys.executable, Path(__file__).with_name("victim.py"), moment, subject, *arguments]
    if full := moment.startswith("full"):
        command = [*request.getfixturevalue("unshare"), "--mount", "sh", "-c", ON_A_SMALL_DISK, "sh", *command]
    environment = bare_environment() | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, cwd=state, env=environment, capture_output=True, text=True, start_new_session=True)
    if full:
        assert done.returncode == 1 and "The disk is full" in done.stderr, done.stderr
        assert "Traceback" not in done.stderr
    else:
        assert done.returncode == -signal.SIGKILL, done.stderr

    assert history(state) == bank.history
    if moment in ("settling", "completing") and subject != "ingest items":
        assert (read_csv(state / "o/findings.csv"), read_csv(state / "o/items.csv")) == bank.expected()[1:]
        assert all(outputs(state)[name] != before[name] for name in ("report.html", "review.xlsx"))
    else:
        assert outputs(state) == before

    copy = shutil.copytree(state, state.with_name(tmp_path.name), symlinks=True)
    assert outcome(copy, *flags) == bank.expected(*flags)
    assert bank.edited in [file.read_bytes() for file in (copy / "o").glob("*.xlsx")]
    assert (copy / "o/notes.txt").exists()
    hidden = [file.name for file in (copy / "o").iterdir() if file.is_symlink() or file.name.startswith(".")]
    assert sorted(hidden) == [".gitignore", ".medlex-files.json"]
