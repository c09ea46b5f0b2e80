"""Tasks that run in side processes, and those that are left to the caller."""

import os
import sys
import time
from functools import partial
from operator import call
from pathlib import Path

import psutil
import pytest

from medlex.context import Context
from medlex.core.progress import Progress
from medlex.runtime import side_processes
from medlex.runtime.executor import SIDE_SECONDS
from medlex.runtime.tasks import SparkExecutor
from medlex.store.warehouse import Warehouse


@pytest.fixture
def context(tmp_path, monkeypatch, as_if_no_session):
    monkeypatch.setattr(side_processes, "usable_cores", lambda: 2)
    monkeypatch.setattr("medlex.context.start_session", object)
    monkeypatch.setattr("medlex.context.require_usable", lambda spark: spark)
    context = Context(Warehouse(tmp_path / "warehouse"), Progress())
    context.partitions = 2
    before = set(psutil.Process().children())
    with context.side_processes():
        yield context
    assert set(psutil.Process().children()) <= before


@pytest.fixture
def aside(context, tmp_path):
    """Returns the results of calls, having left the side process time to make them all."""

    def results(*calls):
        (sign := tmp_path / "done").unlink(missing_ok=True)
        with context.executor(9).start_tasks("Working", call, iter([*calls, sign.touch])) as finish:
            wait_for(sign)
            return finish()[:-1]

    return results


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_one_process_serves_step_after_step_with_large_messages(aside):
    first, text = aside(os.getpid, partial(str.upper, "é" * 10**6))
    assert text == "É" * 10**6
    assert aside(os.getpid) == [first] != [os.getpid()]


@pytest.mark.parametrize(("seconds", "at_once", "cores"), [(0.01, None, 2), (1, None, 2), (9, 1, 2), (9, None, 1)])
def test_no_process_starts_where_it_would_not_help(context, monkeypatch, seconds, at_once, cores):
    monkeypatch.setattr(side_processes, "usable_cores", lambda: cores)
    monkeypatch.setattr(side_processes.subprocess, "Popen", None)
    assert context.executor(seconds).run_tasks("Working", abs, [-1, -2], at_once) == [1, 2]


def test_the_caller_does_what_a_busy_process_has_not_begun(context):
    with context.executor(9).start_tasks("Waiting", time.sleep, [600]):
        assert context.executor(9).run_tasks("Working", call, [os.getpid] * 3) == [os.getpid()] * 3


def test_an_error_is_raised_here_and_its_text_is_not_printed(context, capfd, tmp_path):
    calls = [(tmp_path / "begun").touch, partial(int, "a secret stem")]
    with context.executor(9).start_tasks("Working", call, calls) as results, pytest.raises(ValueError, match="secret"):
        wait_for(tmp_path / "begun")
        results()
    assert capfd.readouterr() == ("", "")


def test_the_work_is_done_here_if_the_process_dies_before_reading_it(context, monkeypatch):
    monkeypatch.setattr(side_processes, "_PROGRAM", "raise SystemExit")
    with context.executor(9).start_tasks("Working", len, ["x" * 10**6, "x"]) as results:
        time.sleep(0.1)
        assert results() == [10**6, 1]


def test_a_file_in_the_current_folder_is_not_imported(aside, tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if Path(path).is_absolute()])
    assert aside(os.getpid) != [os.getpid()]
    assert not (tmp_path / "imported").exists()


def test_larger_work_starts_spark_which_ends_the_processes_and_loses_no_task(context):
    before = set(psutil.Process().children())
    with context.executor(SIDE_SECONDS - 1).start_tasks("Working", abs, range(-5, 0)) as results:
        [child] = set(psutil.Process().children()) - before
        assert isinstance(context.executor(SIDE_SECONDS), SparkExecutor)
        assert not child.is_running()
        assert results() == [5, 4, 3, 2, 1]


def test_tasks_after_the_processes_have_ended_get_a_new_one(context, aside):
    first = aside(os.getpid)
    context.end_side_processes()
    assert not psutil.pid_exists(*first)
    assert aside(os.getpid) not in (first, [os.getpid()])
