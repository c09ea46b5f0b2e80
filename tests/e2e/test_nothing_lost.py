"""A bank's second night is killed, or runs out of disk, at one point after another. MEDLEX_ALL_POINTS=1 takes them all.

Each victim starts from what the last one left. After each, a copy of that is audited to its end.
"""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from medlex.storage.ledger import complete_runs
from medlex.storage.tables.audit import FINDINGS, VERDICTS
from medlex.storage.warehouse import Warehouse
from servers import bare_environment
from support import answer_first_finding, read_csv, read_jsonl, summary, write_jsonl

OUTPUTS = ("findings.csv", "items.csv", "report.html", "review.xlsx")
POINTS = [
    ("full before", "items"),
    ("writing", "items"),
    ("after", "items"),
    ("completing", "ingest items"),
    ("completed", "ingest items"),
    ("writing", "tokens"),
    ("after", "tokens"),
    ("writing", "readings"),
    ("after", "readings"),
    ("after", "stages"),
    ("writing", "assignments"),
    ("writing", "audited_items"),
    ("full before", "findings"),
    ("writing", "findings"),
    ("after", "findings"),
    ("writing", "finding_items"),
    ("after", "representation"),
    ("drafting", "report.html"),
    ("full drafting", "report.html"),
    ("drafting", "findings.csv"),
    ("linking", "items.csv"),
    ("linking", "review.xlsx"),
    ("settling", "report.html"),
    ("completing", "audit"),
]
FEW = [("after", "items"), ("full before", "findings"), ("settling", "report.html")]
ON_A_SMALL_DISK = """
mount -t tmpfs -o size=64m tmpfs ../disk && cp -a . ../disk && cd ../disk || exit 99
"$@"
status=$?
rm ballast && find "$OLDPWD" -mindepth 1 -delete && cp -a . "$OLDPWD" && exit $status
"""


def night(number, state):
    return "audit", state.parent / f"{number}.jsonl", "--name", "bank", "--out", state / "o", "--warehouse", state / "w"


def outputs(state):
    return {name: (state / "o" / name).read_bytes() for name in OUTPUTS}


def history(state):
    warehouse = Warehouse(state / "w")
    runs = complete_runs(warehouse, "audit")
    return runs, warehouse.rows(FINDINGS, run_id=runs[0]["run_id"]), warehouse.rows(VERDICTS)


def outcome(state):
    """Runs the second night to its end."""
    result = summary(*night(2, state))
    counts = {key: result.get(key) for key in ("items", "left_out", "near_duplicates", "tests", "findings")}
    return counts, read_csv(state / "o/findings.csv"), read_csv(state / "o/items.csv")


@pytest.fixture(scope="module")
def bank(spark, sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")
    rows, state = read_jsonl(sample.bank), folder / "state"
    edited = [row | {"stem": f"{row['stem']} There is no fever."} for row in rows[10:15]]
    write_jsonl(folder / "1.jsonl", rows[:500])
    write_jsonl(folder / "2.jsonl", edited + rows[15:540])
    summary(*night(1, state))
    workbook = state / "o/review.xlsx"
    answer_first_finding(workbook, "revise")
    summary("review", workbook, "--warehouse", state / "w")
    answer_first_finding(workbook, "ignore")  # and this is never stored
    (state / "o/notes.txt").write_text("The editor's own file.")
    (folder / "disk").mkdir()
    expected = outcome(shutil.copytree(state, folder / "undisturbed"))
    assert "revise" in {row["verdict"] for row in expected[1]}
    return SimpleNamespace(state=state, expected=expected, history=history(state), edited=workbook.read_bytes())


@pytest.mark.parametrize(("moment", "subject"), POINTS if os.environ.get("MEDLEX_ALL_POINTS") else FEW)
def test_nothing_is_lost(bank, request, tmp_path, moment, subject):
    state, before = bank.state, outputs(bank.state)
    arguments = ["audit", state.parent / "2.jsonl", "--name", "bank", "--out", "o", "--warehouse", "w"]
    command = [sys.executable, Path(__file__).with_name("victim.py"), moment, subject, *arguments]
    if full := moment.startswith("full"):
        command = [*request.getfixturevalue("unshare"), "--mount", "sh", "-c", ON_A_SMALL_DISK, "sh", *command]
    environment = bare_environment() | {"PYTHONPATH": os.pathsep.join(sys.path), "MEDLEX_CLASS_ARCHIVE": "off"}
    done = subprocess.run(command, cwd=state, env=environment, capture_output=True, text=True, start_new_session=True)
    if full:
        assert done.returncode == 1 and "The disk is full" in done.stderr and "Traceback" not in done.stderr, (
            done.stderr
        )
    else:
        assert done.returncode == -signal.SIGKILL, done.stderr

    assert history(state) == bank.history
    if moment in ("settling", "completing") and subject != "ingest items":
        assert (read_csv(state / "o/findings.csv"), read_csv(state / "o/items.csv")) == bank.expected[1:]
        assert all(outputs(state)[name] != before[name] for name in ("report.html", "review.xlsx"))
    else:
        assert outputs(state) == before

    copy = shutil.copytree(state, state.with_name(tmp_path.name), symlinks=True)
    assert outcome(copy) == bank.expected
    assert bank.edited in [file.read_bytes() for file in (copy / "o").glob("*.xlsx")]
    assert (copy / "o/notes.txt").exists()
    assert [file for file in (copy / "o").iterdir() if file.is_symlink() or file.name.startswith(".")] == []
