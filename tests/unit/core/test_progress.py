"""What a log is told of a long step, and of the files written."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from medlex.cli.terminal import finish
from medlex.core import progress


@pytest.fixture
def wait(monkeypatch):
    """Moves a false clock on, a second at a time, and lets each open step report."""
    clock, actions = [0], []
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock[0], perf_counter=lambda: clock[0]))

    @contextmanager
    def repeating(action, seconds):
        actions.append(action)
        yield
        actions.pop()

    def wait(seconds):
        for _ in range(seconds):
            clock[0] += 1
            for action in actions:
                action()

    monkeypatch.setattr(progress, "repeating", repeating)
    return wait


def test_a_log_hears_how_far_the_innermost_step_is_and_how_long_is_left(wait, capsys):
    printed = progress.PrintedProgress()
    with printed.step("Embedding"), printed.step("Training", 20) as advance:
        wait(7)
        advance(5)
        wait(7)
    lines = ["Embedding...", "Training...", "Training: 7 s so far...", "Training: 25%, about 42 s left..."]
    assert capsys.readouterr().err.splitlines() == lines


def test_an_hours_step_does_not_flood_the_log(wait, capsys):
    with progress.PrintedProgress().step("Counting"):
        wait(3600)
    lines = capsys.readouterr().err.splitlines()
    assert 60 < len(lines) < 90 and lines[-1] == "Counting: 60 min so far..."


def test_the_files_of_inner_folders_are_counted_and_not_listed(capsys):
    finish({"files": ["tables/a.csv", "report.html", "charts/a.svg", "tables/b.csv"]}, lambda _: [], False)
    assert capsys.readouterr().out == "Wrote:\n  report.html\n  tables/ (2 files)\n  charts/ (1 file)\n"


def test_the_time_left_of_work_that_began_earlier_comes_from_its_pace_since_the_wait_began(wait, capsys):
    count = progress.Countdown(progress.PrintedProgress(), 10)
    count.advance(6)
    with count.step("Checking"):
        count.advance(7)
        wait(7)
    assert capsys.readouterr().err.splitlines() == ["Checking...", "Checking: 25%, about 21 s left..."]
