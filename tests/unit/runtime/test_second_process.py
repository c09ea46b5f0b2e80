"""Tasks that the local executor runs in a second process while the caller goes on."""

import os
import sys
import time
from operator import call

import psutil
import pytest

from medlex.runtime import executor


def started(work, one, seconds=9):
    return executor.LocalExecutor(1, seconds=seconds).start_tasks("Working", work, iter([one]))


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(executor, "usable_cores", lambda: 2)


@pytest.mark.parametrize(("seconds", "is_here"), [(0.01, True), (9, False)])
def test_only_long_work_leaves_the_process(seconds, is_here):
    with started(call, os.getpid, seconds) as result:
        assert (result() == [os.getpid()]) == is_here


def test_inputs_and_results_may_be_larger_than_a_pipe():
    with started(str.upper, "é" * 10**6) as result:
        assert result() == ["É" * 10**6]


def test_an_error_is_raised_here_and_its_text_is_not_printed(capfd):
    with started(int, "a secret stem") as result, pytest.raises(ValueError, match="secret"):
        result()
    assert capfd.readouterr() == ("", "")


def test_the_work_is_done_here_if_the_process_dies_before_reading_it(monkeypatch):
    monkeypatch.setattr(executor, "_PROGRAM", "raise SystemExit")
    with started(len, "x" * 10**6) as result:
        assert result() == [10**6]


def test_a_file_in_the_current_folder_is_not_imported(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if os.path.isabs(path)])  # noqa: PTH117
    with started(call, os.getpid) as result:
        assert result() != [os.getpid()]
    assert not (tmp_path / "imported").exists()


def test_the_process_ends_with_a_block_that_fails():
    before = set(psutil.Process().children())
    with pytest.raises(KeyError), started(time.sleep, 600):
        [child] = set(psutil.Process().children()) - before
        raise KeyError
    assert not child.is_running()
